"""Constructions of the same automaton take turns, until one is done."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from starfree.automata.kernel._kernel import Automaton
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.scheduler import Scheduler

# Told before each step how many are left, that one included.
Pace: TypeAlias = Callable[[int], None]
Construction: TypeAlias = Callable[[Pace], Automaton]


class _Gauge:
    """Times the steps of a construction, by a clock that stands still between its turns."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._left, self._began, self._slowest = 1, 0.0, 0.0

    def pace(self, left: int) -> None:
        now = self._clock()
        self._left, self._began, self._slowest = left, now, max(self._slowest, now - self._began)

    def outlook(self, now: float) -> float:
        """The seconds to the end, if every step is like the slowest so far."""
        return self._left * max(self._slowest, now - self._began)


def race(constructions: Sequence[Construction], budget: Budget) -> Automaton:
    """The one that looks nearest to its end is favoured. One that meets a limit drops out.

    If all drop out, each has the memory to itself in the end.
    """
    settings = budget.configuration.constructions
    crowded_out: list[Construction] = []
    with Scheduler[Automaton](settings.quantum) as scheduler:
        gauges = {str(k): _Gauge(scheduler.clock) for k in range(len(constructions))}
        for (name, gauge), construction in zip(gauges.items(), constructions, strict=True):
            scheduler.start(name, partial(construction, gauge.pace), 1)
        while gauges:
            nearest = min(gauges, key=lambda k: gauges[k].outlook(scheduler.seconds.get(k, 0.0)))
            for name in gauges:
                scheduler.weigh(name, settings.favour if name == nearest else 1)
            try:
                if (automaton := scheduler.step()[1]) is not None:
                    return automaton
            except EXHAUSTED:
                scheduler.stop(scheduler.current)
                del gauges[scheduler.current]
                if not (gauges or crowded_out):
                    raise
                crowded_out.append(constructions[int(scheduler.current)])
            budget.check()
    *others, last = crowded_out[:-1]
    for construction in others:
        with suppress(*EXHAUSTED):
            return construction(lambda _: None)
    return last(lambda _: None)
