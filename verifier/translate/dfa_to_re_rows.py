"""A DFA as plain rows, which is what the ways to an expression start from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from starfree.budget import Budget


class TooMuchWork(Exception):
    """An attempt has used up its allowance."""


class Allowance:
    """A number of steps. Unlike a time limit, it gives the same result on every machine."""

    def __init__(self, steps: int, budget: Budget) -> None:
        self.steps = steps
        self.budget = budget

    def spend(self, steps: int) -> None:
        self.budget.tick()
        self.steps -= steps
        if self.steps < 0:
            raise TooMuchWork


class Rows(NamedTuple):
    """State 0 is initial. A *letter* is a group of symbols that no state tells apart."""

    letters: Sequence[Sequence[str]]
    next: Sequence[Sequence[int]]  # by state, then by letter
    final: frozenset[int]

    def mirror(self, allowance: Allowance) -> Rows:
        """The DFA of the mirror image. By Brzozowski's theorem it is minimal."""
        sources: list[dict[int, list[int]]] = [defaultdict(list) for _ in self.letters]
        for state, row in enumerate(self.next):
            allowance.budget.tick()
            for letter, target in enumerate(row):
                sources[letter][target].append(state)
        subsets, index, rows = [self.final], {self.final: 0}, []
        for subset in subsets:
            row = []
            for column in sources:
                before = frozenset(source for target in subset for source in column[target])
                allowance.spend(1 + len(subset) + len(before))
                row.append(index.setdefault(before, len(subsets)))
                if row[-1] == len(subsets):
                    subsets.append(before)
            rows.append(row)
        final = frozenset(state for state, subset in enumerate(subsets) if 0 in subset)
        return Rows(self.letters, rows, final)
