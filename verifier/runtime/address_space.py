"""Stops short of a cap on the address space, such as `ulimit -v` sets.

Under such a cap an allocation fails, where otherwise the system would end the process. Python and
the kernel then raise `MemoryError`, but PySAT's solvers abort, and z3 may crash. So work that
nears the cap raises `MemoryError` by itself.
"""

from __future__ import annotations

import gc
import math
import mmap
import sys
from contextlib import suppress

_RESERVE = 24 * 2**20  # bytes: for small solvers, for imports, and for giving an answer
_GROWTH = 2  # times its size: what a solver may ask for in one step, as it doubles its arrays
_M_ARENA_MAX = -8  # from malloc.h
_LIBRARIES = {"numpy": 112 * 2**20, "z3": 48 * 2**20}  # what importing each one maps


def is_capped() -> bool:
    return min(_caps()) < math.inf


def require_room(extra: float = 0) -> None:
    """Raises `MemoryError` unless so many bytes can be mapped, and leave a reserve."""
    if is_capped() and _spare() < _RESERVE + extra:
        raise MemoryError


def require_room_to_import(library: str) -> None:
    """A library that fails to load raises what it likes, or ends the process."""
    require_room(0 if library in sys.modules else _LIBRARIES.get(library, 0))


def keep_one_heap() -> None:
    """glibc would map 64 MB for each new thread, and keep much of what that thread frees.

    This holds for the whole process, so a caller's is left alone unless it is under a cap.
    """
    _tell_glibc("mallopt", _M_ARENA_MAX, 1)


def release_memory() -> None:
    """Return to the system what abandoned work has left behind."""
    gc.collect()
    _tell_glibc("malloc_trim", 0)


def _tell_glibc(function: str, *arguments: int) -> None:
    with suppress(ImportError, AttributeError):  # other C libraries lack these functions
        if sys.platform == "linux":
            import ctypes

            getattr(ctypes.CDLL(None), function)(*map(ctypes.c_long, arguments))


class Headroom:
    """For one solver. All that the process gains from now on is taken to be the solver's."""

    def __init__(self) -> None:
        require_room()
        self._spare_before = _spare()

    def require(self, extra: int = 0) -> None:
        """Before each call. `extra` is what the solver is about to be given, in bytes."""
        if self._spare_before < math.inf:
            require_room(_GROWTH * (max(0, self._spare_before - _spare()) + extra))


def _caps() -> list[float]:
    """On all mappings, and on those of data."""
    if sys.platform != "linux":  # no other system says how much is in use
        return [math.inf, math.inf]
    import resource

    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return [math.inf if cap == resource.RLIM_INFINITY else cap for cap in caps]


def _spare() -> float:
    if not is_capped():
        return math.inf
    try:
        with open("/proc/self/statm", "rb") as statm:
            pages = statm.read().split()
    except OSError:
        return math.inf
    return min(cap - int(pages[k]) * mmap.PAGESIZE for cap, k in zip(_caps(), (0, 5), strict=True))
