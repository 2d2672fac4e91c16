"""Time and memory for one call. Every long loop polls a `Budget`."""

from __future__ import annotations

import copy
import math
import mmap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from starfree.core import configuration
from starfree.core.errors import Limit, Undecided
from starfree.runtime.address_space import is_capped, require_room

MEGABYTE = 2**20
_TICKS_PER_CHECK = 256
_SECONDS_PER_READING = 0.005  # of the memory in use

# Called whenever this thread polls any budget. It may pause the thread, or raise.
on_poll: ContextVar[Callable[[], None] | None] = ContextVar("on_poll", default=None)


def give_way() -> None:
    """Let a scheduler pause this thread. A loop that checks no budget must call it itself."""
    if (polled := on_poll.get()) is not None:
        polled()


@contextmanager
def keeping_the_turn() -> Iterator[None]:
    """No scheduler pauses this thread in the block. Budgets still end it."""
    token = on_poll.set(None)
    try:
        yield
    finally:
        on_poll.reset(token)


def resident_bytes(process: int | None = None) -> int:
    """The memory that a process (by default this one) holds, or 0 if it has ended."""
    try:
        with open(f"/proc/{process or 'self'}/statm", "rb") as statm:
            return int(statm.read().split()[1]) * mmap.PAGESIZE
    except OSError:
        import psutil  # only here, since it is slow to import

        try:
            return psutil.Process(process).memory_info().rss
        except psutil.Error:
            return 0


def out_of_time(seconds: float) -> Undecided:
    return _reached(Limit.TIME, f"the time limit of {seconds:g} s was reached")


def out_of_memory(megabytes: float) -> Undecided:
    return _reached(Limit.MEMORY, f"the memory limit of {megabytes:g} MB was reached")


def _reached(limit: Limit, message: str) -> Undecided:
    stop = Undecided(message)
    stop.limit = limit
    return stop


class Budget:
    """Raises `Undecided` once the time is up, or the process has grown by the memory limit."""

    def __init__(self, seconds: float = math.inf, megabytes: float = math.inf) -> None:
        self.configuration = configuration.current()
        self._seconds = seconds
        self._megabytes = megabytes
        self._start = self._last_reading = time.monotonic()
        self._deadline = self._start + seconds
        self._ceiling = megabytes * MEGABYTE + (resident_bytes() if megabytes < math.inf else 0)
        self._watched = megabytes < math.inf or is_capped()
        self._ticks = 0

    def __enter__(self) -> Budget:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        """In a `with` block, a failed allocation is `Undecided` too."""
        if isinstance(error, MemoryError):
            raise as_undecided(error) from None

    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def remaining(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def spare_megabytes(self) -> float:
        return (self._ceiling - resident_bytes()) / MEGABYTE

    def share(self, fraction: float, at_most: float = math.inf) -> Budget:
        """A budget with the same memory and a part of the time that is left."""
        part = copy.copy(self)
        part._deadline = time.monotonic() + min(self.remaining() * fraction, at_most)
        return part

    def cut(self, fraction: float) -> None:
        """Keep only a part of the time that is left, for all who hold this budget."""
        self._deadline = time.monotonic() + self.remaining() * fraction

    def at_least(self, seconds: float) -> Budget:
        """This budget, extended if less than so much of it is left."""
        longer = copy.copy(self)
        longer._deadline = max(self._deadline, time.monotonic() + seconds)
        return longer

    def check(self, extra: int = 0) -> None:
        """Stop here if a limit is passed, or would be by allocating `extra` bytes."""
        give_way()
        now = time.monotonic()
        if now >= self._deadline:
            raise out_of_time(self._seconds)
        if self._watched and (extra or now > self._last_reading + _SECONDS_PER_READING):
            self._last_reading = now
            if resident_bytes() + extra > self._ceiling:
                raise out_of_memory(self._megabytes)
            require_room(extra)

    def tick(self) -> None:
        """A `check` that is cheap enough for inner loops."""
        self._ticks += 1
        if not self._ticks % _TICKS_PER_CHECK:
            self.check()


# What ends a computation without an answer, and without being anyone's mistake.
EXHAUSTED = (Undecided, MemoryError)


def as_undecided(stop: BaseException) -> Undecided:
    """One of the `EXHAUSTED` exceptions, in the form that says which limit was reached."""
    if isinstance(stop, Undecided):
        return stop
    return _reached(Limit.MEMORY, "no more memory could be allocated")


def why(stop: BaseException) -> str:
    """One of the `EXHAUSTED` exceptions, as the reason that a result gives."""
    return str(as_undecided(stop))
