"""Works on batches side by side. The kernels, and numpy on large arrays, let go of the GIL."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import TypeVar

import numpy as np

from starfree.runtime.budget import on_poll
from starfree.runtime.threads import Thread

Batch = TypeVar("Batch")
Found = TypeVar("Found")
_threads = ContextVar("threads", default=1)


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """In the block, `for_each` takes up to so many."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


class _Abandoned(BaseException):
    """Unwinds a batch once another has failed."""


def for_each(work: Callable[[Batch], Found], batches: Sequence[Batch]) -> list[Found]:
    """The results in order, which do not depend on the number of threads.

    A scheduler's task takes no other thread, since the scheduler could not pause or end that.
    """
    if (count := min(_threads.get(), len(batches))) < 2 or on_poll.get():
        return list(map(work, batches))
    pending, found, errors = deque(enumerate(batches)), dict[int, Found](), list[BaseException]()

    def stop_after_an_error() -> None:
        if errors:
            raise _Abandoned

    def drain() -> None:
        on_poll.set(stop_after_an_error)
        try:
            with np.errstate(all="ignore"):
                while not errors and (taken := _next(pending)) is not None:
                    found[taken[0]] = work(taken[1])
        except BaseException as error:
            errors.append(error)

    others = [Thread(drain) for _ in range(count - 1)]
    try:
        with suppress(MemoryError):
            for thread in others:
                thread.start()
        copy_context().run(drain)
        for thread in others:
            thread.finish()
    except BaseException as interrupt:
        errors.append(interrupt)
        raise
    if errors:  # Ctrl-C counts even if a limit was reached just before
        raise next((each for each in errors if isinstance(each, KeyboardInterrupt)), errors[0])
    return [found[k] for k in range(len(batches))]


def _next(pending: deque[Batch]) -> Batch | None:
    try:
        return pending.popleft()
    except IndexError:
        return None
