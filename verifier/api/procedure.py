"""One check from start to end: read, settle the empty word, run the engines, replay, answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from starfree.api.arithmetic import (
    over_the_reals,
    require_arithmetic,
    rounding_obstacle,
    semantics_of,
)
from starfree.api.claims import Posed, categorical_pair, notes_on, pose_acceptance, pose_prediction
from starfree.core.errors import InputError, InternalError
from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.portfolio.strategy import solve
from starfree.inputs.alphabets import require_assumable, signature_of
from starfree.inputs.files import Input, read_together
from starfree.inputs.raw import RawInput, fetch
from starfree.inputs.records import as_read, record_of
from starfree.inputs.writing import require_separate, write_file
from starfree.languages.spec import Spec
from starfree.questions.claim import Claim
from starfree.questions.judge import Failure, Ruling, Way, admits, judge
from starfree.results import Context, Counterexample, InputRecord, Result, Side
from starfree.results.unfinished import unanswered
from starfree.runtime.budget import EXHAUSTED, Budget, why

_REPLAY_GRACE = 0.25  # seconds that a replay gets even when the time is up
_ASSUMPTION_SHARE = 0.25  # of the time, for showing that an assumption accepts something


class Check:
    """`watch` is told, as the check goes on, what its result would be if it were cut short."""

    def __init__(
        self,
        query: str,
        options: Options,
        watch: Callable[[Result], None] = lambda _: None,
        write: Callable[[str, bytes], None] = write_file,
        budget: Budget | None = None,  # if the caller has already spent some of the limits
        digests: bool = True,  # False if nobody will look at those of the inputs
    ) -> None:
        self._query = query
        self._options = options
        self._watch = watch
        self._write = write  # the emitted question, and the certificate
        self._budget = budget or Budget(options.timeout, options.memory)
        self._digests = digests
        # The reason to answer `unknown` in spite of an engine's proof, or None.
        self._proof_obstacle: str | None = None
        # Why a word that the engines pass over may be a counterexample, or None.
        self._gap: str | None = None
        self._draft = unanswered(query, options)
        self._given: list[Spec | RawInput] = []  # the sides, and then the assumption

    def decide(self, inputs: Sequence[Input]) -> Result:
        try:
            result = self._decide(inputs)
        except EXHAUSTED as stop:
            result = replace(self._draft, reason=why(stop))
        return replace(result, seconds=self._budget.elapsed())

    def pose(self, inputs: Sequence[Input]) -> tuple[Posed, Result]:
        """The claim, and a result without a verdict that says what the claim is about."""
        options, budget = self._options, self._budget
        require_separate(options.outputs, [*inputs, options.assume])
        given = self._claim(inputs)
        self._posed = posed = self._pose(given)
        claim, problem = posed.claim, posed.problem
        if options.certificate is not None:
            _require_certifiable(problem, options)
        compared = self._concerns_empty_word() and admits(claim, EMPTY_WORD, budget)
        notes = posed.notes if options.vectors else (*notes_on(given, budget), *posed.notes)
        if options.max_length == 0 and not compared:
            notes += ("no word at all is compared, so the claim is vacuous",)
        self._draft = replace(self._draft, empty_word=compared, notes=notes)
        self._watch(self._draft)
        self._require_something_assumed(problem, compared)
        return posed, self._draft

    def _decide(self, inputs: Sequence[Input]) -> Result:
        options, budget = self._options, self._budget
        posed, _ = self.pose(inputs)
        claim, problem = posed.claim, posed.problem
        # Arb takes seconds on a wide model, whose proof rests on float64's bounds in any case.
        way = Way.QUICK if problem.why_inexact and not options.cross_check else Way.PLAIN
        concerns_empty = self._concerns_empty_word()
        on_empty = judge(claim, EMPTY_WORD, budget, way) if concerns_empty else Ruling()
        if options.emit is not None:
            from starfree.engines.emit import emit

            _require_emittable(problem)
            fails = on_empty.failure is not None
            self._write(options.emit, emit(problem, options.emit, options.bound, fails, budget))
        if on_empty.failure:
            return self._refuted(EngineResult("evaluator"), on_empty.failure)
        self._gap = on_empty.doubt or rounding_obstacle(problem, budget)
        self._proof_obstacle = self._gap or posed.proof_obstacle or _needs_max_length(claim)
        found = self._solve(problem)
        if found.in_doubt or (found.proved and on_empty.doubt):
            found = over_the_reals(problem, found, on_empty.doubt, options, budget, self._report)
        if options.verbose:
            self._draft = replace(self._draft, notes=self._draft.notes + found.account)
        self._report(found)
        return self._certified(found) if found.word is None else self._judged(found)

    def _solve(self, problem: Problem) -> EngineResult:
        if self._options.certificate is None:
            return solve(problem, self._options, self._budget, self._report)
        from starfree.api.certification import Certifier

        self._certifier = Certifier(self._given, self._options, self._draft, self._budget)
        with self._certifier.prepared(problem) as prepared:
            return solve(prepared, self._options, self._budget, self._report)

    def _concerns_empty_word(self) -> bool:
        """Whether the claim is about the empty word, if the assumption admits that."""
        claim = self._posed.claim
        if self._options.nonempty or self._draft.vectors:
            return False
        if claim.task:
            has_input = claim.task.separator or claim.sides[0].judges_empty_word
            return bool(has_input) and claim.task.answer_to(()) is not None
        return all(side.judges_empty_word for side in claim.sides[: 1 if claim.predicts else None])

    def _judged(self, found: EngineResult) -> Result:
        """The engine's word must be a counterexample for the inputs as they were given."""
        assert found.word is not None
        claim, budget = self._posed.claim, self._budget.at_least(_REPLAY_GRACE)
        try:
            failure, doubt = found.failure, None
            judged = failure and failure.counterexample.replayed and claim.sides[0].is_model
            if not (judged and claim.predicts):  # or else the judge has run the model as given
                failure, doubt = judge(claim, found.word, budget)
            failure = failure and self._posed.present(failure, budget)
        except EXHAUSTED as stop:
            return self._result(replace(found, reason=why(stop)))
        if doubt:
            return self._result(replace(found, reason=doubt))
        about_verdicts = not (claim.outcomes or claim.predicts)
        if not failure or (about_verdicts and failure.counterexample.accepted_by != _side(found)):
            raise InternalError(
                f"the evaluators do not confirm the {found.engine} engine's word: {found.word}"
            )
        return self._refuted(found, failure)

    def _claim(self, inputs: Sequence[Input]) -> Problem:
        options, budget = self._options, self._budget
        given = [_fetched(side) for side in inputs]
        self._given += given
        self._draft = replace(self._draft, inputs=tuple(map(self._record, given)))
        sides = read_together(given, options, budget)
        self._draft = replace(self._draft, inputs=tuple(map(as_read, self._draft.inputs, sides)))
        signature = signature_of(sides, options)
        assumption = None
        if options.assume is not None:
            over_props = replace(options, props=signature.props)
            assumed = _fetched(options.assume)
            self._given.append(assumed)
            self._draft = replace(self._draft, assume=(record := self._record(assumed)))
            (assumption,) = read_together([assumed], over_props, budget, sides)
            self._draft = replace(self._draft, assume=as_read(record, assumption))
            require_assumable(assumption, sides, signature, options)
        problem = Problem(
            self._query,
            sides,
            signature,
            assumption,
            options.max_length,
            options.next_symbols,
            options.greedy,
            arithmetic=options.arithmetic,
            horizon=options.horizon,
        )
        require_arithmetic(problem)
        unrolls = problem.predicts and sides[-1].can_unroll
        self._draft = replace(
            self._draft,
            alphabet=signature.symbols,
            props=signature.props,
            horizon=problem.viable_within if unrolls else None,
            semantics=semantics_of(problem),
            _context=Context(tuple((side.alphabet, side.props) for side in sides)),
        )
        return problem

    def _record(self, given: Spec | RawInput) -> InputRecord:
        if self._digests:
            return record_of(given, self._budget)
        return InputRecord(given.name, given.kind, None)

    def _pose(self, claim: Problem) -> Posed:
        if claim.predicts:
            return pose_prediction(claim, self._budget)
        if not (pairs := self._options.vectors or categorical_pair(claim)):
            return pose_acceptance(claim, self._budget)
        from starfree.api.partial import is_partial, pose_partial
        from starfree.api.vectors import pose_vectors

        self._draft = replace(self._draft, vectors=pairs)
        if is_partial(claim, pairs):
            return pose_partial(claim, pairs, self._budget)
        return pose_vectors(claim, pairs, self._budget)

    def _require_something_assumed(self, problem: Problem, empty_word_compared: bool) -> None:
        """Under an assumption that nothing meets, every claim would be proved."""
        assumption = problem.assumption
        if assumption is None or (empty_word_compared and assumption.judges_empty_word):
            return
        alone = Problem("empty", (assumption,), problem.signature, None, problem.max_length)
        found = solve(alone, Options(jobs=1), self._budget.share(_ASSUMPTION_SHARE), lambda _: None)
        if found.proved:
            message = "the assumption accepts nothing, of the words that this check is about"
            raise InputError(message, "any claim would hold under it", assumption.name)
        if not found.decided:
            note = "no word was found that the assumption accepts, so the claim may be vacuous"
            self._draft = replace(self._draft, notes=(*self._draft.notes, note))

    def _report(self, found: EngineResult) -> None:
        draft = self._result(found)
        self._watch(draft if self._options.certificate is None else _not_yet_proved(draft))

    def _certified(self, found: EngineResult) -> Result:
        """With `certificate`, a proof counts only once that is written."""
        result = self._result(found)
        if self._options.certificate is None or result.verdict != "proved":
            return result
        try:
            content = self._certifier.content(found.engine, found.proof)
        except EXHAUSTED as stop:
            reason = f"the claim was proved, but its certificate was not written: {why(stop)}"
            return replace(_not_yet_proved(result), reason=reason)
        self._write(self._options.certificate, content)
        return result

    def _result(self, found: EngineResult) -> Result:
        """What an engine's result comes to before any replay."""
        result = replace(self._draft, engine=found.engine, checked_up_to=found.safe_depth)
        if found.proved and self._proof_obstacle:
            return replace(result, checked_up_to=None, reason=self._proof_obstacle)
        if found.proved:
            notes = tuple(dict.fromkeys([*result.notes, *self._shared_steps(), *found.notes]))
            return replace(result, verdict="proved", checked_up_to=result.max_length, notes=notes)
        if found.failure and not result.vectors:
            return self._refuted(found, found.failure)
        if found.word is None or result.vectors or self._posed.claim.predicts:  # it needs the judge
            return self._with_gap(replace(result, reason=found.reason))
        word = Counterexample(found.word.symbols, found.word.props, _side(found), replayed=False)
        return self._refuted(found, Failure(word, ()))

    def _shared_steps(self) -> tuple[str, ...]:
        """Notes on what was done to the inputs before either engine of a cross-check got them."""
        if not self._options.cross_check:
            return ()
        from starfree.engines.portfolio.cross_check import resting_on

        return resting_on(self._posed.steps)

    def _refuted(self, found: EngineResult, failure: Failure) -> Result:
        counterexample, runs, notes = failure
        # A word that is not the least may lie beyond lengths that nothing has covered.
        in_order = found.engine not in ("evaluation", "enclosure", "counting")
        jumped = not found.least and found.safe_depth + in_order < counterexample.length
        result = replace(
            self._draft,
            verdict="refuted",
            counterexample=replace(counterexample, shortest=found.least),
            checked_up_to=found.safe_depth if jumped else counterexample.length,
            engine=found.engine,
            notes=self._draft.notes + notes + found.notes,
            _context=self._draft._context._replace(runs=runs),
        )
        return self._with_gap(result)

    def _with_gap(self, result: Result) -> Result:
        """After a gap no length counts as covered, and no word as the least."""
        if self._gap is None:
            return result
        if found := result.counterexample:
            notes = (*result.notes, f"a lesser counterexample is not ruled out: {self._gap}")
            result = replace(result, counterexample=replace(found, shortest=False), notes=notes)
        elif result.reason and not result.reason.startswith(self._gap):
            result = replace(result, reason=f"{self._gap}; apart from that, {result.reason}")
        return replace(result, checked_up_to=None)


