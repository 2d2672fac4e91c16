"""Sweeping with the whole circuit in one solver, and no induction but on lookups that share a hit.

This is combinational SAT sweeping (Kuehlmann 2004), for two sides that make the same lookups and
differ, however widely, in what they compute at one position: a program and its compiled form, above
all. What a lookup of the second side reads is matched with a node of the first, the lookups merge,
and so on upward.
"""

from __future__ import annotations

from collections.abc import Sequence

from starfree.circuit.graph import FALSE, LOOKUPS, TRUE, NodeMap
from starfree.circuit.kernel._kernel import Lemmas, TwoFrameSolver, differences
from starfree.circuit.simulation import Simulation
from starfree.engines.induction.prover import relate


class FlatSweep:
    """One way through a cone whose top is the goal. `exact` has the values of its nodes."""

    def __init__(self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
        self._lemmas = lemmas
        self._settings = lemmas.circuit.budget.configuration.induction
        self._solver = TwoFrameSolver(lemmas)
        self._exact = exact
        self._cone = cone
        self._effort = effort

    def merge_operands(self) -> None:
        circuit, exact, goal, misses = self._lemmas.circuit, self._exact, self._cone[-1], 0
        lookups = circuit.having(self._cone, *LOOKUPS)
        wanted = NodeMap(circuit, [goal, *(k for each in lookups for k in circuit.operands(each))])
        classes, border = {exact.digest(FALSE): [FALSE]}, circuit.border
        for node in filter(None, self._cone):
            circuit.budget.tick()
            settled = self._lemmas.representative(goal) in (FALSE, TRUE)
            if settled or misses > self._settings.flat_misses * self._effort:
                return
            self._solver.take_in([node])
            own = exact.plain(node)
            if node < border and node != goal:
                if node in wanted or circuit.is_vector(node) or not circuit.reads(node):
                    classes.setdefault(exact.digest(own), []).append(own)
            elif node in wanted:
                twins = [FALSE] if node == goal else classes.get(exact.digest(own), [])
                misses += not self._match(own, twins) and bool(twins)
            elif circuit.is_vector(node):
                twins = classes.get(exact.digest(own), [])
                if len(twins) <= self._settings.few_twins:
                    misses += not self._match(own, twins) and bool(twins)
            if circuit.op(node) in LOOKUPS and TRUE < self._lemmas.representative(node) < border:
                misses = 0

    def _match(self, own: int, twins: Sequence[int]) -> bool:
        """Merge the node with all twins that it equals."""
        lemmas, solver = self._lemmas, self._solver
        for _ in range(self._settings.flat_tries * self._effort):
            twin = next((k for k in twins if not lemmas.are_equal(k, own)), None)
            if twin is None:
                break
            equal = self._equal(own, twin)
            if equal:
                known = len(lemmas)
                lemmas.merge(own, twin)
                solver.catch_up(known)
            elif equal is None:
                twins = [k for k in twins if k != twin]
            else:  # the model may rule out other twins too
                twins = [k for k in twins if solver.holds(k) == solver.holds(own)]
        return any(lemmas.are_equal(twin, own) for twin in twins)

    def _equal(self, own: int, twin: int) -> bool | None:
        """If they are not, the solver has a model in which they differ."""
        solver, conflicts = self._solver, self._settings.flat_conflicts * self._effort
        cubes = differences(own, twin)
        for cube in cubes:
            while answer := solver.solve((), cube, 0, conflicts):
                reasons = solver.reasons(cube, 0, across=False)
                if not relate(solver, self._lemmas.circuit, reasons, conflicts):
                    return False
            if answer is None:
                return None
            solver.learn([cube], None, cubes)
        return True
