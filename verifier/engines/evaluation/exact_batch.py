"""The exact forward pass on a trie, for a model with hard attention, ReLU and no norm.

Floats cannot tell a tie from a near tie, and compiled models tie all the time. Whole numbers can,
but they are slow. Hard attention leaves few distinct vectors, though, so each is computed once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from starfree.engines.evaluation.trie import Trie
from starfree.models.domains.exact import Linear, table_row
from starfree.models.graph import Activate, Array, Attend, Lookup, TermwiseDomain, Tokens
from starfree.runtime.budget import Budget

Columns: TypeAlias = dict[int, Array]  # each coordinate over some vectors; a missing one is 0


class Distinct(NamedTuple):
    """Some vectors, and which of them each node has."""

    columns: Columns
    size: int
    which: Array

    def taken(self, rows: Array) -> Columns:
        return {k: column[rows] for k, column in self.columns.items()}


class ExactBatch(TermwiseDomain[Linear, Distinct]):
    """An integer forward pass that computes each distinct vector once."""

    def __init__(self, trie: Trie, tokens: Tokens, budget: Budget) -> None:
        self._trie, self._tokens, self._budget = trie, tokens, budget

    def lookup(self, op: Lookup[Linear]) -> Distinct:
        parts = []
        for table, chosen in op.choices(self._tokens):
            rows, which = np.unique(chosen, return_inverse=True)
            columns: Columns = {}
            for index, row in enumerate(rows.tolist()):
                for k, number in table_row(table, row).items():
                    columns.setdefault(k, np.zeros(len(rows), object))[index] = number
            parts.append(Distinct(columns, len(rows), which))
        return self.add(1, parts[0], parts[1:])

    def affine(self, linear: Linear, x: Distinct) -> Distinct:
        columns = {}
        for k, (weights, bias) in linear.items():
            self._budget.check()
            terms = (x.columns[c] * weight for c, weight in weights.items() if c in x.columns)
            columns[k] = sum(terms, np.full(x.size, bias, object))
        return x._replace(columns=columns)

    def activate(self, op: Activate, x: Distinct) -> Distinct:
        return x._replace(columns={k: np.maximum(column, 0) for k, column in x.columns.items()})

    def add(self, skip: int, x: Distinct, parts: Sequence[Distinct]) -> Distinct:
        first, which = np.unique(x.which, return_index=True, return_inverse=True)[1:]
        for part in parts:
            pairs = which * part.size + part.which
            first, which = np.unique(pairs, return_index=True, return_inverse=True)[1:]
        total, *others = (each.taken(each.which[first]) for each in (x, *parts))
        total = total if skip == 1 else {k: column * skip for k, column in total.items()}
        for columns in others:
            total |= {
                k: total[k] + column if k in total else column for k, column in columns.items()
            }
        return Distinct(total, len(first), which)

    def attend(self, op: Attend, queries: Distinct, keys: Distinct, values: Distinct) -> Distinct:
        trie, allowed = self._trie, self._trie.allowed(op.rule.mask)
        queries, keys, values = map(_distinct, (queries, keys, values))
        pairs = trie.tiled(queries.which) * keys.size + keys.which[trie.keys].T[:, :, None]
        occurring, pair = np.unique(pairs[allowed], return_inverse=True)
        asking, asked = np.divmod(occurring, keys.size)
        scores = np.zeros(len(occurring), object)
        for k in queries.columns.keys() & keys.columns.keys():
            self._budget.check()
            scores += queries.columns[k][asking] * keys.columns[k][asked]
        ranks = np.full(allowed.shape, -1)
        ranks[allowed] = np.unique(scores, return_inverse=True)[1][pair]
        chosen = trie.preferred(ranks == ranks.max(axis=0), str(op.rule.tie))
        # One more vector, of zeros, is fetched where the mask leaves nothing.
        which = np.where(allowed.any(axis=0).ravel(), values.which[chosen], values.size)
        columns = {
            k: np.append(column, np.zeros(1, object)) for k, column in values.columns.items()
        }
        return Distinct(columns, values.size + 1, which)


def _distinct(table: Distinct) -> Distinct:
    """The same, with no vector twice."""
    rows = list(zip(*table.columns.values(), strict=True)) or [()] * table.size
    some: dict[tuple[int, ...], int] = {row: k for k, row in enumerate(rows)}
    kept, which = np.unique([some[row] for row in rows], return_inverse=True)
    return Distinct(table.taken(kept), len(kept), which[table.which])
