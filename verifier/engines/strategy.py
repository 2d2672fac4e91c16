"""Which engines run, in what order, and with how much of the time."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from starfree.budget import EXHAUSTED, Budget, why
from starfree.engines import automaton, bounded
from starfree.engines.question import Finding, Question, Report
from starfree.errors import InternalError
from starfree.options import DEFAULT_BOUND, Options
from starfree.translate.routes import to_program

# Most mistakes show on a short word, and a solver finds it however large the automata are.
_GLANCE_LENGTH = 6
_GLANCE_SECONDS = 1.0
_AUTOMATON_SHARE = 0.75  # of the time left; bounded search has the rest


def solve(question: Question, options: Options, budget: Budget, report: Report) -> Finding:
    if options.engine == "automaton":
        return automaton.decide(question, budget, report)
    if options.engine == "auto":
        return (_from_weights if question.transformers else _auto)(
            question, options, budget, report
        )
    open_ended = options.bound is None and question.max_length is None
    bound = DEFAULT_BOUND if open_ended else options.bound
    return bounded.search(question, options.solver, bound, budget, report)


def _from_weights(question: Question, options: Options, budget: Budget, report: Report) -> Finding:
    """Translate the transformers once, for all engines. If that is slow, z3 has a look first."""

    def translated(share: Budget) -> Question:
        return question.map(lambda s: to_program(s, share) if s in question.transformers else s)

    programs = None
    with suppress(*EXHAUSTED):
        programs = translated(budget.share(0.1))
    if programs is None:
        found = bounded.search(question, "z3", _GLANCE_LENGTH, budget.share(0.2), report)
        if found.decided:
            return found
        try:
            programs = translated(budget)
        except EXHAUSTED as stop:
            return replace(found, reason=f"{why(stop)} in translating the weights")
    return _auto(programs, options, budget, report)


def _auto(question: Question, options: Options, budget: Budget, report: Report) -> Finding:
    length = _GLANCE_LENGTH if options.bound is None else options.bound
    settles = question.max_length is not None and question.max_length <= length
    brief = options.bound is None and not settles
    share = budget.share(0.25, _GLANCE_SECONDS) if brief else budget.share(0.5)
    found = bounded.search(question, options.solver, length, share, report)
    if found.decided and found.least:
        return found
    exact = automaton.decide(
        question,
        budget.share(1 if found.cleared == options.bound else _AUTOMATON_SHARE),
        report if found.word is None else lambda _: None,
        found.cleared,
    )
    if exact.decided:
        _compare(found, exact)
        return exact
    if found.cleared == options.bound:
        return exact
    resumed = bounded.search(
        question,
        options.solver,
        options.bound,
        budget,
        lambda now: report(now if now.decided or not found.decided else found),
        found.cleared,
    )
    if found.decided and not resumed.decided:
        return found
    if resumed.decided or resumed.reason == exact.reason:
        return resumed
    return replace(resumed, reason=f"automaton: {exact.reason}; bounded search: {resumed.reason}")


def _compare(searched: Finding, exact: Finding) -> None:
    length = None if exact.word is None else len(exact.word)
    if (length is not None and length <= searched.cleared) or (
        searched.word is not None and length != len(searched.word)
    ):
        raise InternalError("the bounded engine and the automaton engine contradict each other")
