"""Works on batches side by side. The kernels, and numpy on large arrays, let go of the GIL."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

from starfree.runtime.budget import keeping_the_turn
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


def for_each(work: Callable[[Batch], Found], batches: Sequence[Batch]) -> list[Found]:
    """The results in order, which do not depend on the number of threads."""
    if (count := min(_threads.get(), len(batches))) < 2:
        return list(map(work, batches))
    pending, found, errors = deque(enumerate(batches)), dict[int, Found](), list[BaseException]()

    def drain() -> None:
        try:
            with np.errstate(all="ignore"):
                while (taken := _next(pending)) is not None:
                    found[taken[0]] = work(taken[1])
        except BaseException as error:
            pending.clear()
            errors.append(error)

    with keeping_the_turn():  # a scheduler could pause only this thread
        others = [Thread(drain) for _ in range(count - 1)]
        with suppress(MemoryError):
            for thread in others:
                thread.start()
        drain()
        for thread in others:
            thread.finish()
    if errors:
        raise errors[0]
    return [found[k] for k in range(len(batches))]


def _next(pending: deque[Batch]) -> Batch | None:
    try:
        return pending.popleft()
    except IndexError:
        return None
