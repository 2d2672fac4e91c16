"""Turns a `Layer` into the tensors and the metadata of a weight file."""

from __future__ import annotations

from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.languages.transformer.model import Array
from starfree.models.fused import HeadMaps, StoredMap, split_heads
from starfree.weights.arrays import each, matrix, stored_map
from starfree.weights.parts import Bilinear, Fused, Head, Layer

_STRICT_MASKS = ("j<i", "i<j")  # the only ones that can leave no position


def add_layer(tensors: dict[str, Array], layer: Layer, name: str, width: int) -> dict[str, Any]:
    """Add a layer's tensors, and return its metadata."""
    rules: list[dict[str, Any]] = []
    for given in each(layer.heads, object, f"{name}.heads"):
        place = f"{name}.heads.{len(rules)}"
        if not isinstance(given, Head | Bilinear | Fused):
            raise InputError(f"{place} must be a Head, a Bilinear or a Fused, of starfree.weights")
        heads = _heads(given, place, width)
        own = _rules(given, len(heads), place)
        heads[0] = _settle_empty(heads[0], [rule["mask"] for rule in own], given.empty, place)
        for k, head in enumerate(heads, len(rules)):
            tensors |= head.named(f"{name}.heads.{k}")
        rules += own
    if (layer.up is None) != (layer.down is None):
        raise InputError(f"{name} needs both up and down, or neither")
    if layer.up is not None:
        tensors |= stored_map(layer.up, f"{name}.up").named(f"{name}.ffn.up")
        tensors |= stored_map(layer.down, f"{name}.down").named(f"{name}.ffn.down")
    return {"heads": rules}


def _heads(head: Head | Bilinear | Fused, name: str, width: int) -> list[HeadMaps]:
    def part(key: str) -> StoredMap:
        return stored_map(getattr(head, key), f"{name}.{key}")

    if isinstance(head, Fused):
        return split_heads(part("in_proj"), part("out_proj"), head.heads, name)
    identity = StoredMap(np.eye(width, dtype=np.float32))
    if isinstance(head, Head):
        query, key = part("query"), part("key")
    else:
        query, key = identity, StoredMap(matrix(head.score, f"{name}.score"))
        if key.weight.shape != (width, width):
            shape = list(key.weight.shape)
            raise InputError(f"{name}.score has the shape {shape}, and needs {[width, width]}")
    return [HeadMaps(query, key, part("value"), identity if head.out is None else part("out"))]


def _rules(head: Head | Bilinear | Fused, count: int, name: str) -> list[dict[str, Any]]:
    """The metadata of each head."""
    if not isinstance(head, Fused):
        return [{"mask": head.mask, "tie": head.tie}]
    masks, ties = ([v] * count if isinstance(v, str) else v for v in (head.mask, head.tie))
    if not all(isinstance(v, list | tuple) and len(v) == count for v in (masks, ties)):
        raise InputError(f"{name}: mask and tie are each a string, or a list of {count}")
    return [{"mask": mask, "tie": tie} for mask, tie in zip(masks, ties, strict=True)]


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
        np.append(np.zeros(len(weight), np.float32) if shift is None else shift, np.float32(1)),
    )
    out = StoredMap(np.column_stack([first.out.weight, bias]))
    return first._replace(value=value, out=out)
