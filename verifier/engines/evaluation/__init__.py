"""The evaluation engine: it runs the inputs on words, and needs to know nothing else of them.

Two parts take `turns`. `enumeration` takes every word in order, so it alone proves, up to a
greatest length, and finds the least counterexample. `search` tries chosen longer words, and
`shrinking` shortens one that fails. Both put batches to a `Scorer` (see `scoring`), and a
failure counts only once the judge confirms it.

A transformer runs on a tree of prefixes (`trie`). Its signs are rigorous: float64 with ever tighter
error bounds (`bounds`) or whole numbers (`exact_batch`), and then the judge, each only for the
words that the one before has left open.
"""

from __future__ import annotations

import math
import time
from dataclasses import replace

from starfree.core.options import Options
from starfree.engines.evaluation.covering import Checker, Findings
from starfree.engines.evaluation.enumeration import Enumeration
from starfree.engines.evaluation.helpers import Helpers
from starfree.engines.evaluation.scoring import scorer_of
from starfree.engines.evaluation.search import Search
from starfree.engines.evaluation.turns import Turns
from starfree.engines.evidence import SearchedDepth
from starfree.engines.interface import EngineResult, Problem, Report, has_rival
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.cores import cores

_NAME = "evaluation"


def decide(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    report(EngineResult(_NAME))
    if problem.task:
        from starfree.engines.evaluation import tasks

        return tasks.decide(problem, options, budget, report)
    try:
        scorer = scorer_of(problem, budget)
    except EXHAUSTED as stop:
        return EngineResult(_NAME).stopped(stop)
    checker = Checker(scorer, budget)
    with Helpers(checker, options.jobs or cores(), budget) as helpers:
        return _Evaluation(checker, helpers, options.bound, budget).run(report)


class _Evaluation:
    """Shares the time between the enumeration and the search, and says what they have shown."""

    def __init__(
        self, checker: Checker, helpers: Helpers, bound: int | None, budget: Budget
    ) -> None:
        self._scorer, self._budget = checker.scorer, budget
        self._problem = problem = checker.scorer.problem
        self._settings = budget.configuration.evaluation
        limits = [problem.max_length, bound, checker.scorer.longest]
        limits += (spec.longest for spec in problem.inputs)
        self._limit = min((n for n in limits if n is not None), default=math.inf)
        self._found = Findings()
        self._enumeration = Enumeration(checker, helpers, self._found, self._limit, budget)
        self._search = Search(checker, self._found, self._limit, 0, budget)

    def run(self, report: Report) -> EngineResult:
        try:
            self._alternate(report)
        except EXHAUSTED as stop:
            result = self._so_far()
            return self._final(result if result.reason or result.word else result.stopped(stop))
        result = self._so_far()
        if not (result.reason or result.word):
            result = self._without_counterexample(result)
        return self._final(result)

    def _alternate(self, report: Report) -> None:
        enumeration, search, turns = self._enumeration, self._search, Turns(self._budget)
        slow_seconds = self._settings.slow_share * self._budget.remaining()
        reported, share, next_review = None, 0.0, 0.0
        while not (enumeration.finished or enumeration.exhausted):
            self._budget.check()
            result = self._so_far()
            # To stop at a failure saves no time while another engine looks for a shorter one.
            if result.reason or (result.word and not has_rival()):
                turns.begin_grace()
            if result != reported or time.monotonic() >= next_review:
                share = enumeration.review(turns.remaining())
                next_review = time.monotonic() + self._settings.batch_seconds
                # If the end is out of reach anyway, the question over the reals needs time too.
                hurried = self._scorer.covers_float32 and not enumeration.end_in_reach
                self._scorer.limit_slow_passes(slow_seconds if hurried else math.inf)
            if (result := self._so_far()) != reported:
                report(reported := result)
            if turns.grace_is_over and not (result.word and enumeration.end_in_reach):
                return
            with turns.next(share, bool(search.lengths(enumeration.depth))) as searches:
                if searches:
                    search.step(enumeration.depth)
                enumeration.step(helpers_only=searches)

    def _so_far(self) -> EngineResult:
        failure, doubt, depth = self._found.failure, self._found.doubt, self._enumeration.depth
        depth = min(depth, doubt.length - 1) if doubt else depth
        in_reach = self._enumeration.end_in_reach and self._enumeration.is_measured and not doubt
        result = EngineResult(_NAME, depth, in_doubt=bool(doubt), end_in_reach=in_reach)
        if failure is None:
            return replace(result, reason=doubt and doubt.reason)
        least = self._enumeration.least and not (doubt and doubt.length <= len(failure.letters))
        return result.refuted(failure.failure, least)

    def _without_counterexample(self, result: EngineResult) -> EngineResult:
        """The enumeration has come to the limit, or to the last word that is asked about."""
        depth = result.safe_depth if self._limit == math.inf else int(self._limit)
        result = replace(result, safe_depth=depth)
        if depth == self._problem.max_length:
            return replace(result, proof=SearchedDepth(depth))
        reason = f"no counterexample has length {depth} or less"
        if self._problem.max_length is None:
            reason += ", and evaluation proves a claim only under --max-length"
        return replace(result, reason=reason)

    def _final(self, result: EngineResult) -> EngineResult:
        search, reason = self._search, result.reason
        if reason and search.words and search.longest > result.safe_depth:
            reason += (
                f"; {search.words:,} chosen words of up to {search.longest} symbols were right"
            )
        return replace(result, reason=reason)
