"""Builds a transformer from your own arrays, and checks it against your own `forward`.

An *array* is a numpy array, a nested list or a torch tensor, and is never rounded. A *map* is a
`Linear`, anything else with `weight` and `bias` such as a `torch.nn.Linear`, or a bare weight. A
*norm* is a `Norm`, a `torch.nn.LayerNorm` or a `torch.nn.RMSNorm`.
"""

from starfree.models.importers.builder import build
from starfree.models.importers.parts import (
    Bilinear,
    Fused,
    Head,
    Layer,
    Linear,
    MultiHead,
    Norm,
    Positions,
    Rotary,
)
from starfree.models.importers.transformer_lens import from_transformer_lens

__all__ = [
    "Bilinear",
    "Fused",
    "Head",
    "Layer",
    "Linear",
    "MultiHead",
    "Norm",
    "Positions",
    "Rotary",
    "build",
    "from_transformer_lens",
]
