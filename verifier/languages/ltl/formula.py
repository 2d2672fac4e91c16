"""A formula of LTL on finite words.

The atoms are `symbol` and `prop`. There are four temporal operators: the strong steps `next` and
`previous`, and the non-strict `until` and `since`, whose operands are what holds and the goal.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self, cast

from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.names import Namer
from starfree.core.options import Options
from starfree.core.words import Word, read_word
from starfree.languages.spec import Spec
from starfree.languages.terms import Terms
from starfree.results import Run
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.languages.ltl.unbound import UnboundFormula

HEADERS = ("alphabet", "props", "at", "next", "dialect")
STEPS = ("next", "previous")
SPANS = ("until", "since")


@dataclass(frozen=True, eq=False, repr=False)
class Temporal(Spec):
    kind = "ltl"
    has_circuit = True
    terms: Terms
    root: int
    at: str  # "first" or "last"
    definitions: tuple[tuple[str, int], ...] = ()  # the subformulas that have names
    undeclared: frozenset[str] = frozenset()  # atoms that are propositions for want of symbols
    strong_next: bool = False  # whether the text has `X[!]`
    unbound: UnboundFormula | None = None  # a check binds this again, beside its other side

    @property
    def judges_empty_word(self) -> bool:
        return False

    @cached_property
    def rows(self) -> dict[str, tuple[int, bool]]:
        """What a trace shows: for each heading, a term and the value that counts as true."""
        from starfree.languages.ltl.printer import headings

        rows = headings(self) | {name: (term, True) for name, term in self.definitions}
        return rows | {Namer(rows).fresh("formula"): (self.root, True)}

    def notes(self, budget: Budget) -> list[str]:
        return list(self.remarks) or [f"{self.name} is read at the {self.at} position"]

    def reopened(self, options: Options, budget: Budget) -> Self | UnboundFormula:
        from starfree.languages.ltl.reader import read

        if (unbound := self.unbound) is None:
            return replace(self.read_with(options), undeclared=frozenset())
        settled = {"props": unbound.vocabulary.props, "at": unbound.at, "next": unbound.next}
        names = (name for name in (*settled, "dialect") if not settled.get(name))
        filled = {name: getattr(unbound.options, name) or getattr(options, name) for name in names}
        if (merged := replace(unbound.options, **filled)) == unbound.options:
            return unbound
        again = cast("UnboundFormula", read(self.vocabulary.source, merged, budget))  # as before
        return replace(again, narrowed=unbound.narrowed)

    def over(self, alphabet: tuple[str, ...]) -> Self:
        unbound = self.unbound and replace(self.unbound, narrowed=alphabet)
        return replace(super().over(alphabet), unbound=unbound)

    def word(self, given: str | Sequence[str] | Word) -> Word:
        """The word may have the undeclared atoms as its symbols, as another side could."""
        if isinstance(given, str):
            given = read_word(given, [*self.alphabet, *self.undeclared])
            self.vocabulary.require_spellable(given)
        if isinstance(given, Word | Sequence) and not len(given):
            raise InputError(f"{self.name} has no verdict on the empty word", "no LTL formula has")
        return super().word(given)

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": len(self.terms.below([self.root], budget))}

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.languages.ltl.evaluator import evaluate

        return evaluate(self, word, budget)

    def text(self, budget: Budget) -> str:
        from starfree.languages.ltl.printer import write

        return write(self, budget)
