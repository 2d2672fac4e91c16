"""A pool of Dask workers."""

from __future__ import annotations

import logging
import pickle
import sys
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib import import_module
from typing import Any
from uuid import uuid4

from starfree.core.errors import InputError
from starfree.core.extras import require_extra
from starfree.core.version import VERSION
from starfree.gate.pool import Pool
from starfree.gate.task import CheckOrder, CheckReply

_CLOSE_SECONDS = 1.0


class Cluster(Pool):
    """Runs each task on a thread of a Dask worker, which starts a worker process for it."""

    def __init__(self, address: str, jobs: int | None) -> None:
        super().__init__(jobs or sys.maxsize)
        self._address = address
        self._client = _connect(address)
        try:
            self.width()
            from starfree.gate.dask_worker import Cancellations

            self._client.register_plugin(Cancellations())
        except BaseException:
            self.close()
            raise

    def width(self) -> int:
        return min(_threads(self._client, self._address), self._width)

    def perform(self, task: CheckOrder) -> CheckReply:
        from starfree.gate.dask_worker import KEY_PREFIX, perform

        key = f"{KEY_PREFIX}{uuid4().hex}"
        future = self._client.submit(perform, VERSION, key, pickle.dumps(task), key=key)
        try:
            answer: CheckReply = future.result()
        except CancelledError:
            return CheckReply(error="the cluster dropped this check")
        return answer

    def close(self) -> None:
        """This releases the tasks, which ends those that still run."""
        super().close()
        with suppress(Exception):  # the reports stand, whatever has become of the scheduler
            self._client.close(timeout=_CLOSE_SECONDS)


def _connect(address: str) -> Any:
    hint = "give the address of a running scheduler, as in tcp://HOST:8786"
    if not address.strip():
        raise InputError("--dask has no address", hint)
    distributed = require_extra("distributed", "dask", "--dask")
    # Each failure is reported once, as an error; Dask would also log it, with a traceback.
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return distributed.Client(address, set_as_default=False)
    except Exception as error:
        message = f"cannot reach a Dask scheduler at {address}: {error}"
        raise InputError(message, hint) from None


def _threads(client: Any, address: str) -> int:
    """Of all workers. A cluster without any gets as long to find one as a connection would."""
    patience = import_module("dask").config.get("distributed.comm.timeouts.connect")
    try:
        while not (threads := sum(client.nthreads().values())):
            client.wait_for_workers(1, timeout=patience)
    except TimeoutError:
        raise InputError(f"the Dask scheduler at {address} has no workers") from None
    except Exception as error:
        raise InputError(f"lost the Dask scheduler at {address}: {error}") from None
    return int(threads)
