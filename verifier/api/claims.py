"""What a check claims: how it is put to the engines, and how the evaluators judge one word."""

from __future__ import annotations

import math
from dataclasses import replace

from starfree.core.errors import InputError, suggestion
from starfree.core.names import spelled
from starfree.core.options import Options
from starfree.core.words import EMPTY_WORD, Word
from starfree.engines.interface import Problem
from starfree.languages.brasp.miter import Vectors, miter
from starfree.languages.brasp.program import Program
from starfree.languages.spec import Spec
from starfree.languages.transformer.model import Transformer
from starfree.results import Counterexample, Run, Side
from starfree.runtime.budget import Budget
from starfree.translate.routes import to_program


class Claim:
    """A claim about the words that the sides accept."""

    names_vector = False  # if it does, a counterexample is not complete before its replay

    def __init__(self, posed: Problem) -> None:
        self._posed = posed

    def question(self, budget: Budget) -> Problem:
        """The problem for the engines. What they can only run is searched as far as it reads."""
        length = self._posed.max_length
        return self._posed.map(
            lambda spec: spec.up_to(length) if spec.translatable or length is not None else spec
        )

    def notes(self, budget: Budget) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(note for spec in self._posed.inputs for note in spec.notes(budget))
        )

    def compares_empty_word(self, options: Options, budget: Budget) -> bool:
        judged = all(side.judges_empty_word for side in self._posed.sides)
        return judged and not options.nonempty and self._admits(EMPTY_WORD, budget)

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


class VectorClaim(Claim):
    """The claim that pairs of vectors agree at every position, markers aside."""

    names_vector = True

    def __init__(self, posed: Problem, pairs: tuple[tuple[str, str], ...]) -> None:
        super().__init__(posed)
        self._pairs = pairs

    def question(self, budget: Budget) -> Problem:
        question = super().question(budget)
        left, right = (
            _vectors(side, [pair[k] for pair in self._pairs], budget)
            for k, side in enumerate(question.sides)
        )
        return replace(question, query="empty", sides=(miter(left, right, budget),))

    def notes(self, budget: Budget) -> tuple[str, ...]:
        return ()

    def compares_empty_word(self, options: Options, budget: Budget) -> bool:
        return False

    def _failure(self, word: Word, left: Run, right: Run) -> Counterexample | None:
        partings = ((left._parting(p, right, q), p, q) for p, q in self._pairs)
        first = min((row for row in partings if row[0]), key=lambda row: row[0], default=None)
        if first is None:
            return None
        position, ours, _ = first
        return Counterexample(
            word.symbols,
            word.props,
            "left" if left._holds(ours, position) else "right",
            vector=ours,
            position=position,
        )


def _vectors(spec: Spec, names: list[str], budget: Budget) -> Vectors:
    if isinstance(spec, Program):
        places = spec.vectors
    elif isinstance(spec, Transformer):
        outputs = spec.layout.outputs  # its program ends with them
        places = {name: k - len(outputs) for k, name in enumerate(outputs)}
    else:
        message = f"--vectors compares programs and transformers, and this is {spec.kind}"
        raise InputError(message, path=spec.name)
    for name in names:
        if name not in places:
            raise InputError(
                f"there is no vector {spelled(name)}", suggestion(name, places), spec.name
            )
    return Vectors(to_program(spec, budget), [places[name] for name in names])
