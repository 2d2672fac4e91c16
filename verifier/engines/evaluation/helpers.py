"""Other processes that check ranges of words for the enumeration."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pickle import dumps, loads
from typing import Any

from starfree.core.caching import cached_property
from starfree.core.errors import InternalError
from starfree.engines.evaluation.covering import Checker, Doubt, Findings, Stage
from starfree.engines.interface import has_rival
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.job import Job
from starfree.runtime.worker import Worker

_log = logging.getLogger(__name__)


@dataclass
class _Helper:
    worker: Worker
    job: Job[Findings] | None
    ranks: range | None = None  # None while it starts, or works on what no longer matters


class Helpers(ExitStack):
    """They start once the work has proved long, on the cores that no other engine may need.

    If one fails, its range is handed back.
    """

    def __init__(self, checker: Checker, cores: int, budget: Budget) -> None:
        super().__init__()
        self._checker, self._budget = checker, budget
        self._unstarted = cores - 1 if checker.scorer.portable else 0
        self._settings = budget.configuration.evaluation
        self._start_at = budget.elapsed() + self._settings.one_process
        self._helpers: list[_Helper] = []

    @property
    def processes(self) -> int:
        """That are at work, this one included."""
        return 1 + len(self._helpers)

    @property
    def most_processes(self) -> int:
        """That there would be without other engines."""
        return self.processes + self._unstarted

    def offer(self, stage: Stage, ranks: range, rate: float, found: Findings) -> range:
        """Give the first ranks to those that are idle, and return the rest.

        `rate` is one core's words a second. The shares shrink towards the end, so none waits long.
        """
        free = self._unstarted - has_rival()
        if free > 0 and self._budget.elapsed() >= self._start_at:
            self._start(free)
        for helper in self._helpers:
            size = int(min(rate * self._settings.chunk_seconds, len(ranks) / 2 / self.processes))
            if helper.job is None and size:
                helper.ranks, ranks = ranks[:size], ranks[size:]
                helper.job = self._submit(helper.worker, stage, helper.ranks, found.doubt)
        return ranks

    def collect(self, wait: bool) -> dict[range, Findings | None]:
        """The ranges that are done. One has None if its process could not check it."""
        results: dict[range, Findings | None] = {}
        for helper in list(self._helpers):
            self._budget.check()
            if helper.job is None or not helper.job.wait(0.005 * (wait and bool(helper.ranks))):
                continue
            try:
                findings: Findings | None = helper.job.result()
            except (*EXHAUSTED, InternalError) as error:  # what is real comes up again here
                _log.debug("a helper is given up: %s", error)
                self._helpers.remove(helper)
                helper.worker.close()
                findings = None
            if helper.ranks is not None:
                results[helper.ranks] = findings
            helper.job = helper.ranks = None
        return results

    def busy_before(self, rank: float) -> bool:
        return any(h.ranks is not None and h.ranks.start < rank for h in self._helpers)

    def forget(self) -> None:
        """The ranges that are out belong to a stage that is over."""
        for helper in self._helpers:
            helper.ranks = None

    def _start(self, free: int) -> None:
        needed = self._budget.configuration.portfolio.process_megabytes
        count = int(min(free, self._budget.spare_megabytes() / needed - 1))
        self._unstarted -= free
        self._megabytes = self._budget.spare_megabytes() / (max(count, 0) + 1)
        for _ in range(count):
            worker = self.enter_context(Worker())
            self._helpers.append(_Helper(worker, self._submit(worker, Stage(1, 1), range(1), None)))

    @cached_property
    def _pickled(self) -> bytes:
        return dumps(self._checker)

    def _submit(
        self, worker: Worker, stage: Stage, ranks: range, doubt: Doubt | None
    ) -> Job[Findings]:
        limits = self._budget.remaining(), self._megabytes
        return worker.submit(partial(_cover, self._pickled, stage, ranks, doubt, limits), *limits)


@lru_cache(maxsize=1)
def _unpickled(checker: bytes) -> Checker:
    """A process keeps it from job to job, with whatever it has prepared."""
    result: Checker = loads(checker)  # from our own parent
    return result


def _cover(
    checker: bytes,
    stage: Stage,
    ranks: range,
    doubt: Doubt | None,
    limits: tuple[float, float],
    _: Callable[[Any], None],
) -> Findings:
    return _unpickled(checker).cover(stage, ranks, doubt, Budget(*limits))
