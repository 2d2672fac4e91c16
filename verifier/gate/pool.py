"""Where tasks run: the shape of a pool, and the one on this machine."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from starfree.gate.isolation import run_isolated
from starfree.gate.task import Answer, Task
from starfree.runtime.cores import cores


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Task], Future[Answer]]
    width: Callable[[], int]  # tasks at a time; raises `InputError` once none can run


@contextmanager
def local_pool(jobs: int | None) -> Iterator[Pool]:
    """Threads that each wait for one process. Leaving the block ends those that still run."""
    width, over = jobs or cores(), threading.Event()
    with ThreadPoolExecutor(width) as executor:
        try:
            yield Pool(
                lambda task: executor.submit(run_isolated, pickle.dumps(task), over.is_set),
                lambda: width,
            )
        finally:
            over.set()
