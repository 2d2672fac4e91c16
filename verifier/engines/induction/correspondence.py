"""Signal correspondence (van Eijk 2000): all equalities that simulation proposes, in one induction.

They assume each other at one position, and must then hold at its neighbour. A model that breaks one
splits the classes, until those that are left are inductive. This needs the whole cone in a solver,
so it is for small circuits. There it finds equalities that hold only together, or whose step is a
hard question.
"""

from __future__ import annotations

from collections.abc import Sequence

from starfree.circuit.graph import FALSE, Cube, End
from starfree.circuit.kernel._kernel import FIRST, LAST, STEP, Lemmas, TwoFrameSolver, differences
from starfree.circuit.simulation import Simulation

_FEWEST_ROUNDS = 3  # through all claims, that the calls must be enough for


class Correspondence:
    """One attempt on a cone. `exact` has the values of its nodes."""

    def __init__(self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
        settings = lemmas.circuit.budget.configuration.induction
        self._lemmas, self._cone = lemmas, cone
        self._calls = settings.joint_calls * effort
        self._conflicts = settings.flat_conflicts * effort
        self._solver = TwoFrameSolver(lemmas)
        literals = dict.fromkeys(lemmas.representative(exact.plain(k)) for k in (FALSE, *cone))
        self._leaders: dict[int, int] = {}  # by literal: the first of its class, if that is another
        self._group({literal: exact.digest(literal) for literal in literals})

    def merge_from(self, end: End) -> None:
        base, source, target = (FIRST, 0, 1) if end == "left" else (LAST, 1, 0)
        solver = self._solver
        if self._calls < _FEWEST_ROUNDS * len(self._claims()):
            return
        solver.take_in(self._cone)
        while not self._all_hold([base], 0):
            if self._calls < 0:
                return
        while True:
            step = [STEP, *(solver.supposition(cube, source) for cube in self._claims())]
            if self._all_hold(step, target):
                break
            if self._calls < 0:
                return
        if self._leaders:
            solver.learn(claims := self._claims(), end, set(claims))
        for pair in self._leaders.items():
            self._lemmas.merge(*pair)

    def _claims(self) -> list[Cube]:
        return [cube for pair in self._leaders.items() for cube in differences(*pair)]

    def _all_hold(self, given: Sequence[int], position: int) -> bool:
        """Whether every literal equals its leader there. If not, the classes are split."""
        solver, leaders = self._solver, self._leaders
        for literal, leader in leaders.items():
            for cube in differences(literal, leader):
                if self._leaders.get(literal) != leader:
                    break
                self._calls -= 1
                if self._calls < 0:
                    return False
                if (answer := solver.solve(given, cube, position, self._conflicts)) is None:
                    self._calls = -1
                elif answer:
                    old = {k: k for k in self._leaders.values()} | self._leaders
                    self._group({k: (old[k], solver.holds(k, position)) for k in sorted(old)})
        return self._leaders is leaders and self._calls >= 0

    def _group(self, keys: dict[int, object]) -> None:
        firsts: dict[object, int] = {}
        leaders = {literal: firsts.setdefault(key, literal) for literal, key in keys.items()}
        self._leaders = {literal: first for literal, first in leaders.items() if first != literal}
