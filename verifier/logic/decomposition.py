"""Splits an attention's score or value into what it reads at i and what it reads at j.

Neither LTL nor a dot product can read two positions freely. The translations to those therefore
write a score as a Boolean combination of one-position values, and split cases on them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

V = TypeVar("V", bound=Hashable)  # a Boolean value at one position, in the target's own form


class ScoreDecomposition(ABC, Generic[V]):
    """Finds the *outline* of a term: the same term over larger atoms, called *parts*.

    A part is a maximal subterm that reads only i or only j, already translated to the target's own
    form `V`. A subclass says how values of that form are built.
    """

    def __init__(self, source: Terms, false: V, true: V, budget: Budget) -> None:
        self.source = source
        self.budget = budget
        self.terms = Terms()
        self._splits: dict[tuple[int, str], tuple[V, int, int] | None] = {}
        self._constants = {FALSE: false, TRUE: true}

    @abstractmethod
    def atom(self, node: Node) -> V: ...

    @abstractmethod
    def connect(self, op: str, operands: Sequence[V]) -> V: ...

    @abstractmethod
    def is_negation(self, value: V) -> bool:
        """True of exactly one of a value and its negation, so that the two make one part."""

    @abstractmethod
    def is_symbol(self, value: V) -> bool: ...

    def outline(self, root: int) -> int:
        """The outline of a source term, as an index into `self.terms`."""
        pure = {term: (value, "") for term, value in self._constants.items()}
        mixed: dict[int, int] = {}

        def outlined(term: int) -> int:
            return mixed[term] if term in mixed else self.part(*pure[term])

        for term in self.source.below([root], self.budget):
            op, operands, _, variables = node = self.source.nodes[term]
            if variables:
                pure[term] = self.atom(node), variables[0]
            elif operands:
                read = "".join({pure[k][1] if k in pure else "ij" for k in operands})
                if len(read) > 1:
                    mixed[term] = self.terms.combine(op, list(map(outlined, operands)))
                else:
                    pure[term] = self.connect(op, [pure[k][0] for k in operands]), read
        return outlined(root)

    def part(self, value: V, variable: str) -> int:
        for term, constant in self._constants.items():
            if value == constant:
                return term
        if self.is_negation(value):
            return self.terms.negate(
                self.terms.atom("part", self.connect("not", [value]), variable)
            )
        return self.terms.atom("part", value, variable)

    def value(self, outline: int, at_j: Callable[[V], V] = lambda value: value) -> V:
        """Put an outline together in the target's form, passing each part at j through `at_j`."""
        made = dict(self._constants)
        for term in self.terms.below([outline], self.budget):
            op, operands, label, variables = self.terms.nodes[term]
            if operands:
                made[term] = self.connect(op, [made[k] for k in operands])
            elif variables:
                made[term] = at_j(label) if variables == ("j",) else label
        return made[outline]

    def split(self, outline: int, variable: str) -> tuple[V, int, int] | None:
        """Shannon expansion: a part that reads `variable`, and the outline if it is true and if it
        is false. None if no part reads the variable.
        """
        if (outline, variable) not in self._splits:
            self._splits[outline, variable] = self._split(outline, variable)
        return self._splits[outline, variable]

    def _split(self, outline: int, variable: str) -> tuple[V, int, int] | None:
        nodes = (self.terms.nodes[k] for k in self.terms.below([outline], self.budget))
        test = next((node for node in nodes if node.variables == (variable,)), None)
        if test is None:
            return None

        def assuming(truth: int) -> int:
            settles_symbol = truth == TRUE and self.is_symbol(test.label)

            def atom(node: Node) -> int:
                if node == test:
                    return truth
                excluded = settles_symbol and node.variables == test.variables
                return FALSE if excluded and self.is_symbol(node.label) else self.terms.add(node)

            return self.terms.rewrite(self.terms, outline, atom, self.budget)

        return test.label, assuming(TRUE), assuming(FALSE)
