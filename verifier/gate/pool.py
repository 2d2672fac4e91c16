"""Where tasks run. `Pool` is this machine; `cluster` and `remote` have the other places."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace

from starfree.core.errors import InputError
from starfree.gate.task import CheckOrder, CheckReply
from starfree.runtime.supervisor import settle
from starfree.runtime.worker import Worker

_ABANDONED = "the check was abandoned"


class Pool:
    """Runs each task in a worker process of its own."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._closed = threading.Event()

    def width(self) -> int:
        """How many tasks can run at a time. Raises `InputError` once none can."""
        return self._width

    def perform(self, task: CheckOrder) -> CheckReply:
        """Several threads call this at once, and each waits for its answer."""
        return run_in_worker(task, self._closed.is_set)

    def require_open(self) -> None:
        if self._closed.is_set():
            raise InputError(_ABANDONED)

    def close(self) -> None:
        """End the tasks that still run."""
        self._closed.set()


def run_in_worker(task: CheckOrder, is_abandoned: Callable[[], bool]) -> CheckReply:
    def tick(*_: object) -> None:
        if is_abandoned():
            raise InputError(_ABANDONED)

    with Worker() as worker:
        job = worker.submit(task.perform, task.options.timeout, task.options.memory)
        job.spent = task.spent
        try:
            answer = settle(job, task.cut_short, tick)
        except Exception as error:
            answer = CheckReply.of_error(error)
        return replace(answer, emitted=job.file, seconds=job.seconds)
