"""Which engines run, when they start, and with how much of the time."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from starfree.core.options import DEFAULT_BOUND, Options
from starfree.engines.automaton import product
from starfree.engines.evidence import Agreement
from starfree.engines.interface import PROGRAMS, EngineResult, Problem, Report
from starfree.engines.portfolio.portfolio import Portfolio, describe
from starfree.languages.brasp.program import Program
from starfree.runtime.budget import EXHAUSTED, Budget, why
from starfree.translate.routes import to_program

_SHALLOW, _BOUNDED = "bounded", "longer bounded"
_FORWARD, _MIRRORED, _INDUCTION = "automaton", "mirrored automaton", "induction"
# Shares once a second process may start. What is still open is mostly for induction, which
# searches words too.
_WHEN_HARD = {_SHALLOW: 1, _FORWARD: 2.5, _MIRRORED: 2.5, _INDUCTION: 5}


def solve(question: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    if options.engine in ("bounded", "induction"):
        began, engine = budget.elapsed(), _induction if options.engine == "induction" else _bounded
        found = engine(question, options, budget, report)
        account = describe(options.engine, found, f"{budget.elapsed() - began:.2f} s")
        return replace(found, account=(account,))
    posed = question
    if question.transformers:
        translated = _without_weights(question, options, budget, report)
        if isinstance(translated, EngineResult):
            return translated
        question = translated
    with Portfolio(question, options, budget, report) as race:
        if options.cross_check:
            return _cross_check(race, _shared_translations(posed, question, options, budget))
        if options.engine == "auto":
            _auto(race, question, options, budget)
        else:
            _start_automata(race)
            race.run()
        return race.outcome()


def _auto(race: Portfolio, question: Problem, options: Options, budget: Budget) -> None:
    race.start(_SHALLOW, _shallow_bmc, 2)
    alone = race.settings.shallow_alone if options.bound is None else budget.remaining() / 2
    if race.run(alone) or (race.settings.use_automata and _start_automata(race)):
        return
    kinds = {spec.kind for spec in question.inputs}
    if not kinds.isdisjoint(PROGRAMS):
        race.start(_INDUCTION, _induction, 4)
    if options.bound is None and not kinds <= {*PROGRAMS}:  # else induction searches as it goes
        race.start(_BOUNDED, _open_ended, 1)
    if not race.run(race.settings.one_process):
        if race.is_running(_INDUCTION):
            race.weigh(_WHEN_HARD)
            race.move(_INDUCTION)
        else:
            race.move(_BOUNDED)
    race.run(until=[_INDUCTION])
    still_open = budget.remaining() and not race.standing.settled
    if still_open and options.bound is None and _BOUNDED not in race.latest:
        race.start(_BOUNDED, _open_ended, 1)
    race.run()


def _start_automata(race: Portfolio) -> bool:
    race.start(_FORWARD, product.decide, 4)
    if race.run(race.settings.automaton_alone):
        return True
    race.start(_MIRRORED, _mirrored, 1.5)
    return False


def _cross_check(race: Portfolio, shared: tuple[str, ...]) -> EngineResult:
    def proofs(*names: str) -> list[EngineResult]:
        return [race.latest[k] for k in names if k in race.latest and race.latest[k].proved]

    race.start(_INDUCTION, _induction, 4)
    _start_automata(race)
    while not race.standing.settled:
        if proofs(_FORWARD, _MIRRORED):
            race.stop(_FORWARD, _MIRRORED)
        if not (running := list(filter(race.is_running, race.latest))):
            break
        if not race.run(race.settings.one_process, until=running) and all(
            map(race.is_running, running)
        ):
            race.move(_INDUCTION)
    automata, induction = proofs(_FORWARD, _MIRRORED), proofs(_INDUCTION)
    if automata and induction:
        notes = automata[0].notes + shared
        both = Agreement((automata[0].proof, induction[0].proof))
        return race.outcome(EngineResult("automaton+induction", proof=both, notes=notes))
    found = race.outcome()
    if automata or induction:
        alone = _FORWARD if automata else _INDUCTION
        return replace(found, reason=f"only the {alone} engine proved it; {found.reason}")
    return found


def _shared_translations(
    posed: Problem, question: Problem, options: Options, budget: Budget
) -> tuple[str, ...]:
    """Notes on what both engines of a cross-check rest on."""
    from starfree.circuit.graph import Circuit
    from starfree.engines.miter import lower

    used = ["the joining of both sides into one program"] if options.vectors else []
    for given, spec in zip(posed.inputs, question.inputs, strict=True):
        if given is not spec:
            used.append(f"the translation of {given.name} from weights to B-RASP")
        if isinstance(spec, Program) and (spec.bos or spec.eos):
            used.append(f"the removal of the markers from {given.name}")
        if spec.kind not in PROGRAMS or lower(spec, Circuit(question.signature, budget)) is None:
            used.append(f"the translation of {given.name} to its minimal DFA")
    return tuple(f"both engines rest on {each}" for each in dict.fromkeys(used))


def _without_weights(
    question: Problem, options: Options, budget: Budget, report: Report
) -> Problem | EngineResult:
    """Translate the transformers once, for all engines. If that is slow, z3 has a look first."""

    def translated(share: Budget) -> Problem:
        return question.map(lambda s: to_program(s, share) if s in question.transformers else s)

    found = EngineResult("automaton")
    if options.engine == "auto":
        with suppress(*EXHAUSTED):
            return translated(budget.share(0.1))
        found = _shallow_bmc(question, Options(solver="z3"), budget.share(0.2), report)
        if found.word is not None or (found.proved and not options.cross_check):
            return found
    try:
        return translated(budget)
    except EXHAUSTED as stop:
        return replace(found, proof=None, reason=f"{why(stop)} in translating the weights")


# The engines, in one form. Each is imported when it starts.


def _search(
    question: Problem, options: Options, budget: Budget, report: Report, bound: int | None
) -> EngineResult:
    from starfree.engines.bounded import search

    return search.search(question, options.solver, bound, budget, report)


def _bounded(question: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    open_ended = options.bound is None and question.max_length is None
    return _search(
        question, options, budget, report, DEFAULT_BOUND if open_ended else options.bound
    )


def _shallow_bmc(
    question: Problem, options: Options, budget: Budget, report: Report
) -> EngineResult:
    bound = (
        budget.configuration.portfolio.shallow_length if options.bound is None else options.bound
    )
    found = _search(question, options, budget, report, bound)
    return replace(found, reason=None) if found.safe_depth == bound else found


def _open_ended(
    question: Problem, options: Options, budget: Budget, report: Report
) -> EngineResult:
    return _search(question, options, budget, report, None)


def _mirrored(question: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    found = product.decide(question, options, budget, report, backward=True)
    return replace(found, reason=None, account=(found.reason,) if found.reason else ())


def _induction(question: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines import induction
    from starfree.engines.automaton import abstraction

    assisted = options.engine == "auto" and not options.cross_check
    return induction.decide(
        question, options, budget, report, abstraction.decide if assisted else None
    )
