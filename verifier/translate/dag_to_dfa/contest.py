"""Constructions of the same automaton take turns, until one is done."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from starfree.automata.kernel._kernel import Automaton
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.progress import pace
from starfree.runtime.scheduler import Scheduler

# Told before each step how many are left, that one included.
Pace: TypeAlias = Callable[[int], None]
Construction: TypeAlias = Callable[[Pace], Automaton]
_FAVOUR = 4  # times as many turns go to the construction that looks nearest to its end


def race(constructions: Sequence[Construction], budget: Budget) -> Automaton:
    """The one that looks nearest to its end is favoured. One that meets a limit drops out.

    If all drop out, each has the memory to itself in the end.
    """
    settings = budget.configuration.constructions
    crowded_out: list[Construction] = []
    with Scheduler[Automaton](settings.quantum) as scheduler:
        running = {str(k): each for k, each in enumerate(constructions)}
        for name, construction in running.items():
            scheduler.start(name, partial(construction, pace), 1)
        while running:
            nearest = min(running, key=scheduler.outlook)
            for name in running:
                scheduler.weigh(name, _FAVOUR if name == nearest else 1)
            try:
                if (automaton := scheduler.step()[1]) is not None:
                    return automaton
            except EXHAUSTED:
                scheduler.stop(scheduler.current)
                stopped = running.pop(scheduler.current)
                if not (running or crowded_out):
                    raise
                crowded_out.append(stopped)
            budget.check()
    *others, last = crowded_out[:-1]  # the last to drop out already had the memory to itself
    for construction in others:
        with suppress(*EXHAUSTED):
            return construction(lambda _: None)
    return last(lambda _: None)
