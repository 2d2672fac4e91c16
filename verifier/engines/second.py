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
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from starfree.budget import MEGABYTE, Budget, resident_bytes
from starfree.engines.question import Finding, Question, Report
from starfree.errors import Error
from starfree.headroom import keep_one_heap
from starfree.options import Options

Engine: TypeAlias = Callable[[Question, Options, Budget, Report], Finding]


class Message(NamedTuple):
    """The last message has no finding if the process ended before it had one."""

    finding: Finding | Error | None
    last: bool


def cores() -> int:
    """That this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Second:
    def __init__(
        self, engine: Engine, question: Question, options: Options, budget: Budget
    ) -> None:
        """Raises `OSError` where no process can be started."""
        if not sys.executable or getattr(sys, "frozen", False):  # it would be the caller's program
            raise OSError("there is no interpreter to start")
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": path},
        )
        job = engine, question, options, budget.remaining(), budget.spare_megabytes()
        self._thread = threading.Thread(target=self._converse, args=(job,), daemon=True)
        try:
            self._thread.start()
        except RuntimeError as error:
            self.close()
            raise OSError from error

    @property
    def megabytes(self) -> float:
        return resident_bytes(self._process.pid) / MEGABYTE

    def receive(self, seconds: float) -> Message | None:
        with suppress(queue.Empty):
            return self._messages.get(timeout=seconds)
        return None

    def close(self) -> None:
        self._process.kill()
        if self._thread.is_alive():
            self._thread.join()
        with suppress(OSError), self._process:  # this closes the pipes and waits
            pass
        self._process.wait()

    def _converse(self, job: object) -> None:
        inbox, outbox = self._process.stdout, self._process.stdin
        assert inbox is not None
        assert outbox is not None
        with suppress(Exception):  # whatever the cause, the caller goes on without this process
            pickle.dump(job, outbox)
            outbox.flush()
            while True:
                self._messages.put(Message(*pickle.load(inbox)))  # from our own child
        self._messages.put(Message(None, True))


def _serve() -> None:
    from starfree.supervisor import portable

    def send(finding: Finding | Error, last: bool = False) -> None:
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
