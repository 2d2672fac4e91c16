"""Runs every check on a pool, whatever the others come to."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import partial

from starfree.core.errors import InputError
from starfree.gate.entry import Entry
from starfree.gate.pool import Pool
from starfree.gate.report import Report, judge
from starfree.gate.task import CheckOrder, CheckReply
from starfree.inputs.writing import write_file
from starfree.results.unfinished import cut_result
from starfree.runtime.budget import EXHAUSTED, why
from starfree.runtime.threads import within

_POLL_SECONDS = 0.5


def run_all(
    entries: Sequence[Entry], pool: Pool, tick: Callable[[int, float], None]
) -> list[Report]:
    """A report for each entry, in order. `tick` is told how many are done, and the seconds so far.

    Files are read when their check's turn comes, so that only those of running checks are held.
    The pool is closed in the end.
    """
    start, waiting = time.monotonic(), deque(range(len(entries)))
    running: dict[Future[CheckReply], int] = {}
    answers: dict[int, CheckReply] = {}
    with ThreadPoolExecutor(len(entries)) as threads, closing(pool):
        while waiting or running:
            try:
                width = pool.width()
            except InputError as error:
                answers |= dict.fromkeys([*waiting, *running.values()], CheckReply.of_error(error))
                break
            while waiting and len(running) < width:
                index = waiting.popleft()
                running[threads.submit(_answer, entries[index], pool)] = index
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                answers[running.pop(future)] = future.result()
            tick(len(answers), time.monotonic() - start)
    return [judge(entry, answers[index]) for index, entry in enumerate(entries)]


def _answer(entry: Entry, pool: Pool) -> CheckReply:
    """Any of the files may be a FIFO whose other end nobody opens."""
    began, options = time.monotonic(), entry.options
    try:
        answer = pool.perform(
            within(options.timeout, partial(CheckOrder.of, entry), pool.require_open)
        )
        if options.emit is not None and answer.emitted is not None:
            within(options.timeout, partial(write_file, options.emit, answer.emitted))
        for ending, content in answer.proof.items():
            within(options.timeout, partial(write_file, f"{options.certificate}{ending}", content))
    except EXHAUSTED as stop:
        seconds = time.monotonic() - began
        return CheckReply(
            cut_result(None, entry.query, options, why(stop), seconds), seconds=seconds
        )
    except Exception as error:
        return CheckReply.of_error(error)
    return replace(answer, emitted=None, proof={})
