"""A regular expression with complement and intersection.

FALSE is the empty language and TRUE is every word. The other atoms are `epsilon` and `class` (a
`SymbolClass`). `cat`, `and` and `or` have two operands or more; `not` has one, and so has `repeat`
(the least count, and the greatest or None).
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import NamedTuple, Self

from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.languages.terms import Node, Terms
from starfree.results import Run
from starfree.runtime.budget import Budget

HEADERS = ("alphabet", "props", "dialect")
EPSILON = Node("epsilon")
STAR = (0, None)
POSTFIX = {"*": STAR, "+": (1, None), "?": (0, 1)}


class SymbolClass(NamedTuple):
    """The symbols that are named or lie in a range of characters or, if `negated`, all others."""

    names: frozenset[str] = frozenset()
    negated: bool = False
    ranges: tuple[tuple[str, str], ...] = ()  # in order and apart, as `merged` leaves them

    def has(self, symbol: str) -> bool:
        begun = bisect_right(self.ranges, symbol, key=itemgetter(0))
        within = len(symbol) == 1 and begun > 0 and symbol <= self.ranges[begun - 1][1]
        return (within or symbol in self.names) != self.negated

    def listed(self, alphabet: Mapping[str, object]) -> list[str]:
        """Those of the alphabet that the class lists, whether or not it is negated."""
        if self.ranges:
            return sorted(symbol for symbol in alphabet if self.has(symbol) != self.negated)
        return sorted(symbol for symbol in self.names if symbol in alphabet)


ANY = SymbolClass(negated=True)


def merged(ranges: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """The ranges in order, with those that overlap joined."""
    apart: list[tuple[str, str]] = []
    for low, high in sorted(ranges):
        if apart and low <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(high, apart[-1][1])
        else:
            apart.append((low, high))
    return tuple(apart)


def as_class(term: int, nodes: Sequence[Node]) -> SymbolClass | None:
    """The class that a term is, or that it spells out as in `a|b`."""
    node = nodes[term]
    parts = [nodes[k] for k in node.operands] if node.op == "or" else [node]
    if any(part.op != "class" or (part.label.negated and part is not node) for part in parts):
        return None
    names = frozenset(name for part in parts for name in part.label.names)
    ranges = merged(range_ for part in parts for range_ in part.label.ranges)
    return SymbolClass(names, parts[0].label.negated, ranges)


def is_nullable(node: Node, operands: Sequence[bool]) -> bool:
    """Whether a term has the empty word, given which of its operands have it."""
    match node.op:
        case "cat" | "and":
            return all(operands)
        case "or":
            return any(operands)
        case "not":
            return not operands[0]
        case "repeat":
            return operands[0] or node.label[0] == 0
    return node.op in ("true", "epsilon")


@dataclass(frozen=True, eq=False, repr=False)
class Expression(Spec):
    kind = "re"
    terms: Terms
    root: int
    names: Mapping[int, str] = field(default_factory=dict)  # the terms that a `def` names
    space_remark: str | None = None  # a note for a check that has the space as a symbol

    def among(self, symbols: Container[str]) -> Self:
        if self.space_remark is None or " " not in symbols:
            return self
        return replace(self, remarks=(*self.remarks, self.space_remark), space_remark=None)

    def nodes(self, budget: Budget) -> dict[int, Node]:
        """The terms that are used, operands first."""
        return {term: self.terms.nodes[term] for term in self.terms.below([self.root], budget)}

    def has_star(self, budget: Budget) -> bool:
        nodes = self.nodes(budget).values()
        return any(node.op == "repeat" and node.label[1] is None for node in nodes)

    def measures(self, budget: Budget) -> dict[str, int]:
        return {"size": sum(max(len(node.operands) - 1, 1) for node in self.nodes(budget).values())}

    def evaluate(self, word: Word, budget: Budget) -> Run:
        from starfree.languages.re.evaluator import accepts

        return Run(accepts(self, word.symbols, budget), word)

    def text(self, budget: Budget) -> str:
        from starfree.languages.re.printer import write

        return write(self, budget)
