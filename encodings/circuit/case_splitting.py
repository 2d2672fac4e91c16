"""Temporal case splitting (McMillan 1999): "it has happened" becomes one lookup for each way.

Take "some read saw a wrong value", over many registers. One bit forgets which register it was, and
an invariant must then say "one of these many conjunctions holds", which takes exponentially many
clauses. With a bit for each register, it takes a few clauses for each. The language is the same.

Or take "some position differed from the one d places on". That is settled d steps after the hit,
and an invariant must say which of the last d positions it is about. With a bit for each, it can.
"""

from __future__ import annotations

from starfree.circuit.graph import TRUE, Circuit, negate, node_of
from starfree.core.configuration.circuit import CircuitSettings


def split_cases(circuit: Circuit, literal: int) -> tuple[Circuit, int]:
    """A copy of the literal's cone with such lookups split, and the literal in that copy."""
    splitter = _Splitter(circuit.budget.configuration.circuit)
    copy, (image,) = circuit.copied([literal], exists=splitter.exists)
    return copy, image


class _Splitter:
    """A literal is *wide* if it reads, through gates alone, lookups with many different hits."""

    def __init__(self, settings: CircuitSettings) -> None:
        self._narrow = settings.narrow_hits
        self._fewest = settings.fewest_cases
        self._fewest_steps = settings.fewest_steps
        self._steps: dict[int, tuple[int, int]] = {}  # by node; see `_reaches`
        self._room = settings.split_lookups
        self._hits: dict[int, frozenset[int] | None] = {}  # by node; None if it is wide

    def exists(self, circuit: Circuit, side: str, hit: int) -> int:
        cases = self._cases(circuit, hit) if self._room > 0 else [hit]
        self._room -= len(cases) - 1
        whole = circuit.any(self._by_distance(circuit, side, case) for case in cases)
        self._is_wide(circuit, whole)
        self._hits[node_of(whole)] = frozenset([hit])  # what reads it need not be split again
        return whole

    def _by_distance(self, circuit: Circuit, side: str, hit: int) -> int:
        """Whether there is a hit on this side: 1 step away, 2 steps, and so on, or further."""
        left, right = self._reaches(circuit, hit)
        steps = right if side == "before" else left
        if not self._fewest_steps <= steps <= self._room:
            return circuit.nearest(side, hit, TRUE)
        self._room -= steps
        shifts = [hit]
        for _ in range(steps):
            shifts.append(circuit.nearest(side, TRUE, shifts[-1]))
        return circuit.any([*shifts[1:], circuit.nearest(side, shifts[-1], TRUE)])

    def _reaches(self, circuit: Circuit, literal: int) -> tuple[int, int]:
        """The longest chains of single steps that it reads, to the left and to the right."""
        reaches = self._steps
        for node in circuit.nodes()[len(reaches) :]:
            op, operands = circuit.op(node), circuit.operands(node)
            if op == "and" or operands[:1] == (TRUE,):
                left, right = map(max, *(reaches[node_of(k)] for k in operands))
                reaches[node] = left + (op == "before"), right + (op == "after")
            else:
                reaches[node] = 0, 0
        return reaches[node_of(literal)]

    def _is_wide(self, circuit: Circuit, literal: int) -> bool:
        hits = self._hits
        for node in circuit.nodes()[len(hits) :]:
            operands = circuit.operands(node)
            if circuit.op(node) == "and":
                a, b = (hits[node_of(k)] for k in operands)
                hits[node] = None if a is None or b is None or len(a | b) > self._narrow else a | b
            else:
                hits[node] = frozenset(operands[:1])
        return hits[node_of(literal)] is None

    def _cases(self, circuit: Circuit, hit: int) -> list[int]:
        """Literals whose disjunction is the hit."""
        cases, stack = list[int](), [(TRUE, hit)]
        while stack:
            circuit.budget.tick()
            if len(cases) + len(stack) > self._room:
                return [hit]
            guard, literal = stack.pop()
            if branches := self._branches(circuit, literal):
                stack += [(circuit.conjoin(guard, test), rest) for test, rest in branches]
            elif self._is_wide(circuit, literal):
                return [hit]
            else:
                cases.append(circuit.conjoin(guard, literal))
        return cases if len(cases) >= self._fewest else [hit]

    def _branches(self, circuit: Circuit, literal: int) -> list[tuple[int, int]]:
        """A wide literal as a disjunction of pairs, each a narrow test and the rest."""
        if not self._is_wide(circuit, literal):
            return []
        a, b = circuit.operands(literal)
        if literal != node_of(literal):
            return [(TRUE, negate(a)), (TRUE, negate(b))]
        for test, then in _conjuncts(circuit, negate(a)):  # the negation of a multiplexer
            for other, otherwise in _conjuncts(circuit, negate(b)):
                if other == negate(test) and not self._is_wide(circuit, test):
                    return [(test, negate(then)), (other, negate(otherwise))]
        narrow = [pair for pair in ((a, b), (b, a)) if not self._is_wide(circuit, pair[0])]
        return narrow[:1]


def _conjuncts(circuit: Circuit, literal: int) -> list[tuple[int, int]]:
    if circuit.op(literal) != "and" or literal != node_of(literal):
        return []
    a, b = circuit.operands(literal)
    return [(a, b), (b, a)]
