"""What runs on a Dask worker. Dask cannot stop a task, so the task looks whether it is wanted."""

from __future__ import annotations

import pickle
from typing import Any

from distributed import WorkerPlugin

from starfree.core.errors import InputError
from starfree.core.version import VERSION
from starfree.gate.pool import run_in_worker
from starfree.gate.task import Answer

KEY_PREFIX = "starfree-"
_cancelled: set[str] = set()


class Cancellations(WorkerPlugin):
    """Learns of the tasks that are released while they run, as when their gate has ended."""

    name = "starfree-cancellations"
    idempotent = True

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if finish == "cancelled" and str(key).startswith(KEY_PREFIX):
            _cancelled.add(key)
        else:
            _cancelled.discard(key)


def perform(version: str, key: str, task: bytes) -> Answer:
    if version != VERSION:
        raise InputError(f"a Dask worker has starfree {VERSION}, and not {version}")
    return run_in_worker(pickle.loads(task), lambda: key in _cancelled)
