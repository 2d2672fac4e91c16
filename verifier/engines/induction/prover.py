"""Proves that cubes hold at no position of any word, by induction from either end.

A state that no word has is out of reach from the left end, or out of reach from the right end. So
each state that contradicts the goal is cut down to a few literals that were never seen together,
and these are proved impossible from one end. An induction that fails has met a state that is within
reach from its end, and later guesses avoid that state. This is strengthening by counterexamples to
induction, as in IC3, with simulation in the place of its frames. The solver holds only a few gates,
and takes in more where a failure shows that they matter (localisation abstraction).

Soundness rests on `_induct` and `relate` alone. The claims of an induction assume each other in one
direction only, and otherwise rest on lemmas that are already recorded. Everything else just chooses
what to try.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from starfree.circuit.graph import Circuit, Cube, End, NodeMap, negate, node_of
from starfree.circuit.kernel._kernel import (
    FIRST,
    LAST,
    STEP,
    Lemmas,
    TwoFrameSolver,
    is_negated,
    unseen_part,
)
from starfree.circuit.simulation import Simulation

_START: dict[str, End] = {"before": "left", "latch": "left", "after": "right"}  # for each op


class _Spent(Exception):
    """The attempt has used what it was allowed."""


class InductionProver:
    """One attempt at one goal. The lemmas that it proves on the way stay, even if it fails."""

    def __init__(
        self,
        goal: Sequence[Cube],
        lemmas: Lemmas,
        sampled: Simulation,
        calls: int,
        within: NodeMap | None,
    ) -> None:
        """The solver takes in only gates that are `within`, if that is given."""
        self._within = within
        self.calls = calls  # to the solver, that are left
        self._goal = goal
        self._circuit = lemmas.circuit
        self._settings = lemmas.circuit.budget.configuration.induction
        self._sampled = sampled
        self._conflicts = calls * self._settings.conflicts_per_call
        self._solver = TwoFrameSolver(lemmas)
        self._wanted: set[int] = set()  # free nodes that took part in a failure
        # For each end, states within reach: by literal, one bit for each state that has it.
        self._reached: dict[End, dict[int, int]] = {}
        self._states = 0

    def prove(self, inside: Iterable[int]) -> bool:
        self._widen(inside)
        try:
            return self._prove()
        except _Spent:
            return False

    def _prove(self) -> bool:
        solver, settings = self._solver, self._settings
        remaining, widening, fresh = list(self._goal), settings.widening, True
        while remaining:
            if not self._possible([], remaining[-1], 0):
                solver.learn([remaining.pop()], None, self._goal)
                continue
            reasons, state = solver.reasons(remaining[-1], 0, across=False), solver.state(0)
            ops = {self._circuit.op(k) for k in reasons if k in solver.inside}
            ends = sorted({_START[op] for op in ops if op in _START})
            self._wanted = set()
            self._guess(reasons, (), {})
            narrow = self._within is not None or widening <= settings.eager_widening
            eager = narrow and self._wanted
            if fresh and any(self._induct(remaining, end, settings.first_claims) for end in ends):
                return True
            fresh = False
            if relate(solver, self._circuit, reasons, self._conflicts) or (
                not eager and any(self._block(reasons, state, end) for end in ends)
            ):
                continue
            wanted = self._wanted or self._free(state)
            if not wanted:
                return False
            self._widen(self._below(sorted(wanted), widening))
            widening, fresh = 2 * widening, True
        return True

    def _block(self, reasons: Cube, state: Cube, end: End) -> bool:
        """Prove a lemma that rules out this state, or find that it is within reach from the end."""
        while cube := self._guess(reasons, state, self._reached[end]):
            if self._induct([cube], end):
                return True
        return False

    def _induct(self, cubes: Sequence[Cube], end: End, most: float = math.inf) -> bool:
        """Prove the cubes, and whatever their step turns out to need, in one induction."""
        solver, claims = self._solver, list(cubes)
        base, source, target = (FIRST, 0, 1) if end == "left" else (LAST, 1, 0)
        step = [STEP, *(solver.supposition(cube, source) for cube in claims)]
        for claim in claims:  # which grow
            if self._possible([base], claim, 0):
                self._reach(solver.state(0), end)
                return False
            while self._possible(step, claim, target):
                reasons = solver.reasons(claim, target, across=True)
                needed = self._guess(reasons, solver.state(source), self._reached[end])
                if not needed:
                    self._reach(solver.state(target), end)
                    return False
                if len(claims) > most:
                    return False
                claims.append(needed)
                step.append(solver.supposition(needed, source))
        solver.learn(claims, end, self._goal)
        return True

    def _possible(self, given: Sequence[int], cube: Cube, position: int) -> bool:
        self.calls -= 1
        answer = self._solver.solve(given, cube, position, self._conflicts)
        if answer is None or (answer and self.calls < 0):
            raise _Spent
        return answer

    def _reach(self, state: Cube, end: End) -> None:
        reached, bit = self._reached[end], 1 << self._states
        reached.update({literal: reached.get(literal, 0) | bit for literal in state})
        self._states += 1

    def _guess(self, reasons: Cube, state: Cube, reached: dict[int, int]) -> Cube:
        cube = unseen_part(self._solver, reasons, state, self._sampled, reached)
        self._wanted |= self._free(cube)
        return cube

    def _free(self, literals: Iterable[int]) -> set[int]:
        """Their nodes that are outside the solver, and could be taken in."""
        inside, within, reads = self._solver.inside, self._within, self._circuit.reads
        outside = (k for k in literals if k not in inside and (within is None or k in within))
        return {node_of(k) for k in outside if reads(k)}

    def _widen(self, nodes: Iterable[int]) -> None:
        self._solver.take_in(nodes)
        self._reached = {"left": {}, "right": {}}

    def _below(self, roots: Sequence[int], count: int) -> list[int]:
        """These nodes, and the nearest so many free ones below each."""
        found = dict.fromkeys(roots)
        for root in roots:
            queue = [root]
            for node in queue:
                for part in sorted(self._free(self._circuit.reads(node))):
                    if len(queue) < count and part not in found:
                        found[part] = None
                        queue.append(part)
        return list(found)


def relate(solver: TwoFrameSolver, circuit: Circuit, reasons: Cube, conflicts: int) -> bool:
    """Prove what rules out the last model's values of lookups that have the same hit.

    If one of them is true, they all read one position, where the hit and their values hold
    together. Where that is impossible, the lemma follows in one step from their side.
    """
    related = False
    for lookups in solver.sharing_hits(reasons):
        lookups.sort(key=is_negated)
        if is_negated(true := lookups[0]):
            continue
        hit, _ = circuit.operands(true)
        values = {k: negate(circuit.operands(k)[-1], is_negated(k)) for k in lookups}
        core = solver.contradiction([hit, *values.values()], conflicts)
        if core is not None:
            cube = [k for k, value in values.items() if value in core]
            if all(map(is_negated, cube)):
                cube.append(true)
            solver.learn([tuple(sorted(cube))], _START[circuit.op(true)])
            related = True
    return related
