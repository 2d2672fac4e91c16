"""The engines as a portfolio starts them: each an `Engine`, imported only when it runs."""

from __future__ import annotations

from dataclasses import replace

from starfree.core.options import DEFAULT_BOUND, Options
from starfree.engines.automaton import product
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.runtime.budget import Budget


def bounded(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Bounded search as `--engine bounded` runs it."""
    unlimited = options.bound is None and problem.max_length is None
    bound = DEFAULT_BOUND if unlimited else options.bound
    return open_ended(problem, replace(options, bound=bound), budget, report)


def shallow_bmc(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Bounded search of the first few lengths. Coming to their end is no reason for `unknown`."""
    shallow = budget.configuration.portfolio.shallow_length
    bound = shallow if options.bound is None else options.bound
    found = open_ended(problem, replace(options, bound=bound), budget, report)
    return replace(found, reason=None) if found.safe_depth == bound else found


def open_ended(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Bounded search that goes on until the budget is spent, unless the options give a bound."""
    from starfree.engines.bounded.search import search

    return search(problem, options.solver, options.bound, budget, report)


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


def evaluation(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines.evaluation import decide

    return decide(problem, options, budget, report)


def enclosure(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines.enclosure import decide

    return decide(problem, options, budget, report)
