"""Lets several computations share one core, each going on from where it paused.

Each has a thread for its stack, but only one runs at a time. It pauses only where it polls a
budget, so it needs no locks, and no engine has to be written as a state machine.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import Generic, TypeVar

from starfree.core import configuration
from starfree.runtime.address_space import is_capped, keep_one_heap
from starfree.runtime.budget import on_poll

T = TypeVar("T")


class _Closed(BaseException):
    """Unwinds a computation that is no longer wanted, past every handler for errors."""


class Task(Generic[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        self.seconds = 0.0  # that it has had
        self._work = work
        self._thread: threading.Thread | None = None
        self._resumed, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._until = 0.0
        self._closed = False
        self._outcome: list[T | BaseException] = []

    def advance(self, seconds: float) -> T | None:
        """Work for about so long. Gives the result or raises the error, once there is one."""
        if not self._outcome:
            began = time.monotonic()
            self._until = began + seconds
            if self._thread is None:
                self._start()
            self._resumed.release()
            self._paused.acquire()
            self.seconds += time.monotonic() - began
        if not self._outcome:
            return None
        if isinstance(outcome := self._outcome[0], BaseException):
            raise outcome
        return outcome

    def close(self) -> None:
        """Stop the work at its next poll, and wait until it has let go of what it holds."""
        self._closed, self._until = True, 0.0
        self._resumed.release()
        if self._thread is not None and self._thread.is_alive():
            self._thread.join()

    def _start(self) -> None:
        if is_capped():
            keep_one_heap()
        self._thread = threading.Thread(
            target=copy_context().run, args=(self._run,), name="starfree", daemon=True
        )
        try:
            self._thread.start()
        except RuntimeError as error:  # there is no room for its stack
            self._thread = None
            raise MemoryError from error

    def _run(self) -> None:
        on_poll.set(self._poll)
        self._resumed.acquire()
        try:
            if not self._closed:
                self._outcome.append(self._work())
        except _Closed:
            pass
        except BaseException as error:
            self._outcome.append(error)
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
    """Named turns that share the time by their weights. Leaving the `with` block ends them all."""

    def __init__(self) -> None:
        self._quantum = configuration.current().portfolio.quantum
        self.seconds: dict[str, float] = {}  # that each has had
        self._turns: dict[str, tuple[Task[T], float]] = {}
        self._due: dict[str, float] = {}

    def __enter__(self) -> Scheduler[T]:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self._turns)

    def __contains__(self, name: str) -> bool:
        return name in self._turns

    def __len__(self) -> int:
        return len(self._turns)

    def start(self, name: str, work: Callable[[], T], weight: float) -> None:
        """It takes the place of any work of that name."""
        self.stop(name)
        self._due[name] = min(self._due.values(), default=0.0)
        self._turns[name] = Task(work), weight

    def weigh(self, name: str, weight: float) -> None:
        """Change its share from now on, if it is still at work."""
        if name in self._turns:
            self._turns[name] = self._turns[name][0], weight

    def stop(self, *names: str) -> None:
        for name in names:
            if name in self._turns:
                del self._due[name]
                self._turns.pop(name)[0].close()

    def step(self) -> tuple[str, T | None]:
        """Give the next one a moment. If it has a result, it has left the rota."""
        name = min(self._due, key=self._due.__getitem__)
        turn, weight = self._turns[name]
        before = turn.seconds
        result = turn.advance(self._quantum)
        self.seconds[name] = self.seconds.get(name, 0.0) + turn.seconds - before
        self._due[name] += (turn.seconds - before) / weight
        if result is not None:
            self.stop(name)
        return name, result
