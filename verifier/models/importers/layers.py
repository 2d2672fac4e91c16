"""Turns a `Layer` into the tensors and the metadata of a weight file."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from starfree.core.errors import InputError
from starfree.models.importers.arrays import each, floats, matrix, stored_map
from starfree.models.importers.heads import (
    HeadMaps,
    StoredMap,
    paired_by_halves,
    split_heads,
    unfused,
)
from starfree.models.importers.parts import Bilinear, Fused, Head, Layer, MultiHead, Norm, Rotary
from starfree.models.transformer import Array

_Heads: TypeAlias = Head | Bilinear | MultiHead | Fused

_STRICT_MASKS = ("j<i", "i<j")  # the only ones that can leave no position
_TORCH_NORMS = {"LayerNorm": "layer", "RMSNorm": "rms"}


def add_layer(tensors: dict[str, Array], layer: Layer, name: str) -> dict[str, Any]:
    """Add a layer's tensors, and return its metadata."""
    rules: list[dict[str, Any]] = []
    for given in each(layer.heads, object, f"{name}.heads"):
        place = f"{name}.heads.{len(rules)}"
        if not isinstance(given, Head | Bilinear | MultiHead | Fused):
            kinds = "a Head, a Bilinear, a MultiHead or a Fused"
            raise InputError(f"{place} must be {kinds}, of starfree.weights")
        heads = _heads(given, place, tensors["embedding.weight"])
        own = _rules(given, len(heads), place)
        if given.rotary is not None:
            frequencies = _frequencies(given.rotary, f"{place}.rotary")
            own = [rule | {"rotary": frequencies} for rule in own]
            if given.rotary.pairs == "adjacent":
                heads = [paired_by_halves(head, len(frequencies)) for head in heads]
        heads[0] = _settle_empty(heads[0], [rule["mask"] for rule in own], given.empty, place)
        for k, head in enumerate(heads, len(rules)):
            tensors |= head.named(f"{name}.heads.{k}")
        rules += own
    maps = {key: m for key in ("gate", "up", "down") if (m := getattr(layer, key)) is not None}
    if maps and not {"up", "down"} <= maps.keys():
        raise InputError(f"{name} needs both up and down, or neither")
    for key, linear in maps.items():
        tensors |= stored_map(linear, f"{name}.{key}").named(f"{name}.ffn.{key}")
    if not maps and layer.activation != "relu":
        raise InputError(f"{name} has an activation, and no up and down to apply it between")
    described: dict[str, Any] = {"heads": rules, "activation": layer.activation}
    described |= {"gated": "gate" in maps, "parallel": layer.parallel}
    for key in ("attention_norm", "ffn_norm"):
        if (norm := add_norm(tensors, getattr(layer, key), f"{name}.{key}")) is None:
            continue
        if layer.norm_place is None:
            hint = 'pass norm_place="before" for x + f(norm(x)), or "after" for norm(x + f(x))'
            raise InputError(f"{name} has a norm, and does not say where", hint)
        described[key] = norm | {"place": layer.norm_place}
    return described


def add_norm(
    tensors: dict[str, Array], given: Any, name: str, width: int | None = None
) -> dict[str, Any] | None:
    """Add the tensors of a norm, if there is one, and return its metadata.

    It has the `width` of the embedding by default.
    """
    if given is None:
        return None
    kind = given.kind if isinstance(given, Norm) else _TORCH_NORMS.get(type(given).__name__)
    if kind is None:
        raise InputError(
            f"{name} must be a starfree.weights.Norm, an nn.LayerNorm or an nn.RMSNorm"
        )
    weight, bias = given.weight, getattr(given, "bias", None)
    embedding = tensors["embedding.weight"]
    ones = np.ones(width or embedding.shape[1], embedding.dtype)
    gain = ones if weight is None else floats(weight, f"{name}.weight")
    tensors |= StoredMap(gain, None if bias is None else floats(bias, f"{name}.bias")).named(name)
    if given.eps is None and not isinstance(given, Norm):  # as nn.RMSNorm does
        return {"kind": kind, "eps": float(np.finfo(gain.dtype).eps)}
    return {"kind": kind, "eps": _plain(given.eps)}


