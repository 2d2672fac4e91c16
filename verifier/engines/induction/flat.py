"""Sweeping with the whole circuit in one solver, and no induction but on lookups that share a hit.

This is for two sides that make the same lookups and differ, however widely, in what they compute
at one position: a program and its compiled form, above all. What a lookup of the second side reads
is matched with a node of the first, the lookups merge, and so on upward.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from starfree.circuit.graph import FALSE, TRUE
from starfree.circuit.simulation import Simulation
from starfree.engines.induction.lemmas import Lemmas, differences
from starfree.engines.induction.two_frames import TwoFrameSolver
from starfree.runtime.interrupts import keyboard_safe


def merge_operands(lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
    """The top of the cone is the goal."""
    circuit, goal, misses = lemmas.circuit, cone[-1], 0
    settings = circuit.budget.configuration.induction
    if not settings.use_flat_sweep:
        return
    lookups = (circuit.gates[index] for index in cone if circuit.gates[index].op != "and")
    operands = {literal >> 1 for lookup in lookups for literal in lookup.operands}
    classes = {0: [FALSE]}
    with closing(TwoFrameSolver(lemmas)) as window, keyboard_safe():
        flat = _Flat(lemmas, window, effort)
        for index in filter(None, cone):
            circuit.budget.tick()
            if lemmas.representative(2 * goal) <= TRUE or misses > settings.flat_misses * effort:
                return
            window.include([index])
            own = exact.plain(index)
            if index < circuit.border and index != goal:
                if index in operands or circuit.is_vector(index) or not circuit.reads(index):
                    classes.setdefault(exact.of(own), []).append(own)
            elif index in operands or index == goal or circuit.is_vector(index):
                twins = [FALSE] if index == goal else classes.get(exact.of(own), [])
                if index in operands or index == goal:
                    misses = 0 if flat.match(own, twins) else misses + bool(twins)
                elif len(twins) <= settings.few_twins:
                    flat.match(own, twins)


class _Flat:
    def __init__(self, lemmas: Lemmas, window: TwoFrameSolver, effort: int) -> None:
        self._lemmas = lemmas
        self._window = window
        settings = lemmas.circuit.budget.configuration.induction
        self._tries, self._conflicts = (
            settings.flat_tries * effort,
            settings.flat_conflicts * effort,
        )

    def match(self, own: int, twins: Sequence[int]) -> bool:
        """Merge the node with all twins that it equals."""
        lemmas, window = self._lemmas, self._window
        for _ in range(self._tries):
            open_ = [
                twin for twin in twins if lemmas.representative(twin) != lemmas.representative(own)
            ]
            if not open_:
                break
            equal = self._equal(own, open_[0])
            if equal:
                known = len(lemmas.proved)
                lemmas.merge(own, open_[0])
                window.catch_up(known)
                continue
            truth = window.holding(own) == own
            twins = [
                twin
                for twin in twins
                if twin != open_[0] and (equal is None or (window.holding(twin) == twin) == truth)
            ]
        return any(lemmas.representative(twin) == lemmas.representative(own) for twin in twins)

    def _equal(self, own: int, twin: int) -> bool | None:
        """If they are not, the window has a model in which they differ."""
        window, conflicts = self._window, self._conflicts
        cubes = differences(own, twin)
        for cube in cubes:
            while answer := window.solve([window.at(literal) for literal in cube], conflicts):
                if not window.relate(window.reasons(cube, 0, across=False), conflicts):
                    return False
            if answer is None:
                return None
            window.learn([cube], None, cubes)
        return True
