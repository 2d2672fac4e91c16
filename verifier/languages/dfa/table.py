"""A DFA as a table. States are numbered, and a missing transition rejects."""

from __future__ import annotations

import json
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
        rows = []
        for state, row in zip(self.states, self.transitions, strict=True):
            budget.tick()
            targets = {s: self.states[row[s]] for s in self.vocabulary.symbols if s in row}
            rows.append(f"    {_json(state)}: {_json(targets)}")
        fields = {
            "states": _json(self.states),
            "input_symbols": _json(self.vocabulary.symbols),
            "transitions": "{\n" + ",\n".join(rows) + "\n  }",
            "initial_state": _json(self.states[self.initial]),
            "final_states": _json([self.states[state] for state in sorted(self.final)]),
        }
        return "{\n" + ",\n".join(f'  "{key}": {value}' for key, value in fields.items()) + "\n}\n"


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() and "\\" not in text else json.dumps(value)
