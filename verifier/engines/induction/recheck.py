"""Checks a list of lemmas again, in order, with none of the code that found them.

The whole circuit is laid out for two neighbouring positions. Nothing is merged, cut or simulated.
A lemma is checked from its own end only, and becomes a fact only once it has passed.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from itertools import count

from starfree.circuit.graph import Circuit
from starfree.engines.induction.lemmas import Cube, Lemma
from starfree.sat.solver import Clauses

_STEP, _FIRST, _LAST = 1, 2, 3  # there is a right position; the left one is the first, the last


def _at(literal: int, position: int) -> int:
    variable = 4 + (literal & -2) + position
    return -variable if literal & 1 else variable


def follows(claim: Cube, lemmas: Sequence[Lemma], circuit: Circuit) -> bool:
    """Whether every lemma holds, and together they show that the claim's cube never does."""
    fresh = count(_at(2 * len(circuit.gates), 0))
    with closing(Clauses("minisat22")) as solver:

        def impossible(cube: Cube, position: int, *given: int) -> bool:
            return not solver.solve([*given, *(_at(k, position) for k in cube)], circuit.budget)

        _lay_out(circuit, solver, fresh)
        for cubes, start in [*lemmas, Lemma((claim,), None)]:
            if start is None:
                holds = all(impossible(cube, 0) for cube in cubes)
            else:
                base, source = {"left": (_FIRST, 0), "right": (_LAST, 1)}[start]
                supposed = next(fresh)
                for cube in cubes:
                    solver.require([-supposed, *(-_at(k, source) for k in cube)])
                holds = all(
                    impossible(cube, 0, base) and impossible(cube, 1 - source, _STEP, supposed)
                    for cube in cubes
                )
                solver.require([-supposed])
            if not holds:
                return False
            for cube in cubes:
                for position in (0, 1):
                    solver.require([-_at(k, position) for k in cube])
    return True


def _lay_out(circuit: Circuit, solver: Clauses, fresh: count[int]) -> None:
    symbols = [2 * k for k, gate in enumerate(circuit.gates) if gate.op == "symbol"]
    for position in (0, 1):
        solver.require([-_at(0, position)])
        if symbols and len(symbols) == len(circuit.signature.symbols):
            solver.require([_at(k, position) for k in symbols])
        for members in (symbols, *circuit.exclusive):
            solver.at_most_one([_at(k, position) for k in members], fresh)
    for index, (op, operands, _) in enumerate(circuit.gates):
        circuit.budget.tick()
        if op == "and":
            for position in (0, 1):
                made, a, b = (_at(k, position) for k in (2 * index, *operands))
                for clause in ([-made, a], [-made, b], [made, -a, -b]):
                    solver.require(clause)
        elif op in ("before", "after", "latch"):
            source, end = (1, _LAST) if op == "after" else (0, _FIRST)
            read = operands or (1, circuit.next[2 * index])
            hit, value, kept = (_at(k, source) for k in (*read, 2 * index))
            made = _at(2 * index, 1 - source)
            solver.require([-end, -_at(2 * index, 0)])
            for sign in (1, -1):
                solver.require([-_STEP, -hit, -sign * value, sign * made])
                solver.require([-_STEP, hit, -sign * kept, sign * made])
