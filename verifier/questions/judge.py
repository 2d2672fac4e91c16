"""Whether a word is a counterexample to a claim. Every engine's word comes before this judge.

It runs each input's own evaluator, and reads the claim as its definition does. No evaluator can
tell from one word whether a prefix is viable, so for that it asks the language's automaton.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

from starfree.core.errors import Undecided
from starfree.core.words import Word
from starfree.languages.spec import Spec
from starfree.questions.claim import Claim
from starfree.results import Counterexample, Run, Side
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.models.transformer import Transformer


class Failure(NamedTuple):
    """A counterexample, and the runs of the sides that show it."""

    counterexample: Counterexample
    runs: tuple[Run, ...]


class Ruling(NamedTuple):
    """With neither of the two, the claim holds on the word."""

    failure: Failure | None = None
    doubt: str | None = None  # why the claim is neither shown nor refuted there


def judge(claim: Claim, word: Word, budget: Budget) -> Ruling:
    """Only a limit raises `Undecided`."""
    try:
        if failure := _failure(claim, word, budget):
            return Ruling(failure)
        return Ruling(doubt=next(_float32_doubts(claim, word, budget), None))
    except Undecided as stop:
        if stop.limit is not None:
            raise
        return Ruling(doubt=str(stop))


def admits(claim: Claim, word: Word, budget: Budget) -> bool:
    """Whether the assumption lets the claim be about this word."""
    assumption = claim.assumption
    if assumption is None or not (word or assumption.judges_empty_word):
        return True
    return assumption.evaluate(word, budget).accepted


def _failure(claim: Claim, word: Word, budget: Budget) -> Failure | None:
    if claim.predicts:
        legal = _legal_after(claim, word, budget)
        if not legal or not admits(claim, word, budget):
            return None
        run = claim.sides[0].evaluate(word, budget)
        found = _wrong_next_symbol(claim, run, legal)
        return Failure(found, (run,)) if found else None
    runs = tuple(side.evaluate(word, budget) for side in claim.sides)
    found = _parting(claim, *runs) if claim.outcomes else _wrong_verdict(claim, runs)
    return Failure(found, runs) if found and admits(claim, word, budget) else None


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
    _, only_right, only_left, _ = claim.fails
    partings = []
    for ours, theirs in claim.outcomes:
        one, other = left._positions(*ours), right._positions(*theirs)
        if failing := (one & ~other) * only_left | (other & ~one) * only_right:
            partings.append(((failing & -failing).bit_length(), ours.name, theirs.name))
    if not partings:
        return None
    position, p, q = min(partings, key=lambda parting: parting[0])
    found = replace(_at(left.word, None), vector=p, position=position)
    given, wanted = left._value(p, position), right._value(q, position)
    if isinstance(given, str) and isinstance(wanted, str):
        return replace(found, values=(given, wanted))
    return replace(found, accepted_by=_side(bool(given)))


def _legal_after(claim: Claim, word: Word, budget: Budget) -> list[str]:
    """The symbols that keep the word viable, and then EOS if the language has the word."""
    automaton, symbols = claim.automaton(claim.sides[1], budget), claim.signature.symbols
    state, letter = 0, {symbol: k for k, symbol in enumerate(symbols)}
    for symbol in word.symbols:
        state = automaton.rows[state][letter[symbol]]
    targets = zip(symbols, automaton.rows[state], strict=True)
    ends = ["EOS"] if state in automaton.final else []
    return [symbol for symbol, target in targets if target in automaton.viable] + ends


def predicting_outputs(claim: Claim) -> list[str]:
    """The left side's outputs that `next_symbols` is about."""
    return [*claim.signature.symbols, *["EOS"] * ("EOS" in claim.sides[0].output_names)]


def _wrong_next_symbol(claim: Claim, run: Run, legal: Sequence[str]) -> Counterexample | None:
    model, language = claim.sides
    for name in predicting_outputs(claim):
        if name == "EOS" and not (run.word or language.judges_empty_word):
            continue
        holds = run._holds_at(name, model.read_at)
        if holds != (name in legal):
            found = replace(_at(run.word, _side(holds)), vector=name, position=len(run.word))
            return replace(found, margin=_margin(model, run, name))
    return None


def _float32_doubts(claim: Claim, word: Word, budget: Budget) -> Iterator[str]:
    """Why rounding might change what a model answers, for each model where that would matter."""
    for index, spec in enumerate(claim.inputs):
        if claim.is_exact(spec) or not claim.covers_float32(spec):
            continue
        from starfree.models.float32 import float32_doubt

        is_side = index < len(claim.sides)
        if not (admits(claim, word, budget) if is_side else word or spec.judges_empty_word):
            continue
        names = predicting_outputs(claim) if claim.predicts and index == 0 else None
        if everywhere := is_side and bool(claim.outcomes):
            names = list(dict.fromkeys(pair[index].name for pair in claim.outcomes))
        if reason := float32_doubt(cast("Transformer", spec), word, budget, names, everywhere):
            yield reason


def _at(word: Word, accepted_by: Side | None) -> Counterexample:
    return Counterexample(word.symbols, word.props, accepted_by)


def _side(left: bool) -> Side:
    return "left" if left else "right"


def _margin(model: Spec, run: Run, output: str) -> float | None:
    """How far the output is from 0 where the model is read, if the run has a number for that."""
    logits = run.margins.get(output)
    return abs(logits[model.read_at]) if logits and math.isfinite(logits[model.read_at]) else None
