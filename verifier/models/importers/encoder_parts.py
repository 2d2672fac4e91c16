"""Finds the parts of a module that is built on `torch.nn.TransformerEncoder`, by their types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from starfree.core.errors import InputError
from starfree.models.importers.arrays import require_fixed_rows
from starfree.models.importers.parts import Fused, Layer, Linear

_Part = TypeVar("_Part")
_NORMS = ("LayerNorm", "RMSNorm")
OTHER_WAYS = "starfree.weights.build takes the parts one by one, and any other model comes as ONNX"


class Calls(NamedTuple):
    """Where the module's code applies its norm and its read-out."""

    norm_is_first: bool  # before the encoder
    norms_each_position: bool
    reads_each_position: bool


class EncoderParts:
    """An embedding, perhaps a position table, the encoder, perhaps a norm, and a read-out."""

    def __init__(self, module: nn.Module, ids: int, positions: Tensor | None) -> None:
        self.encoder = _only(_of_type(module, nn.TransformerEncoder), "nn.TransformerEncoder")
        # A layer that was kept as an attribute is only the pattern that the encoder copied.
        blocks = [self.encoder, *_of_type(module, nn.TransformerEncoderLayer).values()]
        inside = {part for block in blocks for part in block.modules()}
        rest = {name: part for name, part in module.named_modules() if part not in inside}
        tables = {name: part for name, part in rest.items() if isinstance(part, nn.Embedding)}
        for name, table in tables.items():
            require_fixed_rows(table, name)
        fitting = [table for table in tables.values() if table.num_embeddings == ids]
        if not fitting:
            sizes = ", ".join(f"{name} has {t.num_embeddings}" for name, t in tables.items())
            hint = "name each id in order, with - for one that is unused"
            raise InputError(
                f"tokens names {ids} ids, and no nn.Embedding has so many: {sizes}", hint
            )
        self.embedding = fitting[0]
        linear = {name: part for name, part in rest.items() if isinstance(part, nn.Linear)}
        self.output = _only(linear, "nn.Linear outside the encoder")
        norms = {name: part for name, part in rest.items() if type(part).__name__ in _NORMS}
        self.norm = _only(norms, "norm outside the encoder") if norms else None
        self.positions = self._position_table(rest) if positions is None else positions

    def calls(self, run: Callable[[], object]) -> Calls:
        """Watches one run of the module on two positions."""
        sizes: dict[nn.Module | None, int] = {}  # of the results, in the order of the calls

        def note(part: nn.Module, _: object, result: Tensor) -> None:
            sizes[part] = result.numel() // result.shape[-1]

        with ExitStack() as hooks:
            for part in (self.encoder, self.norm, self.output):
                if part is not None:
                    hooks.enter_context(part.register_forward_hook(note))
            run()
        norm_is_first = self.norm is not None and next(iter(sizes), None) is self.norm
        return Calls(norm_is_first, sizes.get(self.norm, 1) > 1, sizes.get(self.output, 1) > 1)

    def _position_table(self, modules: Mapping[str, nn.Module]) -> Tensor | None:
        """Any other parameter, buffer or attribute that has a row for each position."""
        width, found = self.embedding.embedding_dim, {}
        for prefix, part in modules.items():
            held = {**vars(part), **dict(part.named_buffers(recurse=False))}
            for name, value in (held | dict(part.named_parameters(recurse=False))).items():
                if part in (self.embedding, self.output) or not isinstance(value, Tensor):
                    continue
                is_table = value.squeeze().shape[1:] == (width,) and value.is_floating_point()
                if is_table and not _is_mask(value.squeeze()):
                    found[f"{prefix}.{name}".lstrip(".")] = value.squeeze()
        return _only(found, "position table") if found else None

    def layers(self, mask: str) -> list[Layer]:
        return [_layer(layer, mask, f"layer {k}") for k, layer in enumerate(self.encoder.layers)]


def _is_mask(matrix: Tensor) -> bool:
    """A causal mask has one number above the diagonal and another below it."""
    if len(matrix) != matrix.shape[1]:
        return False
    above = torch.ones_like(matrix, dtype=torch.bool).triu(1)
    return all(matrix[part].min() == matrix[part].max() for part in (above, above.T))


def _of_type(module: nn.Module, kind: type[_Part]) -> dict[str, _Part]:
    return {name: part for name, part in module.named_modules() if isinstance(part, kind)}


def _only(found: Mapping[str, _Part], what: str) -> _Part:
    if len(found) != 1:
        has = f"{len(found)}: {', '.join(found)}" if found else "none"
        raise InputError(f"the module needs one {what}, and has {has}", OTHER_WAYS)
    return next(iter(found.values()))


def _layer(layer: Any, mask: str, name: str) -> Layer:
    if not isinstance(layer, nn.TransformerEncoderLayer):
        raise InputError(f"{name} is no nn.TransformerEncoderLayer", OTHER_WAYS)
    attention = layer.self_attn
    if attention.bias_k is not None or attention.add_zero_attn:
        raise InputError(f"{name} has add_bias_kv or add_zero_attn, which are not supported")
    heads = Fused(
        in_proj=Linear(attention.in_proj_weight, attention.in_proj_bias),
        out_proj=attention.out_proj,
        heads=attention.num_heads,
        mask=mask,
        scale=attention.head_dim**-0.5,
    )
    activation = _activation(layer.activation, name)
    _require_one_activation(layer, activation, name)
    first, second = (None if isinstance(n, nn.Identity) else n for n in (layer.norm1, layer.norm2))
    return Layer(
        [heads],
        up=layer.linear1,
        down=layer.linear2,
        activation=activation,
        attention_norm=first,
        ffn_norm=second,
        norm_place="before" if layer.norm_first else "after",
    )


def _require_one_activation(layer: Any, activation: str, name: str) -> None:
    """PyTorch's fast path knows ReLU and the GELU with erf, and takes any nn.GELU for that."""
    fast, attention = {1: "relu", 2: "gelu"}.get(layer.activation_relu_or_gelu), layer.self_attn
    eligible = attention.batch_first and attention.in_proj_bias is not None
    enabled = attention.num_heads % 2 == 0 and torch.backends.mha.get_fastpath_enabled()
    if eligible and enabled and fast not in (None, activation):
        raise InputError(
            f"{name} has the activation {activation}, and PyTorch's fast path runs {fast} instead "
            "whenever the module is evaluated without gradients",
            "call torch.backends.mha.set_fastpath_enabled(False) here and wherever the model runs",
        )


def _activation(function: object, name: str) -> str:
    if function in (nn.functional.relu, torch.relu) or isinstance(function, nn.ReLU):
        return "relu"
    if function is nn.functional.silu or isinstance(function, nn.SiLU):
        return "silu"
    if function is nn.functional.gelu or isinstance(function, nn.GELU):
        return "gelu_tanh" if getattr(function, "approximate", None) == "tanh" else "gelu"
    raise InputError(
        f"{name} has the activation {function!r:.60}, and not ReLU, GELU or SiLU", OTHER_WAYS
    )
