"""Runs single words through the model's evaluator, which shares no bound with the enclosures."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

from starfree.core.errors import Undecided
from starfree.engines.expectation import Expectation
from starfree.models.float32 import float32_doubt
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget

Letters: TypeAlias = tuple[int, ...]  # a word, as indices into the expectation's letters


class Outcome(NamedTuple):
    """With neither of the two, the model is right on the word."""

    wrong: bool = False
    doubt: str | None = None  # why it is not known to be right


class Replayer:
    """Says whether the model meets the expectation on a word."""

    def __init__(self, expectation: Expectation, float32: bool, budget: Budget) -> None:
        assert isinstance(expectation.model, Transformer)
        self._model, self._expectation = expectation.model, expectation
        self._float32, self._budget = float32, budget
        self._least_margin = math.inf

    def replay(self, letters: Letters, thoroughly: bool) -> Outcome:
        """Only with `thoroughly` does a clean outcome count as a proof for the word.

        Without it, float32 is looked at only if no word has had a smaller margin.
        """
        model, expectation = self._model, self._expectation
        word, signs = expectation.word(letters), self.wanted(letters)
        try:
            run = model.evaluate(word, self._budget)
        except Undecided as stop:
            if stop.limit:
                raise
            return Outcome(doubt=str(stop))
        margins = {name: run.margins[name][-1] for name in signs}
        if any(run.trace[name][-1] != (sign > 0) for name, sign in signs.items()):
            return Outcome(wrong=True)
        margin = min(map(abs, margins.values()))
        if self._float32 and (thoroughly or margin < self._least_margin):
            self._least_margin = min(margin, self._least_margin)
            return Outcome(doubt=float32_doubt(model, word, self._budget, list(signs)))
        return Outcome()

    def wanted(self, letters: Letters) -> dict[str, int]:
        """The sign of each output that is not free after the word."""
        expectation, state = self._expectation, 0
        for letter in letters:
            state = expectation.successor[state, letter]
        pairs = zip(expectation.outputs, expectation.wanted[state].tolist(), strict=True)
        return {self._model.output_names[k]: sign for k, sign in pairs if sign}
