"""Lets several computations share one core, each going on from where it paused.

Each has a thread for its stack, but only one runs at a time. It pauses only where it polls a
budget, so it needs no locks, and no engine has to be written as a state machine. This is stride
scheduling: the next turn goes to the task that has had the least time for its weight.
A scheduler can also follow progress: a task's weight then falls with its outlook (progress.py).
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from starfree.core import configuration
from starfree.runtime.budget import give_way, on_poll
from starfree.runtime.progress import Gauge, current_gauge
from starfree.runtime.threads import Thread

T = TypeVar("T")


class _Closed(BaseException):
    """Unwinds a computation that is no longer wanted, past every handler for errors."""


class _Task(Generic[T]):
    """A computation that can be paused and resumed."""

    def __init__(self, work: Callable[[], T], weight: float, due: float, gauge: Gauge) -> None:
        self.gauge = gauge
        self.weight = weight
        self.due = due  # its seconds so far, each divided by its weight at the time
        self._work = work
        self._thread: Thread | None = None
        self._resumed, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._until = 0.0
        self._closed = False
        self._outcome: T | BaseException | None = None

    def advance(self, seconds: float) -> T | None:
        """Work for about so long. Gives the result or raises the error, once there is one."""
        if self._outcome is None:
            self._until = time.monotonic() + seconds
            if self._thread is None:
                self._thread = Thread(self._run)
                self._thread.start()
            self._resumed.release()
            self._paused.acquire()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome

    def close(self) -> None:
        """Stop the work at its next poll, and wait until it has let go of what it holds."""
        self._closed, self._until = True, 0.0
        self._resumed.release()
        if self._thread is not None:
            self._thread.finish()

    def _run(self) -> None:
        on_poll.set(self._poll)
        current_gauge.set(self.gauge)
        self._resumed.acquire()
        try:
            if not self._closed:
                self._outcome = self._work()
        except _Closed:
            pass
        except BaseException as error:
            self._outcome = error
        finally:
            self._paused.release()

    def _poll(self) -> None:
        if time.monotonic() >= self._until:
            if not self._closed:
                self._paused.release()
                self._resumed.acquire()
            if self._closed:
                raise _Closed


class Scheduler(Generic[T]):
    """Named tasks that share the time by their weights. Leaving the `with` block ends them all."""

    def __init__(self, quantum: float | None = None, follows_progress: bool = False) -> None:
        """`quantum` is the length of a turn, by default the portfolio's."""
        self.seconds: dict[str, float] = {}  # that each has had
        self.current = ""  # the task whose turn it is, or was last
        self._settings = configuration.current().portfolio
        self._follows_progress = follows_progress
        self._quantum = self._settings.quantum if quantum is None else quantum
        self._tasks: dict[str, _Task[T]] = {}
        self._turn_began = 0.0

    def __enter__(self) -> Scheduler[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self._tasks)

    def __contains__(self, name: str) -> bool:
        return name in self._tasks

    def __len__(self) -> int:
        return len(self._tasks)

    def start(self, name: str, work: Callable[[], T], weight: float) -> None:
        """It takes the place of any task of that name."""
        self.stop(name)
        due = min((task.due for task in self._tasks.values()), default=0.0)
        self._tasks[name] = _Task(work, weight, due, Gauge(self.clock, self.seconds.get(name, 0.0)))

    def weigh(self, name: str, weight: float) -> None:
        """Change its share from now on, if it is still at work."""
        if name in self._tasks:
            self._tasks[name].weight = weight

    def stop(self, *names: str) -> None:
        for name in names:
            if name in self._tasks:
                self._tasks.pop(name).close()

    def clock(self) -> float:
        """For a task to call: the seconds that it has had, this turn included."""
        return self.seconds.get(self.current, 0.0) + time.monotonic() - self._turn_began

    def outlook(self, name: str) -> float:
        """The seconds that the task still needs, by the pace that it has reported."""
        return self._tasks[name].gauge.outlook(self.seconds.get(name, 0.0))

    def step(self) -> tuple[str, T | None]:
        """Give the next task a turn. If it has a result, it has left the scheduler."""
        give_way()  # this scheduler may itself be a task of another
        name = self.current = min(self._tasks, key=lambda each: self._tasks[each].due)
        task, self._turn_began = self._tasks[name], time.monotonic()
        result = task.advance(self._quantum)
        spent, self.seconds[name] = time.monotonic() - self._turn_began, self.clock()
        task.due += spent / (self._shares()[name] if self._follows_progress else task.weight)
        if (outer := current_gauge.get()) is not None:
            outer.inner = min(map(self.outlook, self._tasks)) if result is None else 0.0
        if result is not None:
            self.stop(name)
        return name, result

    def _shares(self) -> dict[str, float]:
        """Of the time: weight over outlook. An outlook can mislead, so no task starves."""
        soon, least = self._settings.soon, self._settings.least_share
        rates = {
            name: task.weight / (self.outlook(name) + soon) for name, task in self._tasks.items()
        }
        total = sum(rates.values())
        return {name: max(least, rate / total) for name, rate in rates.items()}
