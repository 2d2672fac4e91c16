"""The threads that starfree starts."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import TypeVar

from starfree.runtime.address_space import is_capped, keep_one_heap
from starfree.runtime.budget import out_of_time

T = TypeVar("T")
# Work gets grace past its time limit, since it gives a better answer if it stops by itself.
GRACE_SECONDS = 0.4
POLL_SECONDS = 0.01  # between two looks at a worker


class Thread(threading.Thread):
    """A daemon thread that runs under its creator's configuration."""

    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(target=copy_context().run, args=(work,), name="starfree", daemon=True)

    def start(self) -> None:
        """Raises `MemoryError` if there is no room for its stack."""
        if is_capped():
            keep_one_heap()
        try:
            super().start()
        except RuntimeError as error:
            raise MemoryError from error

    def finish(self) -> None:
        """Wait for its end, if it was started."""
        if self.is_alive():
            self.join()


def within(seconds: float, work: Callable[[], T], tick: Callable[[], None] = lambda: None) -> T:
    """The result of work that may block for ever, such as opening a FIFO, or else `Undecided`.

    Nothing can interrupt such a call, so its thread is then left behind. `tick` may raise.
    """
    from concurrent.futures import Future

    outcome, deadline = Future[T](), time.monotonic() + seconds

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = Thread(attempt)
    thread.start()
    while thread.is_alive():
        if time.monotonic() > deadline + GRACE_SECONDS:
            raise out_of_time(seconds)
        tick()
        thread.join(POLL_SECONDS)
    return outcome.result()
