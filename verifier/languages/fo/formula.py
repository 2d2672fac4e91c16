"""A sentence of FO[<] and its definitions.

The atoms are `symbol`, `prop`, `mod` (a modulus and a remainder), `first` and `last` of one
variable; `compare` (a key of COMPARISONS) and `offset` (k, for y = x + k) of two; and `call` (the
index of an earlier definition). `exists` and `forall` bind one variable each.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.languages.terms import BINDERS, Terms
from starfree.results import Run
from starfree.runtime.budget import Budget

# Whether each holds when its left side is less than, equal to, and greater than its right side.
COMPARISONS = {
    "<": (True, False, False),
    "<=": (True, True, False),
    "=": (False, True, False),
    "!=": (True, False, True),
    ">=": (False, True, True),
    ">": (False, False, True),
}

# Not usable as the name of a definition or a variable. The first two are so in any letter case.
KEYWORDS = ("true", "false", "not", "and", "xor", "or", "def", "exists", "forall")
HEADERS = ("alphabet", "props")


class Definition(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    body: int


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Spec):
    kind = "fo"
    terms: Terms  # a definition's body comes before every call of it
    definitions: tuple[Definition, ...]
    sentence: int

    def measures(self, budget: Budget) -> dict[str, int]:
        depths: list[int] = []
        for node in self.terms.nodes:
            budget.tick()
            below = [self.definitions[node.label].body] if node.op == "call" else node.operands
            depths.append(max((depths[k] for k in below), default=0) + (node.op in BINDERS))
        roots = [self.sentence, *(definition.body for definition in self.definitions)]
        size = len(self.terms.below(roots, budget))
        return {"size": size, "quantifier_depth": depths[self.sentence]}

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.languages.fo.evaluator import evaluate

        return evaluate(self, word, budget)

    def text(self, budget: Budget) -> str:
        from starfree.languages.fo.printer import write

        return write(self, budget)
