"""Checks lemmas and invariants again, with none of the code that found them, in another solver.

The whole circuit is laid out for two neighbouring positions. Nothing is merged, cut or simulated.
A lemma is checked from its own end only, and becomes a fact only once it has passed.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from itertools import count

from starfree.circuit.graph import FALSE, TRUE, Circuit, Cube, negate, node_of
from starfree.circuit.kernel._kernel import Lemma
from starfree.circuit.one_way import OneWay
from starfree.core.errors import InternalError
from starfree.engines.induction.evidence import Invariant, OrderedLemmas
from starfree.runtime.budget import keeping_the_turn
from starfree.sat.solver import Clauses

_STEP, _FIRST, _LAST = 1, 2, 3  # there is a right position; the left one is the first, the last


def checked_invariant(system: OneWay, cubes: Iterable[Cube], backward: bool) -> Invariant:
    """The cubes are out of reach while no guess is wrong."""
    unbroken = negate(system.broken)
    invariant = Invariant(system, tuple((unbroken, *cube) for cube in cubes), backward)
    with keeping_the_turn():  # no other work is needed now
        require_valid(invariant)
    return invariant


def require_valid(proof: OrderedLemmas | Invariant) -> None:
    if isinstance(proof, Invariant):  # it is one lemma, from the left end
        circuit, output = proof.system.circuit, proof.system.output
        proof = OrderedLemmas(circuit, (Lemma(proof.cubes, "left"),), ((output,),))
    if not follows(proof):
        raise InternalError("a lemma of the induction engine does not hold")


def follows(proof: OrderedLemmas) -> bool:
    """Whether every lemma holds, and together they rule out the claims."""
    circuit = proof.circuit
    fresh = count(_at(circuit.nodes().stop, 0))
    with closing(Clauses("minisat22")) as solver:

        def impossible(cube: tuple[int, ...], position: int, *given: int) -> bool:
            return not solver.solve([*given, *(_at(k, position) for k in cube)], circuit.budget)

        _lay_out(circuit, solver, fresh)
        for lemma in (*proof.lemmas, Lemma(proof.claims, None)):
            if lemma.start is None:
                holds = all(impossible(cube, 0) for cube in lemma.cubes)
            else:
                base, source = {"left": (_FIRST, 0), "right": (_LAST, 1)}[lemma.start]
                supposed = next(fresh)
                for cube in lemma.cubes:
                    solver.require([-supposed, *(-_at(k, source) for k in cube)])
                holds = all(impossible(cube, 0, base) for cube in lemma.cubes) and all(
                    impossible(cube, 1 - source, _STEP, supposed) for cube in lemma.cubes
                )
                solver.require([-supposed])
            if not holds:
                return False
            for cube in lemma.cubes:
                for position in (0, 1):
                    solver.require([-_at(k, position) for k in cube])
    return True


def _at(literal: int, position: int) -> int:
    """Nodes are at least two apart, which leaves room for a variable at each position."""
    variable = _LAST + 1 + node_of(literal) + position
    return variable if literal == node_of(literal) else -variable


def _lay_out(circuit: Circuit, solver: Clauses, fresh: count[int]) -> None:
    symbols = circuit.having(circuit.nodes(), "symbol")
    for position in (0, 1):
        solver.require([-_at(FALSE, position)])
        if symbols and len(symbols) == len(circuit.signature.symbols):
            solver.require([_at(k, position) for k in symbols])
        for members in (symbols, *circuit.exclusive):
            solver.at_most_one([_at(k, position) for k in members], fresh)
    for node in circuit.nodes():
        circuit.budget.tick()
        op, operands = circuit.op(node), circuit.operands(node)
        if op == "and":
            for position in (0, 1):
                made, a, b = (_at(k, position) for k in (node, *operands))
                for clause in ([-made, a], [-made, b], [made, -a, -b]):
                    solver.require(clause)
        elif op in ("before", "after", "latch"):
            source, end = (1, _LAST) if op == "after" else (0, _FIRST)
            read = operands or (TRUE, circuit.next(node))
            hit, value, kept = (_at(k, source) for k in (*read, node))
            made = _at(node, 1 - source)
            solver.require([-end, -_at(node, 0)])
            for sign in (1, -1):
                solver.require([-_STEP, -hit, -sign * value, sign * made])
                solver.require([-_STEP, hit, -sign * kept, sign * made])
