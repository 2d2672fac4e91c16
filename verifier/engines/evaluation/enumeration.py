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
_LAST_STAGE = 0.85  # of the time that is left. If it falls behind, the search makes way.
_TOP_RATE = 1e8  # positions a second: what a forecast assumes before it has measured any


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
        self._left = range(0)  # the ranks that have not been handed out
        self._failed_at = math.inf  # the start of the first range of this stage with a failure
        self._rate = math.inf  # positions a second, in the last stage
        self._began = 0.0

    @property
    def finished(self) -> bool:
        return self.least or self.depth >= self._limit

    @property
    def exhausted(self) -> bool:
        """Whether the question asks about no word beyond the depth."""
        return not self._checker.counts.row(self.depth + 1, self._budget).words.any()

    def step(self, helpers_only: bool = False) -> None:
        """Keep the helpers at work, and check a few batches or, if none is left, wait a little."""
        if self._stage is None or self._stage.longest > self._last_length(self._stage):
            self._begin()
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
            results[ranks] = self._checker.cover(stage, ranks, found.doubt, self._budget)
        for ranks, findings in results.items():
            assert findings is not None
            found.merge(findings)
            if findings.failure:
                self._failed_at, self._left = min(self._failed_at, ranks.start), range(0)
        if not self._left and not self._helpers.busy_before(self._failed_at):
            self._end(stage)

    def outlook(self, seconds: float) -> int:
        """What can be covered in so long: 0 for all that matters, 1 for some more, 2 for none."""
        affordable = min(self._rate, _TOP_RATE) * seconds
        stage = self._stage or Stage(self.depth + 1, self.depth + 1)
        work = self._cost(stage) * (len(self._left) if self._stage else self._size(stage))
        if work > 2 * affordable:  # the forecast is rough, and helpers may not have joined yet
            return 2
        if self._last_length(stage) > stage.longest + _LOOKAHEAD:
            return 1
        for length in range(stage.longest + 1, int(self._last_length(stage)) + 1):
            later = self._work(Stage(stage.shortest if self._shares else length, length))
            if (work := later if self._shares else work + later) > affordable:
                return 1
        return 0

    def is_behind(self, seconds: float) -> bool:
        """Whether the stage at hand is not sure to end in so long, at the pace of the last one."""
        work = self._cost(self._stage) * len(self._left) if self._stage else 0
        return work > _LAST_STAGE * self._rate * seconds

    @property
    def _shares(self) -> bool:
        return self._checker.scorer.shares_prefixes

    def _last_length(self, stage: Stage) -> float:
        """A failure's own length gets a stage to itself, where the first to fail is the least."""
        if self._found.failure is None:
            return self._limit
        return min(self._limit, max(len(self._found.failure.letters) - 1, stage.shortest))

    def _begin(self) -> None:
        self._helpers.forget()
        stage = Stage(self.depth + 1, self.depth + 1)
        if self._shares:
            stage = stage._replace(longest=self._next_depth(stage))
        self._stage, self._left = stage, range(self._size(stage))
        self._failed_at, self._began = math.inf, time.monotonic()
        _log.debug("lengths %d to %d have %d words to run", *stage, len(self._left))

    def _next_depth(self, first: Stage) -> int:
        """The goal is as far as can be afforded. The stages are counted back from there."""
        growth, last = self._settings.growth, self._last_length(first)
        work = {first.longest: self._work(first._replace(shortest=0))}
        small = growth * work[first.longest] / 2
        if self.depth:  # the first stage is tiny, since a position may take most of a second
            small = max(small, self._settings.first_batch)
        most = min(growth * small, _LAST_STAGE * self._rate * self._budget.remaining())
        goal = first.longest
        while goal < min(last, 4 * first.longest + 16):
            work[goal + 1] = self._work(Stage(0, goal + 1))
            if work[goal + 1] > most:
                break
            goal += 1
        if work[goal] <= 2 * small:
            return goal
        return max((n for n in work if work[n] <= work[goal] / growth), default=first.longest)

    def _end(self, stage: Stage) -> None:
        self._stage = None
        if self._failed_at < math.inf:
            self.least = stage.shortest == stage.longest
        elif self._size(stage) < MOST_WORDS:  # or else the count was cut off, and it starts again
            self.depth = stage.longest
            work, seconds = self._work(stage), max(time.monotonic() - self._began, 1e-3)
            if work > self._settings.first_batch or seconds > self._settings.settling_seconds:
                self._rate = work / seconds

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
