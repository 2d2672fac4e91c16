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
from starfree.engines.evaluation.batch import Batch, Reading
from starfree.engines.evaluation.runners import holding, runner_of, word_of
from starfree.engines.expectation import OUTSIDE, Expectation, expectation_of
from starfree.engines.interface import Problem, Track
from starfree.languages.spec import Spec
from starfree.models.float32 import float32_doubt
from starfree.models.graph import Array
from starfree.models.transformer import Transformer
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_dfa

_log = logging.getLogger(__name__)


class Margins(NamedTuple):
    """By case of `batch`."""

    batch: Batch
    states: Array
    margin: Array  # how far the outputs are on the right side: below 0 for a counterexample
    sure: Array  # whether its sign is certain


class _Automaton(NamedTuple):
    letters: Sequence[Letter]
    successor: Array  # by state and letter
    asked: Array  # by state: whether the problem says anything of the words that end there


class Question(ABC):
    """An automaton that says which words are asked about, and the runners that answer.

    State 0 stands before the word. The last state, which is also `OUTSIDE`, is a sink.
    """

    def __init__(
        self,
        problem: Problem,
        automaton: _Automaton,
        readings: Sequence[tuple[Spec, Reading]],
        options: Options,
        budget: Budget,
    ) -> None:
        letters, successor, asked = automaton
        self.problem, self.letters, self._readings = problem, letters, readings
        self.successor: Array = np.vstack([successor, [OUTSIDE] * len(letters)])
        self.asked: Array = np.append(asked, False)
        self.float32 = options.arithmetic is not None
        self._runners = [
            runner_of(spec, letters, reading, self.float32, budget) for spec, reading in readings
        ]
        self.shares_prefixes = all(runner.shares_prefixes for runner in self._runners)
        self.portable = all(runner.portable for runner in self._runners)

    def word(self, letters: Sequence[int]) -> Word:
        return word_of(self.letters, letters)

    def answers(self, most: int) -> list[Array]:
        """For each answer that the automaton may want, up to so many: the states that want it."""
        return []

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
        word = self.word(letters)
        for spec, reading in self._readings:
            if isinstance(spec, Transformer):
                names = list(dict.fromkeys(track.name for track in reading.named(spec)))
                if reason := float32_doubt(spec, word, budget, names, reading.everywhere):
                    return reason
        return None

    @abstractmethod
    def _margin(self, states: Array, logits: list[Array]) -> Array:
        """By case, from each runner's logits."""

    def replay(self, letters: Sequence[int], budget: Budget) -> bool | None:
        """By the plain evaluators: `left_accepts` if the word is a counterexample, or else None."""
        state, word, left = 0, self.word(letters), self.problem.sides[0]
        for letter in letters:
            state = self.successor[state, letter]
        answers = [holding(spec, word, reading, budget) for spec, reading in self._readings]
        logits = [np.where([answer], 1.0, -1.0) for answer in answers]
        if not self.asked[state] or self._margin(np.array([state]), logits)[0] > 0:
            return None
        was_run = self._readings[0][0] is left
        return answers[0][0] if was_run else left.evaluate(word, budget).accepted


class ModelQuestion(Question):
    """One model, against an automaton that says what its outputs must be."""

    def __init__(
        self, problem: Problem, expectation: Expectation, options: Options, budget: Budget
    ) -> None:
        model, self._wanted = expectation.model, expectation.wanted
        asked = np.count_nonzero(self._wanted, axis=1) > 0
        automaton = _Automaton(expectation.letters, expectation.successor, asked)
        tracks = [Track(model.output_names[k]) for k in expectation.outputs if problem.next_symbols]
        super().__init__(problem, automaton, [(model, Reading(tracks))], options, budget)

    def answers(self, most: int) -> list[Array]:
        rows, which = np.unique(self._wanted, axis=0, return_inverse=True)
        return [np.append(which == k, False) for k in np.flatnonzero(rows.any(axis=1))[:most]]

    def _margin(self, states: Array, logits: list[Array]) -> Array:
        wanted = self._wanted[states]
        margin: Array = np.where(wanted, wanted * logits[0], np.inf).min(axis=1)
        return margin


class Comparison(Question):
    """Both sides are run. So is the assumption, unless it has become the automaton."""

    def __init__(self, problem: Problem, options: Options, budget: Budget) -> None:
        letters = letters_of(problem.signature, budget)
        automaton = _Automaton(letters, np.zeros((1, len(letters)), np.int64), np.ones(1, bool))
        readings = [
            (side, Reading([pair[k] for pair in problem.tracks], bool(problem.tracks)))
            for k, side in enumerate(problem.sides)
        ]
        if assumed := _assumed(problem, letters, budget):
            automaton = assumed
        elif problem.assumption is not None:
            readings.append((problem.assumption, Reading()))
        super().__init__(problem, automaton, readings, options, budget)

    def _margin(self, states: Array, logits: list[Array]) -> Array:
        sides = len(self.problem.sides)
        left, right = logits[0], logits[sides - 1]
        fails = np.array(self.problem.fails)[2 * (left > 0) + (right > 0)]
        margin: Array = (np.minimum(np.abs(left), np.abs(right)) * (1 - 2 * fails)).min(axis=1)
        for assumption in logits[sides:]:
            margin = np.maximum(margin, -assumption[:, 0])
        return margin


def question_of(problem: Problem, options: Options, budget: Budget) -> Question:
    """With one model, the other inputs become an automaton, unless that takes long."""
    if problem.next_symbols:  # only an automaton knows which prefixes are viable
        return ModelQuestion(problem, expectation_of(problem, budget), options, budget)
    if len({spec for spec in problem.inputs if spec.semantics}) == 1:
        try:
            expectation = expectation_of(problem, _translation_share(budget))
        except EXHAUSTED as stop:
            _log.debug("the sides are run on each word: %s", stop)
        else:
            return ModelQuestion(problem, expectation, options, budget)
    return Comparison(problem, options, budget)


def _assumed(problem: Problem, letters: Sequence[Letter], budget: Budget) -> _Automaton | None:
    if problem.assumption is None or problem.assumption.semantics:
        return None
    try:
        share = _translation_share(budget)
        dfa = ExplicitDfa.of(to_dfa(problem.assumption, problem.signature, share), letters, share)
    except EXHAUSTED as stop:
        _log.debug("the assumption is run on each word: %s", stop)
        return None
    accepts = np.isin(np.arange(len(dfa.rows)), list(dfa.final))
    return _Automaton(letters, np.array(dfa.rows), accepts)


def _translation_share(budget: Budget) -> Budget:
    settings = budget.configuration.evaluation
    return budget.share(settings.translation_share, settings.translation_seconds)
