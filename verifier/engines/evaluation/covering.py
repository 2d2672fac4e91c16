"""Checks one range of the words of a stage. This is the work that other processes can share."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.core.errors import Error, InternalError
from starfree.engines.evaluation.batch import Batch, BatchSize, TooSlow, branches
from starfree.engines.evaluation.counts import Counts
from starfree.engines.evaluation.scoring import Scorer
from starfree.models.blackbox.function import BlackBox, changed_answer, shown
from starfree.models.graph import Array
from starfree.questions.judge import Failure, Way, float32_failure, judge
from starfree.runtime.budget import Budget

_LARGE_BLOCK = 30 * 2**20  # bytes, never touched
_TOO_SLOW = (
    "on many words the fast error bound is wider than the margin, and the time does not suffice to"
    " run each more precisely"
)


class Stage(NamedTuple):
    """The words of these lengths. There are several only where prefixes are shared."""

    shortest: int
    longest: int


class WrongWord(NamedTuple):
    """A counterexample that the judge has confirmed."""

    letters: Sequence[int]
    failure: Failure


class Doubt(NamedTuple):
    """A word on which the claim could be neither shown nor refuted."""

    length: int
    reason: str


@dataclass
class Findings:
    """The least failure among those that were seen, and a shortest doubt."""

    failure: WrongWord | None = None
    doubt: Doubt | None = None

    def merge(self, other: Findings) -> None:
        failures = filter(None, (self.failure, other.failure))
        self.failure = min(failures, key=lambda f: (len(f.letters), list(f.letters)), default=None)
        self.doubt = min(filter(None, (self.doubt, other.doubt)), key=lambda d: d[0], default=None)


class Checker:
    """Judges words, in batches whose size follows the speed of the inputs."""

    def __init__(self, scorer: Scorer, budget: Budget) -> None:
        self.scorer = scorer
        self.counts = Counts(scorer.successor, scorer.asked)
        self.batch_size = BatchSize(budget.configuration.evaluation, scorer.problem.inputs)

    def cover(self, stage: Stage, ranks: range, doubt: Doubt | None, budget: Budget) -> Findings:
        """It stops after the first batch that has a failure. `doubt` is the one known so far."""
        found, settings = Findings(doubt=doubt), budget.configuration.evaluation
        # Once glibc has freed a block this large, it stops handing each batch's arrays back to the
        # system, and faulting them in again, which takes a third of the time.
        np.empty(_LARGE_BLOCK, np.uint8)
        # Each batch runs its first word whole, so a small one would lose what the others share.
        fewest = settings.shared_batch * stage.longest if self.scorer.shares_prefixes else 1
        for words in self._batches(stage, ranks, budget):
            began = time.monotonic()
            self._check(words, stage, found, budget)
            if found.failure:
                break
            self.batch_size.follow(time.monotonic() - began, fewest)
        return found

    def _batches(self, stage: Stage, ranks: range, budget: Budget) -> Iterator[Array]:
        widest = max(stage.longest, len(self.scorer.letters))
        size = max(1, budget.configuration.evaluation.listed // widest)
        for start in ranks[::size]:
            part = range(start, min(start + size, ranks.stop))
            words = self.counts.unrank(stage.longest, stage.shortest < stage.longest, part, budget)
            new = branches(words) if self.scorer.shares_prefixes else np.ones_like(words, bool)
            cost, first = np.cumsum(new.sum(axis=1)), 0
            while first < len(words):
                end = int(np.searchsorted(cost, cost[first] + self.batch_size.positions))
                yield words[first:end]
                first = end

    def _check(self, words: Array, stage: Stage, found: Findings, budget: Budget) -> None:
        def careful() -> int:
            """Past a doubt nothing can be proved, and only failures are of interest."""
            return stage.longest if found.doubt is None else found.doubt.length - 1

        patience = budget.configuration.evaluation.settling_seconds
        try:
            batch, _, margin, sure = self.scorer.margins(words, stage.shortest, careful(), budget)
        except TooSlow:
            found.merge(Findings(doubt=Doubt(stage.shortest, _TOO_SLOW)))
            batch, _, margin, sure = self.scorer.margins(words, stage.shortest, careful(), budget)
        suspects = np.flatnonzero((margin < 0) | ~sure)
        began, total = time.monotonic(), len(suspects)
        for done, case in enumerate(suspects[np.argsort(batch.lengths[suspects], kind="stable")]):
            if margin[case] < 0 or batch.lengths[case] <= careful():
                word, spent = batch.case(case), time.monotonic() - began
                # Where most words need the slow arithmetic, a refutation is all there is time for.
                hopeless = spent > patience and spent * (total - done) > done * budget.remaining()
                if hopeless and margin[case] > 0:
                    found.merge(Findings(doubt=Doubt(len(word), _TOO_SLOW)))
                    continue
                found.merge(self.settle(word, sure[case] and margin[case] < 0, budget))
                if found.failure:
                    return
        if found.doubt and self.scorer.covers_float32:
            self._run_in_float32(batch, margin, found, budget)

    def _run_in_float32(self, batch: Batch, margin: Array, found: Findings, budget: Budget) -> None:
        """Past a doubt, the words that come nearest to failing may still fail in a float32 run."""
        nearest = np.argsort(margin)[: budget.configuration.evaluation.float32_runs]
        for case in nearest[np.argsort(batch.lengths[nearest], kind="stable")]:
            word = batch.case(case)
            if float32_failure(self.scorer.problem, self.scorer.word(word), budget):
                return found.merge(self.settle(word, False, budget))
        return None

    def settle(self, letters: Sequence[int], failed: bool, budget: Budget) -> Findings:
        """Put one word to the judge. With `failed`, it surely failed in a batch."""
        failure, doubt = judge(self.scorer.problem, self.scorer.word(letters), budget, Way.QUICK)
        if failure:
            return Findings(WrongWord(letters, failure))
        if failed and not doubt:
            raise self._contradiction(letters)
        return Findings(doubt=Doubt(len(letters), doubt) if doubt else None)

    def _contradiction(self, letters: Sequence[int]) -> Error:
        symbols = self.scorer.word(letters).symbols
        for spec in self.scorer.problem.inputs:
            if isinstance(spec, BlackBox):
                return changed_answer(spec, symbols)
        return InternalError(f"a batch and the plain evaluators disagree on {shown(symbols)}")
