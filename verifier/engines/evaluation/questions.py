"""A problem in the form that the enumeration and the search share: how right is it on a word?"""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.automata.explicit import ExplicitDfa, Letter, letters_of
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines.evaluation.batch import Batch, Runner
from starfree.engines.evaluation.runners import holding, runner_of, word_of
from starfree.engines.expectation import OUTSIDE, Expectation, expectation_of
from starfree.engines.interface import Problem
from starfree.languages.transformer.float32 import float32_doubt
from starfree.languages.transformer.network import Array
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_dfa

_log = logging.getLogger(__name__)


class Margins(NamedTuple):
    """By case of `batch`."""

    batch: Batch
    states: Array
    margin: Array  # how far the outputs are on the right side: below 0 for a counterexample
    sure: Array  # whether its sign is certain


class Question(ABC):
    """An automaton that says which words are asked about, and the runners that answer.

    State 0 stands before the word. The last state, which is also `OUTSIDE`, is a sink.
    """

    _outputs: Sequence[int] = (0,)  # of a model, that are asked about

    def __init__(
        self,
        problem: Problem,
        letters: Sequence[Letter],
        successor: Array,
        asked: Array,
        runners: Sequence[Runner],
    ) -> None:
        self.problem, self.letters, self._runners = problem, letters, runners
        self.successor: Array = np.vstack([successor, [OUTSIDE] * len(letters)])
        self.asked: Array = np.append(asked, False)
        self.shares_prefixes = all(runner.shares_prefixes for runner in runners)
        self.portable = all(runner.portable for runner in runners)

    def word(self, letters: Sequence[int]) -> Word:
        return word_of(self.letters, letters)

    def margins(self, words: Array, shortest: int, careful: int, budget: Budget) -> Margins:
        """Of the words that are asked about; with shared prefixes, of those from `shortest` on too.

        Cases of up to the length `careful` are settled with care. Others may be left as estimates.
        """
        batch = Batch.prefixes(words, shortest) if self.shares_prefixes else Batch.whole(words)
        walk = np.zeros((words.shape[1] + 1, len(words)), np.int64)
        for position, column in enumerate(words.T):
            walk[position + 1] = self.successor[walk[position], column]
        states = walk[batch.lengths, batch.rows]
        asked = self.asked[states]
        batch, states = batch.only(asked), states[asked]
        if not len(states):
            return Margins(batch, states, np.zeros(0), np.zeros(0, bool))
        answers = [runner.run(batch, batch.lengths <= careful, budget) for runner in self._runners]
        sure = np.logical_and.reduce([answer.sure for answer in answers])
        return Margins(batch, states, self._margin(states, [a.logits for a in answers]), sure)

    def float32_doubt(self, letters: Sequence[int], budget: Budget) -> str | None:
        """Why rounding might change what a transformer answers on this word, if it might."""
        for model in self.problem.transformers:
            outputs = [model.output_names[k] for k in self._outputs]
            if reason := float32_doubt(model, self.word(letters), budget, outputs):
                return reason
        return None

    @abstractmethod
    def _margin(self, states: Array, logits: list[Array]) -> Array:
        """By case, from each runner's logits."""

    @abstractmethod
    def replay(self, letters: Sequence[int], budget: Budget) -> bool | None:
        """By the plain evaluators: `left_accepts` if the word is a counterexample, or else None."""


class ModelQuestion(Question):
    """One model, against an automaton that says what its outputs must be."""

    def __init__(self, problem: Problem, wanted: Expectation, runner: Runner) -> None:
        asked = wanted.wanted.any(axis=1)
        super().__init__(problem, wanted.letters, wanted.successor, asked, [runner])
        self._expectation, self._outputs = wanted, wanted.outputs

    def _margin(self, states: Array, logits: list[Array]) -> Array:
        wanted = self._expectation.wanted[states]
        margin: Array = np.where(wanted, wanted * logits[0], np.inf).min(axis=1)
        return margin

    def replay(self, letters: Sequence[int], budget: Budget) -> bool | None:
        state, word, model = 0, self.word(letters), self._expectation.model
        for letter in letters:
            state = self.successor[state, letter]
        outputs = holding(model, word, self._outputs, budget)
        for holds, wanted in zip(outputs, self._expectation.wanted[state], strict=True):
            if wanted == (-1 if holds else 1):
                left = self.problem.sides[0]
                return holds if left is model else left.evaluate(word, budget).accepted
        return None


class Comparison(Question):
    """Every input is run. Only the assumption may have become the automaton."""

    def __init__(self, problem: Problem, float32: bool, budget: Budget) -> None:
        letters = letters_of(problem.signature, budget)
        successor, asked = np.zeros((1, len(letters)), np.int64), np.ones(1, bool)
        self._inputs = problem.inputs
        if (assumption := problem.assumption) is not None and not assumption.semantics:
            try:
                share = _translation_share(budget)
                dfa = ExplicitDfa.of(to_dfa(assumption, problem.signature, share), letters, share)
            except EXHAUSTED as stop:
                _log.debug("the assumption is run on each word: %s", stop)
            else:
                successor, self._inputs = np.array(dfa.rows), problem.sides
                asked = np.isin(np.arange(len(successor)), list(dfa.final))
        runners = [runner_of(spec, letters, [0], float32, budget) for spec in self._inputs]
        super().__init__(problem, letters, successor, asked, runners)

    def _fails(self, accepts: Array) -> Array:
        """From each input's verdicts."""
        sides = len(self.problem.sides)
        fails = np.array(self.problem.fails, bool)[2 * accepts[0] + accepts[sides - 1]]
        result: Array = fails & accepts[sides:].all(axis=0)
        return result

    def _margin(self, states: Array, logits: list[Array]) -> Array:
        each = np.array(logits)[:, :, 0]
        margin: Array = np.abs(each).min(axis=0) * np.where(self._fails(each > 0), -1, 1)
        return margin

    def replay(self, letters: Sequence[int], budget: Budget) -> bool | None:
        word = self.word(letters)
        accepts = [spec.evaluate(word, budget).accepted for spec in self._inputs]
        return accepts[0] if self._fails(np.array(accepts)) else None


def question_of(problem: Problem, options: Options, budget: Budget) -> Question:
    """With one model, the other inputs become an automaton, unless that takes long."""
    float32 = options.arithmetic is not None
    models = {spec for spec in problem.inputs if spec.semantics}
    if problem.next_symbols or len(models) == 1:
        try:
            share = budget if problem.next_symbols else _translation_share(budget)
            wanted = expectation_of(problem, share)
        except EXHAUSTED as stop:
            if problem.next_symbols:  # only an automaton knows which prefixes are viable
                raise
            _log.debug("every input is run on each word: %s", stop)
        else:
            runner = runner_of(wanted.model, wanted.letters, wanted.outputs, float32, budget)
            return ModelQuestion(problem, wanted, runner)
    return Comparison(problem, float32, budget)


def _translation_share(budget: Budget) -> Budget:
    settings = budget.configuration.evaluation
    return budget.share(settings.translation_share, settings.translation_seconds)
