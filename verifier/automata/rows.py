"""A DFA without propositions as a table of next states, and its mirror image."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from starfree.automata import atoms
from starfree.automata.dfa import Dfa
from starfree.automata.graphs import numbered
from starfree.automata.kernel._kernel import Automaton
from starfree.runtime.budget import Budget


class TooMuchWork(Exception):
    """An attempt has used up its `StepLimit`."""


class StepLimit:
    """A limit on work, in steps. Unlike a time limit, it gives the same result on every machine."""

    def __init__(self, steps: float, budget: Budget) -> None:
        self.steps = steps
        self.budget = budget

    def spend(self, steps: int) -> None:
        self.budget.tick()
        self.steps -= steps
        if self.steps < 0:
            raise TooMuchWork


class SymbolDfa(NamedTuple):
    """A DFA with one column for each *letter*: a group of symbols that no state tells apart. State
    0 is initial.
    """

    letters: Sequence[Sequence[str]]
    next: Sequence[Sequence[int]]  # by state, then by letter
    final: frozenset[int]

    @staticmethod
    def of(dfa: Dfa, budget: Budget) -> SymbolDfa:
        columns: dict[str, list[int]] = defaultdict(list)
        for state in range(dfa.states):
            budget.tick()
            for symbol, leaf in dfa.successors(state).items():
                columns[symbol].append(~leaf)
        letters: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for symbol, column in columns.items():
            letters[tuple(column)].append(symbol)
        rows = list(zip(*letters, strict=True))
        return SymbolDfa(list(letters.values()), rows, frozenset(dfa.accepting))

    def mirror(self, limit: StepLimit) -> SymbolDfa:
        """The DFA of the mirror image. By Brzozowski's theorem it is minimal."""
        sources: list[dict[int, list[int]]] = [defaultdict(list) for _ in self.letters]
        for state, row in enumerate(self.next):
            limit.budget.tick()
            for letter, target in enumerate(row):
                sources[letter][target].append(state)

        def predecessors(subset: frozenset[int]) -> Iterator[frozenset[int]]:
            for column in sources:
                before = frozenset(source for target in subset for source in column[target])
                limit.spend(1 + len(subset) + len(before))
                yield before

        subsets, rows = numbered(self.final, predecessors)
        final = frozenset(state for state, subset in enumerate(subsets) if 0 in subset)
        return SymbolDfa(self.letters, rows, final)


def mirror_image(dfa: Dfa, budget: Budget) -> Automaton:
    """The automaton for the same words, read backwards. The DFA reads symbols and nothing else."""
    letters, rows, final = SymbolDfa.of(dfa, budget).mirror(StepLimit(math.inf, budget))
    transitions = []
    for row in rows:
        budget.tick()
        transitions.append({s: row[k] for k, letter in enumerate(letters) for s in letter})
    return atoms.table(transitions, 0, final, dfa.tracks, budget)
