"""Checks lemmas with a SAT solver, in order. A lemma says that some cubes hold at no position.

It is proved at one position, or by induction from one end of the word, and may rest on the earlier
lemmas at both positions of its step. It becomes a fact only once it has passed.

A solver is given only the nodes and facts near a lemma, and more if those are not enough. The other
nodes are free, so what is impossible in the solver is impossible in every word.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from pysat.solvers import Solver

from starfree.proof.auditor.certificate import Lemma, require
from starfree.proof.auditor.circuit import Circuit
from starfree.proof.neighbourhood import Neighbourhoods
from starfree.runtime.interrupts import keyboard_safe

_CONFLICTS = 2000  # between two looks at the budget
_FIRST_NODES = 12  # that a lemma is first tried with
_STALE_NODES = 400  # after which the next lemma gets a new solver


class Positions:
    """Neighbouring positions of a word, as clauses. A *switch* is a named variable to assume."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self._solver = circuit, Solver(name="minisat22")
        self._variables: dict[Hashable, int] = {}

    def switch(self, *name: Hashable) -> int:
        return self._variables.setdefault(name, len(self._variables) + 1)

    def _at(self, literal: int, position: int) -> int:
        variable = self._variables.setdefault((literal >> 1, position), len(self._variables) + 1)
        return -variable if literal & 1 else variable

    def exclude(self, cube: Iterable[int], position: int, *given: int) -> None:
        """The cube does not hold there, if all the given variables do."""
        self._solver.add_clause([-self._at(k, position) for k in cube] + [-k for k in given])

    def define(self, node: int, here: int) -> None:
        """Tie the node to its operands, and under the switch "step" to the position before."""
        self._circuit.budget.tick()
        (op, a, b), own = self._circuit.nodes[node], 2 * node
        if op == "false":
            self.exclude([own], here)
        elif op == "and":
            for cube in ([own, a ^ 1], [own, b ^ 1], [own ^ 1, a, b]):
                self.exclude(cube, here)
        elif op != "input":
            self.exclude([own], here, self.switch("last" if op == "after" else "first", here))
            source, target = (here, here - 1) if op == "after" else (here - 1, here)
            for sign in (0, 1) if here else ():
                wrong = self._at(own ^ sign ^ 1, target), self.switch("step")
                self.exclude([a, b ^ sign], source, *wrong)
                self.exclude([a ^ 1, own ^ sign], source, *wrong)

    def impossible(self, cube: Iterable[int], position: int, *given: int) -> bool:
        assumptions, answer = [*given, *(self._at(k, position) for k in cube)], None
        while answer is None:
            self._circuit.budget.check()
            self._solver.conf_budget(_CONFLICTS)
            with keyboard_safe():
                answer = self._solver.solve_limited(assumptions)
        return answer is False

    def proves(self, start: str, cubes: Sequence[Sequence[int]]) -> bool:
        """Position 0 is any position of a word, and 1 is the next if there is a step."""
        if start == "here":
            return all(self.impossible(cube, 0) for cube in cubes)
        base, source = self.switch("first" if start == "left" else "last", 0), int(start != "left")
        step = self.switch("step"), self.switch("supposed", len(self._variables))
        for cube in cubes:
            self.exclude(cube, source, step[1])
        steps = (self.impossible(cube, 1 - source, *step) for cube in cubes if start != "last")
        return all(self.impossible(cube, 0, base) for cube in cubes) and all(steps)


def check_lemmas(circuit: Circuit, lemmas: Sequence[Lemma], name: str = "") -> None:
    """The final one may have the start "last": it is then only about the last position."""
    literals = (k for _, cubes in lemmas for cube in cubes for k in cube)
    require(all(0 <= k < 2 * len(circuit.nodes) for k in literals), "a lemma names an unknown node")
    facts: list[Sequence[int]] = []
    nearby = Neighbourhoods(circuit.nodes, lemmas, facts).around
    pair, defined, given = Positions(circuit), set[int](), set[int]()

    def take_in(nodes: Iterable[int], numbers: Iterable[int]) -> None:
        for here in (0, 1):
            for node in set(nodes) - defined:
                pair.define(node, here)
            for number in set(numbers) - given:
                pair.exclude(facts[number], here)
        defined.update(nodes)
        given.update(numbers)

    for number, (start, cubes) in enumerate(lemmas):
        if len(defined) > _STALE_NODES:
            pair, defined, given = Positions(circuit), set(), set()
        take_in(*nearby(number, size := _FIRST_NODES))
        while not pair.proves(start, cubes):
            what = name or ("the claim" if start == "last" else f"lemma {number}")
            more = len(defined) + len(given) < len(circuit.nodes) + len(facts)
            require(more, f"{what} does not follow from the lemmas before it")
            take_in(*nearby(number, size := 3 * size))
        facts += cubes
        take_in((), range(len(facts) - len(cubes), len(facts)))


def check_lengths(circuit: Circuit, lemmas: Sequence[Lemma], fails: int, longest: int) -> None:
    """No word up to that length ends in `fails`. The lemmas have been checked."""
    word = Positions(circuit)
    for here in range(longest):
        for node in range(len(circuit.nodes)):
            word.define(node, here)
        for _, cubes in lemmas:
            for cube in cubes:
                word.exclude(cube, here)
        whole = word.switch("step"), word.switch("first", 0), word.switch("last", here)
        require(word.impossible([fails], here, *whole), f"a counterexample has length {here + 1}")
