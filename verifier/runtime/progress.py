"""How a computation says how far it is, so that a scheduler can favour the one nearest its end."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar


class Gauge:
    """Times the steps of one task, by a clock that stands still between its turns."""

    def __init__(self, clock: Callable[[], float], now: float) -> None:
        self.inner = 0.0  # the outlook of the tasks that this one runs in its present step
        self._clock = clock
        self._left, self._began, self._slowest = 1.0, now, 0.0

    def pace(self, left: float) -> None:
        """A step begins, and so many are left, that one included."""
        now = self._clock()
        self._left, self._began, self._slowest = left, now, max(self._slowest, now - self._began)
        self.inner = 0.0

    def outlook(self, now: float) -> float:
        """The seconds to the end, if every step is like the slowest so far."""
        return max(self.inner, self._left * max(self._slowest, now - self._began))


# That of the task which this thread runs.
current_gauge: ContextVar[Gauge | None] = ContextVar("current_gauge", default=None)


def pace(left: float) -> None:
    """Call it before each step. A search with no known end gives the steps that it expects."""
    if (gauge := current_gauge.get()) is not None:
        gauge.pace(left)
