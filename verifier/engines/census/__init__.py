"""Counts the counterexamples to a claim, length by length.

Each method shows some words to be right and some to be wrong, and the best figures are kept:

    automata   every word, if all the inputs have one
    listing    every word of the lengths that the time allows
    a check    the lengths before the first error, by all the engines
    sampling   the words that were drawn, which also give an estimate
    cells      the words through the cells of a softmax model's enclosure that have a sure sign
"""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from starfree.automata.layers import layers
from starfree.core.errors import InternalError
from starfree.core.options import Options
from starfree.core.words import Word
from starfree.engines import enclosure
from starfree.engines.census.populations import AskedWords, Member, Prompts
from starfree.engines.interface import Problem
from starfree.engines.portfolio.strategy import solve
from starfree.models.float32 import out_of_range
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.questions.expectation import expectation_of
from starfree.questions.judge import Way, judge
from starfree.runtime.budget import EXHAUSTED, Budget

_FIRST_LISTING = 0.5  # seconds, which settle the short lengths and show the model's speed
_FIRST_DRAWS = 8  # at each length. Each later round doubles the number.
_FEW = 1000  # words of one length, which are listed however slow that is
_MEMORIES = (0, 2, 4)  # of the trellises that a model of several layers is tried on


@dataclass
class Tally:
    """What is known of the words of one length."""

    ceiling: int  # there are at most so many
    is_counted: bool  # whether there are just so many
    right: int = 0  # at least so many
    wrong: int = 0  # likewise
    listed: bool = False  # whether each was run
    drawn: int = 0
    drawn_wrong: int = 0  # by the sign of a plain run, whether or not that is sure
    drawn_before: set[Member] = field(default_factory=set)

    @property
    def is_open(self) -> bool:
        return not self.listed and self.right + self.wrong < self.ceiling

    def learn(self, right: int = 0, wrong: int = 0) -> None:
        self.right, self.wrong = max(self.right, right), max(self.wrong, wrong)
        if self.right + self.wrong > self.ceiling:
            raise InternalError("a word was counted both as right and as wrong")


