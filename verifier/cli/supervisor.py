"""Makes `--timeout` and `--memory` hard limits, by doing the work in a child process.

The child polls its budget, and nearly always stops by itself. Where it cannot (inside a solver,
say), it is killed, and the last draft that it sent becomes the answer. Where there is no `fork`,
the polling is all there is.
"""

from __future__ import annotations

import math
import os
import pickle
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from starfree.budget import EXHAUSTED, MEGABYTE, out_of_memory, out_of_time, resident_bytes, why
from starfree.cli.commands import Command, Draft
from starfree.cli.outcome import Outcome, failure
from starfree.errors import InternalError
from starfree.results import Result

_GRACE_SECONDS = 0.4
_GRACE_MEGABYTES = 24
_POLL_SECONDS = 0.01
_QUIET_SECONDS = 1.0  # before progress is shown


def supervise(command: Command) -> Outcome:
    if not hasattr(os, "fork"):
        return _perform(command, lambda _: None)
    (inbox, outbox), (lifeline, held) = os.pipe(), os.pipe()
    child = os.fork()
    if not child:
        os.close(held)
        _work(command, outbox, lifeline)
    os.close(outbox)
    watch = _Watch(command, child, inbox)
    try:
        outcome = watch.wait()
    finally:
        os.kill(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
        watch.show("")
        for descriptor in (inbox, lifeline, held):
            os.close(descriptor)
    if outcome is not None:
        return outcome
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL:
        return watch.cut_short("the system ended the check, perhaps for lack of memory")
    raise InternalError(
        f"the checking process died with status {os.waitstatus_to_exitcode(status)}"
    )


def _perform(command: Command, watch: Callable[[Draft], None]) -> Outcome:
    try:
        return command.perform(watch)
    except EXHAUSTED as stop:
        return command.cut_short(None, why(stop), 0.0)
    except Exception as error:
        return failure(error)


def _work(command: Command, outbox: int, lifeline: int) -> NoReturn:
    def die_with_parent() -> None:
        os.read(lifeline, 1)
        os._exit(2)

    def send(message: Draft | Outcome) -> None:
        data = pickle.dumps(message)
        pipe.write(len(data).to_bytes(8) + data)
        pipe.flush()

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if command.options.timeout < 10**8:  # for an orphan whose solver never gives up the GIL
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(math.ceil(command.options.timeout) + 5)
        threading.Thread(target=die_with_parent, daemon=True).start()
        with open(outbox, "wb", closefd=False) as pipe:
            send(_perform(command, send))
    finally:
        os._exit(2)


class _Watch:
    def __init__(self, command: Command, child: int, inbox: int) -> None:
        self._command = command
        self._child = child
        self._inbox = inbox
        self._start = time.monotonic()
        self._received = bytearray()
        self._draft: Draft = None
        self._shown = ""

    def wait(self) -> Outcome | None:
        """The outcome, or None if the child died without one."""
        options = self._command.options
        ceiling = resident_bytes() + (options.memory + _GRACE_MEGABYTES) * MEGABYTE
        while True:
            if select.select([self._inbox], [], [], _POLL_SECONDS)[0]:
                data = os.read(self._inbox, 2**20)
                self._received += data
                if (outcome := self._take_messages()) or not data:
                    return outcome
            elapsed = time.monotonic() - self._start
            if elapsed > options.timeout + _GRACE_SECONDS:
                return self.cut_short(out_of_time(options.timeout))
            if resident_bytes(self._child) > ceiling:
                return self.cut_short(out_of_memory(options.memory))
            if elapsed > _QUIET_SECONDS and sys.stderr.isatty():
                self.show(f"{elapsed:.0f} s: {self._progress()}")

    def cut_short(self, reason: str) -> Outcome:
        return self._command.cut_short(self._draft, reason, time.monotonic() - self._start)

    def _take_messages(self) -> Outcome | None:
        while len(self._received) >= (end := 8 + int.from_bytes(self._received[:8])):
            message = pickle.loads(self._received[8:end])  # from our own child, on a private pipe
            del self._received[:end]
            if isinstance(message, Outcome):
                return message
            self._draft = message
        return None

    def _progress(self) -> str:
        draft = self._draft
        if not isinstance(draft, Result) or draft.engine is None:
            return "working"
        if draft.counterexample:
            return f"found a counterexample of length {draft.counterexample.length}"
        return f"{draft.engine} engine; no counterexample up to length {draft.checked_up_to}"

    def show(self, line: str) -> None:
        if line != self._shown:
            sys.stderr.write(f"\r{' ' * len(self._shown)}\r{line}")
            sys.stderr.flush()
            self._shown = line
