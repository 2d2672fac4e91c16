"""Numbers the words that a question asks about, so that any range of them can be listed directly.

Nothing is kept for a word, so memory does not grow with their number, and two processes can share
the work by ranges.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from starfree.models.graph import Array
from starfree.runtime.budget import Budget

# Counts stop growing here. That many words would take weeks, and the ranks below it stay right.
MOST_WORDS = 2**42


class Row(NamedTuple):
    """By state: what lies within some number of further letters."""

    words: Array  # the continuations of just that length that are asked about
    leaves: Array  # those of at most that length that are asked about, and start no other such
    nodes: Array  # the non-empty prefixes of the leaves, as a float


class Counts:
    """The rows are computed as they are needed."""

    def __init__(self, successor: Array, asked: Array) -> None:
        self._successor = np.ascontiguousarray(successor.T)  # by letter and state
        self._asked = asked.astype(np.int64)
        self._rows = [Row(self._asked, self._asked, np.zeros(len(asked)))]

    def row(self, length: int, budget: Budget) -> Row:
        while len(self._rows) <= length:
            budget.check()
            words, leaves, nodes = (part[self._successor] for part in self._rows[-1])
            self._rows.append(
                Row(
                    np.minimum(words.sum(axis=0), MOST_WORDS),
                    np.clip(leaves.sum(axis=0), self._asked, MOST_WORDS),
                    np.minimum((nodes + (leaves > 0)).sum(axis=0), float(MOST_WORDS) ** 2),
                )
            )
        return self._rows[length]

    def unrank(self, length: int, leaves: bool, ranks: range, budget: Budget) -> Array:
        """The words of this length that have these ranks in lexicographic order.

        With `leaves` it is the leaves that are ranked, and any letters fill up a shorter one.
        """
        # The prefixes so far, each with its state and with the rank of the first word below it.
        words = np.empty((length, len(ranks)), np.int64)
        states, starts = np.zeros((2, 1), np.int64)
        for position in range(length):
            budget.tick()
            row = self.row(length - 1 - position, budget)
            targets = self._successor.T[states]
            sizes = (row.leaves if leaves else row.words)[targets]
            sizes[:, -1] += ~sizes.any(axis=1)  # a leaf goes on with the last letter
            ends = starts[:, None] + sizes.cumsum(axis=1)
            begins = ends - sizes
            overlap = np.minimum(ends, ranks.stop) - np.maximum(begins, ranks.start)
            kept = overlap > 0
            words[position] = np.nonzero(kept)[1].repeat(overlap[kept])
            states, starts = targets[kept], begins[kept]
        return np.ascontiguousarray(words.T)
