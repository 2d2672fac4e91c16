"""Decides a problem by following the plan."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from starfree.core.options import Options
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.engines.portfolio.plan import ON_WEIGHTS, TRANSLATION, Member
from starfree.engines.portfolio.portfolio import Portfolio, describe
from starfree.engines.portfolio.race import Race
from starfree.runtime.budget import Budget


class _FirstFound(BaseException):
    """Unwinds an engine that runs by itself, under the option `first`."""


def solve(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Decide the problem with the engine that the options name, or with all that apply."""
    if not problem.transformers:
        return _solve(problem, options, budget, report)
    from starfree.runtime.blas import one_thread

    with one_thread():
        return _solve(problem, options, budget, report)


def _solve(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    race = Race(problem, options, budget, report)
    translation = next((row for row in race.waiting if row.name == TRANSLATION), None)
    if len(race.waiting) == 1 and translation is None:
        return _by_itself(race, race.waiting[0])
    with Portfolio(race) as portfolio:
        if translation is not None:
            _through_translation(portfolio, race, translation)
        return portfolio.finish(race)


def _by_itself(race: Race, member: Member) -> EngineResult:
    """In the caller's thread, where a Python function finds the state that its owner set up."""
    began = race.budget.elapsed()

    def report(found: EngineResult) -> None:
        race.note(member, found)
        if race.options.first and found.word is not None:
            raise _FirstFound

    try:
        found = member.run(race.problem, race.options, race.budget, report)
        race.note(member, found)
    except _FirstFound:
        found = race.latest[member.name]
    account = describe(member.name, found, f"{race.budget.elapsed() - began:.2f} s")
    outcome = race.outcome() if race.options.cross_check else found
    return replace(outcome, account=(account,))


def _through_translation(portfolio: Portfolio, race: Race, member: Member) -> None:
    """Once the problem is translated, its parts are raced in turn, beside the other members.

    A trained model shows at once that it has no translation, and those then have all the time.
    """
    portfolio.run(race, until=TRANSLATION)
    translation = race.latest[TRANSLATION].prepared
    if translation is None or isinstance(translation, Problem) or race.settled:
        return
    portfolio.withdraw(race, ON_WEIGHTS)
    if race.options.cross_check and race.problem.why_inexact is None:
        portfolio.withdraw(race, "evaluation")  # no second engine could join its proof
    portfolio.slow_down(race, race.budget.configuration.portfolio.after_translation)

    def race_part(part: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
        return portfolio.finish(Race(part, options, budget, report))

    race.note(member, translation.decide(race_part, partial(race.note, member)))
