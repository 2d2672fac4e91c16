"""Every prompt of a task in order: the shorter first, and then by their symbols."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from itertools import count, islice

from starfree.engines.evaluation.batch import BatchSize
from starfree.engines.evaluation.tasks.scoring import Example, PromptScorer, as_word
from starfree.questions.judge import Failure, Way, judge
from starfree.questions.task import Prompt, Task
from starfree.runtime.budget import Budget

_CANDIDATES = 4096  # sequences that one step looks at, whether or not they are prompts
_KNOWN = 64  # prompts of each length that are passed on to the search


def sequences_of(task: Task, length: int, budget: Budget) -> Iterator[Prompt]:
    """Those of this length that `admits` allows, in order."""
    symbols = sorted(task.symbols, reverse=True)
    stack: list[Prompt] = [()]
    while stack:
        budget.tick()
        if (prefix := stack.pop()) and not task.may_start_with(prefix):
            continue
        if len(prefix) == length:
            yield prefix
        else:
            stack += ((*prefix, symbol) for symbol in symbols)


class Listing:
    def __init__(self, scorer: PromptScorer, budget: Budget) -> None:
        self._scorer, self._budget = scorer, budget
        self.depth = 0  # no prompt of up to this length is known to fail
        self.proved_depth = 0  # and up to this one, none is in doubt
        self.prompts = 0  # that were run
        self.failure: Failure | None = None
        self.doubt: str | None = None  # the first
        self.exhausted = False  # whether `admits` allows nothing beyond the depth
        self._batch_size = BatchSize(budget.configuration.evaluation, scorer.problem.inputs)
        self._sequences = [1]  # that `admits` allows, by length
        self._seconds = self._last_seconds = 0.0  # on the length at hand, and on the one before
        self._steps = self._work()

    def step(self) -> None:
        began, depth = time.monotonic(), self.depth
        next(self._steps, None)
        self._seconds += time.monotonic() - began
        if self.depth > depth:
            self._seconds, self._last_seconds = 0.0, self._seconds

    def seconds_to(self, length: float) -> float:
        """A forecast, if the number of sequences goes on growing as it last did."""
        if self.depth == 0 or length - self.depth > 64:
            return math.inf
        growth = max(1, self._sequences[self.depth] / self._sequences[self.depth - 1])
        coming = max(self._last_seconds * growth, self._seconds)
        return sum(coming * growth**k for k in range(int(length) - self.depth)) - self._seconds

    def _work(self) -> Iterator[None]:
        """It pauses after each batch, and after each prompt that needs the judge."""
        for length in count(1):
            self._sequences.append(0)
            sequences = self._of_length(length)
            while batch := self._next_batch(sequences):
                yield from self._check([example for example in batch if example])
                if self.failure:
                    return
                yield
            self.exhausted = not self._sequences[length]
            self.depth = length
            self.proved_depth += not self.doubt
            yield

    def _of_length(self, length: int) -> Iterator[Prompt]:
        for sequence in sequences_of(self._scorer.task, length, self._budget):
            self._sequences[length] += 1
            yield sequence

    def _next_batch(self, sequences: Iterator[Prompt]) -> list[Example | None]:
        batch, positions = [], 0
        for sequence in islice(sequences, _CANDIDATES):
            batch.append(example := self._scorer.example(sequence))
            positions += len(example.word) if example else 0
            if positions >= self._batch_size.positions:
                break
        return batch

    def _check(self, examples: list[Example]) -> Iterator[None]:
        scorer, began = self._scorer, time.monotonic()
        self.prompts += len(examples)
        if len(scorer.known) < _KNOWN * (self.depth + 1):
            scorer.known += (example.prompt for example in examples[:: 1 + len(examples) // _KNOWN])
        right: set[Example] = set()
        if fitting := list(filter(scorer.fits, examples)):
            # Past a doubt nothing can be proved, and only failures are of interest.
            passes = (
                [estimate.margin > 0 for estimate in scorer.estimates(fitting)]
                if self.doubt
                else scorer.surely_right(fitting)
            )
            right = {example for example, passed in zip(fitting, passes, strict=True) if passed}
            self._batch_size.follow(time.monotonic() - began)
        had_doubt = bool(self.doubt)
        for k, example in enumerate(examples):
            if example in right or (had_doubt and not scorer.fits(example)):
                continue
            word = as_word(example.prompt)
            self.failure, doubt = judge(scorer.problem, word, self._budget, Way.QUICK)
            if self.failure:
                return
            self.doubt = self.doubt or doubt
            yield
            if doubt and not had_doubt:  # the rest need no more than an estimate
                yield from self._check(examples[k + 1 :])
                return
