"""Retiming: a lookup that reads some steps the other way is made to wait for those positions.

Take "some earlier position differed from the one d places on". Read from the left, the next d
letters must be guessed, and an invariant must say which of the last d positions it is about. But d
steps later the same fact reads only the past. So the lookup becomes a choice among the hits 1 to d
steps away, and one lookup for all that lie further, which reads no step ahead.

The result equals the plain lookup by one induction from its side, with no other lemma.
"""

from __future__ import annotations

from starfree.circuit.graph import FALSE, LOOKUPS, TRUE, Circuit, NodeMap, node_of

_OPPOSITE = {"before": "after", "after": "before"}


class Retiming:
    """Makes lookups in one circuit. A *step* is a lookup whose hit is true."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._settings = circuit.budget.configuration.circuit
        self._room = self._settings.retimed_nodes
        self._reaches: dict[int, tuple[int, int]] = {}  # by node; see `_reach`
        self._neighbours = {side: NodeMap(circuit) for side in LOOKUPS}  # see `_moved`

    def lookup(self, side: str, hit: int, value: int) -> int:
        """The same value as `Circuit.nearest`."""
        circuit, size = self._circuit, len(self._circuit)
        steps = max(self._reach(_OPPOSITE[side], literal) for literal in (hit, value))
        if not self._settings.fewest_steps <= steps <= self._room:
            return circuit.nearest(side, hit, value)
        if hit == TRUE:
            found = circuit.conjoin(circuit.nearest(side, TRUE, TRUE), self._moved(side, value))
        else:
            found = self._by_distance(side, hit, value, steps)
        self._room -= len(circuit) - size
        return found

    def _by_distance(self, side: str, hit: int, value: int, steps: int) -> int:
        circuit = self._circuit
        if hits := self._moved_along(side, hit, steps):
            hits = [*map(circuit.conjoin, self._passed_along(side, TRUE, steps), hits)]
        else:
            hits = self._passed_along(side, hit, steps)
        values = self._moved_along(side, value, steps) or self._passed_along(side, value, steps)
        found = circuit.nearest(side, hits[-1], values[-1])
        for hit, value in zip(reversed(hits), reversed(values), strict=True):
            further, found = found, circuit.choose(hit, value, found)
            if found != FALSE:
                self._neighbours[side][found] = further
        return found

    def _moved_along(self, side: str, literal: int, steps: int) -> list[int] | None:
        """Its values 1, 2, and so on up to so many positions away, each by gates of its own.

        None if they read more and more, as those that match a phrase do. Such gates are many, and
        hard to relate to each other.
        """
        support, values = self._circuit.support, [literal]
        most = 2 * len(support(literal)) + 2
        for _ in range(steps):
            values.append(self._moved(side, values[-1]))
            if len(support(values[-1])) > most:
                return None
        return values[1:]

    def _passed_along(self, side: str, literal: int, steps: int) -> list[int]:
        """The same values as a chain of steps. They are false where there is no such position."""
        values = [literal]
        for _ in range(steps):
            values.append(self._circuit.nearest(side, TRUE, values[-1]))
        return values[1:]

    def _moved(self, side: str, literal: int) -> int:
        """The literal's value one position to that side, and anything where there is none."""
        circuit, image = self._circuit, self._neighbours[side]
        for node in circuit.support(literal):
            if circuit.op(node) == _OPPOSITE[side] and circuit.operands(node)[0] == TRUE:
                image[node] = circuit.operands(node)[1]  # one step there, and one back
            elif node not in image:
                image[node] = circuit.nearest(side, TRUE, node)
        return circuit.composed(circuit, literal, image)

    def _reach(self, side: str, literal: int) -> int:
        """The most steps to that side in a chain that it reads, through gates and steps alone."""
        circuit, reaches = self._circuit, self._reaches
        for node in circuit.nodes()[len(reaches) :]:
            op, operands = circuit.op(node), circuit.operands(node)
            if op == "and" or operands[:1] == (TRUE,):
                left, right = map(max, *(reaches[node_of(k)] for k in operands))
                reaches[node] = left + (op == "before"), right + (op == "after")
            else:
                reaches[node] = 0, 0
        return reaches[node_of(literal)][LOOKUPS.index(side)]
