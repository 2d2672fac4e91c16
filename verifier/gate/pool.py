"""Where tasks run: an executor, and what to give it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from starfree.gate.isolation import run_isolated
from starfree.gate.task import Answer


@dataclass(frozen=True)
class Pool:
    executor: Executor
    perform: Callable[[bytes], Answer]  # on a pickled task
    width: Callable[[], int]  # tasks at a time; raises `InputError` once none can run


@contextmanager
def local_pool(jobs: int | None) -> Iterator[Pool]:
    """Threads that each wait for one process. Leaving the block ends those that still run."""
    width, over = jobs or _cores(), threading.Event()
    with ThreadPoolExecutor(width) as executor:
        try:
            yield Pool(executor, partial(run_isolated, abandoned=over.is_set), lambda: width)
        finally:
            over.set()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
