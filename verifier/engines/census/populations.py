"""The words that a claim is about, length by length: how many, all of them, and random ones.

`AskedWords` and `Prompts` have the same members:

    ceilings   by length: there are at most so many or, if `is_counted`, just so many
    listed     each word of a length once, in order, some at a time
    drawn      at most so many words, each uniform and independent
    suspects   of some distinct words of one length; without `careful`, fewer are sure
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from starfree.automata.layers import layers
from starfree.core.words import Word
from starfree.engines.evaluation.counts import Counts
from starfree.engines.evaluation.scoring import SideBySide, scorer_of
from starfree.engines.evaluation.tasks.listing import sequences_of
from starfree.engines.evaluation.tasks.scoring import PromptScorer
from starfree.engines.interface import Problem
from starfree.models.graph import Array
from starfree.questions.judge import admits
from starfree.runtime.budget import Budget

Member: TypeAlias = tuple[Any, ...]  # a word, as indices into the letters or as a prompt's symbols

_LISTED = 512  # words at a time
_DRAWS_FOR_A_PROMPT = 20


class Suspect(NamedTuple):
    """A word that is not surely right."""

    member: Member
    looks_wrong: bool
    sure: bool


class AskedWords:
    """Those that the assumption accepts. If the model predicts, they must be viable too."""

    is_counted = True

    def __init__(self, problem: Problem, longest: int, budget: Budget) -> None:
        # Under `vectors` every position of a word counts, and an expectation has only the last.
        scorer = SideBySide(problem, budget) if problem.outcomes else scorer_of(problem, budget)
        successor, asked = np.zeros((1, len(scorer.letters)), np.int64), np.ones(1, bool)
        if problem.predicts:
            successor, asked = scorer.successor % len(scorer.asked), scorer.asked
        elif problem.assumption is not None:
            dfa = problem.automaton(problem.assumption, budget)
            successor, asked = np.array(dfa.rows), np.isin(range(len(dfa.rows)), list(dfa.final))
        self._scorer, self._successor, self._counts = scorer, successor, Counts(successor, asked)
        by_length = islice(layers(0, successor.tolist().__getitem__, budget), longest + 1)
        self.ceilings = [sum(n for state, n in each.items() if asked[state]) for each in by_length]
        # By the letters that are left, and by state: the logarithm of the number of endings.
        self._endings = [np.where(asked, 0.0, -np.inf)]
        for _ in range(longest - 1):
            budget.check()
            self._endings.append(np.logaddexp.reduce(self._endings[-1][successor], axis=1))

    def listed(self, length: int, budget: Budget) -> Iterator[list[Member]]:
        for start in range(0, total := self.ceilings[length], _LISTED):
            words = self._counts.unrank(length, False, range(total)[start:][:_LISTED], budget)
            yield list(map(tuple, words.tolist()))

    def drawn(self, length: int, count: int, random: Generator, budget: Budget) -> list[Member]:
        states, columns = np.zeros(count, np.int64), []
        for endings in reversed(self._endings[:length]):
            budget.check()
            # With Gumbel's noise, each letter wins in proportion to its number of endings.
            scores = endings[self._successor[states]]
            columns.append((scores + random.gumbel(size=scores.shape)).argmax(axis=1))
            states = self._successor[states, columns[-1]]
        return list(map(tuple, np.transpose(columns).tolist()))

    def suspects(self, members: Sequence[Member], careful: bool, budget: Budget) -> list[Suspect]:
        length = len(members[0])
        words: Array = np.array(members)
        batch, _, margin, sure = self._scorer.margins(words, length, length * careful, budget)
        cases = np.flatnonzero((margin < 0) | ~sure).tolist()
        return [Suspect(tuple(batch.case(k)), margin[k] < 0, sure[k]) for k in cases]

    def word(self, member: Member) -> Word:
        return self._scorer.word(member)


class Prompts:
    """Those of a task. Only its function knows them, so only a listing can count them."""

    is_counted = False

    def __init__(self, problem: Problem, longest: int, budget: Budget) -> None:
        self._scorer = PromptScorer(problem, budget)
        self._task = self._scorer.task
        self.ceilings = [len(self._task.symbols) ** length for length in range(longest + 1)]

    def listed(self, length: int, budget: Budget) -> Iterator[list[Member]]:
        sequences = sequences_of(self._task, length, budget)
        while some := list(islice(sequences, _LISTED)):
            yield [each for each in some if self._is_asked(each, budget)]

    def _is_asked(self, sequence: Member, budget: Budget) -> bool:
        """The scorer leaves an assumption that is a model to the judge, which gets few words."""
        problem = self._scorer.problem
        if self._scorer.example(sequence) is None:
            return False
        is_model = problem.assumption and problem.assumption.is_model
        return not is_model or admits(problem, self.word(sequence), budget)

    def drawn(self, length: int, count: int, random: Generator, budget: Budget) -> list[Member]:
        """To follow `admits` would favour some prompts, so all other draws are just dropped."""

        def is_prompt(draw: Member) -> bool:
            budget.tick()
            return task.admits_all_of(draw) and self._is_asked(draw, budget)

        task, shape = self._task, (count * _DRAWS_FOR_A_PROMPT, length)
        draws = map(tuple, random.choice(np.array(task.symbols, object), shape))
        return list(islice(filter(is_prompt, draws), count))

    def suspects(self, members: Sequence[Member], careful: bool, budget: Budget) -> list[Suspect]:
        examples = list(filter(None, map(self._scorer.example, members)))
        found = [Suspect(e.prompt, False, False) for e in examples if not self._scorer.fits(e)]
        if fitting := list(filter(self._scorer.fits, examples)):
            scores = zip(fitting, *self._scorer.scores(fitting, careful), strict=True)
            found += (Suspect(e.prompt, m < 0, sure) for e, m, sure in scores if m < 0 or not sure)
        return found

    def word(self, member: Member) -> Word:
        return Word.of_symbols(member)
