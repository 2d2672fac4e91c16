"""Interpolation (McMillan 2003), for invariants that have no short list of cubes.

"The key that was last seen differs from the one that comes next" takes a cube for each key, but few
gates. Such gates can be read off a solver's proof that no step from the states so far leads to the
output within some depth: its *interpolant* holds after each such step, and nowhere that near the
output. The states grow by these until no step leaves them. If they come too near, the depth grows.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from starfree.circuit.graph import FALSE, Circuit, NodeMap, negate
from starfree.circuit.kernel._kernel import TooManyConflicts, interpolant
from starfree.circuit.one_way import OneWay, from_either_end, mirrorings
from starfree.core.words import Signature
from starfree.engines.induction.evidence import Invariant
from starfree.engines.induction.recheck import checked_invariant
from starfree.runtime.progress import pace

_log = logging.getLogger(__name__)


def interpolated(circuit: Circuit, literal: int) -> Invariant | None:
    """A proof that the literal holds at the last position of no word, or None if it gives up.

    It does so early: interpolants that are not small at once seldom become so.
    """
    circuit, (literal,) = circuit.copied([circuit.if_last(literal)])
    deepest = circuit.budget.configuration.induction.interpolation_depth
    for mirror in mirrorings(circuit, literal):
        system, depth, steps = from_either_end(circuit, literal, mirror), 0, 1
        with suppress(TooManyConflicts):
            while steps and (depth := depth + steps) <= deepest:
                reached, steps = _Attempt(system, depth).run()
                _log.debug("interpolation at depth %d takes %d steps", depth, steps)
                if reached is not None:
                    return checked_invariant(system, [(negate(reached),)], mirror)
    return None


class _Attempt:
    """Positions are laid out in a graph of gates, whose latches are never fed, and so are free."""

    def __init__(self, system: OneWay, depth: int) -> None:
        self._system, self._source = system, system.circuit
        self._settings = self._source.budget.configuration.induction
        self._graph = graph = Circuit(Signature((), ()), self._source.budget)
        cone = self._source.cone([system.output, system.broken])
        self._latches = [k for k in self._source.having(cone, "latch") if k != system.broken]
        self._inputs = self._source.having(cone, "prop")
        self._old, self._new = ([graph.latch() for _ in self._latches] for _ in range(2))
        self._fails_at_once, right, following = self._step(self._old)
        ties = map(graph.choose, self._new, following, map(negate, following))
        self._one_step = graph.all([right, *ties])
        steps, state = [], self._new
        for _ in range(depth):
            fails, right, state = self._step(state)
            steps.append((fails, right))
        self._fails_soon = FALSE
        for fails, right in reversed(steps):
            self._fails_soon = graph.disjoin(fails, graph.conjoin(right, self._fails_soon))

    def _step(self, state: Sequence[int]) -> tuple[int, int, list[int]]:
        """On new inputs: the output, whether the guesses are right, and the next state."""
        graph, source, system = self._graph, self._source, self._system
        image = _paired(source, self._latches, state)
        image[system.broken] = FALSE
        for node in self._inputs:
            image[node] = graph.latch()
        roots = system.output, *map(source.next, [negate(system.broken), *self._latches])
        fails, right, *following = (graph.composed(source, root, image) for root in roots)
        return fails, right, following

    def run(self) -> tuple[int | None, int]:
        """A new gate of the system that holds in all states within reach, and never with the
        output; or None. Then the steps that were taken, or 0 if more depth is of no use."""
        graph, earlier = self._graph, _paired(self._graph, self._new, self._old)
        room = self._settings.interpolant_nodes * len(self._source)
        reached = latest = graph.all(map(negate, self._new))
        if self._between(graph.composed(graph, reached, earlier), self._fails_at_once) is None:
            return None, 0
        for steps in count():
            pace(1 + steps)
            arrives = graph.conjoin(graph.composed(graph, latest, earlier), self._one_step)
            if steps and self._between(arrives, negate(reached)) is not None:
                back = _paired(graph, self._new, self._latches)
                return self._source.composed(graph, reached, back), steps
            if (found := self._between(arrives, self._fails_soon)) is None:
                return None, steps
            reached, latest = graph.disjoin(reached, found), found
            if len(graph.cone([reached])) > room:
                break
        return None, 0

    def _between(self, a: int, b: int) -> int | None:
        return interpolant(self._graph, a, b, self._settings.interpolant_conflicts)


def _paired(circuit: Circuit, nodes: Sequence[int], literals: Sequence[int]) -> NodeMap:
    image = NodeMap(circuit)
    for node, literal in zip(nodes, literals, strict=True):
        image[node] = literal
    return image
