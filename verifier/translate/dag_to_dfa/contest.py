"""Constructions of the same automaton take turns, until one is done."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeAlias

from starfree.automata.kernel._kernel import Automaton
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.scheduler import Task

# Told before each step how many are left, that one included.
Pace: TypeAlias = Callable[[int], None]
Construction: TypeAlias = Callable[[Pace], Automaton]


class _Gauge:
    """Times the steps of a construction, by a clock that stands still between its turns."""

    def __init__(self) -> None:
        self.idle = 0.0  # the time of day, less this clock
        self._left, self._began, self._slowest = 1, 0.0, 0.0

    def pace(self, left: int) -> None:
        now = time.monotonic() - self.idle
        self._left, self._began, self._slowest = left, now, max(self._slowest, now - self._began)

    def outlook(self, now: float) -> float:
        """The seconds to the end, if every step is like the slowest so far."""
        return self._left * max(self._slowest, now - self._began)


class _Runner:
    def __init__(self, construction: Construction) -> None:
        self.construction = construction
        self.gauge = _Gauge()
        self.turn = Task(partial(construction, self.gauge.pace))
        self.charged = 0.0  # its seconds, less the favour

    def outlook(self) -> float:
        return self.gauge.outlook(self.turn.seconds)

    def advance(self, seconds: float, favour: int) -> Automaton | None:
        before = self.turn.seconds
        self.gauge.idle = time.monotonic() - before
        automaton = self.turn.advance(seconds)
        self.charged += (self.turn.seconds - before) / favour
        return automaton


def race(constructions: Sequence[Construction], budget: Budget) -> Automaton:
    """One that meets a limit drops out. If all do, each has the memory to itself in the end."""
    settings = budget.configuration.constructions
    crowded_out: list[Construction] = []
    with ExitStack() as stack:
        runners = [_Runner(construction) for construction in constructions]
        for runner in runners:
            stack.callback(runner.turn.close)
        while runners:
            runner = min(runners, key=lambda each: each.charged)
            favour = settings.favour if runner is min(runners, key=_Runner.outlook) else 1
            try:
                if (automaton := runner.advance(settings.quantum, favour)) is not None:
                    return automaton
            except EXHAUSTED:
                runners.remove(runner)
                if not (runners or crowded_out):
                    raise
                crowded_out.append(runner.construction)
            budget.check()
    *others, last = crowded_out[:-1]
    for construction in others:
        with suppress(*EXHAUSTED):
            return construction(lambda _: None)
    return last(lambda _: None)
