"""The submodules that hold the weights. Their parameters have the names of the file's tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from torch import Tensor, nn

from starfree.models.format.layout import HeadLayout, LayerLayout
from starfree.models.format.wiring import PROJECTIONS


class LookupTable(nn.Module):
    """Rows that are added to the stream."""

    def __init__(self, tensors: Mapping[str, Tensor], name: str) -> None:
        super().__init__()
        self.weight = nn.Parameter(tensors[f"{name}.weight"])


class Linear(LookupTable):
    """A map, with a bias if the file has one. A norm's gain has a vector for its weight."""

    def __init__(self, tensors: Mapping[str, Tensor], name: str) -> None:
        super().__init__(tensors, name)
        self.bias = nn.Parameter(tensors[f"{name}.bias"]) if f"{name}.bias" in tensors else None

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.ndim == 1:
            return x * self.weight if self.bias is None else x * self.weight + self.bias
        return nn.functional.linear(x, self.weight, self.bias)


class Head(nn.ModuleDict):
    """The maps of one head, and how it attends."""

    def __init__(self, tensors: Mapping[str, Tensor], name: str, rule: HeadLayout) -> None:
        super().__init__({part: Linear(tensors, f"{name}.{part}") for part in PROJECTIONS})
        self.rule = rule

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self.rule.to_json().items())


class Layer(nn.Module):
    """Heads, a feed-forward network or None, and the gains of its norms."""

    def __init__(self, tensors: Mapping[str, Tensor], name: str, layout: LayerLayout) -> None:
        super().__init__()
        self._layout = layout
        self.heads = nn.ModuleList(
            Head(tensors, f"{name}.heads.{k}", rule) for k, rule in enumerate(layout.heads)
        )
        self.ffn = None
        if f"{name}.ffn.up.weight" in tensors:
            maps = ["gate"] * layout.gated + ["up", "down"]
            self.ffn = nn.ModuleDict({k: Linear(tensors, f"{name}.ffn.{k}") for k in maps})
        for key in layout.norms:
            self.add_module(key, Linear(tensors, f"{name}.{key}"))

    @property
    def layout(self) -> LayerLayout:
        return self._layout._replace(heads=tuple(cast(Head, head).rule for head in self.heads))
