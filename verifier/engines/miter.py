"""A problem as one two-way circuit."""

from __future__ import annotations

from typing import NamedTuple

from starfree.circuit.from_brasp import TooManyCases, from_brasp
from starfree.circuit.from_dfa import from_dfa
from starfree.circuit.graph import TRUE, Circuit, negate
from starfree.engines.interface import PROGRAMS, Problem
from starfree.languages.brasp.program import Program
from starfree.languages.fo.formula import Formula
from starfree.languages.re.expression import Expression
from starfree.languages.spec import Spec
from starfree.translate.routes import to_dfas, to_program


class Miter(NamedTuple):
    """Literals that are read at the last position of a word."""

    circuit: Circuit
    fails: int  # the word is a counterexample
    sides: tuple[int, ...]  # each side accepts it


def miter_of(problem: Problem, circuit: Circuit) -> Miter:
    """An input that has no circuit of its own goes through its DFA."""
    budget, verdicts = circuit.budget, dict[Spec, int]()
    problem = problem.map(lambda s: to_program(s, budget) if s.kind in PROGRAMS else s)
    sides = sorted(problem.sides, key=lambda s: len(s.operations) if isinstance(s, Program) else 0)
    for spec in dict.fromkeys([*sides, *problem.inputs]):
        if len(verdicts) == 1 < len(sides):
            circuit.begin_second_side()
        verdict = lower(spec, circuit)
        if verdict is None:
            verdict = from_dfa(to_dfas([spec], problem.signature, budget)[0], circuit)
        verdicts[spec] = verdict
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
    if spec.kind == "dfa":
        return from_dfa(to_dfas([spec], circuit.signature, circuit.budget)[0], circuit)
    if isinstance(spec, Formula):
        return None
    try:
        return from_brasp(to_program(spec, circuit.budget), circuit)
    except TooManyCases:
        return None