class Census:
    """Of the non-empty words up to the problem's `max_length`. `meet` is told of wrong ones."""

    def __init__(
        self, problem: Problem, options: Options, meet: Callable[[Word], None], budget: Budget
    ) -> None:
        self._problem, self._options, self._meet, self._budget = problem, options, meet, budget
        longest = problem.max_length or 0
        words = (Prompts if problem.task else AskedWords)(problem, longest, budget)
        self._words: Prompts | AskedWords = words
        self.tallies = {n + 1: Tally(c, words.is_counted) for n, c in enumerate(words.ceilings[1:])}
        self._pace = 0.0  # seconds of listing for each symbol of each word

    def take(self, samples: int, seed: int) -> Iterator[None]:
        """It pauses after each method. None may take long if listing all the rest would not."""
        budget = self._budget
        with suppress(*EXHAUSTED):
            self._list(budget.share(0.05, _FIRST_LISTING).remaining())
        methods: list[Callable[[Budget], None]] = [self._by_automata, self._by_check]
        methods += [lambda share: self._sample(samples, seed, share), self._by_cells]
        for method, fraction in zip(methods, (0.25, 0.25, 0.4, 0.5), strict=True):
            yield
            if lengths := self._open():
                with suppress(*EXHAUSTED):
                    listing = sum(map(self._seconds_to_list, lengths))
                    method(budget.share(fraction, max(listing / 5, _FIRST_LISTING)))
        yield
        with suppress(*EXHAUSTED):
            self._list(budget.remaining())

    def _open(self) -> list[int]:
        return [length for length, tally in self.tallies.items() if tally.is_open]

    def _seconds_to_list(self, length: int) -> float:
        return self._pace * length * min(self.tallies[length].ceiling, 2**99) or math.inf

    def _list(self, seconds: float) -> None:
        """The open lengths in order, but for those that would take far too long."""
        end = time.monotonic() + seconds
        for length, tally in self.tallies.items():
            # Another method may have counted the wrong words without meeting them.
            lacks_words = tally.wrong and not tally.listed and tally.ceiling <= _FEW
            if tally.is_counted and not (tally.is_open or lacks_words):
                continue
            is_cleared = tally.right == tally.ceiling  # only its count is missing
            began = time.monotonic()
            is_slow = self._pace and self._seconds_to_list(length) > 2 * (end - began)
            if tally.is_counted and tally.ceiling > _FEW and is_slow:
                continue
            seen = right = wrong = 0
            for members in self._words.listed(length, self._budget):
                if time.monotonic() > end:
                    return
                verdicts = Counter(
                    self._verdicts([] if is_cleared else members, self._budget).values()
                )
                seen, wrong = seen + len(members), wrong + verdicts[True]
                tally.learn(right := right + len(members) - verdicts.total(), wrong)
                if seen and not is_cleared:
                    self._pace = (time.monotonic() - began) / seen / length
            if not tally.is_counted:
                tally.ceiling, tally.right, tally.is_counted = seen, right, True
            tally.listed = True

    def _verdicts(self, members: Sequence[Member], budget: Budget) -> dict[Member, bool]:
        """The words that are not surely right, and whether each is surely wrong.

        The judge gets those that the batch leaves open, for as long as that is quick.
        """
        verdicts = {}
        suspects = self._words.suspects(members, True, budget) if members else []
        patience = budget.share(1, budget.configuration.evaluation.settling_seconds)
        for member, is_wrong, sure in sorted(suspects, key=lambda each: not each.looks_wrong):
            if not sure and patience.remaining():
                failure, doubt = judge(self._problem, self._words.word(member), budget, Way.QUICK)
                if not (failure or doubt):
                    continue
                is_wrong = sure = failure is not None
            verdicts[member] = bool(is_wrong and sure)
            if verdicts[member]:
                self._meet(self._words.word(member))
        return verdicts

    def _by_automata(self, budget: Budget) -> None:
        problem = self._problem
        if problem.why_inexact or problem.predicts or problem.outcomes:
            return
        dfas, right = [problem.automaton(s, budget) for s in problem.inputs], len(problem.sides) - 1

        def onward(states: tuple[int, ...]) -> list[tuple[int, ...]]:
            return list(zip(*(d.rows[q] for d, q in zip(dfas, states, strict=True)), strict=True))

        def fails(states: tuple[int, ...]) -> bool:
            accepts = [q in dfa.final for dfa, q in zip(dfas, states, strict=True)]
            admitted = problem.assumption is None or accepts[-1]
            return admitted and bool(problem.fails[2 * accepts[0] + accepts[right]])

        next(by_length := layers((0,) * len(dfas), onward, budget))
        for tally, layer in zip(self.tallies.values(), by_length, strict=False):
            wrong = sum(words for states, words in layer.items() if fails(states))
            tally.learn(tally.ceiling - wrong, wrong)

    def _by_check(self, budget: Budget) -> None:
        if any(self.tallies[length].wrong for length in range(1, self._open()[0] + 1)):
            return  # it would end at that error
        found = solve(self._problem, self._options, budget, lambda _: None)
        safe = len(self.tallies) if found.proved else found.safe_depth
        if found.word is not None and judge(self._problem, found.word, self._budget).failure:
            safe = len(found.word) - 1 if found.least else safe
            self.tallies[len(found.word)].learn(wrong=1)
            self._meet(found.word)
        for tally in list(self.tallies.values())[:safe]:
            tally.learn(right=tally.ceiling)

    def _sample(self, samples: int, seed: int, budget: Budget) -> None:
        """In rounds over all the lengths, so that each has its part when the time is short."""
        lengths = (n for n in self._open() if self.tallies[n].ceiling > samples)  # or list them
        randoms = {length: np.random.default_rng([seed, length]) for length in lengths}
        met, done = Counter[int](), 0
        while count := min(max(done, _FIRST_DRAWS), 256, samples - done):
            done += count
            for length, random in randoms.items():
                draws = self._words.drawn(length, count, random, budget)
                tally, wrong = self.tallies[length], self._look_wrong(draws, budget)
                tally.drawn += len(draws)
                tally.drawn_wrong += sum(member in wrong for member in draws)
                fresh = sorted(wrong - tally.drawn_before)
                tally.drawn_before |= wrong
                met[length] += sum(self._verdicts(fresh, budget).values())
                tally.learn(wrong=met[length])

    def _look_wrong(self, members: Sequence[Member], budget: Budget) -> set[Member]:
        by_length = groupby(sorted(set(members), key=lambda each: (len(each), each)), len)
        suspects = (self._words.suspects(list(same), False, budget) for _, same in by_length)
        return {each.member for some in suspects for each in some if each.looks_wrong}

    def _by_cells(self, budget: Budget) -> None:
        problem = self._problem
        if self._options.engine == "evaluation" or problem.outcomes or enclosure.obstacle(problem):
            return
        from starfree.engines.enclosure.counting_paths import PathCounter

        expectation = expectation_of(problem, budget)
        (model,) = {each for each in problem.transformers if each is expectation.model}
        precision = FLOAT32 if problem.covers_float32(model) else FLOAT64
        if precision is FLOAT32 and out_of_range(model):
            return
        memories = _MEMORIES[: None if len(model.graph.mixings) > 1 else 1]
        for done, memory in enumerate(memories):
            if not (totals := {length: self.tallies[length].ceiling for length in self._open()}):
                return
            share, sums = budget.share(1 / (len(memories) - done)), Counter[tuple[int, bool]]()
            counter = PathCounter(expectation, totals, lambda w: self._look_wrong(w, budget), share)
            with suppress(*EXHAUSTED), np.errstate(all="ignore"):
                for length, words, are_wrong in counter.settled(memory, precision):
                    sums[length, are_wrong] += words
                    self.tallies[length].learn(sums[length, False], sums[length, True])
