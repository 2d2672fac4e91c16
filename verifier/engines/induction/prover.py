"""Proves that cubes hold at no position of any word, by induction from either end.

A state that no word has is out of reach from the left end, or out of reach from the right end. So
each state that contradicts the goal is cut down to a few literals that were never seen together,
and these are proved impossible from one end. An induction that fails has met a state that is within
reach from its end, and later guesses avoid that state.

Soundness rests on `induct` alone. Its claims assume each other in one direction only, and otherwise
rest on lemmas that are already recorded. Everything else just chooses what to try.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from contextlib import closing

from starfree.circuit.simulation import Simulation
from starfree.engines.induction.lemmas import Cube, Lemmas
from starfree.engines.induction.two_frames import FIRST, LAST, STEP, TwoFrameSolver
from starfree.runtime.interrupts import keyboard_safe


class _Spent(Exception):
    """The attempt has used what it was allowed."""


class InductionProver:
    def __init__(
        self,
        goal: Sequence[Cube],
        lemmas: Lemmas,
        sampled: Simulation,
        calls: int,
        within: Container[int] | None,
    ) -> None:
        """The window stays `within` these gates, if they are given."""
        self._within = within
        self.calls = calls  # to the solver, that are left
        self._goal = goal
        self._settings = lemmas.circuit.budget.configuration.induction
        self._circuit = lemmas.circuit
        self._sampled = sampled
        self._conflicts = calls * self._settings.conflicts_per_call
        self._window = TwoFrameSolver(lemmas)
        self._wanted: set[int] = set()  # free nodes that took part in a failure
        # For each end, states within reach: by literal, one bit for each state that has it.
        self._reached: dict[str, dict[int, int]] = {}
        self._states = 0

    def prove(self, inside: Iterable[int]) -> bool:
        with closing(self._window), keyboard_safe():
            self._widen(inside)
            try:
                return self._prove()
            except _Spent:
                return False

    def _prove(self) -> bool:
        window, remaining, widening, fresh = (
            self._window,
            list(self._goal),
            self._settings.widening,
            True,
        )
        while remaining:
            if not self._possible([], remaining[-1], 0):
                window.learn([remaining.pop()], None, self._goal)
                continue
            reasons, state = window.reasons(remaining[-1], 0, across=False), window.state(0)
            ops = {self._circuit.gates[k >> 1].op for k in reasons if k >> 1 in window.inside}
            ends = ["left"] * bool(ops & {"before", "latch"}) + ["right"] * ("after" in ops)
            self._wanted = set()
            self._guess(reasons, (), None)
            eager = self._wanted and (
                self._within is not None or widening <= self._settings.eager_widening
            )
            if fresh and any(
                self._induct(remaining, end, self._settings.first_claims) for end in ends
            ):
                return True
            fresh = False
            if window.relate(reasons, self._conflicts) or (
                not eager and any(self._block(reasons, state, end) for end in ends)
            ):
                continue
            if not self._wanted:
                self._wanted = {literal >> 1 for literal in state if self._is_free(literal >> 1)}
            if not self._wanted:
                return False
            self._widen(self._below(sorted(self._wanted), widening))
            widening, fresh = 2 * widening, True
        return True

    def _block(self, reasons: Cube, state: Cube, end: str) -> bool:
        """Prove a lemma that rules out this state, or find that it is within reach from the end."""
        while cube := self._guess(reasons, state, end):
            if self._induct([cube], end):
                return True
        return False

    def _induct(self, cubes: Sequence[Cube], end: str, most: float = math.inf) -> bool:
        """Prove the cubes, and whatever their step turns out to need, in one induction."""
        window, claims = self._window, list(cubes)
        base, source = (FIRST, 0) if end == "left" else (LAST, 1)
        step = [STEP, *(window.supposition(cube, source) for cube in claims)]
        for claim in claims:  # which grow
            if self._possible([base], claim, 0):
                self._reach(window.state(0), end)
                return False
            while self._possible(step, claim, 1 - source):
                reasons = window.reasons(claim, 1 - source, across=True)
                needed = self._guess(reasons, window.state(source), end)
                if not needed:
                    self._reach(window.state(1 - source), end)
                    return False
                if len(claims) > most:
                    return False
                claims.append(needed)
                step.append(window.supposition(needed, source))
        window.learn(claims, end, self._goal)
        return True

    def _possible(self, assumptions: Sequence[int], cube: Cube, position: int) -> bool:
        self.calls -= 1
        literals = [self._window.at(literal, position) for literal in cube]
        answer = self._window.solve([*assumptions, *literals], self._conflicts)
        if answer is None or (answer and self.calls < 0):
            raise _Spent
        return answer

    def _reach(self, state: Cube, end: str) -> None:
        for literal in state:
            self._reached[end][literal] |= 1 << self._states
        self._states += 1

    def _guess(self, reasons: Cube, state: Cube, end: str | None) -> Cube:
        """A minimal part of the state that no sample has, nor any state within reach from the end.

        It prefers the reasons, then lookups to gates and gates to free nodes, then rare literals.
        """
        reached = self._reached[end] if end else defaultdict(int)
        inside, given, gates = self._window.inside, set(reasons), self._circuit.gates

        def worth(literal: int) -> tuple[bool, int, int]:
            kind = 0 if literal >> 1 not in inside else 1 if gates[literal >> 1].op == "and" else 2
            return literal in given or kind == 1, kind, -self._sampled.of(literal).bit_count()

        literals = sorted({*state, *given}, key=worth)
        cube = _minimal(literals, [(self._sampled.of(k), reached[k]) for k in literals])
        self._wanted.update(k >> 1 for k in cube if self._is_free(k >> 1))
        return cube

    def _is_free(self, index: int) -> bool:
        """It is outside the window, and could be taken in."""
        allowed = self._within is None or index in self._within
        return allowed and index not in self._window.inside and bool(self._circuit.reads(index))

    def _widen(self, indices: Iterable[int]) -> None:
        self._window.include(indices)
        self._reached = {"left": defaultdict(int), "right": defaultdict(int)}

    def _below(self, roots: Sequence[int], count: int) -> list[int]:
        """These nodes, and the nearest so many free ones below each."""
        found = dict.fromkeys(roots)
        for root in roots:
            queue = [root]
            for index in queue:
                for part in (literal >> 1 for literal in self._circuit.reads(index)):
                    if len(queue) < count and part not in found and self._is_free(part):
                        found[part] = None
                        queue.append(part)
        return list(found)


def _minimal(literals: Sequence[int], values: Sequence[tuple[int, int]]) -> Cube:
    """Drop literals, the first ones first, while those that are left share no bit of either set."""
    rests = [(-1, -1)]
    for seen, reached in reversed(values):
        rests.append((rests[-1][0] & seen, rests[-1][1] & reached))
    if any(rests.pop()):
        return ()
    kept, all_seen, all_reached = [], -1, -1
    for literal, (seen, reached) in zip(literals, values, strict=True):
        rest_seen, rest_reached = rests.pop()
        if all_reached & rest_reached or all_seen & rest_seen:
            kept.append(literal)
            all_seen, all_reached = all_seen & seen, all_reached & reached
    return tuple(sorted(kept))
