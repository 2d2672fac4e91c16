"""The layers and the weights of a fresh model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.models.format.layout import Layout
from starfree.models.format.wiring import PROJECTIONS

NORM_EPS = 1e-5  # as in torch.nn.LayerNorm


def head_entries(layers: Sequence[Sequence[Sequence[Any]]], width: int) -> list[list[object]]:
    """The metadata of heads that are given as (mask, tie), (mask, "softmax") or with a slope."""

    def entry(mask: str, kind: str, *slope: float) -> object:
        if kind != "softmax" and not slope:
            return {"mask": mask, "tie": kind}
        (bias,) = slope or (0,)
        return {"mask": mask, "attention": kind, "scale": width**-0.5, "slope": bias}

    try:
        return [[entry(*head) for head in layer] for layer in layers]
    except (TypeError, ValueError):
        hint = 'two layers of one head are [[("j<i", "rightmost")], [("1", "softmax")]]'
        raise InputError("layers must have a list of (mask, tie) for each layer", hint) from None


def sinusoids(periods: Sequence[int], width: int) -> list[Tensor]:
    """One periodic table for each period, whose row 0 belongs to position 0.

    Row i of table k has sin(2πi / period) in column 2k, the cosine in the next, and 0 elsewhere.
    """
    require_count(width, "width", 1)
    if not isinstance(periods, Sequence):
        raise InputError("periods must be a list of whole numbers")
    if 2 * len(periods) > width:
        raise InputError(f"these periods need a width of {2 * len(periods)}, and it is {width}")
    tables = []
    for k, period in enumerate(periods):
        require_count(period, "a period", 1)
        turns = (Fraction(i, period) for i in range(period))
        waves = torch.tensor([[_sine(turn), _sine(turn + Fraction(1, 4))] for turn in turns])
        tables.append(nn.functional.pad(waves, (2 * k, width - 2 * k - 2)))
    return tables


def _sine(turn: Fraction) -> float:
    """Folded into a quarter turn, so that equal sines are equal floats and rational ones exact."""
    half = Fraction(1, 2)
    folded = min(turn % half, -turn % half)
    size = 0.5 if folded == Fraction(1, 12) else math.sin(math.tau * folded)
    return -size if turn % 1 > half else size


def require_count(value: object, name: str, least: int) -> None:
    if type(value) is not int or not least <= value <= input_limits.NUMBER:
        message = f"{name} must be a whole number from {least} to {input_limits.NUMBER:,}"
        raise InputError(f"{message}; it is {value!r:.60}")


def random_tensors(layout: Layout, width: int, hidden: int) -> dict[str, Tensor]:
    """Random weights, distributed as those of `torch.nn.Embedding` and `torch.nn.Linear` are."""
    tensors = {"embedding.weight": torch.randn(len(layout.rows), width)}
    if layout.props:
        tensors["props.weight"] = torch.randn(len(layout.props), width)
    shapes = {"output": (width, sum(map(len, layout.output_rows.values())))}
    norms = ["final_norm"] if layout.final_norm else []
    for number, layer in enumerate(layout.layers):
        for k, part in product(range(len(layer.heads)), PROJECTIONS):
            shapes[f"layers.{number}.heads.{k}.{part}"] = (width, width)
        if hidden:
            shapes[f"layers.{number}.ffn.up"] = (width, hidden)
            shapes[f"layers.{number}.ffn.down"] = (hidden, width)
        norms += [f"layers.{number}.{key}" for key in layer.norms]
    for name in norms:
        tensors |= nn.LayerNorm(width).state_dict(prefix=f"{name}.")
    for name, shape in shapes.items():
        tensors |= nn.Linear(*shape).state_dict(prefix=f"{name}.")
    return tensors
