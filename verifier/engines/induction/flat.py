"""Sweeping with all that two nodes compute at one position, and no induction but on lookups.

This is combinational SAT sweeping (Kuehlmann 2004), for two sides that make much the same lookups
and differ, however widely, in what they compute from them: a program and its compiled form, above
all. What a lookup of the second side reads is matched with a node of the first, the lookups merge,
and so on upward.

Lookups are not independent of each other: if there is an earlier `a`, there is an earlier position.
A compiler relies on such facts, so they are proved when a model of the solver breaks one.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence

from starfree.circuit.graph import FALSE, LOOKUPS, TRUE, Cube, End, NodeMap, node_of
from starfree.circuit.kernel._kernel import STEP, Lemmas, TwoFrameSolver, differences, is_negated
from starfree.circuit.simulation import Simulation
from starfree.engines.induction.prover import relate

_GATES_PER_STEP = 1000  # in the solver, for which a step of an induction counts once more


class FlatSweep:
    """One way through a cone whose top is the goal. `exact` has the values of its nodes."""

    def __init__(self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
        self._lemmas = lemmas
        self._circuit = lemmas.circuit
        self._settings = lemmas.circuit.budget.configuration.induction
        self._exact = exact
        self._cone = cone
        self._effort = effort
        self._quick = _Comparer(lemmas, effort, thorough=False)
        self._thorough = _Comparer(lemmas, effort, thorough=True)
        self._credit = self._settings.flat_credit * effort

    def merge_operands(self) -> None:
        circuit, exact, goal, misses = self._circuit, self._exact, self._cone[-1], 0
        lookups = circuit.having(self._cone, *LOOKUPS)
        wanted = NodeMap(circuit, [k for each in lookups for k in circuit.operands(each)])
        classes, border = {exact.digest(FALSE): [FALSE]}, circuit.border
        for node in filter(None, self._cone):
            circuit.budget.tick()
            settled = self._lemmas.representative(goal) in (FALSE, TRUE)
            if settled or misses > self._settings.flat_misses * self._effort:
                return
            own = exact.plain(node)
            if node == goal:
                self._match(own, [FALSE])
            elif node < border:
                if node in wanted or circuit.is_vector(node) or not circuit.reads(node):
                    classes.setdefault(exact.digest(own), []).append(own)
            elif node in wanted and (twins := classes.get(exact.digest(own))):
                misses += not self._match(own, self._nearest(own, twins))
            elif circuit.is_vector(node):
                twins = classes.get(exact.digest(own), [])
                if len(twins) <= self._settings.few_twins:
                    self._quick.match(own, twins)
            if circuit.op(node) in LOOKUPS and TRUE < self._lemmas.representative(node) < border:
                misses = 0

    def _nearest(self, own: int, twins: Sequence[int]) -> list[int]:
        """The first twin, which may be a constant, and those that stand by what the node reads.

        In a large program hundreds of vectors agree on all samples, for reasons far below them.
        """
        reach = self._settings.flat_tries * self._effort // 2
        at = bisect(twins, self._lemmas.highest_below(own, self._circuit.border))
        return [twins[0], *twins[max(1, at - reach) : at + reach]]

    def _match(self, own: int, twins: Sequence[int]) -> bool:
        """A thorough search that fails is costly, so its failures must stay few."""
        if self._quick.match(own, twins):
            return True
        for twin in twins:
            if self._credit > 0 or node_of(own) == self._cone[-1]:
                equal = self._thorough.match(own, [twin])
                self._credit += self._settings.reward if equal else -self._thorough.spent
        return any(self._lemmas.are_equal(own, twin) for twin in twins)


class _Comparer:
    """Proves nodes equal, with all their gates in a solver.

    The quick kind takes a merged gate's representative in its place, and so sees less of the
    circuit, and it relates only lookups that share a hit. The thorough kind relates any.
    """

    def __init__(self, lemmas: Lemmas, effort: int, thorough: bool) -> None:
        self._lemmas = lemmas
        self._circuit = lemmas.circuit
        self._settings = lemmas.circuit.budget.configuration.induction
        self._effort = effort
        self._thorough = thorough
        self._conflicts = self._settings.flat_conflicts * effort
        self._solver = TwoFrameSolver(lemmas)
        self._most_gates = 0  # beyond which the solver is made anew
        self._known = 0  # lemmas that the solver has been offered
        self._allowance = self._settings.flat_allowance * effort if thorough else 0
        self.spent = 0  # of that, on lemmas by `_induct` for the current pair

    def match(self, own: int, twins: Sequence[int]) -> bool:
        """Merge the node with all twins that it equals. Is there one?"""
        lemmas = self._lemmas
        for twin in twins:
            if not lemmas.are_equal(own, twin):
                self._load([own, twin])
                equal, self._known = self._prove_equal(own, twin), len(lemmas)
                if equal:
                    lemmas.merge(own, twin)
        return any(lemmas.are_equal(own, twin) for twin in twins)

    def _load(self, roots: Sequence[int]) -> None:
        """A model costs time for each gate in the solver, so those of old questions must go."""
        if renewed := len(self._solver.inside) >= self._most_gates:
            self._solver = TwoFrameSolver(self._lemmas, by_class=not self._thorough)
        else:
            self._solver.catch_up(self._known)
        self._solver.take_in_gates(roots)
        if self._thorough:  # of two merged lookups, either may be the one that shows a fact
            self._load_lookups([k for root in roots for k in self._circuit.support(root)])
        if renewed:
            self._most_gates = 2 * len(self._solver.inside) + self._settings.flat_spare_gates

    def _load_lookups(self, nodes: Sequence[int]) -> None:
        lookups = self._circuit.having(nodes, *LOOKUPS)
        self._solver.take_in(lookups)
        self._solver.take_in_gates(k for each in lookups for k in self._circuit.operands(each))

    def _prove_equal(self, own: int, twin: int) -> bool:
        solver, cubes = self._solver, differences(own, twin)
        self.spent, depth = 1, 1 + self._effort.bit_length()
        for cube in cubes:
            while answer := solver.solve((), cube, 0, self._conflicts):
                if not self._exclude(solver.reasons(cube, 0, across=False), depth):
                    return False
            if answer is None:
                return False
            solver.learn([cube], None, cubes)
        return True

    def _exclude(self, reasons: Cube, depth: int) -> bool:
        """Prove that some of these values of lookups never go together.

        The proof may need the same of the lookups that these read, down to so many levels.
        """
        self._load_lookups(reasons)
        return (
            relate(self._solver, self._circuit, reasons, self._conflicts)
            or self._induct(reasons, "left", depth)
            or self._induct(reasons, "right", depth)
        )

    def _induct(self, reasons: Cube, end: End, depth: int) -> bool:
        """The same for the lookups that look towards this end, by induction from there.

        They are all false at that end, so a cube with a true one has its base case. If a step
        enters the cube, only the literals that held before that step can be part of an inductive
        one (Bradley and Manna, "Checking safety by inductive generalization", 2007).
        """
        circuit, solver = self._circuit, self._solver
        op, source, target = ("before", 0, 1) if end == "left" else ("after", 1, 0)
        cube = tuple(circuit.having(reasons, op))
        while self.spent < self._allowance and (true := [k for k in cube if not is_negated(k)]):
            # The ways into a cube can be exponentially many, and each needs a model of all gates.
            self.spent += 1 + len(solver.inside) // _GATES_PER_STEP
            step = [STEP, solver.supposition(cube, source)]
            entered = solver.solve(step, cube, target, self._conflicts)
            if entered is None:
                break
            if not entered:
                core = solver.core(cube, target)
                if all(map(is_negated, core)):
                    core.append(true[0])
                solver.learn([tuple(sorted(core))], end)
                self.spent += len(core) ** 2  # a long one rules out little, so many follow
                return True
            held = tuple(k for k in cube if solver.holds(k, source))
            if not (depth and self._exclude(solver.reasons(cube, target, across=True), depth - 1)):
                cube = held
        return False
