"""One check from start to end: read, settle the empty word, run the engines, replay, answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from starfree.api.claims import Claim, categorical_pair
from starfree.core.errors import InputError, InternalError
from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.portfolio.strategy import solve, symbolic_obstacle
from starfree.inputs.alphabets import require_assumable, signature_of
from starfree.inputs.files import Input, read_together
from starfree.inputs.raw import RawInput, fetch
from starfree.inputs.records import record_of
from starfree.inputs.writing import require_separate, write_file
from starfree.languages.spec import Spec
from starfree.results import Context, Counterexample, Result, Run, Side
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
    ) -> None:
        self._query = query
        self._options = options
        self._watch = watch
        self._write = write  # the emitted question, and the certificate
        self._budget = budget or Budget(options.timeout, options.memory)
        self._doubt: str | None = None  # why a proof by the engines would not be enough
        self._draft = unanswered(query, options)
        self._given: list[Spec | RawInput] = []  # the sides, and then the assumption

    def decide(self, inputs: Sequence[Input]) -> Result:
        try:
            result = self._decide(inputs)
        except EXHAUSTED as stop:
            result = replace(self._draft, reason=why(stop))
        return replace(result, seconds=self._budget.elapsed())

    def _decide(self, inputs: Sequence[Input]) -> Result:
        options, budget = self._options, self._budget
        require_separate(options.outputs, [*inputs, options.assume])
        claim = self._claim(inputs)
        asked = claim.problem(budget)
        if options.certificate is not None:
            _require_certifiable(asked, options)
        compared = claim.compares_empty_word(options, budget)
        notes = claim.notes(budget)
        if options.max_length == 0 and not compared:
            notes += ("no word at all is compared, so the claim is vacuous",)
        self._draft = replace(self._draft, empty_word=compared, notes=notes)
        self._watch(self._draft)
        self._require_something_assumed(asked, compared)
        on_empty = claim.replay(EMPTY_WORD, budget) if compared else None
        if options.emit is not None:
            from starfree.engines.emit import emit

            _require_emittable(asked, options)
            self._write(
                options.emit, emit(asked, options.emit, options.bound, bool(on_empty), budget)
            )
        if on_empty:
            return self._refuted(EngineResult("evaluator"), *on_empty)
        self._doubt = claim.doubt(options, budget)
        found = solve(asked, options, budget, self._report)
        if options.verbose:
            self._draft = replace(self._draft, notes=self._draft.notes + found.account)
        self._report(found)
        if found.word is None:
            return self._certified(self._result(found))
        try:
            replay = claim.replay(found.word, budget.at_least(_REPLAY_GRACE))
        except EXHAUSTED as stop:
            return self._result(replace(found, reason=why(stop)))
        if replay is None or not (claim.names_vector or _side(found) == replay[0].accepted_by):
            raise InternalError(
                f"the evaluators do not confirm the {found.engine} engine's word: {found.word}"
            )
        return self._refuted(found, *replay)

    def _claim(self, inputs: Sequence[Input]) -> Claim:
        options, budget = self._options, self._budget
        given = [_fetched(side) for side in inputs]
        self._given += given
        self._draft = replace(self._draft, inputs=tuple(record_of(g, budget) for g in given))
        sides = read_together(given, options, budget)
        signature = signature_of(sides, options)
        assumption = None
        if options.assume is not None:
            over_props = replace(options, props=signature.props)
            assumed = _fetched(options.assume)
            self._given.append(assumed)
            self._draft = replace(self._draft, assume=record_of(assumed, budget))
            (assumption,) = read_together([assumed], over_props, budget, sides)
            require_assumable(assumption, sides, signature, options)
        problem = Problem(
            self._query, sides, signature, assumption, options.max_length, options.next_symbols
        )
        _require_weights(problem, options)
        self._draft = replace(
            self._draft,
            alphabet=signature.symbols,
            props=signature.props,
            semantics=_semantics(problem, options),
            _context=Context(tuple((side.alphabet, side.props) for side in sides)),
        )
        if options.next_symbols:
            from starfree.api.next_symbols import NextSymbolsClaim

            return NextSymbolsClaim(problem, budget)
        if pairs := options.vectors or categorical_pair(problem):
            from starfree.api.partial import PartialClaim, partial_side
            from starfree.api.vectors import VectorClaim

            self._draft = replace(self._draft, vectors=pairs)
            if (side := partial_side(problem, pairs)) is not None:
                return PartialClaim(problem, pairs, options, side)
            return VectorClaim(problem, pairs, options)
        return Claim(problem)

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

    def _certified(self, result: Result) -> Result:
        """With `certificate`, a proof counts only once that is written."""
        if self._options.certificate is None or result.verdict != "proved":
            return result
        from starfree.api.certificates import certify

        try:
            content = certify(self._given, self._options, result, self._budget)
        except EXHAUSTED as stop:
            reason = f"the claim was proved, but its certificate was not written: {why(stop)}"
            return replace(_not_yet_proved(result), reason=reason)
        self._write(self._options.certificate, content)
        return result

    def _result(self, found: EngineResult) -> Result:
        """What an engine's result comes to before any replay."""
        result = replace(self._draft, engine=found.engine, checked_up_to=found.safe_depth)
        if found.proved and self._doubt:
            return replace(result, checked_up_to=None, reason=self._doubt)
        if found.proved:
            notes = result.notes + found.notes
            return replace(result, verdict="proved", checked_up_to=result.max_length, notes=notes)
        # Only a replay names the vector.
        if found.word is None or result.vectors or result.next_symbols:
            return replace(result, reason=found.reason)
        counterexample = Counterexample(
            found.word.symbols, found.word.props, _side(found), replayed=False
        )
        return self._refuted(found, counterexample, ())

    def _refuted(
        self, found: EngineResult, counterexample: Counterexample, runs: tuple[Run, ...]
    ) -> Result:
        # These engines jump to long words, and skip the lengths between.
        jumped = not found.least and found.engine in ("evaluation", "enclosure")
        return replace(
            self._draft,
            verdict="refuted",
            counterexample=replace(counterexample, shortest=found.least),
            checked_up_to=found.safe_depth if jumped else counterexample.length,
            engine=found.engine,
            _context=replace(self._draft._context, runs=runs),
        )


