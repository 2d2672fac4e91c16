"""Shares the time and the cores among the members of the plan, until one has the answer."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace
from functools import partial

from starfree.core.errors import Limit, Undecided
from starfree.core.options import Options
from starfree.engines.evidence import Unsent
from starfree.engines.interface import Engine, EngineResult, Problem, Report
from starfree.engines.portfolio.plan import TRANSLATION, Member, can_fork_for
from starfree.engines.portfolio.race import Race
from starfree.runtime.address_space import release_memory
from starfree.runtime.budget import Budget, give_way, out_of_time
from starfree.runtime.cores import cores
from starfree.runtime.job import Job, WorkerDied
from starfree.runtime.scheduler import Scheduler
from starfree.runtime.worker import Worker

_WAIT = 0.02


@dataclass(eq=False)
class _Entrant:
    """A member that has started in a race."""

    race: Race
    member: Member
    key: str  # in the scheduler
    began: float
    running: bool = True
    crowded_out: bool = False  # by the memory limit; it waits to start again
    alone: bool = False  # it has started again, and has no company
    moved_at: float | None = None  # when it went to the second process
    seconds_away: float = 0.0


@dataclass
class _SecondProcess:
    entrant: _Entrant
    job: Job[EngineResult]
    draft: EngineResult | None = None  # the last that was heard
    heard_at: float = math.inf  # of the first
    advanced_at: float = -math.inf  # when it last cleared a length


class Portfolio:
    """Use it in a `with` block, which ends whatever still runs.

    The memory limit stops whichever engine looks next, however little that one holds. So an engine
    that it stops in company starts again, alone, when the others have ended.
    """

    def __init__(self, whole: Race) -> None:
        self._whole = whole  # any other race is about a part of its problem
        self._settings = whole.budget.configuration.portfolio
        self._scheduler = Scheduler[EngineResult](follows_progress=True)
        self._entrants: list[_Entrant] = []
        self._worker = Worker()
        self._second: _SecondProcess | None = None
        self._turn_began = time.monotonic()

    def __enter__(self) -> Portfolio:
        return self

    def __exit__(self, *_: object) -> None:
        for entrant in self._entrants:
            self._stop(entrant)
        self._worker.close()

    def run(self, race: Race, until: str = "") -> None:
        """Until the race or the whole is settled, or all its members have ended, or this one."""
        while not (race.settled or self._whole.settled or until in race.ended):
            self._admit(self._whole)
            self._admit(race)
            self._drop_laggards(race)
            if not any(entrant.running for entrant in self._of(race)):
                return
            self._move_one()
            if self._scheduler:
                self._step()
            elif self._second is None:
                self._start_alone()
            else:
                give_way()
            if self._second is not None:
                self._listen(self._second)

    def finish(self, race: Race) -> EngineResult:
        """Run the race to its end. The result has an account of each member's work."""
        self.run(race)
        self.withdraw(race, *race.latest)
        account = (line for entrant in self._of(race) for line in self._account(entrant))
        return replace(race.outcome(), account=tuple(account))

    def withdraw(self, race: Race, *names: str) -> None:
        race.waiting = [member for member in race.waiting if member.name not in names]
        for entrant in self._of(race):
            if entrant.member.name in names:
                self._stop(entrant)

    def slow_down(self, race: Race, factor: float) -> None:
        for entrant in self._of(race):
            self._scheduler.weigh(entrant.key, entrant.member.weight * factor)

    def _of(self, race: Race) -> list[_Entrant]:
        return [entrant for entrant in self._entrants if entrant.race is race]

    def _admit(self, race: Race) -> None:
        """Members join one by one, so that an easy check pays for few."""
        while race.waiting and not any(map(self._has_head_start, self._of(race))):
            member = race.waiting.pop(0)
            if race.needs(member):
                key = str(len(self._entrants))
                self._entrants.append(entrant := _Entrant(race, member, key, time.monotonic()))
                self._start(entrant)

    def _has_head_start(self, entrant: _Entrant) -> bool:
        return entrant.running and time.monotonic() < entrant.began + entrant.member.head_start

    def _drop_laggards(self, race: Race) -> None:
        for entrant in self._of(race):
            is_tried = entrant.running and time.monotonic() > entrant.began + entrant.member.trial
            if is_tried and race.is_outrun(entrant.member):
                found = race.latest[entrant.member.name]
                self._end(entrant, replace(found, reason="it was too slow on this model"))

    def _start(self, entrant: _Entrant) -> None:
        race, member = entrant.race, entrant.member
        race.latest[member.name] = EngineResult(member.name)
        for other in self._entrants:
            other.alone = False
        self._scheduler.start(entrant.key, partial(race.run, member), member.weight)

    def _stop(self, entrant: _Entrant) -> None:
        entrant.running = entrant.crowded_out = False
        if self._is_away(entrant):
            self._close_second()
        self._scheduler.stop(entrant.key)

    def _end(self, entrant: _Entrant, found: EngineResult) -> None:
        race = entrant.race
        race.ended.add(entrant.member.name)
        self._stop(entrant)
        race.note(entrant.member, found)
        self.withdraw(race, *(e.member.name for e in self._of(race) if not race.needs(e.member)))

    def _step(self) -> None:
        self._turn_began = time.monotonic()
        key, found = self._scheduler.step()
        if found is None:
            return
        entrant = self._entrants[int(key)]
        if found.limit is not Limit.MEMORY or entrant.alone or len(self._entrants) == 1:
            self._end(entrant, found)
        else:
            entrant.race.note(entrant.member, found)
            entrant.crowded_out = not self._is_away(entrant)

    def _start_alone(self) -> None:
        """The weightiest goes first, and of those the one that joined last."""
        waiting = [entrant for entrant in reversed(self._entrants) if entrant.crowded_out]
        entrant = max(waiting, key=lambda each: each.member.weight)
        entrant.crowded_out = False
        if entrant.race.budget.remaining():
            release_memory()
            self._start(entrant)
            entrant.alone = True
        else:
            self._end(entrant, entrant.race.latest[entrant.member.name])

    def _is_away(self, entrant: _Entrant) -> bool:
        return self._second is not None and self._second.entrant is entrant

    def _move_one(self) -> None:
        """Start a member again in a second process, if that is allowed and of any use."""
        if self._second or len(self._scheduler) < 2 or (self._whole.options.jobs or cores()) < 2:
            return
        movable = (e for e in self._entrants if e.member.movable and e.key in self._scheduler)
        entrant = next(movable, None)
        if entrant is None or entrant.moved_at is not None:
            return
        race = entrant.race
        fork = can_fork_for(race.problem)
        if not fork and time.monotonic() < entrant.began + self._settings.one_process:
            return
        limits = race.budget.remaining(), race.budget.spare_megabytes()
        if limits[1] > self._settings.process_megabytes:
            options, problem = replace(race.options, assume=None), race.problem  # it has that
            if problem.miter is not None:  # it is all that is read, and far quicker to send
                problem = replace(problem, sides=(), assumption=None)
            work = partial(_decide, entrant.member.run, problem, options, limits)
            entrant.moved_at, self._worker = time.monotonic(), Worker(fork=fork)
            self._second = _SecondProcess(entrant, self._worker.submit(work, limits[0]))
            if fork and entrant.key not in self._scheduler.seconds:
                self._scheduler.stop(entrant.key)  # it has had no turn here, so nothing is lost

    def _listen(self, second: _SecondProcess) -> None:
        entrant, job = second.entrant, second.job
        race, over = entrant.race, job.wait(self._pause(second))
        if (draft := job.draft) is not None and draft is not second.draft:
            if draft.safe_depth > race.latest[entrant.member.name].safe_depth:
                second.advanced_at = time.monotonic()
            second.draft, second.heard_at = draft, min(second.heard_at, time.monotonic())
            race.note(entrant.member, draft)
        if over:
            try:
                self._end(entrant, job.result())
            except (WorkerDied, Undecided):
                self._come_back(entrant)
        elif not race.budget.remaining():
            stop = out_of_time(race.options.timeout)
            self._end(entrant, race.latest[entrant.member.name].stopped(stop))
        elif self._worker.megabytes > race.budget.spare_megabytes():
            self._come_back(entrant)
        elif time.monotonic() - second.heard_at > self._scheduler.seconds.get(entrant.key, 0):
            self._scheduler.stop(entrant.key)  # the second process has caught up

    def _pause(self, second: _SecondProcess) -> float:
        """The seconds to wait after a turn, which lend this core to a second process that leads."""
        if not self._scheduler:
            return _WAIT
        race, member, settings = second.entrant.race, second.entrant.member, self._settings
        is_advancing = time.monotonic() < second.advanced_at + settings.stalled
        if member.threaded and is_advancing and race.leads(member):
            turn = time.monotonic() - self._turn_began
            return min(settings.lent * turn, race.budget.remaining())
        return 0.0

    def _come_back(self, entrant: _Entrant) -> None:
        self._close_second()
        if entrant.key not in self._scheduler:
            self._start(entrant)

    def _close_second(self) -> None:
        second, self._second = self._second, None
        assert second is not None
        self._worker.close()
        second.entrant.seconds_away = time.monotonic() - (second.entrant.moved_at or 0)

    def _account(self, entrant: _Entrant) -> tuple[str, ...]:
        race, name = entrant.race, entrant.member.name
        if name == TRANSLATION and race.latest[name].account:  # that of the races on its parts
            return race.latest[name].account
        time_used = f"{self._scheduler.seconds.get(entrant.key, 0):.2f} s"
        if entrant.moved_at is not None:
            time_used += f", and {entrant.seconds_away:.2f} s in a second process"
        return (describe(name, race.latest[name], time_used, name in race.ended),)


def _decide(
    engine: Engine, problem: Problem, options: Options, limits: tuple[float, float], report: Report
) -> EngineResult:
    """In the second process."""
    seconds, megabytes = limits
    budget = Budget(options.timeout, megabytes).share(1, seconds)  # so it names the user's limit
    if (miter := problem.miter) is not None:
        problem = replace(problem, miter=miter._replace(circuit=miter.circuit.under(budget)))
    keeps_proof = miter is not None and not budget.configuration.induction.lemmas_only

    def to_send(found: EngineResult) -> EngineResult:
        return replace(found, proof=Unsent()) if keeps_proof and found.proved else found

    return to_send(engine(problem, options, budget, lambda draft: report(to_send(draft))))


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
