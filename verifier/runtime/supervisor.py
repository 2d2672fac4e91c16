"""Makes `timeout` and `memory` hard limits, by doing the work in a child process.

The child polls its budget, and nearly always stops by itself. Where it cannot (inside a solver,
say), it is killed, and the last draft that it sent becomes the answer. Where there is no `fork`,
the polling is all there is.

The caller must have no threads: a forked child would inherit their locks, and not the threads.
"""

from __future__ import annotations

import gc
import math
import os
import pickle
import select
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Generic, NoReturn, Protocol, TypeVar

from starfree.core.errors import InputError, InternalError
from starfree.core.options import Options
from starfree.results import Result
from starfree.runtime.address_space import is_capped
from starfree.runtime.budget import (
    EXHAUSTED,
    MEGABYTE,
    out_of_memory,
    out_of_time,
    resident_bytes,
    why,
)
from starfree.runtime.lifeline import die_with, kill_group

_GRACE_SECONDS = 0.4
_GRACE_MEGABYTES = 24
_POLL_SECONDS = 0.01

_DRAFT, _ANSWER, _ERROR = range(3)  # the kinds of message from the child

PartialResult = TypeVar("PartialResult")
Answer = TypeVar("Answer", covariant=True)


class Job(Protocol[PartialResult, Answer]):
    """Work whose drafts and answer can be pickled."""

    @property
    def options(self) -> Options: ...

    def perform(self, watch: Callable[[PartialResult], None]) -> Answer:
        """Do the work, and tell `watch` each draft."""

    def cut_short(self, draft: PartialResult | None, reason: str, seconds: float) -> Answer:
        """The answer when a limit ends the work from outside."""


def supervise(
    job: Job[PartialResult, Answer], tick: Callable[[PartialResult | None, float], None]
) -> Answer:
    """The job's answer, or its exception. However this ends, the child's process group is gone.

    `tick` is told the last draft and the seconds so far, many times a second. It may raise.
    """
    if not hasattr(os, "fork"):
        return attempt(job, lambda _: None)
    (inbox, outbox), (lifeline, held) = os.pipe(), os.pipe()
    child = os.fork()
    if not child:
        os.close(held)
        _work(job, outbox, lifeline)
    os.close(outbox)
    watch = _Watch(job, child, inbox)
    try:
        return watch.wait(tick)
    except EOFError:
        pass
    finally:
        kill_group(child)
        _, status = os.waitpid(child, 0)
        for descriptor in (inbox, lifeline, held):
            os.close(descriptor)
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL:
        return watch.cut_short("the system ended the check, perhaps for lack of memory")
    death = f"the checking process died with status {os.waitstatus_to_exitcode(status)}"
    if is_capped():  # native code may abort when an allocation fails
        return watch.cut_short(f"{death}, under a cap on memory")
    raise InternalError(death)


def portable(error: Exception) -> InputError | InternalError:
    """The error in a form that survives pickling, which would drop where it came from."""
    if isinstance(error, InputError | InternalError):
        return error
    frame = error.__traceback__
    while frame is not None and frame.tb_next is not None:
        frame = frame.tb_next
    if frame is None:
        return InternalError(repr(error))
    module = frame.tb_frame.f_globals.get("__name__")
    return InternalError(f"{error!r} in {module}, line {frame.tb_lineno}")


def attempt(job: Job[PartialResult, Answer], watch: Callable[[PartialResult], None]) -> Answer:
    """The job's answer in this process, where only its own polling keeps the limits."""
    try:
        return job.perform(watch)
    except EXHAUSTED as stop:
        return job.cut_short(None, why(stop), 0.0)


def overrun(options: Options, seconds: float, process: int, bytes_before: int) -> str | None:
    """The limit that a process has passed by so much that it will not stop by itself, if any."""
    if seconds > options.timeout + _GRACE_SECONDS:
        return str(out_of_time(options.timeout))
    if resident_bytes(process) - bytes_before > (options.memory + _GRACE_MEGABYTES) * MEGABYTE:
        return str(out_of_memory(options.memory))
    return None


def collect_rarely() -> None:
    """For a process of our own. Terms hold no cycles, and looking for some is slow."""
    gc.set_threshold(200_000)


def cut_result(draft: Result | None, options: Options, reason: str, seconds: float) -> Result:
    """What a check comes to when it is ended from outside."""
    if draft is None:
        draft = Result("unknown", max_length=options.max_length)
    return replace(draft, reason=reason if draft.verdict == "unknown" else None, seconds=seconds)


def _work(job: Job[PartialResult, Answer], outbox: int, lifeline: int) -> NoReturn:
    def send(kind: int, content: object) -> None:
        data = pickle.dumps((kind, content))
        pipe.write(len(data).to_bytes(8) + data)
        pipe.flush()

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # its group is in a terminal's background
        os.setpgid(0, 0)
        die_with(lifeline)
        if job.options.timeout < 10**8:  # for an orphan whose solver never gives up the GIL
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(math.ceil(job.options.timeout) + 5)
        with open(outbox, "wb", closefd=False) as pipe:
            try:
                send(_ANSWER, attempt(job, lambda draft: send(_DRAFT, draft)))
            except Exception as error:
                send(_ERROR, portable(error))
    finally:
        os._exit(2)


class _Watch(Generic[PartialResult, Answer]):
    def __init__(self, job: Job[PartialResult, Answer], child: int, inbox: int) -> None:
        self._job = job
        self._child = child
        self._inbox = inbox
        self._start = time.monotonic()
        self._received = bytearray()
        self._draft: PartialResult | None = None

    def wait(self, tick: Callable[[PartialResult | None, float], None]) -> Answer:
        """Raises `EOFError` if the child dies without an answer."""
        bytes_before = resident_bytes()
        while True:
            if select.select([self._inbox], [], [], _POLL_SECONDS)[0]:
                data = os.read(self._inbox, 2**20)
                if not data:
                    raise EOFError
                self._received += data
            while len(self._received) >= (end := 8 + int.from_bytes(self._received[:8])):
                kind, content = pickle.loads(self._received[8:end])  # from our own child
                del self._received[:end]
                if kind == _ERROR:
                    raise content
                if kind == _ANSWER:
                    answer: Answer = content
                    return answer
                self._draft = content
            elapsed = time.monotonic() - self._start
            if reason := overrun(self._job.options, elapsed, self._child, bytes_before):
                return self.cut_short(reason)
            tick(self._draft, elapsed)

    def cut_short(self, reason: str) -> Answer:
        return self._job.cut_short(self._draft, reason, time.monotonic() - self._start)
