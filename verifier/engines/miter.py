"""A problem as one two-way circuit."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from starfree.circuit.from_brasp import TooManyCases, from_brasp
from starfree.circuit.from_dfa import from_dfa
from starfree.circuit.graph import TRUE, Circuit, negate, node_of
from starfree.circuit.simulation import Simulation, as_sample
from starfree.core.words import Word
from starfree.engines.interface import Problem
from starfree.languages.brasp.program import Program
from starfree.languages.fo.formula import Formula
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Spec
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_dfas, to_program


class Miter(NamedTuple):
    """Literals that are read at the last position of a word."""

    circuit: Circuit
    fails: int  # the word is a counterexample
    sides: tuple[int, ...]  # each side accepts it


def miter_of(problem: Problem, circuit: Circuit) -> Miter:
    """An input that has no circuit of its own goes through its DFA."""

    def lowered(spec: Spec) -> int:
        if (verdict := lower(spec, circuit)) is not None:
            return verdict
        return from_dfa(to_dfas([spec], problem.signature, circuit.budget)[0], circuit)

    return _joined(problem, circuit, lowered)


def miter_of_programs(problem: Problem, budget: Budget) -> Miter | None:
    """The miter, if all inputs are programs that have circuits. That takes about linear time."""
    if any(not spec.has_circuit for spec in problem.inputs):
        return None
    circuit = Circuit(problem.signature, budget, marks_vectors=True)
    try:
        return _joined(problem, circuit, lambda spec: from_brasp(to_program(spec, budget), circuit))
    except TooManyCases:
        return None


def _joined(problem: Problem, circuit: Circuit, lowered: Callable[[Spec], int]) -> Miter:
    budget, verdicts = circuit.budget, dict[Spec, int]()
    problem = problem.map(lambda s: to_program(s, budget) if s.has_circuit else s)
    sides = sorted(problem.sides, key=lambda s: len(s.operations) if isinstance(s, Program) else 0)
    for spec in dict.fromkeys([*sides, *problem.inputs]):
        if len(verdicts) == 1 < len(sides):
            circuit.begin_second_side()
        verdicts[spec] = lowered(spec)
    accepted = tuple(verdicts[side] for side in problem.sides)
    conditions = [circuit.apply(problem.fails, accepted[0], accepted[-1])]
    if problem.assumption is not None:
        conditions.append(verdicts[problem.assumption])
    if problem.max_length is not None:
        surplus = circuit.modulo(problem.max_length + 1, 0)  # first true one position too far
        conditions += [negate(surplus), negate(circuit.nearest("before", surplus, TRUE))]
    return Miter(circuit, circuit.all(conditions), accepted)


def lower(spec: Spec, circuit: Circuit) -> int | None:
    """The input's verdict at the last position, or None if it has no circuit of a sensible size."""
    if isinstance(spec, Expression):
        from starfree.circuit.from_re import from_re

        return from_re(spec, circuit)
    if spec.kind in ("dfa", "crasp"):
        return from_dfa(to_dfas([spec], circuit.signature, circuit.budget)[0], circuit)
    if isinstance(spec, Formula):
        return None
    try:
        return from_brasp(to_program(spec, circuit.budget), circuit)
    except TooManyCases:
        return None


def replayed(miter: Miter, word: Word) -> tuple[bool, bool]:
    """Whether the word is a counterexample, and whether the left side accepts it."""
    circuit, wanted = miter.circuit, (miter.fails, miter.sides[0])
    run = Simulation(circuit, [as_sample(word, circuit.signature)], circuit.cone(wanted))
    (fails,), (accepts,) = map(run.verdicts, wanted)
    return fails, accepts


def shared_part(miter: Miter) -> float:
    """Of the nodes that the sides read, the part that both do."""
    cone = miter.circuit.cone
    return sum(len(cone([side])) for side in miter.sides) / len(cone(miter.sides)) - 1


def shared_nodes(miter: Miter) -> list[int]:
    """Those that both sides read and that have a lookup below another. The others cost little."""
    circuit = miter.circuit
    cones = [set(circuit.cone([side])) for side in miter.sides]
    deep: set[int] = set()
    shallow: set[int] = set()
    for node in sorted(cones[0] & cones[-1]) if len(cones) > 1 else ():
        circuit.budget.tick()
        op, operands = circuit.op(node), circuit.operands(node)
        parts = set(map(node_of, operands))
        if parts & deep or (op != "and" and parts & shallow):
            deep.add(node)
        elif parts & shallow or (operands and op != "and"):
            shallow.add(node)
    return sorted(deep)
