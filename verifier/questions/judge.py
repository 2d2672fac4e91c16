"""Whether a word is a counterexample to a claim. Every engine's word comes before this judge.

It runs each input's own evaluator, and reads the claim as its definition does. No evaluator can
tell from one word whether a prefix is viable, so for that it asks the language's automaton.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, cast

from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.names import is_unused_token, listed
from starfree.core.words import Word, write_word
from starfree.languages.spec import Spec
from starfree.questions.claim import Claim
from starfree.results import Counterexample, Run, Side
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.models.transformer import Transformer


class Way(Enum):
    """Of running a transformer."""

    PLAIN = auto()  # over the reals, by the evaluator that shares no bound with any engine
    QUICK = auto()  # over the reals, by float64 bounds where they suffice
    FLOAT32_RUN = auto()  # one run in that type
    FLOAT32_BOUNDS = auto()  # all runs in that type


class Failure(NamedTuple):
    """A counterexample, and the runs of the sides that show it."""

    counterexample: Counterexample
    runs: tuple[Run, ...] = ()
    notes: tuple[str, ...] = ()


class Ruling(NamedTuple):
    """With neither of the two, the claim holds on the word."""

    failure: Failure | None = None
    doubt: str | None = None  # why the claim is neither shown nor refuted there


def judge(claim: Claim, word: Word, budget: Budget, way: Way = Way.PLAIN) -> Ruling:
    """Only a limit raises `Undecided`. For a task, the word is a prompt.

    `QUICK` is for callers with many words. A failure is still confirmed by the plain evaluators.
    Where float32 is covered and its bounds stay open, the word is run in float32.
    """
    try:
        failure = failure_on(claim, word, way, budget)
        if failure and way is Way.QUICK and any(not m.has_dfa for m in claim.transformers):
            failure = failure_on(claim, word, Way.PLAIN, budget)
            if failure is None:
                raise InternalError(f"the float64 bounds and the evaluator disagree on {word}")
        if failure or not (doubt := next(_float32_doubts(claim, word, budget), None)):
            return Ruling(failure)
    except Undecided as stop:
        return Ruling(doubt=_unless_limit(stop))
    if failure := float32_failure(claim, word, budget):
        found = replace(failure.counterexample, arithmetic="float32")
        return Ruling(failure._replace(counterexample=found))
    return Ruling(doubt=doubt)


def float32_failure(claim: Claim, word: Word, budget: Budget) -> Failure | None:
    """In one float32 run of each model for which the claim covers those."""
    try:
        return failure_on(claim, word, Way.FLOAT32_RUN, budget)
    except Undecided as stop:
        _unless_limit(stop)
        return None


def _unless_limit(stop: Undecided) -> str:
    if stop.limit is not None:
        raise stop
    return str(stop)


def admits(claim: Claim, word: Word, budget: Budget, way: Way = Way.PLAIN) -> bool:
    """Whether the assumption lets the claim be about this word."""
    assumption = claim.assumption
    if assumption is None or not (word or assumption.judges_empty_word):
        return True
    return _run(claim, assumption, word, way, budget).accepted


def failure_on(claim: Claim, word: Word, way: Way, budget: Budget) -> Failure | None:
    """In one way of running the models. It raises `Undecided` where that leaves an output open."""
    if claim.task:
        return _wrong_answer(claim, word, way, budget)
    if claim.predicts:
        *_, legal = legal_along(claim, word, budget)
        if not legal or not admits(claim, word, budget, way):
            return None
        wrong = _wrong_token if claim.greedy else _wrong_next_symbol
        return wrong(claim, word, legal, way, budget)
    runs = tuple(_run(claim, side, word, way, budget) for side in claim.sides)
    found = _parting(claim, *runs) if claim.outcomes else _wrong_verdict(claim, runs)
    if not (found and admits(claim, word, budget, way)):
        return None
    return Failure(_with_probabilities(claim, found, budget), runs, tuple(_question_hint(claim)))


def _question_hint(claim: Claim) -> Iterator[str]:
    """A language model was never trained on words that leave the language, so it fails on them."""
    models = [side for side in claim.sides if not side.has_dfa and side.token_outputs]
    if not claim.outcomes and any(model.output_names[0] == "EOS" for model in models):
        yield (
            "this question reads only the sign of the logit of EOS, on every word; for a language"
            " model, ask `equiv MODEL SPEC` with --greedy or --next-symbols"
        )


def _run(claim: Claim, spec: Spec, word: Word, way: Way, budget: Budget) -> Run:
    rounds = way is Way.FLOAT32_RUN and claim.covers_float32(spec)
    if not (rounds or (way is Way.QUICK and spec.has_weights)):
        return spec.evaluate(word, budget)
    from starfree.models.logits import read_run
    from starfree.questions.logits import attempts

    model = cast("Transformer", spec)
    return read_run(model, word, attempts(model, word, way, budget))


def _wrong_verdict(claim: Claim, runs: Sequence[Run]) -> Counterexample | None:
    left, right = runs[0], runs[-1]
    if not claim.fails[2 * left.accepted + right.accepted]:
        return None
    margins = (
        _margin(side, run, side.output_names[0])
        for side, run in zip(claim.sides, runs, strict=True)
        if run.margins
    )
    return replace(_at(left.word, _side(left.accepted)), margin=next(margins, None))


def _parting(claim: Claim, left: Run, right: Run) -> Counterexample | None:
    """At the first position where some pair of outcomes fails."""
    partings = [
        ((failing & -failing).bit_length(), pair.left.name, pair.right.name)
        for pair in claim.outcomes
        if (failing := pair.failing_positions(left, right))
    ]
    if not partings:
        return None
    position, p, q = min(partings, key=lambda parting: parting[0])
    found = replace(_at(left.word, None), vector=p, position=position)
    given, wanted = left._value(p, position), right._value(q, position)
    if isinstance(given, str) and isinstance(wanted, str):
        return replace(found, values=(given, wanted))
    return replace(found, accepted_by=_side(bool(given)))


def _with_probabilities(claim: Claim, found: Counterexample, budget: Budget) -> Counterexample:
    """Where one softmax model and a program differ in a categorical value."""
    models = [k for k, side in enumerate(claim.sides) if side.has_weights and not side.has_dfa]
    if found.values is None or len(models) != 1:
        return found
    from starfree.questions.logits import value_probabilities

    (k,) = models
    name = next(pair.outcome(k).name for pair in claim.outcomes if pair.left.name == found.vector)
    values = found.values[k], found.values[1 - k]
    both = value_probabilities(cast("Transformer", claim.sides[k]), found, name, values, budget)
    return replace(found, probabilities=both)


def legal_along(claim: Claim, word: Word, budget: Budget) -> Iterator[list[str]]:
    """After each prefix: the symbols that keep it viable, and then EOS if the language has it."""
    language = claim.automaton(claim.sides[1], budget)
    return language.legal_along(word.symbols, claim.signature.symbols)


def predicting_outputs(claim: Claim) -> list[str]:
    """The left side's outputs that `next_symbols` is about. The last are never to hold."""
    model = claim.sides[0]
    never = [name for name in model.token_outputs if name == "BOS" or is_unused_token(name)]
    return [*claim.signature.symbols, *["EOS"] * ("EOS" in model.output_names), *never]