def _needs_max_length(claim: Claim) -> str | None:
    if (
        claim.max_length is None
        and not claim.task
        and any(spec.needs_max_length for spec in claim.inputs)
    ):
        return "no counterexample was found, and such a model is proved only under --max-length"
    return None


def _prediction_flag(claim: Claim) -> str:
    return "--greedy" if claim.greedy else "--next-symbols"


def _require_emittable(problem: Problem) -> None:
    if problem.predicts:
        many = f"{_prediction_flag(problem)} asks one for each output"
        raise InputError(f"--emit writes one question, and {many}")
    if obstacle := problem.why_inexact:
        raise InputError(f"--emit cannot write this question: {obstacle}")


def _require_certifiable(problem: Problem, options: Options) -> None:
    obstacle = problem.why_inexact
    if problem.predicts:
        obstacle = f"the auditor cannot check {_prediction_flag(problem)}"
    elif options.engine in ("evaluation", "enclosure"):
        obstacle = f"the {options.engine} engine writes none"
    if obstacle:
        raise InputError(f"this cannot have a certificate: {obstacle}", "leave out --certificate")


def _not_yet_proved(result: Result) -> Result:
    proved = result.verdict == "proved"
    return replace(result, verdict="unknown", checked_up_to=None) if proved else result


def _fetched(given: Input) -> Spec | RawInput:
    return given if isinstance(given, Spec) else fetch(given)


def _side(found: EngineResult) -> Side:
    return "left" if found.left_accepts else "right"