def _require_emittable(problem: Problem, options: Options) -> None:
    if problem.next_symbols:
        raise InputError("--emit writes one question, and --next-symbols asks one for each output")
    if obstacle := symbolic_obstacle(problem, options):
        raise InputError(f"--emit cannot write this question: {obstacle}")


def _require_certifiable(problem: Problem, options: Options) -> None:
    obstacle = symbolic_obstacle(problem, options)
    if problem.next_symbols:
        obstacle = "--next-symbols asks one question for each output"
    elif options.engine in ("evaluation", "enclosure"):
        obstacle = f"the {options.engine} engine writes none"
    if obstacle:
        raise InputError(f"this cannot have a certificate: {obstacle}", "leave out --certificate")


def _not_yet_proved(result: Result) -> Result:
    proved = result.verdict == "proved"
    return replace(result, verdict="unknown", checked_up_to=None) if proved else result


def _require_weights(problem: Problem, options: Options) -> None:
    for spec in problem.inputs if options.arithmetic else ():
        if spec.semantics and spec not in problem.transformers:
            message = f"--arithmetic needs the weights, and this model is checked {spec.semantics}"
            raise InputError(message, "leave the option out", spec.name)


def _fetched(given: Input) -> Spec | RawInput:
    return given if isinstance(given, Spec) else fetch(given)


def _semantics(problem: Problem, options: Options) -> str | None:
    """What the models among the inputs are taken to compute, if there are any."""
    each = dict.fromkeys(spec.semantics for spec in problem.inputs if spec.semantics)
    return "; ".join(each) + " and float32" * bool(each and options.arithmetic) or None


def _side(found: EngineResult) -> Side:
    return "left" if found.left_accepts else "right"
