"""A B-RASP program with categorical vectors, `if`, or fixed distances.

Its terms have these nodes, besides those of a Boolean program:

    token    an atom: the symbol or the marker at its variable
    value    a constant, whose label is the quoted text
    equal    of two categorical operands
    if       of a test and two branches, which are both Boolean or both categorical
    shift    its operand, a Boolean atom, read `label` positions further right

The engines never see these. They get the Boolean program that `expansion.py` makes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields

from starfree.core.caching import cached_property
from starfree.core.names import quoted
from starfree.core.words import Word
from starfree.languages.brasp.program import Program, ProgramBase
from starfree.languages.terms import Node
from starfree.results import Run
from starfree.runtime.budget import Budget

_EXTENSIONS = frozenset({"token", "value", "equal", "if", "shift"})


@dataclass(frozen=True, eq=False, repr=False)
class ExtendedProgram(ProgramBase):
    """A program as the user wrote it, which is run and printed as it is."""

    @cached_property
    def categorical_terms(self) -> set[int]:
        found: set[int] = set()
        for term, node in enumerate(self.terms.nodes):
            if node.op in ("token", "value") or self._typed_like(node) in found:
                found.add(term)
        return found

    def _typed_like(self, node: Node) -> int | None:
        """The earlier term from which a vector or an `if` has its type."""
        if node.op == "vector":
            return self.operations[int(node.label)].value
        return node.operands[1] if node.op == "if" else None

    def is_categorical(self, index: int) -> bool:
        return self.operations[index].value in self.categorical_terms

    def notes(self, budget: Budget) -> list[str]:
        return [*super().notes(budget), *self._idle_comparisons(budget)]

    def _idle_comparisons(self, budget: Budget) -> Iterator[str]:
        """A quoted value that is only ever compared, and is no symbol, is probably a slip."""
        nodes = self.terms.nodes
        results = [k for operation in self.operations for k in operation.roots]
        results += (k for node in nodes if node.op == "if" for k in node.operands)
        taken = {nodes[k].label for k in results if nodes[k].op == "value"}
        taken.update(self.alphabet, ["BOS"] * self.bos, ["EOS"] * self.eos)
        for node in nodes:
            budget.tick()
            if node.op == "value" and node.label not in taken:
                yield f"{self.name} compares with {quoted(node.label)}, a value that nothing takes"

    def measures(self, budget: Budget) -> dict[str, int]:
        """The depth is that of the expansion, where each step of a distance is an attention."""
        from starfree.languages.brasp.expansion import Expansion

        depth = Expansion(self.over(self.alphabet or ("a",)), budget).program.measures(budget)
        return {**depth, "size": len(self.operations)}

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.languages.brasp.extended_evaluator import evaluate

        return evaluate(self, word, budget)


def classified(program: ProgramBase) -> Program | ExtendedProgram:
    """The same program, in the class that its terms call for."""
    parts = {field.name: getattr(program, field.name) for field in fields(ProgramBase)}
    extended = not _EXTENSIONS.isdisjoint(node.op for node in program.terms.nodes)
    return ExtendedProgram(**parts) if extended else Program(**parts)
