"""A pool of Dask workers."""

from __future__ import annotations

import logging
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from starfree.core.errors import InputError
from starfree.core.version import VERSION
from starfree.gate.isolation import run_isolated
from starfree.gate.pool import Pool
from starfree.gate.task import Answer

_CLOSE_SECONDS = 1.0


@contextmanager
def dask_pool(address: str, jobs: int | None) -> Iterator[Pool]:
    """Leaving the block releases the tasks, which ends those that still run."""
    client = _connect(address)
    try:
        _threads(client, address)
        executor, perform = client.get_executor(pure=False), partial(_perform, VERSION)
        yield Pool(
            lambda task: executor.submit(perform, pickle.dumps(task)),
            lambda: min(threads := _threads(client, address), jobs or threads),
        )
    finally:
        with suppress(Exception):  # the reports stand, whatever has become of the scheduler
            client.close(timeout=_CLOSE_SECONDS)


def _connect(address: str) -> Any:
    hint = "give the address of a running scheduler, as in tcp://HOST:8786"
    if not address.strip():
        raise InputError("--dask has no address", hint)
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        hint = "install starfree with its extra, starfree[dask], or `pip install distributed`"
        raise InputError(f"--dask needs the package distributed: {error}", hint) from None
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


def _perform(version: str, task: bytes) -> Answer:
    """On a worker. Dask cannot stop a running task, so the task looks whether it is wanted."""
    if version != VERSION:
        raise InputError(f"a Dask worker has starfree {VERSION}, and not {version}")
    worker = import_module("distributed").get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    return run_isolated(task, lambda: state.state == "cancelled")
