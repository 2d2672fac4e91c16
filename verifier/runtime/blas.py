"""Gives a caller's process, for a while, the setting that `cores.ONE_THREAD` gives our own."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from starfree.runtime.cores import ONE_THREAD

# OpenBLAS's functions, as numpy 2, numpy 1 and a system's own library name them.
_NAMES = ("scipy_openblas_{}64_", "openblas_{}64_", "openblas_{}")

_lock = threading.Lock()
_earlier: list[int] = []  # the count that each open block has found; the first is the caller's


@cache
def thread_controls() -> tuple[Callable[[], int], Callable[[int], None]] | None:
    """What reads and sets the count of numpy's threads, if it uses OpenBLAS."""
    from numpy.linalg import _umath_linalg

    for name in _NAMES:
        with suppress(OSError, AttributeError):
            library = ctypes.CDLL(_umath_linalg.__file__)  # with the libraries that it links
            return library[name.format("get_num_threads")], library[name.format("set_num_threads")]
    return None


@contextmanager
def one_thread() -> Iterator[None]:
    """The count belongs to the process, so it comes back when the last such block ends."""
    if ONE_THREAD.keys() & os.environ or (controls := thread_controls()) is None:
        yield
        return
    count, set_count = controls
    with _lock:
        _earlier.append(count())
        set_count(1)
    try:
        yield
    finally:
        with _lock:
            set_count(_earlier.pop())
