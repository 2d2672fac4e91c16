"""Runs work in a process of its own, which makes `timeout` and `memory` hard limits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from starfree.core.errors import Undecided
from starfree.core.options import Options
from starfree.runtime.address_space import is_capped
from starfree.runtime.budget import EXHAUSTED, why
from starfree.runtime.job import Job, WorkerDied
from starfree.runtime.protocol import Answer, Work
from starfree.runtime.worker import Worker, can_spawn

# The answer for work that a limit has ended, from its last draft, the reason and the seconds.
CutShort = Callable[[Any, str, float], Answer]
Tick = Callable[[Any, float], None]


def supervise(
    work: Work[Answer],
    options: Options,
    cut_short: CutShort[Answer],
    tick: Tick,
    spent: float = 0.0,
) -> Answer:
    """For a caller without threads. However this ends, the worker's process group is gone.

    `spent` is the part of the time that getting the inputs has taken.
    """
    with Worker(fork=True, quiet=False) as worker:
        if worker.forks or can_spawn():
            job = worker.submit(work, options.timeout, options.memory)
            job.spent = spent
            return settle(job, cut_short, tick)
    try:
        return work(lambda _: None)  # here only its own polling keeps the limits
    except EXHAUSTED as stop:
        return cut_short(None, why(stop), 0.0)


def settle(job: Job[Answer], cut_short: CutShort[Answer], tick: Tick) -> Answer:
    """As `job.result`, with an answer at a limit, and after a death that memory may have caused."""
    try:
        return job.result(tick)
    except Undecided as stop:
        reason = str(stop)
    except WorkerDied as death:
        if death.status == -9:  # SIGKILL
            reason = "the system ended the check, perhaps for lack of memory"
        elif is_capped():  # native code may abort when an allocation fails
            reason = f"{death}, under a cap on memory"
        else:
            raise
    return cut_short(job.draft, reason, job.seconds)
