"""The exact forward pass on a trie, for a model with hard attention, ReLU and no norm.

Floats cannot tell a tie from a near tie, and compiled models tie all the time. Whole numbers can,
but they are slow. Hard attention leaves few distinct vectors, though, so each is computed once.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.engines.evaluation.trie import Trie
from starfree.models.domains.exact import Exact, Linear
from starfree.models.domains.integers import Columns, Integers
from starfree.models.graph import Array, Head, Interpreter
from starfree.models.transformer import RowOf
from starfree.runtime.budget import Budget


class Table(NamedTuple):
    """Some vectors, and which of them each node has."""

    columns: Columns
    size: int
    which: Array

    def taken(self, rows: Array) -> Columns:
        return {k: column[rows] for k, column in self.columns.items()}

    @staticmethod
    def of_sums(exact: Exact, sums: Sequence[Sequence[RowOf]], which: Array) -> Table:
        columns: Columns = {}
        for index, rows in enumerate(sums):
            for name, row in rows:
                for k, number in exact.tables[name][row].items():
                    columns.setdefault(k, np.zeros(len(sums), object))[index] += number
        return Table(columns, len(sums), which)


class Interned(Interpreter[Linear, Table]):
    def __init__(self, trie: Trie, budget: Budget) -> None:
        self._trie, self._budget = trie, budget

    def affine(self, linear: Linear, x: Table) -> Table:
        return x._replace(columns=Integers(x.size, self._budget).affine(linear, x.columns))

    def activate(self, activation: str, x: Table) -> Table:
        return x._replace(columns=Integers(x.size, self._budget).activate(activation, x.columns))

    def add(self, skip: int, x: Table, parts: Sequence[Table]) -> Table:
        first, which = np.unique(x.which, return_index=True, return_inverse=True)[1:]
        for part in parts:
            pairs = which * part.size + part.which
            first, which = np.unique(pairs, return_index=True, return_inverse=True)[1:]
        own, *others = (table.taken(table.which[first]) for table in (x, *parts))
        return Table(Integers(len(first), self._budget).add(skip, own, others), len(first), which)

    def attend(self, head: Head[Linear], queries: Table, keys: Table, values: Table) -> Table:
        trie, allowed = self._trie, self._trie.allowed(head.rule.mask)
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
        chosen = trie.preferred(ranks == ranks.max(axis=0), str(head.rule.tie))
        # One more vector, of zeros, is fetched where the mask leaves nothing.
        which = np.where(allowed.any(axis=0).ravel(), values.which[chosen], values.size)
        columns = {
            k: np.append(column, np.zeros(1, object)) for k, column in values.columns.items()
        }
        return Table(columns, values.size + 1, which)


def _distinct(table: Table) -> Table:
    """The same, with no vector twice."""
    rows = list(zip(*table.columns.values(), strict=True)) or [()] * table.size
    some: dict[tuple[int, ...], int] = {row: k for k, row in enumerate(rows)}
    kept, which = np.unique([some[row] for row in rows], return_inverse=True)
    return Table(table.taken(kept), len(kept), which[table.which])
