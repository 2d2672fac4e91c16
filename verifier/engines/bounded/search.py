"""Bounded search: each length in turn, in one incremental solver.

A length is asked for under assumptions. Once it is safe, "the word is longer" becomes a fact.
The first model is then lowered bit by bit to the least counterexample of its length.

This proves nothing, unless the problem is narrowed to the lengths that were searched.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from starfree.engines.bounded.blasting import Blasting, Direct, Ending, MiterBlasting
from starfree.engines.evidence import SearchedDepth
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.progress import pace
from starfree.sat.gates import FALSE, Solver

_Blasted = Blasting | MiterBlasting


def search(
    problem: Problem,
    solver: str,
    bound: int | None,
    budget: Budget,
    report: Report,
    safe_depth: int = 0,
    free: Sequence[int] = (),
) -> EngineResult:
    """Search the lengths above `safe_depth`, up to `bound` or until the budget is spent.

    The `free` nodes of the problem's miter may take any values.
    """
    run, miter = _Search(problem, budget, report, safe_depth), problem.miter
    try:
        report(run.finding)
        opened, direct = _solver(solver, problem, budget)
        with closing(opened):
            blasting = (
                MiterBlasting(miter, budget, free) if miter else Blasting(problem, budget, direct)
            )
            return run.up_to(bound, opened, blasting)
    except EXHAUSTED as stop:
        return run.finding.stopped(stop)


def _solver(name: str, problem: Problem, budget: Budget) -> tuple[Solver, Direct | None]:
    """z3 takes the weights of models as they are, unless the problem is a circuit already."""
    if name != "z3":
        from starfree.sat.solver import SatSolver

        return SatSolver(name, mostly_unsatisfiable=problem.miter is not None), None
    require_room_to_import("z3")
    if problem.miter is None and problem.transformers:
        from starfree.smt.weights import weight_solver

        return weight_solver(problem.transformers, budget)
    from starfree.smt.solver import Z3Solver

    return Z3Solver(), None


class _Search:
    def __init__(self, problem: Problem, budget: Budget, report: Report, safe_depth: int) -> None:
        self.problem = problem
        self.budget = budget
        self.report = report
        self.finding = EngineResult("bounded", safe_depth)

    def note(self, finding: EngineResult) -> None:
        self.finding = finding
        self.report(finding)

    def up_to(self, bound: int | None, solver: Solver, blasting: _Blasted) -> EngineResult:
        length = 0
        while length not in (bound, self.problem.max_length):
            self.budget.check()
            length += 1
            pace(1 + (length / self.budget.configuration.portfolio.usual_length) ** 2)
            ending = blasting.grow()
            solver.add(blasting.gates.take(), self.budget)
            if length > self.finding.safe_depth:
                if ending.fails != FALSE and solver.solve([ending.ends, ending.fails], self.budget):
                    return self.least(blasting, ending, solver)
                self.note(EngineResult("bounded", length))
            blasting.gates.require(-ending.ends)
        if length == self.problem.max_length:
            return replace(self.finding, proof=SearchedDepth(length))
        return replace(self.finding, reason=f"the bound of {length} was reached")

    def least(self, blasting: _Blasted, ending: Ending, solver: Solver) -> EngineResult:
        letters, gates = blasting.word.letters[:: -1 if blasting.backward else 1], blasting.gates
        bits = [bit for letter in letters for bit in letter]

        def read_model() -> dict[int, bool]:
            *values, left_accepts = solver.values([*bits, ending.left_accepts])
            model = dict(zip(bits, values, strict=True))
            word = self.problem.signature.word([model[bit] for bit in letter] for letter in letters)
            self.note(replace(self.finding, word=word, left_accepts=left_accepts, least=False))
            return model

        model = read_model()
        gates.require(ending.ends)
        gates.require(ending.fails)
        span = 1  # of the bits that are lowered at once; a model takes long to find and to read
        for k, bit in enumerate(bits):
            while model[bit]:
                solver.add(gates.take(), self.budget)
                if solver.solve([-each for each in bits[k : k + span]], self.budget):
                    model, span = read_model(), 4 * span
                elif span == 1:
                    break
                else:
                    span = 1
            gates.require(bit if model[bit] else -bit)
        return replace(self.finding, least=True)
