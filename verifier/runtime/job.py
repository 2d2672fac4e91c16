"""One piece of work in a worker process, as the parent sees it, and its hard limits.

The work polls its budget, and nearly always stops by itself. Where it cannot (inside a solver,
say), the worker is killed, and the last draft that it sent is all that is known.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic

from starfree.core.errors import InternalError, Undecided
from starfree.runtime.budget import MEGABYTE, out_of_memory, out_of_time
from starfree.runtime.protocol import Answer, Reply
from starfree.runtime.threads import GRACE_SECONDS, POLL_SECONDS

if TYPE_CHECKING:
    from starfree.runtime.worker import Worker

_GRACE_MEGABYTES = 24  # past the limit on memory, as `GRACE_SECONDS` is past that on time
_START_SECONDS = 60  # that a new interpreter may take before its work begins


class WorkerDied(InternalError):
    """The worker ended with no answer. `status` is its exit status, if it ever ran."""

    status: int | None = None


class Job(Generic[Answer]):
    """What `Worker.submit` returns. The limits are enforced while somebody calls `wait`."""

    _answer: Answer

    def __init__(self, worker: Worker, seconds: float, megabytes: float, cold: bool) -> None:
        self.draft: Any = None  # the last one that the work reported
        self.spent = 0.0  # seconds of its limit that were used before it was submitted
        self.file: bytes | None = None
        self.error: BaseException | None = None  # that it has ended with
        self.on_end: Callable[[], object] = lambda: None  # called in the thread that ends it
        self._over, self._ending = threading.Event(), threading.Lock()
        self._worker = worker
        self._seconds, self._megabytes = seconds, megabytes
        # The time that a new interpreter takes to start does not count.
        self._began = time.monotonic() + _START_SECONDS * cold
        self._wanted_for = math.inf  # seconds
        self._held_before: float | None = None  # megabytes

    @property
    def seconds(self) -> float:
        """Since the work began."""
        return self.spent + max(0.0, time.monotonic() - self._began)

    def wait(self, seconds: float = 0.0) -> bool:
        """Whether the job is over, after at most so long. Kills a worker that is past a limit."""
        if self._over.wait(seconds):
            return True
        growth = 0 if self._held_before is None else self._worker.megabytes - self._held_before
        if self.seconds > self._seconds + GRACE_SECONDS:
            self.abort(out_of_time(self._seconds))
        elif growth > self._megabytes + _GRACE_MEGABYTES:
            self.abort(out_of_memory(self._megabytes))
        elif self.seconds > self._wanted_for:
            self.abort(Undecided("the job was cancelled"))
        return self._over.is_set()

    def result(self, tick: Callable[[Any, float], None] = lambda *_: None) -> Answer:
        """The work's answer or its error, `Undecided` at a limit, or `WorkerDied`.

        `tick` is told the last draft and the seconds so far, many times a second. It may raise.
        It also gets the final draft before a crash, which may have come between two looks.
        """
        while not self.wait(POLL_SECONDS):
            tick(self.draft, self.seconds)
        if isinstance(self.error, InternalError):
            tick(self.draft, self.seconds)
        if self.error is not None:
            raise self.error
        return self._answer

    def cancel(self, after: float) -> None:
        """Have `wait` kill the worker, unless the work takes no more than so many seconds."""
        self._wanted_for = after

    def abort(self, error: Exception) -> None:
        """Kill the worker, and end the job with this error."""
        self.take(Reply.ERROR, error)  # first, or the death would pass for the cause
        self._worker.kill()

    def take(self, kind: Reply, content: Any) -> None:
        """Record a message from the worker. The first answer or error stands."""
        match kind:
            case Reply.STARTED:
                self._began = min(self._began, time.monotonic())
                self._held_before = content / MEGABYTE
            case Reply.DRAFT:
                self.draft = content
            case Reply.FILE:
                self.file = content
            case Reply.ANSWER | Reply.ERROR if self._ending.acquire(blocking=False):
                self._answer, self.error = content, content if kind is Reply.ERROR else None
                self._over.set()
                self.on_end()