def _plain(setting: Any) -> object:
    """A scalar of numpy or PyTorch as Python's own."""
    return setting.item() if getattr(setting, "shape", None) == () else setting


def _frequencies(rotary: object, name: str) -> list[float]:
    if not isinstance(rotary, Rotary) or rotary.pairs not in ("halves", "adjacent"):
        raise InputError(f'{name} must be a Rotary, whose pairs are "halves" or "adjacent"')
    return list(floats(rotary.frequencies, name).ravel().tolist())


def _heads(head: _Heads, name: str, embedding: Array) -> list[HeadMaps]:
    def part(key: str) -> StoredMap:
        return stored_map(getattr(head, key), f"{name}.{key}")

    if isinstance(head, Fused):
        return split_heads(unfused(part("in_proj"), part("out_proj"), name), head.heads, name)
    if isinstance(head, MultiHead):
        return split_heads(HeadMaps(*map(part, HeadMaps._fields)), head.heads, name)
    identity = StoredMap(np.eye(width := embedding.shape[1], dtype=embedding.dtype))
    if isinstance(head, Head):
        query, key = part("query"), part("key")
    else:
        query, key = identity, StoredMap(matrix(head.score, f"{name}.score"))
        if key.weight.shape != (width, width):
            shape = list(key.weight.shape)
            raise InputError(f"{name}.score has the shape {shape}, and needs {[width, width]}")
    return [HeadMaps(query, key, part("value"), identity if head.out is None else part("out"))]


def _rules(head: _Heads, count: int, name: str) -> list[dict[str, Any]]:
    """The metadata of each head."""
    if (head.tie is None) == (head.scale is None):
        hint = (
            'hard attention has a tie, such as "leftmost"; softmax has a scale, such as d ** -0.5'
        )
        raise InputError(f"{name} needs either a tie or a scale", hint)
    rules = [
        dict[str, Any](attention="softmax" if head.tie is None else "hard") for _ in range(count)
    ]
    for key in ("mask", "tie", "scale", "slope"):
        values = _plain(getattr(head, key))
        if (
            not isinstance(head, Fused | MultiHead)
            or isinstance(values, str)
            or not isinstance(values, Collection)
        ):
            values = [values] * count
        if len(values) != count or isinstance(values, Set | Mapping):
            raise InputError(f"{name}: {key} is one value for all heads, or a list of {count}")
        for rule, value in zip(rules, values, strict=True):
            rule |= {} if value is None and key != "mask" else {key: _plain(value)}
    return rules


def _settle_empty(first: HeadMaps, masks: list[object], empty: str | None, name: str) -> HeadMaps:
    """Make heads that share the first one's bias give what `empty` says on an empty mask."""
    if empty is not None and not (isinstance(empty, str) and empty in ("bias", "zero")):
        raise InputError(f'{name}.empty must be "bias" or "zero"; it is {empty!r:.60}')
    strict = any(isinstance(mask, str) and mask in _STRICT_MASKS for mask in masks)
    if (bias := first.out.bias) is None or not bias.any() or not strict or empty == "bias":
        return first
    if empty is None:
        raise InputError(
            f"{name} can attend to no position, and its output has a bias",
            'pass empty="bias" if your model adds the bias there, or empty="zero" if it does not',
        )
    if len(set(map(repr, masks))) > 1:
        raise InputError(f'{name}: empty="zero" needs the same mask for all the heads')
    # The bias becomes the weight of one more value, which is 1 wherever a position is found.
    weight, shift = first.value
    value = StoredMap(
        np.pad(weight, ((0, 1), (0, 0))),
        np.append(np.zeros_like(weight[:, 0]) if shift is None else shift, weight.dtype.type(1)),
    )
    out = StoredMap(np.column_stack([first.out.weight, bias]))
    return first._replace(value=value, out=out)
