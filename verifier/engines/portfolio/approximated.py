"""The symbolic engines on models that have no exact translation, only one with error bounds.

The engines are asked for a word that is a counterexample, or on which the bounds leave that open.
If there is none, the claim is proved. If the least such word is a counterexample when the models
are run on it, it is the least counterexample. Otherwise the margins do not suffice.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from starfree.core.errors import Undecided
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.engines.portfolio.portfolio import Portfolio
from starfree.languages.brasp.program import Operation, Program, ProgramBase
from starfree.languages.spec import Spec
from starfree.results import Run
from starfree.runtime.budget import EXHAUSTED, Budget

if TYPE_CHECKING:
    from starfree.models.transformer import Transformer
    from starfree.translate.nearly_hard_to_brasp import Approximation

NAME, _DIRECT = "translation", "evaluation"


def obstacle(problem: Problem, options: Options) -> str | None:
    """Why the problem cannot be translated even with error bounds, if it cannot."""
    models = _inexact(problem, options)
    for spec in problem.inputs:
        if spec not in problem.transformers:
            if not spec.has_dfa:
                return f"{spec.name} has no exact automaton ({spec.semantics})"
            if problem.tracks and spec in problem.sides and not isinstance(spec, ProgramBase):
                return f"the vectors of {spec.name} are compared only with an exact translation"
        elif spec in models and problem.max_length is None and spec.needs_max_length:
            return f"{spec.name} is translated only up to a --max-length ({spec.semantics})"
    if problem.next_symbols and problem.sides[1] in models:
        return f"a translation of {problem.sides[1].name} says nothing of {options.arithmetic}"
    return None


def _inexact(problem: Problem, options: Options) -> list[Transformer]:
    models = dict.fromkeys(problem.transformers)
    return [model for model in models if options.arithmetic or not model.has_dfa]


def beside(
    translated: Engine,
    direct: Engine,
    problem: Problem,
    options: Options,
    budget: Budget,
    report: Report,
) -> EngineResult:
    """Run an engine that translates the models beside one that takes them as they are.

    A trained model shows at once that it is not nearly hard, and the latter then has all the time.
    """
    with Portfolio(problem, replace(options, cross_check=False), budget, report) as portfolio:
        for name, engine, weight in ((NAME, translated, 5), (_DIRECT, direct, 1)):
            portfolio.start(name, partial(_with_options, engine, options), weight)
        portfolio.run()
        found, ended = portfolio.outcome(), portfolio.latest
    # Each has named its own engines already.
    reasons = dict.fromkeys(ended[name].reason for name in (_DIRECT, NAME) if ended[name].reason)
    account = tuple(line for result in ended.values() for line in result.account)
    reason = None if found.proved else "; ".join(map(str, reasons))
    return replace(found, reason=reason, account=account)


def _with_options(
    engine: Engine, options: Options, problem: Problem, _: Options, budget: Budget, report: Report
) -> EngineResult:
    return engine(problem, options, budget, report)


def decide(
    solve: Engine, problem: Problem, options: Options, budget: Budget, report: Report
) -> EngineResult:
    """`solve` decides the problems that are left, which have no such model."""
    from starfree.translate.nearly_hard_to_brasp import nearly_hard_to_brasp

    float32 = options.arithmetic is not None
    try:
        approximations: dict[Spec, Approximation] = {
            model: nearly_hard_to_brasp(model, problem.max_length, float32, budget)
            for model in _inexact(problem, options)
        }
    except EXHAUSTED as stop:
        stopped = EngineResult(NAME).stopped(stop)
        reason = f"{stopped.reason}{' in translating the weights' * bool(stopped.limit)}"
        return replace(stopped, reason=reason)
    run = _Run(solve, problem, replace(options, arithmetic=None), approximations, budget)
    try:
        return run.decide(report)
    except EXHAUSTED as stop:
        return run.covered.stopped(stop)


class _Run:
    def __init__(
        self,
        solve: Engine,
        problem: Problem,
        options: Options,
        approximations: Mapping[Spec, Approximation],
        budget: Budget,
    ) -> None:
        self._solve, self._problem, self._options = solve, problem, options
        self._approximations, self._budget = approximations, budget
        self.covered = EngineResult(NAME)  # the lengths that are known to have no counterexample

    def decide(self, report: Report) -> EngineResult:
        def progress(found: EngineResult) -> None:
            """A word counts only once it has been replayed."""
            if found.safe_depth > self.covered.safe_depth:
                self.covered = EngineResult(found.engine, found.safe_depth)
                report(self.covered)

        found = self._least(self._problems(surely=False), progress)
        if found.word is None:
            notes = [
                f"both engines rest on the translation of {model.name} with error bounds"
                for model in self._approximations
                if self._options.cross_check
            ]
            return replace(found, notes=(*found.notes, *notes))
        if confirmed := self._confirmed(found):
            return confirmed
        reason = self._why_open(found.word)
        progress(found)
        other = self._least(self._problems(surely=True), lambda _: None)
        if confirmed := self._confirmed(other):
            return replace(confirmed, safe_depth=found.safe_depth, least=False)
        return EngineResult(found.engine, found.safe_depth, reason=reason, account=found.account)

    def _least(self, problems: list[Problem], report: Report) -> EngineResult:
        from starfree.engines.portfolio.by_output import solve_all

        if len(problems) == 1:
            return self._solved(problems[0], self._options, self._budget, report)
        return solve_all(problems, self._solved, self._options, self._budget, report)

    def _solved(
        self, problem: Problem, options: Options, budget: Budget, report: Report
    ) -> EngineResult:
        """A program that counts has huge automata and few lemmas that hold at every length."""
        from starfree.translate.transformer_to_brasp.sweeping import swept

        settings, longest = budget.configuration.nearly_hard, problem.max_length
        counts = any(each.counts for each in self._approximations.values())
        if not (counts and longest) or options.cross_check:
            return self._solve(problem, options, budget, report)
        joined = problem.sides[0]
        if settings.sweep and isinstance(joined, Program) and joined.seam:
            with suppress(*EXHAUSTED):
                smaller = swept(joined, problem.signature.symbols, longest, budget.share(0.5))
                problem = replace(problem, sides=(smaller,))
        if options.engine == "auto" and longest <= settings.bounded_first:
            found = self._solve(
                problem, replace(options, engine="bounded"), budget.share(0.5), report
            )
            if found.decided:
                return found
        return self._solve(problem, options, budget, report)

    def _problems(self, surely: bool) -> list[Problem]:
        """Each counterexample fails one of these. `surely` leaves out most open words."""
        from starfree.engines.portfolio.by_output import problems_by_output
        from starfree.engines.tracks import joined

        problem, approximations = self._problem, self._approximations
        if problem.tracks:
            problem = joined(problem, self._budget, approximations, surely)
        accepting = [spec for spec in dict.fromkeys(problem.inputs) if spec in approximations]
        acceptors = {model: _acceptor(model, approximations[model]) for model in accepting}
        nominal = problem.map(lambda spec: acceptors.get(spec, spec))
        problems = problems_by_output(nominal, self._budget) if problem.next_symbols else [nominal]
        assumption = None if problem.assumption in approximations else problems[0].assumption
        for model in () if surely else accepting:
            outputs = model.output_names[: None if problem.next_symbols else 1]
            if unsure := _unsure(approximations[model], outputs):
                alone = Problem(
                    "empty", (unsure,), problem.signature, assumption, problem.max_length
                )
                problems.insert(0, alone)
        return problems

    def _confirmed(self, found: EngineResult) -> EngineResult | None:
        """The result, if the plain evaluators say that its word is a counterexample."""
        try:
            left = None if found.word is None else _replay(self._problem, found.word, self._budget)
        except Undecided as stop:
            if stop.limit:
                raise
            return None
        return None if left is None else replace(found, left_accepts=left)

    def _why_open(self, word: Word) -> str:
        from starfree.models.logits import named_word

        reasons: list[str] = []
        for model in self._problem.transformers:
            if (approximation := self._approximations.get(model)) is None:
                continue
            program = approximation.program
            trace = program.evaluate(word, self._budget).trace
            holds = {k: trace[program.operations[k].name] for k in program.outputs}
            start = f"on {named_word(model, word)}, the margins of {model.name} do not suffice"
            reasons += (
                f"{start}: {why}" for why, k in approximation.doubts.items() if any(holds[k])
            )
            for name in model.all_outputs:
                rows = (holds[k] for (output, _), k in approximation.may.items() if output == name)
                if any(sum(column) > 1 for column in zip(*rows, strict=True)):
                    cause = f"the error grows most in {approximation.noisiest}"
                    reasons.append(f"{start}: an output is within its error bound; {cause}")
        return reasons[0] if reasons else f'on the word "{word}", an output is too near 0 to sign'


def _acceptor(model: Spec, approximation: Approximation) -> Program:
    """A program with the model's Boolean outputs, on the words where those are sure."""
    program, terms = approximation.program, approximation.program.terms
    added = [
        Operation(name, terms.atom("vector", approximation.may[name, True], "i"))
        for name in model.output_names
    ]
    return _extended(program, added)


