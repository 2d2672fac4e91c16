"""Gives a caller's process, for a while, the setting that `cores.ONE_THREAD` gives our own."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy  # noqa: F401  (it loads the library that is to be found)
from threadpoolctl import ThreadpoolController

from starfree.runtime.cores import ONE_THREAD

_lock = threading.Lock()
# For each open block, what brings back the count that it found. The first found the caller's.
_restorers: list[Callable[[], None]] = []


@cache
def _openblas() -> ThreadpoolController:
    return ThreadpoolController().select(internal_api="openblas")


@contextmanager
def one_thread() -> Iterator[None]:
    """The count belongs to the process, so it comes back when the last such block ends."""
    if ONE_THREAD.keys() & os.environ:
        yield
        return
    with _lock:
        _restorers.append(_openblas().limit(limits=1).restore_original_limits)
    try:
        yield
    finally:
        with _lock:
            _restorers.pop()()
