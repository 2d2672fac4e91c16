"""Temporal case splitting (McMillan 1999): "it has happened" becomes one lookup for each way.

Take "some read saw a wrong value", over many registers. One bit forgets which register it was, and
an invariant must then say "one of these many conjunctions holds", which takes exponentially many
clauses. With a bit for each register, it takes a few clauses for each. The language is the same.
"""

from __future__ import annotations

from starfree.circuit.graph import TRUE, Circuit, negate, node_of
from starfree.circuit.retiming import Retiming


def split_cases(circuit: Circuit, literal: int) -> tuple[Circuit, int]:
    """A copy of the literal's cone with lookups split and retimed, and the literal in that copy."""
    copy, (image,) = circuit.copied([literal], lookups=lambda new: _Splitter(new).lookup)
    return copy, image


class _Splitter:
    """A literal is *wide* if it reads, through gates alone, lookups with many different hits."""

    def __init__(self, circuit: Circuit) -> None:
        settings = circuit.budget.configuration.circuit
        self._circuit = circuit
        self._retiming = Retiming(circuit)
        self._narrow = settings.narrow_hits
        self._fewest = settings.fewest_cases
        self._room = settings.split_lookups
        self._hits: dict[int, frozenset[int] | None] = {}  # by node; None if it is wide

    def lookup(self, side: str, hit: int, value: int) -> int:
        if value != TRUE:
            return self._retiming.lookup(side, hit, value)
        cases = self._cases(hit) if self._room > 0 else [hit]
        self._room -= len(cases) - 1
        whole = self._circuit.any(self._retiming.lookup(side, case, TRUE) for case in cases)
        self._is_wide(whole)
        self._hits[node_of(whole)] = frozenset([hit])  # what reads it need not be split again
        return whole

    def _is_wide(self, literal: int) -> bool:
        circuit, hits = self._circuit, self._hits
        for node in circuit.nodes()[len(hits) :]:
            operands = circuit.operands(node)
            if circuit.op(node) == "and":
                a, b = (hits[node_of(k)] for k in operands)
                hits[node] = None if a is None or b is None or len(a | b) > self._narrow else a | b
            else:
                hits[node] = frozenset(operands[:1])
        return hits[node_of(literal)] is None

    def _cases(self, hit: int) -> list[int]:
        """Literals whose disjunction is the hit."""
        circuit, cases, stack = self._circuit, list[int](), [(TRUE, hit)]
        while stack:
            circuit.budget.tick()
            if len(cases) + len(stack) > self._room:
                return [hit]
            guard, literal = stack.pop()
            if branches := self._branches(literal):
                stack += [(circuit.conjoin(guard, test), rest) for test, rest in branches]
            elif self._is_wide(literal):
                return [hit]
            else:
                cases.append(circuit.conjoin(guard, literal))
        return cases if len(cases) >= self._fewest else [hit]

    def _branches(self, literal: int) -> list[tuple[int, int]]:
        """A wide literal as a disjunction of pairs, each a narrow test and the rest."""
        if not self._is_wide(literal):
            return []
        circuit = self._circuit
        a, b = circuit.operands(literal)
        if literal != node_of(literal):
            return [(TRUE, negate(a)), (TRUE, negate(b))]
        for test, then in _conjuncts(circuit, negate(a)):  # the negation of a multiplexer
            for other, otherwise in _conjuncts(circuit, negate(b)):
                if other == negate(test) and not self._is_wide(test):
                    return [(test, negate(then)), (other, negate(otherwise))]
        narrow = [pair for pair in ((a, b), (b, a)) if not self._is_wide(pair[0])]
        return narrow[:1]


def _conjuncts(circuit: Circuit, literal: int) -> list[tuple[int, int]]:
    if circuit.op(literal) != "and" or literal != node_of(literal):
        return []
    a, b = circuit.operands(literal)
    return [(a, b), (b, a)]
