"""Checks lemmas with a SAT solver, in order. A lemma says that some cubes hold at no position.

It is proved at one position, or by induction from one end of the word, and may rest on the earlier
lemmas at both positions of its step. It becomes a fact only once it has passed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import count

from pysat.solvers import Solver

from starfree.proof.auditor.certificate import Lemma, require
from starfree.proof.auditor.circuit import FALSE, Circuit
from starfree.runtime.interrupts import keyboard_safe

_CONFLICTS = 2000  # between two looks at the budget


class Positions:
    """Neighbouring positions of a word, as clauses. Each has a variable for every node."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._solver = circuit, Solver(name="cadical195")
        self._size, self._variables = len(circuit.nodes), count(1)
        self._offsets: list[int] = []

    def close(self) -> None:
        self._solver.delete()

    def switch(self) -> int:
        return next(self._variables)

    def _at(self, literal: int, position: int) -> int:
        variable = self._offsets[position] + (literal >> 1)
        return -variable if literal & 1 else variable

    def exclude(self, cube: Iterable[int], position: int, *switches: int) -> None:
        """The cube does not hold there, in calls that assume all the switches."""
        self._circuit.budget.tick()
        clause = [-self._at(literal, position) for literal in cube]
        self._solver.add_clause([*clause, *(-switch for switch in switches)])

    def add(self, *linked: int) -> tuple[int, int]:
        """One more position. Under the switches `linked` it is just right of the one before.

        Gives two switches: it is the word's first position, and it is the last.
        """
        first, last, here = self.switch(), self.switch(), len(self._offsets)
        self._offsets.append(self.switch())
        self._variables = count(self._offsets[-1] + self._size)
        self.exclude([FALSE], here)
        for node, (op, a, b) in enumerate(self._circuit.nodes):
            own = 2 * node
            if op == "and":
                for cube in ([own, a ^ 1], [own, b ^ 1], [own ^ 1, a, b]):
                    self.exclude(cube, here)
            elif op in ("before", "after", "latch"):
                self.exclude([own], here, last if op == "after" else first)
                source, target = (here, here - 1) if op == "after" else (here - 1, here)
                for sign in (0, 1) if here else ():
                    wrong = self._at(own ^ sign ^ 1, target)
                    self.exclude([a, b ^ sign], source, wrong, *linked)
                    self.exclude([a ^ 1, own ^ sign], source, wrong, *linked)
        return first, last

    def impossible(self, cube: Iterable[int], position: int, *switches: int) -> bool:
        assumptions, answer = [*switches, *(self._at(k, position) for k in cube)], None
        while answer is None:
            self._circuit.budget.check()
            self._solver.conf_budget(_CONFLICTS)
            with keyboard_safe():
                answer = self._solver.solve_limited(assumptions)
        return answer is False


def check_lemmas(circuit: Circuit, lemmas: Sequence[Lemma], fails: int | None) -> None:
    """Every lemma holds and, if `fails` is given, they show that it is false at the last position."""
    with closing(Positions(circuit)) as pair:
        step = pair.switch()
        first, last = pair.add()
        pair.add(step)
        for number, (start, cubes) in enumerate(lemmas):
            if start == "here":
                holds = all(pair.impossible(cube, 0) for cube in cubes)
            else:
                base, source = (first, 0) if start == "left" else (last, 1)
                supposed = pair.switch()
                for cube in cubes:
                    pair.exclude(cube, source, supposed)
                holds = all(
                    pair.impossible(cube, 0, base)
                    and pair.impossible(cube, 1 - source, step, supposed)
                    for cube in cubes
                )
                pair.exclude([], 0, supposed)
            require(holds, f"lemma {number} does not follow from those before it")
            for cube in cubes:
                pair.exclude(cube, 0)
                pair.exclude(cube, 1)
        concluded = fails is None or pair.impossible([fails], 0, last)
        require(concluded, "the lemmas do not rule out a counterexample")


def check_lengths(circuit: Circuit, lemmas: Sequence[Lemma], fails: int, longest: int) -> None:
    """No word up to that length ends in `fails`. The lemmas have been checked."""
    with closing(Positions(circuit)) as word:
        for position in range(longest):
            first, last = word.add()
            if not position:
                word.exclude([], 0, -first)
            for _, cubes in lemmas:
                for cube in cubes:
                    word.exclude(cube, position)
            clear = word.impossible([fails], position, last)
            require(clear, f"there is a counterexample of length {position + 1}")
            word.exclude([], 0, last)
