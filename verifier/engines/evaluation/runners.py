"""The runner for each kind of input. That of a transformer is in `transformers`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.automata.explicit import Letter
from starfree.core.errors import InputError
from starfree.core.words import Word
from starfree.engines.evaluation.batch import Batch, Outputs, Request, Runner
from starfree.engines.evaluation.transformers import TransformerRunner
from starfree.languages.spec import Spec
from starfree.models.blackbox.function import BlackBox, Function
from starfree.models.graph import Array
from starfree.models.transformer import Transformer
from starfree.questions.expectation import word_of
from starfree.questions.margins import signed
from starfree.runtime.budget import Budget


def runner_of(
    spec: Spec, letters: Sequence[Letter], request: Request, float32: bool, budget: Budget
) -> Runner:
    if isinstance(spec, BlackBox):
        return BlackBoxRunner(spec, letters, request)
    if isinstance(spec, Transformer):
        return TransformerRunner(spec, letters, request, float32, budget)
    return PlainRunner(spec, letters, request)


def holding(spec: Spec, word: Word, request: Request, budget: Budget) -> list[bool]:
    """A row of `Outputs`, as Booleans, by the input's own evaluator."""
    run = spec.evaluate(word, budget)
    if not request.outcomes:
        return [run.accepted]
    if request.everywhere:
        return [
            run._value(name, position) == (True if value is None else value)
            for position in range(1, len(word) + 1)
            for name, value in request.outcomes
        ]
    return [run._holds_at(name, spec.read_at) for name, _ in request.outcomes]


class PlainRunner(Runner):
    """Any input, one word at a time."""

    def __init__(self, spec: Spec, letters: Sequence[Letter], request: Request) -> None:
        self._spec, self._letters, self._request = spec, letters, request

    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        rows = []
        for case in range(len(batch.rows)):
            budget.check()
            word = word_of(self._letters, batch.case(case))
            rows.append(holding(self._spec, word, self._request, budget))
        return Outputs(np.where(rows, 1.0, -1.0), np.ones(len(rows), bool))


class BlackBoxRunner(Runner):
    """Asks about whole words, since a later symbol may change what is said of a prefix."""

    def __init__(self, model: BlackBox, letters: Sequence[Letter], request: Request) -> None:
        self._model, self._everywhere = model, request.everywhere
        outcomes = request.named(model)
        columns = model.values or model.outputs
        keys = [outcome.value or outcome.name for outcome in outcomes]
        self._known = np.array([key in columns for key in keys])  # it may lack the other's value
        self._outputs = [columns.index(key) if key in columns else 0 for key in keys]
        self._symbols = [letter.symbol for letter in letters]
        self.portable = not isinstance(model, Function)

    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        logits = self._ask(batch.words, budget)
        if careful.any():
            again = self._suspects(logits, budget)
            words = batch.words[again]
            second = self._ask(words, budget)
            self._model.require_same(logits[again], second, words, self._symbols, budget)
        return Outputs(signed(logits > 0, logits), careful)

    def _ask(self, words: Array, budget: Budget) -> Array:
        logits = self._model.ask(words, self._symbols, budget)
        if not self._everywhere:
            read = logits if logits.ndim == 2 else logits[:, self._model.read_at]
            return read[:, self._outputs]
        if logits.ndim == 2:
            message = "vectors are compared at every position, and this model answers once a word"
            raise InputError(message, path=self._model.name)
        start = int(self._model.has_bos)
        own = logits[:, start : start + words.shape[1], self._outputs]
        outcomes = np.where(self._known, own, -np.inf)
        return outcomes.reshape(len(words), -1)

    def _suspects(self, logits: Array, budget: Budget) -> Array:
        """The words to ask about again, in another order and among other neighbours.

        A function may keep state, so it gets them all. A graph cannot, but rounding may depend on
        the batch: it gets the word whose output is nearest to 0, and a sample.
        """
        step = 1 if isinstance(self._model, Function) else budget.configuration.evaluation.resample
        return np.append(np.arange(len(logits))[::-step], np.abs(logits).min(axis=1).argmin())
