"""Which engines run, when they start, and with how much of the time.

The *symbolic* engines (bounded, automaton, induction) need inputs that have an exact automaton.
Evaluation and enclosure need only a model that can be run or bounded, and never cover all lengths.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import replace
from functools import partial

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.engines.automaton import product
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.engines.portfolio import members
from starfree.engines.portfolio.cross_check import agreement, shared_translations
from starfree.engines.portfolio.portfolio import Portfolio, describe
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_program

_log = logging.getLogger(__name__)

_SIMULATION, _BOUNDED = "simulation", "bounded"
_FORWARD, _MIRRORED, _INDUCTION = "automaton", "mirrored automaton", "induction"
_EVALUATION, _ENCLOSURE = "evaluation", "enclosure"
_TRANSLATION, _ON_WEIGHTS = "translation", "bounded on the weights"
_BY_ITSELF: dict[str, Engine] = {
    "bounded": members.bounded,
    _INDUCTION: members.induction,
    _EVALUATION: members.evaluation,
    _ENCLOSURE: members.enclosure,
}


def solve(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Decide the problem with the engine that the options name, or with all that apply."""
    if options.engine in (_EVALUATION, _ENCLOSURE):
        return _by_itself(problem, options, budget, report)
    if obstacle := symbolic_obstacle(problem, options):
        _log.debug("there is no exact translation: %s", obstacle)
        return _inexact(problem, options, budget, report)
    if options.engine in _BY_ITSELF and not problem.next_symbols:
        return _by_itself(problem, options, budget, report)
    return _symbolic(problem, options, budget, report)


def symbolic_obstacle(problem: Problem, options: Options) -> str | None:
    """Why no translation to a program or an automaton can stand for this problem, if none can."""
    for spec in problem.inputs:
        if not spec.has_dfa:
            return f"{spec.name} has no exact automaton ({spec.semantics})"
        if spec.semantics and options.arithmetic:
            return f"a translation of {spec.name} says nothing of {options.arithmetic}"
    return None


