"""Runs a transformer that needs no real arithmetic on one word, in integers of any size."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from starfree.core.words import Word
from starfree.languages.brasp.program import MASKS
from starfree.models.domains.exact import Linear
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Head, Interpreter
from starfree.models.logits import Logits
from starfree.models.transformer import Array, Transformer
from starfree.runtime.budget import Budget

Columns: TypeAlias = dict[int, Array]  # each coordinate over the positions; a missing one is 0


def integer_logits(model: Transformer, word: Word, budget: Budget) -> Logits:
    exact, summands = model.exact(budget), model.word_summands(word)
    machine = Integers(len(summands), budget)
    stream: Columns = defaultdict(machine.zeros)
    for index, rows in enumerate(summands):
        for table, row in rows:
            budget.tick()
            for k, number in exact.tables[table][row].items():
                stream[k][index] += number
    outputs, count = machine.run(exact.network, dict(stream)), len(model.tensors["output.weight"])
    middle = np.column_stack([outputs.get(k, machine.zeros()) for k in range(count)])
    return Logits(middle, np.zeros_like(middle), machine.attention, unit=1 << exact.places)


class Integers(Interpreter[Linear, Columns]):
    def __init__(self, count: int, budget: Budget) -> None:
        self.count = count
        self.budget = budget
        self.attention: dict[str, Array] = {}

    def zeros(self) -> Array:
        return np.zeros(self.count, object)

    def affine(self, linear: Linear, x: Columns) -> Columns:
        result = {}
        for k, (weights, bias) in linear.items():
            self.budget.check()
            terms = (x[source] * weight for source, weight in weights.items() if source in x)
            result[k] = sum(terms, np.full(self.count, bias, object))
        return result

    def add(self, skip: int, x: Columns, parts: Sequence[Columns]) -> Columns:
        total = dict(x) if skip == 1 else {k: column * skip for k, column in x.items()}
        for part in parts:
            for k, column in part.items():
                total[k] = total[k] + column if k in total else column
        return total

    def activate(self, activation: str, x: Columns) -> Columns:
        return {k: np.maximum(column, 0) for k, column in x.items()}

    def attend(
        self, head: Head[Linear], queries: Columns, keys: Columns, values: Columns
    ) -> Columns:
        chosen = self.attention[head.name] = self._choose(head.rule, queries, keys)
        return {k: np.where(chosen >= 0, column[chosen], 0) for k, column in values.items()}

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