def _unsure(approximation: Approximation, outputs: tuple[str, ...]) -> Program | None:
    """A program that accepts where the bounds leave one of these outputs open, if they ever may."""
    program, terms = approximation.program, approximation.program.terms
    ways = [program.operations[k].value for k in approximation.doubts.values()]
    for name in outputs:
        false, true = (program.operations[approximation.may[name, v]].value for v in (False, True))
        ways += [terms.all([false, true])] * (false != terms.negate(true))
    return _extended(program, [Operation("Unsure", terms.any(ways))]) if ways else None


def _extended(program: Program, outputs: list[Operation]) -> Program:
    first, *others = range(len(program.operations), len(program.operations) + len(outputs))
    operations = (*program.operations, *outputs)
    return replace(program, operations=operations, named_output=first, other_outputs=tuple(others))


def _replay(problem: Problem, word: Word, budget: Budget) -> bool | None:
    """If the word is a counterexample, whether the left side accepts it. Otherwise None."""
    if problem.assumption is not None and not problem.assumption.evaluate(word, budget).accepted:
        return None
    left, right = (problem.sides[k].evaluate(word, budget) for k in (0, -1))
    if problem.next_symbols:
        return left.accepted if _mispredicts(problem, left, budget) else None
    verdicts = [(left.accepted, right.accepted)]
    if problem.tracks:
        verdicts = [
            (ours.holds(left, position), theirs.holds(right, position))
            for ours, theirs in problem.tracks
            for position in range(1, len(word) + 1)
        ]
    return left.accepted if any(problem.fails[2 * a + b] for a, b in verdicts) else None


def _mispredicts(problem: Problem, run: Run, budget: Budget) -> bool:
    from starfree.engines.expectation import OUTSIDE, expectation_of

    model = problem.sides[0]
    expectation, state = expectation_of(replace(problem, assumption=None), budget, model), 0
    for symbol in run.word.symbols:
        state = expectation.successor[state, problem.signature.symbols.index(symbol)]
        if state == OUTSIDE:
            return False
    given = (run.trace[model.output_names[k]][model.read_at] for k in expectation.outputs)
    wanted = expectation.wanted[state].tolist()
    return any(want and holds != (want > 0) for holds, want in zip(given, wanted, strict=True))
