"""Every word in order, in stages of one or more lengths.

Without shared prefixes a stage is one length. With them, a stage walks the whole tree to its depth
and keeps nothing of it, so the stages grow fast enough that walking the top again costs little.
"""

from __future__ import annotations

import logging
import math
import time

from starfree.engines.evaluation.counts import MOST_WORDS
from starfree.engines.evaluation.covering import Checker, Findings, Stage
from starfree.engines.evaluation.helpers import Helpers
from starfree.runtime.budget import Budget

_log = logging.getLogger(__name__)

_LOOKAHEAD = 1024  # lengths, in a forecast
_TRUST = 0.85  # a forecast may be off by this factor, either way
_TOP_RATE = 1e8  # positions a second: what a forecast assumes before it has measured any
_MEMORY = 2.0  # seconds of work, after which a measurement counts less by the factor e


class Enumeration:
    """`found` is shared with the search, whose failures bound the lengths that matter."""

    def __init__(
        self, checker: Checker, helpers: Helpers, found: Findings, limit: float, budget: Budget
    ) -> None:
        self._checker, self._helpers, self._found = checker, helpers, found
        self._limit, self._budget = limit, budget
        self._settings = budget.configuration.evaluation
        self.depth = 0  # no word of up to this length fails, though one may be in doubt
        self.least = False  # whether the failure is the first in order
        self._stage: Stage | None = None
        self._goal = 0  # the length that the stage is a step towards
        self._left = range(0)  # the ranks that have not been handed out
        self._failed_at = math.inf  # the start of the first range of this stage with a failure
        self.end_in_reach = False  # whether all cores would cover all that matters in time
        self._affordable = math.inf  # the positions of the greatest stage that should begin now
        self._rate = _TOP_RATE  # positions a second, on one core
        self._done = self._spent = 0.0  # the positions and the seconds that it was measured on

    @property
    def finished(self) -> bool:
        return self.least or self.depth >= self._limit

    @property
    def exhausted(self) -> bool:
        """Whether the question asks about no word beyond the depth."""
        return not self._checker.counts.row(self.depth + 1, self._budget).words.any()

    @property
    def is_measured(self) -> bool:
        return self._rate != _TOP_RATE

    def step(self, helpers_only: bool = False) -> None:
        """Keep the helpers at work, and check a few batches or, if none is left, wait a little."""
        if self._stage is None or self._stage.longest > self._last_length(self._stage):
            self._begin(*self._plan())
        assert self._stage is not None
        stage, found = self._stage, self._found
        results = self._helpers.collect(wait=not (self._left or helpers_only))
        self._left = self._helpers.offer(stage, self._left, self._rate / self._cost(stage), found)
        own = [ranks for ranks, findings in results.items() if findings is None]
        if self._left and not (own or helpers_only):
            batch = self._checker.batch_size.positions
            brief = self._rate * self._settings.batch_seconds
            size = math.ceil(min(8 * batch, max(batch, brief)) / self._cost(stage))
            own, self._left = [self._left[:size]], self._left[size:]
        for ranks in own:
            began = time.monotonic()
            results[ranks] = covered = self._checker.cover(stage, ranks, found.doubt, self._budget)
            if not covered.failure:  # or else it has stopped early
                self._measure(len(ranks) * self._cost(stage), time.monotonic() - began)
        for ranks, findings in results.items():
            assert findings is not None
            found.merge(findings)
            if findings.failure:
                self._failed_at, self._left = min(self._failed_at, ranks.start), range(0)
        if not self._left and not self._helpers.busy_before(self._failed_at):
            self._end(stage)

    def review(self, seconds: float) -> float:
        """Fit the plan to the present speed and cores. Gives the search's share of this core.

        If the end is in reach, it takes as long as that needs, and else no more than `seconds`.
        """
        least, usual, most = self._settings.search_shares
        processes, on_one_core = self._helpers.processes, max(self._rate * seconds, 1)
        utmost = self._helpers.most_processes * self._rate * self._budget.remaining()
        # A plan is made only if it is safe, and is given up only if it is lost.
        self.end_in_reach = self._ends_within(utmost * _TRUST ** (-1 if self.end_in_reach else 1))
        self._affordable = _TRUST * (processes - usual) * on_one_core
        planned, goal = self._plan()
        is_hopeless = not self.end_in_reach and _TRUST * self._work_left() > processes * on_one_core
        if self._stage and planned != self._stage and (is_hopeless or goal > self._goal):
            self._begin(planned, goal)
            return usual
        if self.end_in_reach:
            return least
        spare = processes - self._work_left() / on_one_core / _TRUST
        return most if is_hopeless else min(max(spare, least), usual)

    def _ends_within(self, positions: float) -> bool:
        """Whether so much work covers all that matters."""
        stage, work = self._stage or self._next_length, self._work_left()
        if self._last_length(stage) > stage.longest + _LOOKAHEAD:
            return False
        for length in range(stage.longest + 1, int(self._last_length(stage)) + 1):
            later = self._work(Stage(stage.shortest if self._shares else length, length))
            if (work := later if self._shares else work + later) > positions:
                break
        return work <= positions

    def _work_left(self) -> float:
        """Of the stage at hand, or else of the next length."""
        stage = self._stage
        return self._cost(stage) * len(self._left) if stage else self._work(self._next_length)

    def _measure(self, positions: float, seconds: float) -> None:
        kept = math.exp(-seconds / _MEMORY)
        self._done, self._spent = kept * self._done + positions, kept * self._spent + seconds
        if self._done > self._settings.first_batch or self._spent > _MEMORY / 2:
            self._rate = self._done / max(self._spent, 1e-3)

    @property
    def _next_length(self) -> Stage:
        return Stage(self.depth + 1, self.depth + 1)

    @property
    def _shares(self) -> bool:
        return self._checker.scorer.shares_prefixes

    def _last_length(self, stage: Stage) -> float:
        """A failure's own length gets a stage to itself, where the first to fail is the least."""
        if self._found.failure is None:
            return self._limit
        return min(self._limit, max(len(self._found.failure.letters) - 1, stage.shortest))

    def _begin(self, stage: Stage, goal: int) -> None:
        self._helpers.forget()
        self._stage, self._goal = stage, goal
        self._left, self._failed_at = range(self._size(stage)), math.inf
        _log.debug("lengths %d to %d have %d words to run", *stage, len(self._left))

    def _plan(self) -> tuple[Stage, int]:
        """The next stage, counted back from the goal, which is as far as can be afforded."""
        first = self._next_length
        if not self._shares:
            return first, first.longest
        growth, last = self._settings.growth, self._last_length(first)
        work = {first.longest: self._work(first._replace(shortest=0))}
        small = growth * work[first.longest] / 2
        if self.depth:  # the first stage is tiny, since a position may take most of a second
            small = max(small, self._settings.first_batch)
        most = min(growth * small, math.inf if self.end_in_reach else self._affordable)
        goal = first.longest
        while goal < min(last, 4 * first.longest + 16):
            work[goal + 1] = self._work(Stage(0, goal + 1))
            if work[goal + 1] > most:
                break
            goal += 1
        depths = (n for n in work if work[n] <= work[goal] / growth)
        depth = goal if work[goal] <= 2 * small else max(depths, default=first.longest)
        return first._replace(longest=depth), goal

    def _end(self, stage: Stage) -> None:
        self._stage = None
        if self._failed_at < math.inf:
            self.least = stage.shortest == stage.longest
        elif self._size(stage) < MOST_WORDS:  # or else the count was cut off, and it starts again
            self.depth = stage.longest

    def _size(self, stage: Stage) -> int:
        row = self._checker.counts.row(stage.longest, self._budget)
        return int((row.leaves if stage.shortest < stage.longest else row.words)[0])

    def _work(self, stage: Stage) -> float:
        """In positions. For one length with shared prefixes, this is an upper bound."""
        whole = float(self._size(stage) * stage.longest)
        nodes = self._checker.counts.row(stage.longest, self._budget).nodes[0]
        return min(whole, float(nodes)) if self._shares else whole

    def _cost(self, stage: Stage) -> float:
        """Of one word."""
        return max(1.0, self._work(stage) / max(self._size(stage), 1))
