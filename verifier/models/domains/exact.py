"""The weights as sparse integers, with no rounding.

A float is an integer over a power of two. The residual stream is kept multiplied by a power of two,
which grows at each block by what the block's weights need. A positive factor changes no argmax, no
sign and no ReLU.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Domain,
    Graph,
    Lookup,
    Mixing,
    Operation,
    PositionTable,
    Project,
    Sum,
    run,
)
from starfree.models.rounding import binary_places
from starfree.runtime.budget import Budget

Vector: TypeAlias = dict[int, int]  # its entries that are not 0


class Row(NamedTuple):
    """One row of a map."""

    weights: Vector
    bias: int


Linear: TypeAlias = dict[int, Row]  # its rows that are not 0


class Exact(NamedTuple):
    """A model with hard attention, ReLU and no norm, in whole numbers."""

    graph: Graph[Linear]
    least_true: int  # an output is true from this value on


def table_row(table: Linear, row: int) -> Vector:
    """What `Lookup.choices` names."""
    return table[row].weights if row in table else {}


def make_exact(graph: Graph[Affine], accept: str, budget: Budget) -> Exact:
    scaler = _Scaler(budget)
    run(graph.operations, scaler)
    new = scaler.operations
    mixings = tuple(
        Mixing(new[stream], tuple(new[head] for head in heads), new[result])
        for stream, heads, result in graph.mixings
    )
    ends = (new[op] for op in (graph.embedding, graph.logits, graph.result))
    return Exact(Graph(tuple(new.values()), mixings, *ends), int(accept == ">0"))


class _Scaler(Domain[Affine, int]):
    """A value is a number of binary *places*: the vector is stored multiplied by 2 ** places."""

    description = "exact arithmetic"

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.operations: dict[Operation, Any] = {}  # the one in whole numbers, for each

    def _copy(self, op: Operation, **changes: Any) -> None:
        inputs = tuple(self.operations[each] for each in op.inputs)
        self.operations[op] = replace(op, inputs=inputs, **changes)

    def lookup(self, op: Lookup[Affine]) -> int:
        tables = [op.embedding, *(table.rows for table in op.positions), op.props]
        places = max(self._needs(table, 0) for table in tables if table)
        embedding, *rows, props = (table and self._scaled(table, 0, places) for table in tables)
        positions = tuple(PositionTable(r, *t[1:]) for r, t in zip(rows, op.positions, strict=True))
        self._copy(op, embedding=embedding, positions=positions, props=props)
        return places

    def project(self, op: Project[Affine], x: int) -> int:
        places = self._needs(op.linear, x)
        self._copy(op, linear=self._scaled(op.linear, x, places))
        return places

    def sum(self, op: Sum[Affine], stream: int, parts: Sequence[int]) -> int:
        """All that is added up must have the same places."""
        places = max(stream, *map(self._needs, op.maps, parts))
        maps = tuple(self._scaled(m, x, places) for m, x in zip(op.maps, parts, strict=True))
        self._copy(op, maps=maps, skip=1 << places - stream)
        return places

    def activate(self, op: Activate, x: int) -> int:
        if op.activation != "relu":
            raise self.refusal(op)
        self._copy(op)
        return x

    def attend(self, op: Attend, queries: int, keys: int, values: int) -> int:
        if op.rule.softmax:
            raise self.refusal(op)
        self._copy(op)
        return values

    def _needs(self, linear: Affine, given: int) -> int:
        """The places of a map's result, when its argument has `given`."""
        self._budget.check(4 * linear.weight.nbytes)
        return max(given + binary_places(linear.weight), binary_places(linear.bias))

    def _scaled(self, linear: Affine, given: int, wanted: int) -> Linear:
        rows = {k: Row({}, bias) for (k,), bias in self._entries(linear.bias, wanted)}
        for (row, column), number in self._entries(linear.weight, wanted - given):
            rows.setdefault(row, Row({}, 0)).weights[column] = number
        return rows

    def _entries(self, array: Array, places: int) -> Iterator[tuple[Sequence[int], int]]:
        where = np.nonzero(array)
        for *index, number in zip(*(k.tolist() for k in where), array[where].tolist(), strict=True):
            self._budget.tick()
            numerator, denominator = number.as_integer_ratio()
            yield index, (numerator << places) // denominator