def _wrong_next_symbol(
    claim: Claim, word: Word, legal: list[str], way: Way, budget: Budget
) -> Failure | None:
    model, language = claim.sides
    run = _run(claim, model, word, way, budget)
    for name in predicting_outputs(claim):
        if name == "EOS" and not (word or language.judges_empty_word):
            continue
        holds = run._holds_at(name, model.read_at)
        if holds != (name in legal):
            found = replace(_at(word, _side(holds)), vector=name, position=len(word))
            found = replace(found, margin=_margin(model, run, name))
            return Failure(found, (run,), tuple(_greedy_hint(model, run, legal)))
    return None


def _greedy_hint(model: Spec, run: Run, legal: list[str]) -> Iterator[str]:
    logits = {name: run.margins[name][model.read_at] for name in model.token_outputs if run.margins}
    if not model.has_dfa and logits and max(logits, key=logits.__getitem__) in legal:
        yield (
            "the greatest logit there is a legal token; --next-symbols reads the sign of each, and"
            " for a model that was trained with cross-entropy the question is --greedy"
        )


def _wrong_token(
    claim: Claim, word: Word, legal: list[str], way: Way, budget: Budget
) -> Failure | None:
    from starfree.questions.logits import first_wrong_token

    if not (wrong := first_wrong_token(claim.sides[0], word, [legal], way, budget)):
        return None
    found = replace(_at(word, None), produced=[wrong.produced], expected=legal)
    return Failure(replace(found, margin=wrong.margin, probabilities=wrong.probabilities))


