"""What runs on a Dask worker. Dask cannot stop a task, so the task looks whether it is wanted."""

from __future__ import annotations

import pickle
from typing import Any

from distributed import WorkerPlugin

from starfree.core.errors import InputError
from starfree.core.version import VERSION
from starfree.gate.pool import run_in_worker
from starfree.gate.task import CheckReply

KEY_PREFIX = "starfree-"
_cancelled: set[str] = set()


class Cancellations(WorkerPlugin):
    """Learns of the tasks that are released while they run, as when their gate has ended."""

    name = "starfree-cancellations"
    idempotent = True

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        was_running = start == "executing" and str(key).startswith(KEY_PREFIX)
        if was_running and finish in ("released", "cancelled"):
            _cancelled.add(key)


def perform(version: str, key: str, task: bytes) -> CheckReply:
    if version != VERSION:
        raise InputError(f"a Dask worker has starfree {VERSION}, and not {version}")
    try:
        return run_in_worker(pickle.loads(task), lambda: key in _cancelled)
    finally:
        _cancelled.discard(key)
