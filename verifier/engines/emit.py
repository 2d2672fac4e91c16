"""The problem in another tool's format."""

from __future__ import annotations

from pathlib import PurePath

from starfree.circuit.aiger import write_aiger
from starfree.circuit.graph import TRUE, Circuit
from starfree.core.errors import InputError
from starfree.core.options import DEFAULT_BOUND
from starfree.engines.bounded.blasting import Blasting
from starfree.engines.interface import Problem
from starfree.engines.miter import miter_of
from starfree.runtime.budget import Budget
from starfree.sat.gates import clauses
from starfree.smt.text import Script
from starfree.translate.fo_to_mona import MonaProgram
from starfree.translate.routes import to_mona

_FORMATS = (".cnf", ".smt2", ".aig", ".mona")
_TRIVIAL = "The empty word is a counterexample, so this file says only that there is one."


def emit(
    problem: Problem, path: str, bound: int | None, fails_on_empty: bool, budget: Budget
) -> bytes:
    """None of the formats has an empty word, so the evaluators' verdict on it is written in."""
    suffix = PurePath(path).suffix.lower()
    comments = [f"starfree {problem.query}", *[_TRIVIAL] * fails_on_empty]
    if suffix not in _FORMATS:
        raise InputError(f"a question is written as {', '.join(_FORMATS)}", path=path)
    if suffix == ".aig":
        return _aiger(problem, fails_on_empty, comments, budget)
    if suffix == ".mona":
        return _mona(problem, fails_on_empty, comments, budget).encode()
    limits = [limit for limit in (bound, problem.max_length) if limit is not None]
    blasting = _blast(problem, min(limits, default=DEFAULT_BOUND), fails_on_empty, comments, budget)
    constraints = blasting.gates.take()
    if suffix == ".cnf":
        lines = [" ".join(map(str, clause)) + " 0\n" for clause in clauses(constraints, budget)]
        text = "".join([f"p cnf {blasting.gates.variables} {len(lines)}\n", *lines])
    else:
        script = Script()
        text = "(set-logic QF_UF)\n" + script.declare(blasting.gates.variables)
        text += script.commands(constraints, budget) + "(check-sat)\n"
    mark = "c" if suffix == ".cnf" else ";"
    return ("".join(f"{mark} {line}\n" for line in comments) + text).encode()


def _blast(
    problem: Problem, bound: int, fails_on_empty: bool, comments: list[str], budget: Budget
) -> Blasting:
    blasting, cases = Blasting(problem, budget), []
    word = blasting.word
    for position in range(bound):
        budget.check()
        ends, fails, _ = blasting.grow()
        cases.append(blasting.gates.all([word.present[position], ends, fails]))
    if not fails_on_empty:
        blasting.gates.require(*cases)
    comments.append(f"Satisfiable when there is a counterexample of length at most {bound}.")
    comments += problem.signature.legend()
    comments.append("The variables of a position: it exists; its symbol's bits; its propositions.")
    for position, letter in enumerate(word.letters):
        variables = " ".join(map(str, [word.present[position], *letter]))
        comments.append(f"position {position + 1}: {variables}")
    return blasting


def _aiger(problem: Problem, fails_on_empty: bool, comments: list[str], budget: Budget) -> bytes:
    miter = miter_of(problem, Circuit(problem.signature, budget))
    comments.append("The output can be 1 in step n when there is a counterexample of length n + 1.")
    return write_aiger(miter.circuit, TRUE if fails_on_empty else miter.fails, comments)


def _mona(problem: Problem, fails_on_empty: bool, comments: list[str], budget: Budget) -> str:
    program = MonaProgram(problem.signature, budget)
    sentences = [to_mona(spec, program, problem.signature, budget) for spec in problem.inputs]
    count = len(problem.sides)
    claim = {"equiv": "{} <=> {}", "subset": "{} => {}", "empty": "~{}"}[problem.query]
    premises = ["(ex1 x: true)", *sentences[count:]]
    if problem.max_length is not None:
        premises.append(f"~(ex1 x, y: y = x + {problem.max_length})")
    claim = f"({' & '.join(premises)}) => ({claim.format(*sentences[:count])})"
    comments.append("The formula is valid when the claim holds.")
    return program.text("false" if fails_on_empty else claim, comments)
