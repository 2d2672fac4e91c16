"""The members of the plan: each an `Engine`, whose code is imported only when it runs."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from starfree.core.options import DEFAULT_BOUND, Options
from starfree.engines.automaton import product
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.languages.brasp.program import ProgramBase
from starfree.runtime.budget import EXHAUSTED, Budget

_Z3_SHARE = 0.2  # of the time


def bounded(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Bounded search up to a bound. Beside others, coming to it is no reason for `unknown`."""
    unlimited = options.bound is None and problem.max_length is None
    bound = DEFAULT_BOUND if unlimited else options.bound
    found = open_ended(problem, replace(options, bound=bound), budget, report)
    beside_others = options.engine == "auto" and found.safe_depth == bound
    return replace(found, reason=None) if beside_others else found


def open_ended(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Bounded search that goes on until the budget is spent, unless the options give a bound."""
    from starfree.engines.bounded.search import search

    return search(problem, options.solver, options.bound, budget, report)


def bounded_on_weights(
    problem: Problem, _: Options, budget: Budget, report: Report
) -> EngineResult:
    """z3 on the first few lengths, in case the translation of the weights never ends."""
    options = Options(solver="z3", bound=budget.configuration.portfolio.shallow_length)
    found = open_ended(problem, options, budget.share(_Z3_SHARE), report)
    return replace(found, reason=None, limit=None)


def simulation(problem: Problem, _: Options, budget: Budget, __: Report) -> EngineResult:
    """Lowers programs once for all engines, and runs them on the shortest words."""
    from starfree.engines.bounded.enumeration import shortest_words
    from starfree.engines.miter import miter_of_programs

    found, miter = EngineResult("bounded"), None
    with suppress(*EXHAUSTED):
        if (miter := problem.miter or miter_of_programs(problem, budget)) is not None:
            found = shortest_words(miter, problem.max_length)
    return replace(found, prepared=replace(problem, miter=miter))


def automaton(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    return product.decide(problem, options, budget, report)


def mirrored(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """The automaton engine, reading from the end. Why it gives up is only part of the account."""
    found = product.decide(problem, options, budget, report, backward=True)
    return replace(found, reason=None, account=(found.reason,) if found.reason else ())


def induction(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Under `auto` it may hand the circuit that is left to the automaton engine."""
    from starfree.engines.automaton import abstraction
    from starfree.engines.induction import decide

    assisted = options.engine == "auto" and not options.cross_check
    return decide(problem, options, budget, report, abstraction.decide if assisted else None)


def counting(method: str) -> Engine:
    """One of the counting engine's methods, by the name of its module."""
    return partial(_counting, method)


def _counting(
    method: str, problem: Problem, _: Options, budget: Budget, report: Report
) -> EngineResult:
    from starfree.engines.counting import decide

    return decide(method, problem, budget, report)


def translation(problem: Problem, options: Options, budget: Budget, _: Report) -> EngineResult:
    from starfree.engines.portfolio.translation import Translation

    try:
        return EngineResult("translation", prepared=Translation(problem, options, budget))
    except EXHAUSTED as stop:
        stopped = EngineResult("translation").stopped(stop)
        where = " in translating the weights" if stopped.limit and problem.transformers else ""
        return replace(stopped, reason=f"{stopped.reason}{where}")


def translation_obstacle(problem: Problem) -> str | None:
    """Why the problem cannot be translated even with error bounds, if it cannot."""
    for spec in problem.inputs:
        if not spec.has_weights:
            if spec.can_unroll and problem.predicts and problem.max_length is None:
                return f"what comes next in {spec.name} is known only up to a --max-length"
            if not (spec.has_dfa or spec.can_unroll):
                return replace(problem, sides=(spec,), assumption=None).why_inexact
            if problem.outcomes and spec in problem.sides and not isinstance(spec, ProgramBase):
                return f"the vectors of {spec.name} are compared only with an exact translation"
        elif not problem.is_exact(spec) and problem.max_length is None and spec.needs_max_length:
            return f"{spec.name} is translated only up to a --max-length ({spec.semantics})"
    return None


def evaluation(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines.evaluation import decide

    return decide(problem, options, budget, report)


def enclosure(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines.enclosure import decide

    return decide(problem, options, budget, report)


def enclosure_obstacle(problem: Problem) -> str | None:
    from starfree.engines.enclosure import obstacle

    return obstacle(problem)
