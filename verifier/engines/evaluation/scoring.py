"""Scores batches of words for the enumeration and the search: how far is each from failing?"""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.automata.explicit import Letter, letters_of
from starfree.core.words import Word
from starfree.engines.evaluation.batch import Batch, Request, Scores
from starfree.engines.evaluation.runners import runner_of
from starfree.engines.interface import Problem
from starfree.languages.spec import Spec
from starfree.models.graph import Array
from starfree.questions.expectation import OUTSIDE, Expectation, expectation_of, word_of
from starfree.questions.margins import Margins
from starfree.runtime.budget import EXHAUSTED, Budget

_log = logging.getLogger(__name__)


class Scored(NamedTuple):
    """By case of `batch`."""

    batch: Batch
    states: Array
    margin: Array  # how far the outputs are on the right side: below 0 for a counterexample
    sure: Array  # whether its sign is certain


class _Automaton(NamedTuple):
    letters: Sequence[Letter]
    successor: Array  # by state and letter
    asked: Array  # by state: whether the problem says anything of the words that end there
    longest: int | None = None  # the length up to which it is unrolled, if it is


class Scorer(ABC):
    """An automaton that says which words are asked about, and the runners that answer.

    State 0 stands before the word. The last state, which is also `OUTSIDE`, is a sink.
    """

    def __init__(
        self,
        problem: Problem,
        automaton: _Automaton,
        requests: Sequence[tuple[Spec, Request]],
        budget: Budget,
    ) -> None:
        letters, successor, asked, self.longest = automaton
        self.problem, self.letters = problem, letters
        self.successor: Array = np.vstack([successor, [OUTSIDE] * len(letters)])
        self.asked: Array = np.append(asked, False)
        self._runners = [
            runner_of(spec, letters, request, problem.covers_float32(spec), budget)
            for spec, request in requests
        ]
        self.covers_float32 = any(problem.covers_float32(spec) for spec, _ in requests)
        self.shares_prefixes = all(runner.shares_prefixes for runner in self._runners)
        self.portable = all(runner.portable for runner in self._runners)

    def limit_slow_passes(self, seconds: float) -> None:
        """From now on `margins` may raise `TooSlow`, where it has to settle a case with care."""
        for runner in self._runners:
            runner.patience = seconds

    def word(self, letters: Sequence[int]) -> Word:
        return word_of(self.letters, letters)

    def answers(self, most: int) -> list[Array]:
        """For each answer that the automaton may want, up to so many: the states that want it."""
        return []

    def margins(self, words: Array, shortest: int, careful: int, budget: Budget) -> Scored:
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
            return Scored(batch, states, np.zeros(0), np.zeros(0, bool))
        return Scored(batch, states, *self._score(batch, states, batch.lengths <= careful, budget))

    @abstractmethod
    def _score(self, batch: Batch, states: Array, careful: Array, budget: Budget) -> Scores:
        """Of cases that are all asked about."""


class ByExpectation(Scorer):
    """One model, against an automaton that says what its outputs must be."""

    def __init__(self, problem: Problem, expectation: Expectation, budget: Budget) -> None:
        model, self._wanted = expectation.model, expectation.wanted
        asked = np.count_nonzero(self._wanted, axis=1) > 0
        automaton = _Automaton(
            expectation.letters, expectation.successor, asked, expectation.longest
        )
        self._margins = Margins(expectation.outcomes)
        about_outputs = problem.predicts or problem.outcomes
        outcomes = expectation.outcomes if about_outputs else ()
        request = Request(outcomes, at_last_symbol=bool(problem.outcomes))
        super().__init__(problem, automaton, [(model, request)], budget)

    def answers(self, most: int) -> list[Array]:
        rows, which = np.unique(self._wanted, axis=0, return_inverse=True)
        return [np.append(which == k, False) for k in np.flatnonzero(rows.any(axis=1))[:most]]

    def _score(self, batch: Batch, states: Array, careful: Array, budget: Budget) -> Scores:
        return self._runners[0].score(batch, self._margins, self._wanted[states], careful, budget)


class SideBySide(Scorer):
    """Both sides are run. So is the assumption, unless it has become the automaton."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        letters = letters_of(problem.signature, budget)
        automaton = _Automaton(letters, np.zeros((1, len(letters)), np.int64), np.ones(1, bool))
        requests = [
            (side, Request([pair.outcome(k) for pair in problem.outcomes], bool(problem.outcomes)))
            for k, side in enumerate(problem.sides)
        ]
        if assumed := _assumed(problem, letters, budget):
            automaton = assumed
        elif problem.assumption is not None:
            requests.append((problem.assumption, Request()))
        super().__init__(problem, automaton, requests, budget)

    def _score(self, batch: Batch, states: Array, careful: Array, budget: Budget) -> Scores:
        answers = [runner.run(batch, careful, budget) for runner in self._runners]
        logits = [answer.logits for answer in answers]
        sides = len(self.problem.sides)
        left, right = logits[0], logits[sides - 1]
        tables = np.array([pair.fails for pair in self.problem.outcomes] or [self.problem.fails])
        pairs = np.arange(left.shape[1]) % len(tables)  # each position has a column for each
        fails = tables[pairs, 2 * (left > 0) + (right > 0)]
        margin: Array = (np.minimum(np.abs(left), np.abs(right)) * (1 - 2 * fails)).min(axis=1)
        for assumption in logits[sides:]:
            margin = np.maximum(margin, -assumption[:, 0])
        return Scores(margin, np.logical_and.reduce([answer.sure for answer in answers]))


def scorer_of(problem: Problem, budget: Budget) -> Scorer:
    """With one model, the other inputs become an automaton, unless that takes long."""
    if problem.predicts:  # only an automaton knows which prefixes are viable
        return ByExpectation(problem, expectation_of(problem, budget), budget)
    if len({spec for spec in problem.inputs if spec.is_model}) == 1:
        try:
            expectation = expectation_of(problem, _translation_share(budget))
        except EXHAUSTED as stop:
            _log.debug("the sides are run on each word: %s", stop)
        else:
            if not (expectation.positions and expectation.positions.completes):
                return ByExpectation(problem, expectation, budget)
    return SideBySide(problem, budget)


def _assumed(problem: Problem, letters: Sequence[Letter], budget: Budget) -> _Automaton | None:
    assumption = problem.assumption
    if assumption is None or assumption.is_model or not assumption.has_dfa:
        return None
    try:
        dfa = problem.automaton(assumption, _translation_share(budget))
    except EXHAUSTED as stop:
        _log.debug("the assumption is run on each word: %s", stop)
        return None
    accepts = np.isin(np.arange(len(dfa.rows)), list(dfa.final))
    return _Automaton(letters, np.array(dfa.rows), accepts)


def _translation_share(budget: Budget) -> Budget:
    settings = budget.configuration.evaluation
    return budget.share(settings.translation_share, settings.translation_seconds)
