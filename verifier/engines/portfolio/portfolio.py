"""Engines that share the time and the cores, until one has the answer."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from starfree.core.errors import Limit, Undecided
from starfree.core.options import Options
from starfree.engines.best import BestResult
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.runtime.address_space import release_memory
from starfree.runtime.budget import Budget, give_way, out_of_time
from starfree.runtime.cores import cores
from starfree.runtime.job import Job, WorkerDied
from starfree.runtime.scheduler import Scheduler
from starfree.runtime.worker import Worker

_WAIT = 0.02


class Portfolio:
    """Use it in a `with` block, which ends whatever still runs.

    The memory limit stops whichever engine looks next, however little that one holds. So an engine
    that it stops in company starts again, alone, when the others have ended.
    """

    def __init__(self, problem: Problem, options: Options, budget: Budget, report: Report) -> None:
        self.standing = BestResult(
            "bounded" if options.engine == "auto" else options.engine, report
        )
        self.settings = budget.configuration.portfolio
        self.latest: dict[str, EngineResult] = {}
        self.ended: set[str] = set()
        self.problem = problem
        self._options = options
        self._budget = budget
        self._scheduler = Scheduler[EngineResult](follows_progress=True)
        self._engines: dict[str, Engine] = {}
        self._weights: dict[str, float] = {}
        self._crowded_out: list[str] = []
        self._alone = ""  # the engine that has started again, and has no company
        self._worker = Worker()
        self._second: Job[EngineResult] | None = None
        self._moved = ""  # the engine in the second process
        self._heard: EngineResult | None = None  # its last draft
        self._moved_at = self._heard_at = self._left_at = 0.0

    def __enter__(self) -> Portfolio:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self._engines)

    def pose(self, problem: Problem) -> None:
        """Give the engines that start from now on this problem, which has the same answer."""
        self.problem = problem

    def start(self, name: str, engine: Engine, weight: float) -> None:
        self._engines[name], self._weights[name] = engine, weight
        self.latest[name], self._alone = EngineResult(name), ""
        work = partial(engine, self.problem, self._options, self._budget, partial(self._note, name))
        self._scheduler.start(name, work, weight)

    def weigh(self, weights: Mapping[str, float]) -> None:
        for name, weight in weights.items():
            self._weights[name] = weight
            self._scheduler.weigh(name, weight)

    def stop(self, *names: str) -> None:
        if self._moved in names:
            self._close_second()
        self._scheduler.stop(*names)
        self._crowded_out = [name for name in self._crowded_out if name not in names]

    def is_running(self, name: str) -> bool:
        return name in self._scheduler or name in self._crowded_out or self._is_away(name)

    def _is_away(self, name: str) -> bool:
        return name == self._moved and self._second is not None

    def move(self, name: str) -> bool:
        """Start an engine again in a second process, if that is allowed and of any use."""
        wanted = (
            (self._options.jobs or cores()) > 1
            and name in self._scheduler
            and len(self._scheduler) > 1
        )
        limits = self._budget.remaining(), self._budget.spare_megabytes()
        if wanted and limits[1] > self.settings.process_megabytes and not self._moved:
            options = replace(self._options, assume=None)  # it is in the problem
            problem = self.problem
            if problem.miter is not None:  # it is all that is read, and far quicker to send
                problem = replace(problem, sides=(), assumption=None)
            work = partial(_decide, self._engines[name], problem, options, limits)
            self._moved, self._moved_at = name, time.monotonic()
            self._second = self._worker.submit(work, limits[0])
        return self._is_away(name)

    def run(self, seconds: float = float("inf"), until: Collection[str] = ()) -> bool:
        """Go on for so long, or until one of these engines ends. Is there an answer by then?"""
        deadline = time.monotonic() + seconds
        while (self._scheduler or self._second or self._crowded_out) and not self.standing.settled:
            if time.monotonic() >= deadline or not self.ended.isdisjoint(until):
                break
            if self._scheduler:
                self._step()
            elif self._second is None:
                self._start_alone()
            else:
                give_way()
            if self._second is not None:
                self._listen(self._second)
        return self.standing.settled

    def _step(self) -> None:
        name, found = self._scheduler.step()
        if found is None:
            return
        starved = found.limit is Limit.MEMORY
        if not starved or name == self._alone or len(self._engines) == 1:
            self._end(name, found)
            return
        self._note(name, found)
        if not self._is_away(name):
            self._crowded_out.append(name)

    def _start_alone(self) -> None:
        """The weightiest goes first, and of those the one that joined last."""
        waiting = [name for name in reversed(self._engines) if name in self._crowded_out]
        name = max(waiting, key=self._weights.__getitem__)
        self._crowded_out.remove(name)
        if self._budget.remaining():
            release_memory()
            self.start(name, self._engines[name], self._weights[name])
            self._alone = name
        else:
            self.ended.add(name)

    def _note(self, name: str, found: EngineResult) -> None:
        self.latest[name] = found
        if found.proved and self._options.cross_check:
            self.standing.require_no_word(found)
        elif found.decided or found.safe_depth > self.standing.finding.safe_depth:
            self.standing.note(found)

    def _end(self, name: str, found: EngineResult) -> None:
        self.ended.add(name)
        self.stop(name)
        self._note(name, found)

    def _listen(self, job: Job[EngineResult]) -> None:
        name, over = self._moved, job.wait(0.0 if self._scheduler else _WAIT)
        if (draft := job.draft) is not None and draft is not self._heard:
            self._heard, self._heard_at = draft, self._heard_at or time.monotonic()
            self._note(name, draft)
        if over:
            try:
                self._end(name, job.result())
            except (WorkerDied, Undecided):
                self._come_back()
        elif not self._budget.remaining():
            self._end(name, self.latest[name].stopped(out_of_time(self._options.timeout)))
        elif self._worker.megabytes > self._budget.spare_megabytes():
            self._come_back()
        elif self._heard_at and time.monotonic() - self._heard_at > self._scheduler.seconds.get(
            name, 0
        ):
            self._scheduler.stop(name)  # the second process has caught up

    def _come_back(self) -> None:
        self._close_second()
        if self._moved not in self._scheduler:
            self.start(self._moved, self._engines[self._moved], self._weights[self._moved])

    def _close_second(self) -> None:
        self._worker.close()
        if self._second is not None:
            self._second, self._left_at = None, time.monotonic()

    def outcome(self, finding: EngineResult | None = None) -> EngineResult:
        """The best finding, or this one, with the reasons for giving up and an account."""
        self.stop(*self._engines)
        finding = finding or self.standing.finding
        reasons = {name: found.reason for name, found in self.latest.items() if found.reason}
        reason = "; ".join(f"{name}: {text}" for name, text in reasons.items())
        if len(set(reasons.values())) == 1:
            (reason,) = set(reasons.values())
        account = tuple(map(self._account, self.latest))
        return replace(finding, reason=None if finding.proved else reason, account=account)

    def _account(self, name: str) -> str:
        found, time_used = self.latest[name], f"{self._scheduler.seconds.get(name, 0.0):.2f} s"
        if name == self._moved:
            time_used += f", and {self._left_at - self._moved_at:.2f} s in a second process"
        return describe(name, found, time_used, name in self.ended)


def _decide(
    engine: Engine, problem: Problem, options: Options, limits: tuple[float, float], report: Report
) -> EngineResult:
    """In the second process."""
    budget = Budget(*limits)
    if (miter := problem.miter) is not None:
        problem = replace(problem, miter=miter._replace(circuit=miter.circuit.under(budget)))
    return engine(problem, options, budget, report)


def describe(name: str, found: EngineResult, time_used: str, ended: bool = True) -> str:
    if found.word is not None:
        outcome = f"found a counterexample of length {len(found.word)}"
    elif found.proved or found.reason:
        outcome = found.reason or "proved"
    else:
        outcome = "had no answer" if ended else "was stopped"
    searched = (
        [f"cleared length {found.safe_depth}"] if found.safe_depth and not found.decided else []
    )
    return f"{name} ({time_used}): " + "; ".join([outcome, *searched, *found.account])
