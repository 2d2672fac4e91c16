"""A process that does one job after another, until the server kills it or dies."""

from __future__ import annotations

import gc
import pickle
import signal
import socket
import sys
import threading
from importlib import import_module
from typing import Any

import starfree
from starfree.budget import resident_bytes
from starfree.files import KINDS
from starfree.lifeline import die_with
from starfree.service.frames import ANSWER, DRAFT, ERROR, FILE, HEADER, READY, frame
from starfree.supervisor import Job, attempt, portable


class _Line:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)  # its end is how the server learns of a death
        self._inbox = self._socket.makefile("rb")
        self._lock = threading.Lock()  # engines may report from threads of their own

    def receive(self) -> Job[Any, Any]:
        if not (header := self._inbox.read(HEADER)):
            sys.exit()
        job: Job[Any, Any] = pickle.loads(self._inbox.read(int.from_bytes(header)))
        return job

    def send(self, kind: int, content: object) -> None:
        with self._lock:
            self._socket.sendall(frame((kind, content)))


def main(descriptor: int, lifeline: int) -> None:
    die_with(lifeline)
    for stop in (signal.SIGINT, signal.SIGTERM):  # a service manager signals every process
        signal.signal(stop, signal.SIG_IGN)
    gc.set_threshold(200_000)  # terms hold no cycles, and looking for some takes much of the time
    line = _Line(descriptor)
    _warm_up()
    gc.collect()
    gc.freeze()  # which makes a collection after each job cheap
    while True:
        line.send(READY, resident_bytes())
        _perform(line.receive(), line)
        gc.collect()


def _warm_up() -> None:
    """Import what jobs need, and build the parsers."""
    for module in ("service.jobs", *(f"languages.{kind}.reader" for kind in KINDS)):
        import_module(f"starfree.{module}")
    starfree.equivalent("brasp:Y(i) := Q_a(i)", "fo:exists x. last(x) & Q_a(x)", jobs=1)


def _perform(job: Job[Any, Any], line: _Line) -> None:
    def watch(news: object) -> None:
        line.send(FILE if isinstance(news, bytes) else DRAFT, news)

    try:
        line.send(ANSWER, attempt(job, watch))
    except Exception as error:
        line.send(ERROR, portable(error))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
