"""Runs a transformer that needs no real arithmetic on one word, in integers of any size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from starfree.languages.brasp.program import MASKS
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Lookup,
    Project,
    TermwiseDomain,
    Tokens,
    run,
)
from starfree.models.logits import Logits
from starfree.runtime.budget import Budget

Columns: TypeAlias = dict[int, Array]  # each coordinate over the positions; a missing one is 0


class _Fractions(NamedTuple):
    """Numerators over one power of two. Every float is such a fraction."""

    columns: Columns
    unit: int

    def over(self, unit: int) -> Columns:
        factor = unit // self.unit
        return self.columns if factor == 1 else {k: c * factor for k, c in self.columns.items()}


def integer_logits(wanted: Project[Affine], tokens: Tokens, budget: Budget) -> Logits:
    machine = _Integers(tokens, budget)
    ((outputs, unit),) = run([wanted], machine)
    rows = range(len(wanted.linear.bias))
    middle = np.column_stack([outputs.get(k, machine.zeros()) for k in rows])
    return Logits(middle, np.zeros_like(middle), machine.attention, unit=unit)


def _numerators(numbers: Array) -> tuple[list[int], int]:
    """Of some floats, with their common denominator."""
    ratios = [number.as_integer_ratio() for number in numbers.tolist()]
    unit = max((denominator for _, denominator in ratios), default=1)
    return [numerator * (unit // denominator) for numerator, denominator in ratios], unit


class _Integers(TermwiseDomain[Affine, _Fractions]):
    description = "exact arithmetic"

    def __init__(self, tokens: Tokens, budget: Budget) -> None:
        self.tokens, self.count, self.budget = tokens, len(tokens.row), budget
        self.attention: dict[str, Array] = {}

    def zeros(self) -> Array:
        return np.zeros(self.count, object)

    def _constants(self, vectors: Array) -> _Fractions:
        """From floats by position and coordinate."""
        self.budget.check()
        distinct, which = np.unique(vectors[:, vectors.any(0)], return_inverse=True)
        numerators, unit = _numerators(distinct)
        columns = np.array(numerators, object)[which.reshape(len(vectors), -1)].T
        used = np.flatnonzero(vectors.any(0)).tolist()
        return _Fractions(dict(zip(used, columns, strict=True)), unit)

    def lookup(self, op: Lookup[Affine]) -> _Fractions:
        first, *others = map(self._constants, op.summands(self.tokens))
        return self.add(1, first, others)

    def affine(self, linear: Affine, x: _Fractions) -> _Fractions:
        (rows, sources), (biased,) = np.nonzero(linear.weight), np.nonzero(linear.bias)
        numbers = np.concatenate([linear.weight[rows, sources], linear.bias[biased]])
        numerators, unit = _numerators(numbers)
        weights, biases = numerators[: len(rows)], numerators[len(rows) :]
        result: Columns = defaultdict(self.zeros)
        for k, bias in zip(biased.tolist(), biases, strict=True):
            result[k] += bias * x.unit
        for k, source, weight in zip(rows.tolist(), sources.tolist(), weights, strict=True):
            self.budget.tick()
            if source in x.columns:
                result[k] += x.columns[source] * weight
        return _Fractions(dict(result), unit * x.unit)

    def add(self, skip: int, x: _Fractions, parts: Sequence[_Fractions]) -> _Fractions:
        self.budget.check()
        unit = max(each.unit for each in (x, *parts))
        total = dict(x.over(unit))
        for part in parts:
            for k, column in part.over(unit).items():
                total[k] = total[k] + column if k in total else column
        return _Fractions(total, unit)

    def activate(self, op: Activate, x: _Fractions) -> _Fractions:
        if op.activation != "relu":
            raise self.refusal(op)
        return _Fractions({k: np.maximum(column, 0) for k, column in x.columns.items()}, x.unit)

    def attend(
        self, op: Attend, queries: _Fractions, keys: _Fractions, values: _Fractions
    ) -> _Fractions:
        if op.rule.softmax:
            raise self.refusal(op)
        chosen = self.attention[op.name] = self._choose(op.rule, queries.columns, keys.columns)
        fetched = {k: np.where(chosen >= 0, c[chosen], 0) for k, c in values.columns.items()}
        return _Fractions(fetched, values.unit)

    def _choose(self, rule: HeadLayout, queries: Columns, keys: Columns) -> Array:
        """The index that each position attends to, or -1. Equal queries are answered together."""
        shared = sorted(queries.keys() & keys.keys())
        asking: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index in range(self.count):
            asking[tuple(queries[k][index] for k in shared)].append(index)
        indices, chosen = np.arange(self.count), np.full(self.count, -1)
        order = indices if rule.tie == "rightmost" else indices[::-1]  # its own inverse
        before, here, after = MASKS[rule.mask]
        for query, askers in asking.items():
            self.budget.check()
            scores = sum(
                (keys[k] * q for k, q in zip(shared, query, strict=True) if q), self.zeros()
            )
            merit = np.unique(scores, return_inverse=True)[1] * self.count + order
            best = merit if here else np.full(self.count, -1)
            if before:
                best = np.maximum(best, np.append(-1, np.maximum.accumulate(merit)[:-1]))
            if after:
                best = np.maximum(best, np.append(np.maximum.accumulate(merit[::-1])[-2::-1], -1))
            chosen[askers] = np.where(best < 0, -1, order[best % self.count])[askers]
        return chosen
