"""A counting program. Each term is a Boolean or an integer at every position.

Booleans are the constants, `not`, `and` and `or`; the atoms `symbol` and `mod` (a modulus and a
remainder, with positions counted from 0); and `compare` (a key of COMPARISONS) of two integers.

Integers are `number`; `count` of a Boolean, up to and including this position; `window` of one (the
nearest and the farthest distance back); `add`, `subtract`, `min` and `max`; `scale` (a factor);
and `if` of a Boolean and two integers.

A rule only names a term. Where its name was used, that term is the operand.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from starfree.core.errors import InputError, suggestion
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.languages.terms import Terms
from starfree.results import Run
from starfree.runtime.budget import Budget

OUTPUT = "Out"
COUNTS = ("count", "window")
INTEGERS = frozenset({*COUNTS, "number", "add", "subtract", "scale", "min", "max", "if"})
COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


@dataclass(frozen=True, eq=False, repr=False)
class CountingProgram(Spec):
    kind = "crasp"
    can_unroll = True
    terms: Terms
    rules: Mapping[str, int]  # each name's term, in the order in which they were written

    @property
    def output(self) -> int:
        """The term that accepts a word by holding at its last symbol."""
        self.require_verdict()
        return self.rules[OUTPUT]

    @property
    def output_names(self) -> tuple[str, ...]:
        return (OUTPUT,) if OUTPUT in self.rules else ()

    @property
    def judges_empty_word(self) -> bool:
        return False

    @property
    def has_dfa(self) -> bool:
        return False

    def require_verdict(self) -> None:
        if OUTPUT not in self.rules:
            message = f"this program has no rule {OUTPUT}, so it accepts and rejects nothing"
            hint = suggestion(OUTPUT, self.rules) or f"add one, such as `{OUTPUT} = #b < #a`"
            raise InputError(message, hint, self.name)

    def read_with(self, options: Options) -> Self:
        return self  # it reads no propositions

    def measures(self, budget: Budget) -> dict[str, int]:
        """A count is an attention that is uniform, so their nesting is the attention depth."""
        depths: list[int] = []
        for node in self.terms.nodes:
            budget.tick()
            depths.append(max((depths[k] for k in node.operands), default=0) + (node.op in COUNTS))
        roots = [self.output] if self.output_names else self.rules.values()
        return {
            "size": len(self.terms.below(self.rules.values(), budget)),
            "attention_depth": max(depths[root] for root in roots),
        }

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.languages.crasp.evaluator import evaluate

        return evaluate(self, word, budget)

    def text(self, budget: Budget) -> str:
        from starfree.languages.crasp.printer import write

        return write(self, budget)
