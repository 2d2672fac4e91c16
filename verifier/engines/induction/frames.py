"""IC3's frames. Frame k excludes cubes of latches that no word of at most k letters reaches."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from starfree.circuit.graph import negate
from starfree.circuit.kernel._kernel import StepSolver, is_negated
from starfree.circuit.one_way import OneWay
from starfree.core.errors import InternalError

States: TypeAlias = frozenset[int]  # a cube of latches


def includes_start(cube: States) -> bool:
    """All latches start false."""
    return all(map(is_negated, cube))


class Obligation(NamedTuple):
    """From each state of the cube, this letter leads to the next one, or makes the output true."""

    cube: States
    letter: list[bool]
    next: Obligation | None

    def letters(self) -> list[list[bool]]:
        step, letters = self, [self.letter]
        while step.next is not None:
            step = step.next
            letters.append(step.letter)
        return letters


class Frames:
    """All frames are in one solver. Each has a switch, which turns on the next one too."""

    def __init__(self, system: OneWay) -> None:
        circuit, self._bad, self._letter = system.circuit, system.output, system.letter
        self.settings = circuit.budget.configuration.induction
        self._circuit = circuit
        self._cone = circuit.cone([self._bad])
        self._inputs = circuit.having(self._cone, "prop")
        self._latches = circuit.having(self._cone, "latch")
        self._cubes: list[set[States]] = [set(), set()]  # each holds in the lower frames too
        self._activity: Counter[int] = Counter()
        self._lifter = StepSolver(circuit, self._cone)
        self._load()

    def _load(self) -> None:
        self._solver, self._switches = StepSolver(self._circuit, self._cone), list[int]()
        for cubes in self._cubes:
            self._add_switch()
            for cube in cubes:
                self._solver.exclude(cube, self._switches[-1])
        for latch in self._latches:
            self._solver.exclude([latch], self._switches[0])

    def _add_switch(self) -> None:
        self._switches.append(self._solver.switch())
        if len(self._switches) > 1:
            self._solver.exclude([negate(self._switches[-1])], self._switches[-2])

    @property
    def top(self) -> int:
        return len(self._cubes) - 1

    def by_activity(self, cube: States) -> list[int]:
        """The literals that were in the fewest blocked cubes come first."""
        return sorted(cube, key=self._activity.__getitem__)

    def excludes(self, cube: States, level: int) -> bool:
        """Is the cube inside one that is blocked at that level?"""
        return any(any(map(cube.issuperset, cubes)) for cubes in self._cubes[level:])

    def consecution(self, cube: States, level: int) -> States | None:
        """If no step from that frame enters the cube: a part of it for which the same is true."""
        if self._solver.retired > self.settings.solver_calls:
            self._load()
        return self._solver.consecution(self.by_activity(cube)[::-1], self._switches[level])

    def bad_states(self) -> Obligation | None:
        """States of the top frame in which the output can be true."""
        found = self._solver.solve([self._switches[-1], self._bad])
        return self._lifted([self._bad], None) if found else None

    def predecessor(self, then: Obligation) -> Obligation:
        """After `consecution` has failed on its cube: the states that show why."""
        return self._lifted(map(self._circuit.next, then.cube), then)

    def _lifted(self, wanted: Iterable[int], then: Obligation | None) -> Obligation:
        """The last model's state, without the latches that do not matter to what is wanted."""
        if self._lifter.retired > self.settings.solver_calls:
            self._lifter = StepSolver(self._circuit, self._cone)
        inputs, state, letter = map(self._solver.model, (self._inputs, self._latches, self._letter))
        if self._lifter.solve([*inputs, *state], excluded=wanted):
            raise InternalError("a step of the circuit is not determined by its inputs")
        return Obligation(
            frozenset(self._lifter.core(state)), [not is_negated(k) for k in letter], then
        )

    def add(self, cube: States, level: int) -> int:
        """Block the cube at this level, and at as many higher ones as possible. Gives the last."""
        while level < self.top and (core := self.consecution(cube, level)) is not None:
            cube, level = core, level + 1
        self._store(cube, level)
        return level

    def _store(self, cube: States, level: int) -> None:
        for cubes in self._cubes[1 : level + 1]:
            cubes.difference_update(list(filter(cube.issubset, cubes)))
        self._cubes[level].add(cube)
        self._activity.update(cube)
        self._solver.exclude(cube, self._switches[level])

    def extend(self) -> list[States] | None:
        """Add a frame and push cubes forward. Gives an invariant if two frames become equal."""
        self._cubes.append(set())
        self._add_switch()
        for level in range(1, self.top):
            for cube in sorted(self._cubes[level], key=sorted):
                if cube in self._cubes[level] and self.consecution(cube, level) is not None:
                    self._store(cube, level + 1)
            if not self._cubes[level]:
                return [cube for cubes in self._cubes[level:] for cube in cubes]
        return None
