"""A DFA as a table. States are numbered, and a missing transition rejects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from starfree.core.options import Options
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.results import Run
from starfree.runtime.budget import Budget


@dataclass(frozen=True, eq=False, repr=False)
class TransitionTable(Spec):
    kind = "dfa"
    states: tuple[str, ...]
    transitions: tuple[Mapping[str, int], ...]
    initial: int
    final: frozenset[int]

    def _repr_html_(self) -> str:
        from starfree.languages.notebook import of_table

        return of_table(self)

    def read_with(self, options: Options) -> Self:
        return self

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": len(self.states)}

    def evaluate(self, word: Word, budget: Budget) -> Run:
        state = self.initial
        for symbol in word.symbols:
            if symbol not in self.transitions[state]:
                return Run(False, word)
            state = self.transitions[state][symbol]
        return Run(state in self.final, word)

    def text(self, budget: Budget) -> str:
        from starfree.languages.dfa.printer import write_table

        return write_table(self, budget)
