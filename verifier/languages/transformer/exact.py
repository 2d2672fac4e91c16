"""The weights as sparse integers, with no rounding.

A float is an integer over a power of two. The residual stream is kept multiplied by a power of two,
which grows at each block by what the block's weights need. A positive factor changes no argmax, no
sign and no ReLU.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from starfree.languages.transformer.layout import Layout
from starfree.languages.transformer.model import Array
from starfree.runtime.budget import Budget

Vector: TypeAlias = dict[int, int]  # its entries that are not 0


class Row(NamedTuple):
    weights: Vector
    bias: int


Linear: TypeAlias = dict[int, Row]  # its rows that are not 0


class ExactHead(NamedTuple):
    name: str
    mask: str
    tie: str
    query: Linear
    key: Linear
    value: Linear
    out: Linear


class Layer(NamedTuple):
    """`c = x * attention_scale + the heads`, and then `c * block_scale + down(relu(up(c)))`."""

    heads: list[ExactHead]
    attention_scale: int
    up: Linear
    down: Linear
    block_scale: int


class Exact(NamedTuple):
    embedding: list[Vector]
    positions: list[list[Vector]]
    props: list[Vector]
    layers: list[Layer]
    output: Linear
    least_true: int  # an output is true from this value on


def make_exact(layout: Layout, tensors: Mapping[str, Array], budget: Budget) -> Exact:
    scaler = _Scaler(tensors, budget)
    names = ["embedding", "props", *(f"positions.{k}" for k in range(len(layout.positions)))]
    stream = max(scaler.places(f"{name}.weight") for name in names)
    embedding, props, *positions = (scaler.rows(f"{name}.weight", stream) for name in names)
    layers = []
    for number, (heads, *_) in enumerate(layout.layers):
        prefixes = [f"layers.{number}.heads.{k}" for k in range(len(heads))]
        values, outs, middle = scaler.branches(
            [(f"{p}.value", f"{p}.out") for p in prefixes], stream
        )
        exact_heads = [
            ExactHead(
                p,
                *head[:2],
                scaler.alone(f"{p}.query", stream),
                scaler.alone(f"{p}.key", stream),
                *rest,
            )
            for p, head, *rest in zip(prefixes, heads, values, outs, strict=True)
        ]
        block = (f"layers.{number}.ffn.up", f"layers.{number}.ffn.down")
        (up,), (down,), after = scaler.branches([block], middle)
        layers.append(Layer(exact_heads, 1 << middle - stream, up, down, 1 << after - middle))
        stream = after
    output = scaler.alone("output", stream)
    return Exact(embedding, positions, props, layers, output, int(layout.accept == ">0"))


class _Scaler:
    """A number with so many binary *places* is stored multiplied by 2 ** places."""

    def __init__(self, tensors: Mapping[str, Array], budget: Budget) -> None:
        self.tensors = tensors
        self.budget = budget

    def places(self, name: str) -> int:
        """How many the tensor needs."""
        if name not in self.tensors:
            return 0
        tensor = self.tensors[name]
        self.budget.check(8 * tensor.nbytes)
        fractions, exponents = np.frexp(tensor[tensor != 0].astype(np.float64))
        digits = np.abs(np.ldexp(fractions, 53)).astype(np.int64)
        lowest_bit = np.frexp((digits & -digits).astype(np.float64))[1] - 1
        return int(np.max(53 - exponents - lowest_bit, initial=0))

    def entries(self, name: str, places: int) -> Iterable[tuple[Sequence[int], int]]:
        if name in self.tensors:
            where = np.nonzero(self.tensors[name])
            for *index, number in zip(*where, self.tensors[name][where], strict=True):
                self.budget.tick()
                numerator, denominator = float(number).as_integer_ratio()
                yield [int(k) for k in index], (numerator << places) // denominator

    def rows(self, name: str, places: int) -> list[Vector]:
        rows: list[Vector] = [{} for _ in self.tensors.get(name, ())]
        for (row, column), number in self.entries(name, places):
            rows[row][column] = number
        return rows

    def needs(self, name: str, given: int) -> int:
        """The places of a linear map's result, when its argument has `given`."""
        return max(given + self.places(f"{name}.weight"), self.places(f"{name}.bias"))

    def linear(self, name: str, given: int, wanted: int) -> Linear:
        rows = {k: Row({}, bias) for (k,), bias in self.entries(f"{name}.bias", wanted)}
        for (row, column), number in self.entries(f"{name}.weight", wanted - given):
            rows.setdefault(row, Row({}, 0)).weights[column] = number
        return rows

    def alone(self, name: str, given: int) -> Linear:
        return self.linear(name, given, self.needs(name, given))

    def branches(
        self, pairs: Sequence[tuple[str, str]], given: int
    ) -> tuple[list[Linear], list[Linear], int]:
        """Pairs of maps, one after the other, whose results are added: they get the same places."""
        inner = [(first, second, self.needs(first, given)) for first, second in pairs]
        wanted = max((self.needs(second, middle) for _, second, middle in inner), default=given)
        firsts = [self.linear(first, given, middle) for first, _, middle in inner]
        return firsts, [self.linear(second, middle, wanted) for _, second, middle in inner], wanted
