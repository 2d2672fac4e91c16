"""What a check claims: how it is put to the engines, and how the evaluators judge one word."""

from __future__ import annotations

import math

from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD, Word
from starfree.engines.interface import Problem
from starfree.languages.brasp.extended import ExtendedProgram
from starfree.languages.spec import Spec
from starfree.results import Counterexample, Run, Side
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_program


class Claim:
    """A claim about the words that the sides accept."""

    names_vector = False  # if it does, a counterexample is not complete before its replay

    def __init__(self, posed: Problem) -> None:
        self._posed = posed

    def problem(self, budget: Budget) -> Problem:
        return self._posed.map(lambda spec: self._for_engines(spec, budget))

    def _fitted(self, spec: Spec) -> Spec:
        """The input for this check's lengths and symbols, which `token(i)` ranges over."""
        if isinstance(spec, ExtendedProgram):
            spec = spec.over(self._posed.signature.symbols)
        length = self._posed.max_length  # what can only be run is searched as far as it reads
        return spec.up_to(length) if spec.has_dfa or length is not None else spec

    def _for_engines(self, spec: Spec, budget: Budget) -> Spec:
        spec.require_verdict()
        fitted = self._fitted(spec)
        return to_program(fitted, budget) if isinstance(fitted, ExtendedProgram) else fitted

    def notes(self, budget: Budget) -> tuple[str, ...]:
        notes = [note for spec in self._posed.inputs for note in spec.notes(budget)]
        for side in () if self._posed.next_symbols else self._posed.sides:
            if side.kind == "brasp" and len(outputs := side.all_outputs) > 1:
                notes.append(
                    f"{side.name} has {len(outputs)} outputs, and this is about the first,"
                    f" {outputs[0]}; --vectors compares others"
                )
        return tuple(dict.fromkeys(notes))

    def compares_empty_word(self, options: Options, budget: Budget) -> bool:
        return self._concerns_empty_word(options) and self._admits(EMPTY_WORD, budget)

    def _concerns_empty_word(self, options: Options) -> bool:
        """Whether the claim is about the empty word, if the assumption admits that."""
        return not options.nonempty and all(side.judges_empty_word for side in self._posed.sides)

    def doubt(self, options: Options, budget: Budget) -> str | None:
        """Why a proof about the non-empty words would not settle the claim, if it would not."""
        posed = self._posed
        if posed.max_length is None and any(spec.needs_max_length for spec in posed.inputs):
            return "no counterexample was found, and such a model is proved only under --max-length"
        if not (options.arithmetic and self._concerns_empty_word(options)):
            return None
        from starfree.models.float32 import float32_doubt

        for model in posed.transformers:
            outputs = model.output_names if posed.next_symbols else None
            if model.judges_empty_word and (
                why := float32_doubt(model, EMPTY_WORD, budget, outputs)
            ):
                return why
        return None

    def replay(self, word: Word, budget: Budget) -> tuple[Counterexample, tuple[Run, ...]] | None:
        """The word as a counterexample, with each side's run, if it is one."""
        runs = tuple(side.evaluate(word, budget) for side in self._posed.sides)
        found = self._failure(word, runs[0], runs[-1])
        return (found, runs) if found and self._admits(word, budget) else None

    def _admits(self, word: Word, budget: Budget) -> bool:
        assumption = self._posed.assumption
        if assumption is None or not (word or assumption.judges_empty_word):
            return True
        return assumption.evaluate(word, budget).accepted

    def _failure(self, word: Word, left: Run, right: Run) -> Counterexample | None:
        if not self._posed.fails[2 * left.accepted + right.accepted]:
            return None
        margins = (
            margin_of(side, run, side.output_names[0])
            for side, run in zip(self._posed.sides, (left, right), strict=False)
            if run.margins
        )
        side: Side = "left" if left.accepted else "right"
        return Counterexample(word.symbols, word.props, side, margin=next(margins, None))


def margin_of(model: Spec, run: Run, output: str) -> float | None:
    """How far the output is from 0 where the model is read, if the run has a number for that."""
    logits = run.margins.get(output)
    return abs(logits[model.read_at]) if logits and math.isfinite(logits[model.read_at]) else None


def categorical_pair(problem: Problem) -> tuple[tuple[str, str], ...]:
    """The first outputs, if both are categorical: these are what `equiv` then compares."""
    if problem.query != "equiv":
        return ()
    left, right = (side.categorical_output for side in problem.sides)
    if any(isinstance(s, ExtendedProgram) and s.scope.tolerance is not None for s in problem.sides):
        left, right = (  # a model's first output then counts as a number
            s.all_outputs[0] if s.kind == "transformer" else s.categorical_output
            for s in problem.sides
        )
    return () if left is None or right is None else ((left, right),)
