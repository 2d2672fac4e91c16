"""The counting engine, for problems that have a counting program. Its methods run side by side.

    search         the configurations, by length: the least counterexample, or all that there are
    probe          a few of them, in search of a long counterexample
    parikh         a decision in linear arithmetic, where the nested counts are finite
    invariants     a proof by induction otherwise, from linear `facts` that may read `ghosts`
    recheck        confirms such a proof, with none of the code that found it

They work on the `product`, which is the problem as one counter machine. `encoding` gives it to z3.
"""

from __future__ import annotations

from importlib import import_module

from starfree.engines.best import BestResult
from starfree.engines.counting.product import ENGINE, product_of
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.runtime.address_space import require_room_to_import
from starfree.runtime.budget import EXHAUSTED, Budget


def decide(method: str, problem: Problem, budget: Budget, report: Report) -> EngineResult:
    """Each method's module has `findings`, which yields ever better ones, or none."""
    best = BestResult(ENGINE, report)
    try:
        if method in ("parikh", "invariants"):
            require_room_to_import("z3")
        module = import_module(f"starfree.engines.counting.{method}")
        for found in module.findings(product_of(problem, budget), problem.max_length):
            best.note(found)
    except EXHAUSTED as stop:
        return best.finding.stopped(stop)
    return best.finding
