"""IC3, or property-directed reachability (Bradley 2011; Eén, Mishchenko and Brayton 2011).

It is complete, and works on the one-way form of a circuit. Frame k is a set of cubes of latches
that no word of at most k symbols reaches. When two frames become equal they are an invariant, which
a fresh solver then checks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple, TypeAlias

from starfree.circuit.copying import copied
from starfree.circuit.graph import TRUE, Circuit
from starfree.circuit.one_way import OneWay, one_way
from starfree.core.errors import InternalError
from starfree.core.words import Word
from starfree.engines.evidence import Invariant
from starfree.sat.solver import Clauses

_Cube: TypeAlias = frozenset[int]  # of the solver's literals for latches, which all start false


def reaching_word(circuit: Circuit, literal: int) -> Word | Invariant:
    """Some word at whose last position the literal holds, or a proof that there is none.

    The word is read from whichever end leaves fewer lookups to be guessed.
    """
    ops = Counter(circuit.gates[index].op for index in circuit.cone([literal]))
    mirror = not ops["latch"] and ops["after"] > ops["before"]
    if mirror:
        circuit, (first,) = copied(circuit, [circuit.at_end(literal)], mirror=True)
        literal = circuit.disjoin(first, circuit.nearest("before", first, TRUE))
    system = one_way(circuit, literal)
    with closing(_Search(system)) as search:
        letters = search.run()
    if letters is None:
        return Invariant(system, search.invariant)
    return circuit.signature.word(letters[:: -1 if mirror else 1])


def _sat(literal: int) -> int:
    return -(literal >> 1) - 1 if literal & 1 else (literal >> 1) + 1


class _Obligation(NamedTuple):
    """From each state of the cube, these inputs lead to the next one, or make the output true."""

    cube: _Cube
    letter: list[bool]
    next: _Obligation | None


class _Solver(Clauses):
    """One step of the circuit."""

    def __init__(self, circuit: Circuit, cone: Sequence[int]) -> None:
        super().__init__("minisat22")
        self.budget = circuit.budget
        self.fresh = count(len(circuit.gates) + 1)
        self.stale = 0
        self.require([_sat(TRUE)])
        for index in cone:
            if circuit.gates[index].op == "and":
                made, a, b = map(_sat, (2 * index, *circuit.gates[index].operands))
                for clause in ([-made, a], [-made, b], [made, -a, -b]):
                    self.require(clause)
        for members in circuit.exclusive:
            self.at_most_one(list(map(_sat, members)), self.fresh)

    def solve_with(self, clause: Iterable[int], assumptions: Iterable[int]) -> bool:
        """The clause holds for this call, and is retired before the next."""
        if self.stale:
            self.require([-self._guard])
        self._guard: int = next(self.fresh)
        self.stale += 1
        self.require([-self._guard, *clause])
        return self.solve([self._guard, *assumptions], self.budget)


class _Search:
    def __init__(self, system: OneWay) -> None:
        circuit = self._circuit = system.circuit
        self._settings = circuit.budget.configuration.induction
        self._cone = cone = circuit.cone([system.output])
        self._bad = _sat(system.output)
        self._letter = list(map(_sat, system.letter))
        self._inputs = [k + 1 for k in cone if circuit.gates[k].op == "prop"]
        self._next: dict[int, int] = {}
        for index in cone:
            if circuit.gates[index].op == "latch":
                following = _sat(circuit.next[2 * index])
                self._next |= {index + 1: following, -index - 1: -following}
        self._latches = [latch for latch in self._next if latch > 0]
        self._frames: list[set[_Cube]] = [set(), set()]  # each holds in the lower ones too
        self._activity: Counter[int] = Counter()
        self._lifter, self._solver = _Solver(circuit, cone), _Solver(circuit, cone)
        self._switches: list[int] = []
        self._load()

    def close(self) -> None:
        self._solver.close()
        self._lifter.close()

    def _load(self) -> None:
        """Each frame has a switch, which turns on the next one too."""
        solver, self._switches = self._solver, []
        for level, cubes in enumerate(self._frames):
            self._add_switch()
            for cube in cubes:
                solver.require([-self._switches[level], *(-k for k in cube)])
        for latch in self._latches:
            solver.require([-self._switches[0], -latch])

    def _add_switch(self) -> None:
        self._switches.append(next(self._solver.fresh))
        if len(self._switches) > 1:
            self._solver.require([-self._switches[-2], self._switches[-1]])

    def run(self) -> list[list[bool]] | None:
        while True:
            top = len(self._frames) - 1
            while self._solver.solve([self._switches[top], self._bad], self._solver.budget):
                if (step := self._block(self._lifted([self._bad], None), top)) is not None:
                    letters = []
                    while step is not None:
                        letters.append(step.letter)
                        step = step.next
                    return letters
            self._frames.append(set())
            self._add_switch()
            for level in range(1, top + 1):
                for cube in sorted(self._frames[level], key=sorted):
                    if cube in self._frames[level] and self._stays_out(cube, level) is not None:
                        self._add(cube, level + 1)
                if not self._frames[level]:
                    self._confirm([cube for frame in self._frames[level:] for cube in frame])
                    return None

    def _block(self, target: _Obligation, top: int) -> _Obligation | None:
        """Rule the target out up to this frame, or give a way to it from the start."""
        order = count()
        queue = [(top, next(order), target)]
        while queue:
            level, _, obligation = queue[0]
            if all(literal < 0 for literal in obligation.cube):
                return obligation
            if any(cube <= obligation.cube for frame in self._frames[level:] for cube in frame):
                heappop(queue)
            elif (core := self._stays_out(obligation.cube, level - 1)) is None:
                earlier = self._lifted([self._next[k] for k in obligation.cube], obligation)
                heappush(queue, (level - 1, -next(order), earlier))
            else:
                heappop(queue)
                cube = self._generalised(core, level - 1)
                while level < top and (core := self._stays_out(cube, level)) is not None:
                    cube, level = core, level + 1
                self._add(cube, level)
                if level < top:
                    heappush(queue, (level + 1, -next(order), obligation))
        return None

    def _lifted(self, wanted: Sequence[int], then: _Obligation | None) -> _Obligation:
        """The last model's state, without the latches that do not matter to what is wanted."""
        variables = [*self._inputs, *self._latches]
        values = self._solver.values([*variables, *self._letter])
        model = [k if value else -k for k, value in zip(variables, values, strict=False)]
        if self._lifter.stale > self._settings.solver_calls:
            self._lifter.close()
            self._lifter = _Solver(self._circuit, self._cone)
        if self._lifter.solve_with((-k for k in wanted), model):
            raise InternalError("a step of the circuit is not determined by its inputs")
        cube = frozenset(k for k in self._lifter.core() if k in self._next)
        return _Obligation(cube, values[len(variables) :], then)

    def _stays_out(self, cube: _Cube, level: int) -> _Cube | None:
        """If no step from that frame enters the cube: a part of it for which the same is true."""
        if self._solver.stale > self._settings.solver_calls:
            self._solver.close()
            self._solver = _Solver(self._circuit, self._cone)
            self._load()
        literals = sorted(cube, key=self._activity.__getitem__, reverse=True)
        following = [self._next[k] for k in literals]
        if self._solver.solve_with((-k for k in cube), [self._switches[level], *following]):
            return None
        core = set(self._solver.core())
        part = [k for k in literals if self._next[k] in core]
        return frozenset(part if max(part, default=0) > 0 else [*part, max(cube)])

    def _generalised(self, cube: _Cube, level: int) -> _Cube:
        failures = 0
        for literal in sorted(cube, key=self._activity.__getitem__):
            if failures >= self._settings.failed_drops:
                break
            if literal in cube and max(smaller := cube - {literal}, default=0) > 0:
                core = self._stays_out(smaller, level)
                cube, failures = (cube, failures + 1) if core is None else (core, 0)
        return cube

    def _add(self, cube: _Cube, level: int) -> None:
        for frame in self._frames[1 : level + 1]:
            frame.difference_update([other for other in frame if cube <= other])
        self._frames[level].add(cube)
        self._activity.update(cube)
        self._solver.require([-self._switches[level], *(-k for k in cube)])

    def _confirm(self, cubes: Sequence[_Cube]) -> None:
        """The start is in none of the cubes, no step enters one, and outside them all is well."""
        self.invariant = tuple(tuple(2 * abs(k) - 2 + (k < 0) for k in cube) for cube in cubes)
        with closing(_Solver(self._circuit, self._cone)) as solver:
            for cube in cubes:
                solver.require([-k for k in cube])
            escapes = [[self._bad], *([self._next[k] for k in cube] for cube in cubes)]
            if any(max(cube) < 0 for cube in cubes) or any(
                solver.solve(escape, solver.budget) for escape in escapes
            ):
                raise InternalError("an invariant of the induction engine does not hold")