def _by_itself(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    began = budget.elapsed()
    found = _BY_ITSELF[options.engine](problem, options, budget, report)
    return replace(
        found, account=(describe(options.engine, found, f"{budget.elapsed() - began:.2f} s"),)
    )


def _inexact(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """A translation with error bounds, if there is one, beside the engines that need none."""
    from starfree.engines.portfolio import approximated

    obstacle = approximated.obstacle(problem, options)
    translated = partial(approximated.decide, solve)
    if options.engine != "auto":
        if obstacle:
            hint = "leave out --engine, or choose evaluation or enclosure"
            raise InputError(f"the {options.engine} engine does not apply: {obstacle}", hint)
        return translated(problem, options, budget, report)
    if obstacle or not budget.configuration.nearly_hard.enabled:
        _log.debug("no symbolic engine applies: %s", obstacle)
        return _run_and_bound(problem, options, budget, report)
    return approximated.beside(translated, _run_and_bound, problem, options, budget, report)


def _run_and_bound(
    problem: Problem, options: Options, budget: Budget, report: Report
) -> EngineResult:
    from starfree.engines.enclosure import obstacle

    if reason := obstacle(problem):
        _log.debug("evaluation runs alone: %s", reason)
        found = _by_itself(problem, replace(options, engine=_EVALUATION), budget, report)
        if found.proved and options.cross_check:
            reason = f"only the evaluation engine proved it; enclosure: {reason}"
            return replace(found, proof=None, reason=reason)
        return found
    with Portfolio(problem, options, budget, report) as portfolio:
        portfolio.start(_EVALUATION, _evaluation_on_one_core, 1)
        portfolio.start(_ENCLOSURE, members.enclosure, 2)
        if options.cross_check:
            return agreement(
                portfolio, [_EVALUATION], _ENCLOSURE, ("the automaton of the question",)
            )
        if not portfolio.run(portfolio.settings.one_process):
            portfolio.move(_ENCLOSURE)
        portfolio.run()
        return portfolio.outcome()


def _evaluation_on_one_core(
    problem: Problem, options: Options, budget: Budget, report: Report
) -> EngineResult:
    return members.evaluation(problem, replace(options, jobs=1), budget, report)


def _symbolic(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    with Portfolio(problem, options, budget, report) as portfolio:
        translated = [problem]
        if problem.transformers or problem.next_symbols:
            translated = _translate(portfolio, problem, options, budget)
        if not translated:
            return portfolio.outcome()
        if problem.next_symbols:
            from starfree.engines.portfolio.by_output import solve_all

            portfolio.stop(_EVALUATION)
            found = solve_all(translated, solve, options, budget, portfolio.standing.note)
            portfolio.standing.note(found)
            return replace(portfolio.standing.finding, reason=found.reason, account=found.account)
        portfolio.pose(translated[0])
        if options.cross_check:
            shared = shared_translations(problem, translated[0], options, budget)
            portfolio.start(_INDUCTION, members.induction, 1)
            _start_automata(portfolio)
            return agreement(portfolio, [_FORWARD, _MIRRORED], _INDUCTION, shared)
        if options.engine == "auto":
            _auto(portfolio, problem, options, budget)
        else:
            _start_automata(portfolio)
            portfolio.run()
        return portfolio.outcome()


def _translate(
    portfolio: Portfolio, problem: Problem, options: Options, budget: Budget
) -> list[Problem]:
    """The problem without weights, once for all engines; with `next_symbols`, one for each output.

    A translation may never end. So under `auto` evaluation runs beside it, and later z3 on the
    weights themselves. The list is empty if one of those has the answer, or a limit comes first.
    """
    translated: list[Problem] = []

    def translation(problem: Problem, _: Options, budget: Budget, __: Report) -> EngineResult:
        done = EngineResult(_FORWARD)
        try:
            translated.extend(_without_weights(problem, budget))
        except EXHAUSTED as stop:
            done = done.stopped(stop)
            return replace(done, reason=f"{done.reason} in translating the weights")
        return done

    portfolio.start(_TRANSLATION, translation, 2)
    if options.engine == "auto" and problem.transformers:
        if portfolio.settings.use_evaluation:
            portfolio.start(_EVALUATION, _evaluation_on_one_core, 1)
        portfolio.run(budget.remaining() * portfolio.settings.before_z3, until=[_TRANSLATION])
        portfolio.weigh({_EVALUATION: portfolio.settings.late_evaluation})
        if not (translated or portfolio.standing.settled or problem.next_symbols):
            portfolio.start(_ON_WEIGHTS, _shallow_bmc_on_weights, 1)
    portfolio.run(until=[_TRANSLATION])
    if translated:
        del portfolio.latest[_TRANSLATION]  # it is no engine, and has nothing to account for
    else:
        portfolio.run()
    portfolio.stop(_ON_WEIGHTS)
    return [] if portfolio.standing.settled else translated


def _without_weights(problem: Problem, budget: Budget) -> list[Problem]:
    if problem.next_symbols:
        from starfree.engines.portfolio.by_output import problems_by_output

        return problems_by_output(problem, budget)
    return [problem.map(lambda s: to_program(s, budget) if s in problem.transformers else s)]


def _shallow_bmc_on_weights(
    problem: Problem, _: Options, budget: Budget, report: Report
) -> EngineResult:
    found = members.shallow_bmc(problem, Options(solver="z3"), budget.share(0.2), report)
    return replace(found, reason=None, limit=None)


def _auto(portfolio: Portfolio, problem: Problem, options: Options, budget: Budget) -> None:
    """Engines join one by one, so that an easy check pays for few. Progress sets the shares."""
    settings = portfolio.settings
    if options.bound is not None:
        portfolio.start(_BOUNDED, members.shallow_bmc, 1)
        if portfolio.run(budget.remaining() / 2):
            return
    lowered = _simulate(portfolio, budget)
    if portfolio.standing.settled or (settings.use_automata and _start_automata(portfolio)):
        return
    if any(spec.has_circuit for spec in problem.inputs):
        portfolio.start(_INDUCTION, members.induction, settings.induction_weight)

    def search() -> None:
        if options.bound is None and _BOUNDED not in portfolio.latest and budget.remaining():
            portfolio.start(_BOUNDED, members.open_ended, 1)

    if not lowered:  # else the induction engine searches as it goes
        search()
    if portfolio.run(settings.one_process):
        return
    if portfolio.move(_INDUCTION if portfolio.is_running(_INDUCTION) else _BOUNDED):
        search()
    if not portfolio.run(until=[_INDUCTION]):
        search()
        portfolio.run()


def _simulate(portfolio: Portfolio, budget: Budget) -> bool:
    """Lower programs once for all engines, and run them on the shortest words. Are they lowered?"""

    def simulation(problem: Problem, _: Options, __: Budget, ___: Report) -> EngineResult:
        from starfree.engines.bounded.enumeration import shortest_words
        from starfree.engines.miter import miter_of_programs

        with suppress(*EXHAUSTED):
            if (miter := miter_of_programs(problem, budget)) is not None:
                portfolio.pose(replace(problem, miter=miter))
                return shortest_words(miter, problem.max_length)
        return EngineResult("bounded")

    if all(spec.has_circuit for spec in portfolio.problem.inputs):
        portfolio.start(_SIMULATION, simulation, 1)
        portfolio.run(until=[_SIMULATION])
    return portfolio.problem.miter is not None


def _start_automata(portfolio: Portfolio) -> bool:
    portfolio.start(_FORWARD, product.decide, 1)
    if portfolio.run(portfolio.settings.automaton_alone):
        return True
    portfolio.start(_MIRRORED, members.mirrored, portfolio.settings.mirror_weight)
    return False
