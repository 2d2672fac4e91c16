"""Runs engines in a second process, so that they have a core of their own.

It is started as `python -m`: `multiprocessing` would run the caller's script again. It stays in the
caller's process group, and ends as soon as its standard input closes.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

from starfree.core.errors import Error
from starfree.core.options import Options
from starfree.engines.interface import Engine, EngineResult, Problem
from starfree.runtime.address_space import keep_one_heap
from starfree.runtime.budget import MEGABYTE, Budget, resident_bytes


class Message(NamedTuple):
    """The last message has no finding if the process ended before it had one."""

    finding: EngineResult | Error | None
    last: bool


class EngineProcess:
    """A thread starts the process and waits for it, so that Ctrl-C cannot come between the two."""

    def __init__(self, engine: Engine, question: Problem, options: Options, budget: Budget) -> None:
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        job = engine, question, options, budget.remaining(), budget.spare_megabytes()
        self._thread = threading.Thread(target=self._attend, args=(job,), daemon=True)

    def start(self) -> None:
        try:
            self._thread.start()
        except RuntimeError:  # there is no room for its stack
            self._messages.put(Message(None, True))

    @property
    def megabytes(self) -> float:
        return 0 if self._process is None else resident_bytes(self._process.pid) / MEGABYTE

    def receive(self, seconds: float) -> Message | None:
        with suppress(queue.Empty):
            return self._messages.get(timeout=seconds)
        return None

    def close(self) -> None:
        self._closed = True
        if self._process is not None:
            self._process.kill()
        if self._thread.is_alive():
            self._thread.join()

    def _attend(self, job: object) -> None:
        # Whatever goes wrong, the caller goes on without this process.
        with suppress(Exception), _interpreter() as self._process:
            try:
                if not self._closed:
                    self._converse(self._process, job)
            finally:
                self._process.kill()
        self._messages.put(Message(None, True))

    def _converse(self, process: subprocess.Popen[bytes], job: object) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        while True:
            self._messages.put(Message(*pickle.load(process.stdout)))  # from our own child


def can_start() -> bool:
    """In a frozen application, the executable is the caller's own program."""
    return bool(sys.executable) and not getattr(sys, "frozen", False)


def _interpreter() -> subprocess.Popen[bytes]:
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": path},
    )


def _serve() -> None:
    from starfree.runtime.supervisor import portable

    def send(finding: EngineResult | Error, last: bool = False) -> None:
        pickle.dump((finding, last), sys.stdout.buffer)
        sys.stdout.buffer.flush()

    def end_with_caller() -> None:
        os.read(0, 1)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    engine, question, options, seconds, megabytes = pickle.load(sys.stdin.buffer)
    keep_one_heap()
    threading.Thread(target=end_with_caller, daemon=True).start()
    try:
        send(engine(question, options, Budget(seconds, megabytes), send), True)
    except Exception as error:
        send(portable(error), True)
    os._exit(0)


if __name__ == "__main__":
    _serve()
