"""The weights as sparse integers, with no rounding.

A float is an integer over a power of two. The residual stream is kept multiplied by a power of two,
which grows at each block by what the block's weights need. A positive factor changes no argmax, no
sign and no ReLU.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from starfree.models.format.layout import Layout
from starfree.models.graph import (
    Array,
    Block,
    FeedForward,
    Head,
    Network,
    describe,
)
from starfree.runtime.budget import Budget

Vector: TypeAlias = dict[int, int]  # its entries that are not 0


class Row(NamedTuple):
    """One row of a map."""

    weights: Vector
    bias: int


Linear: TypeAlias = dict[int, Row]  # its rows that are not 0


class Exact(NamedTuple):
    """A model with hard attention, ReLU and no norm, in whole numbers."""

    tables: dict[str, list[Vector]]  # the rows that `Transformer.summands` names
    network: Network[Linear]
    least_true: int  # an output is true from this value on
    places: int  # of the outputs


def make_exact(layout: Layout, tensors: Mapping[str, Array], budget: Budget) -> Exact:
    scaler, names = _Scaler(tensors, budget), describe(layout, tensors, str)
    starts = [name for name in tensors if name.startswith(("embedding.", "positions.", "props."))]
    stream = max(map(scaler.places, starts))
    tables, blocks = {name: scaler.rows(name, stream) for name in starts}, []
    for block in names.blocks:
        exact, stream = scaler.block(block, stream)
        blocks.append(exact)
    network = Network(tuple(blocks), None, scaler.alone(names.output, stream))
    return Exact(tables, network, int(layout.accept == ">0"), scaler.needs(names.output, stream))


def binary_places(array: Array) -> int:
    """How many digits after the binary point the finite floats of this array need."""
    fractions, exponents = np.frexp(array[array != 0].astype(np.float64))
    digits = np.abs(np.ldexp(fractions, 53)).astype(np.int64)
    lowest_bit = np.frexp((digits & -digits).astype(np.float64))[1] - 1
    return int(np.max(53 - exponents - lowest_bit, initial=0))


class _Scaler:
    """A number with so many binary *places* is stored multiplied by 2 ** places."""

    def __init__(self, tensors: Mapping[str, Array], budget: Budget) -> None:
        self.tensors = tensors
        self.budget = budget

    def places(self, name: str) -> int:
        """How many the tensor needs."""
        if name not in self.tensors:
            return 0
        self.budget.check(8 * self.tensors[name].nbytes)
        return binary_places(self.tensors[name])

    def entries(self, name: str, places: int) -> Iterable[tuple[Sequence[int], int]]:
        if name in self.tensors:
            where = np.nonzero(self.tensors[name])
            for *index, number in zip(*where, self.tensors[name][where], strict=True):
                self.budget.tick()
                numerator, denominator = float(number).as_integer_ratio()
                yield [int(k) for k in index], (numerator << places) // denominator

    def rows(self, name: str, places: int) -> list[Vector]:
        rows: list[Vector] = [{} for _ in self.tensors[name]]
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

    def block(self, names: Block[str], given: int) -> tuple[Block[Linear], int]:
        """The block, and the places of its result, which all that it adds up must share."""
        pairs = [(head.value, head.out) for head in names.heads]
        pairs += [(names.ffn.up, names.ffn.down)] if names.ffn else []
        inner = {second: self.needs(first, given) for first, second in pairs}
        wanted = max(self.needs(second, places) for second, places in inner.items())

        def linear(name: str) -> Linear:
            if name in inner:
                return self.linear(name, inner[name], wanted)
            return self.alone(name, given)

        heads = tuple(
            Head(head.name, head.rule, *map(linear, (head.query, head.key, head.value, head.out)))
            for head in names.heads
        )
        ffn = FeedForward(linear(f.up), "relu", linear(f.down)) if (f := names.ffn) else None
        return Block(names.name, heads, ffn, skip=1 << wanted - given), wanted