def _wrong_answer(claim: Claim, prompt: Word, way: Way, budget: Budget) -> Failure | None:
    """Decoding gives the answer just if each of its tokens wins when those before it are forced."""
    from starfree.questions.logits import first_wrong_token

    model = claim.sides[0]
    if (forced := forced_word(claim, prompt.symbols)) is None or not admits(claim, prompt, budget):
        return None
    symbols, answer = forced
    steps = len(answer) - max(0, len(symbols) - (model.longest or len(symbols)))  # that fit
    if steps > 0:
        symbols = symbols[: len(symbols) - len(answer) + steps]
        word, legal = Word.of_symbols(symbols), [[token] for token in answer[:steps]]
        if wrong := first_wrong_token(model, word, legal, way, budget):
            produced = [*answer[: wrong.step], wrong.produced]
            found = replace(_at(prompt, None), produced=produced, expected=list(answer))
            return Failure(replace(found, margin=wrong.margin, probabilities=wrong.probabilities))
    if steps < len(answer):
        raise Undecided(
            f'the prompt "{write_word(prompt, model.alphabet)}" and its answer do not fit in the'
            f" {model.longest} symbols that {model.name} reads"
        )
    return None


def forced_word(
    claim: Claim, prompt: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """All that the model reads while it answers a prompt of the task rightly, and the answer."""
    task, tokens = claim.task, claim.sides[0].token_outputs
    assert task is not None
    if (answer := task.answer_to(prompt)) is None:
        return None
    if unknown := set(answer).difference(tokens):
        message = f"the answer to {prompt!r:.80} has {listed(unknown)}, which the model has not"
        raise InputError(message, f"its tokens are {listed(tokens)}", task.name)
    return (*prompt, *task.separator, *answer[:-1]), answer


def _float32_doubts(claim: Claim, word: Word, budget: Budget) -> Iterator[str]:
    """Why rounding might change what a model answers, for each model where that would matter."""
    for index, spec in enumerate(claim.inputs):
        if claim.is_exact(spec) or not claim.covers_float32(spec):
            continue
        from starfree.models.float32 import float32_doubt
        from starfree.models.logits import named_word

        model, is_side = cast("Transformer", spec), index < len(claim.sides)
        matters = (
            admits(claim, word, budget, Way.QUICK) if is_side else spec.judges_empty_word or word
        )
        if not matters:
            continue
        if claim.greedy and index == 0:
            try:  # the real run lies within the bounds, so they cannot show a failure
                failure_on(claim, word, Way.FLOAT32_BOUNDS, budget)
            except Undecided as stop:
                why = _unless_limit(stop)
                yield f"on {named_word(model, word)}, float32 rounding may change the token: {why}"
            continue
        names = predicting_outputs(claim) if claim.predicts and index == 0 else None
        if everywhere := is_side and bool(claim.outcomes):
            names = list(dict.fromkeys(pair.outcome(index).name for pair in claim.outcomes))
        if reason := float32_doubt(model, word, budget, names, everywhere):
            yield reason


def _at(word: Word, accepted_by: Side | None) -> Counterexample:
    return Counterexample(word.symbols, word.props, accepted_by)


def _side(left: bool) -> Side:
    return "left" if left else "right"


def _margin(model: Spec, run: Run, output: str) -> float | None:
    """How far the output is from 0 where the model is read, if the run has a number for that."""
    logits = run.margins.get(output)
    return abs(logits[model.read_at]) if logits and math.isfinite(logits[model.read_at]) else None
