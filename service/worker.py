"""A process that does one job after another, until the server kills it or dies."""

from __future__ import annotations

import gc
import pickle
import signal
import socket
import sys
from importlib import import_module
from typing import Any

from starfree.api.checks import equivalent
from starfree.inputs.kinds import KINDS
from starfree.runtime.budget import resident_bytes
from starfree.runtime.lifeline import die_with
from starfree.runtime.supervisor import Job, attempt, collect_rarely, portable
from starfree.service.frames import ANSWER, ERROR, FILE, HEADER, READY, frame


def main(line: socket.socket, drafts: socket.socket, lifeline: int) -> None:
    def watch(news: object) -> None:
        if isinstance(news, bytes):
            line.sendall(frame((FILE, news)))
        else:
            drafts.sendall(frame(news))

    def perform(job: Job[Any, Any]) -> bytes:
        try:
            return frame((ANSWER, attempt(job, watch)))
        except Exception as error:
            return frame((ERROR, portable(error)))

    def report(answer: bytes) -> None:
        line.sendall(answer + frame((READY, resident_bytes())))

    die_with(lifeline)
    line.set_inheritable(False)  # its end is how the server learns of a death
    for stop in (signal.SIGINT, signal.SIGTERM):  # a service manager signals every process
        signal.signal(stop, signal.SIG_IGN)
    collect_rarely()
    _warm_up()
    gc.collect()
    gc.freeze()  # which makes a collection after each job cheap
    report(b"")
    inbox = line.makefile("rb")
    while header := inbox.read(HEADER):
        report(perform(pickle.loads(inbox.read(int.from_bytes(header)))))
        gc.collect()


def _warm_up() -> None:
    """Import what jobs need, and build the parsers."""
    for module in ("service.jobs", *(f"languages.{kind}.reader" for kind in KINDS)):
        import_module(f"starfree.{module}")
    equivalent("brasp:Y(i) := Q_a(i)", "fo:exists x. last(x) & Q_a(x)", jobs=1)


if __name__ == "__main__":
    line, drafts, lifeline = map(int, sys.argv[1:])
    main(socket.socket(fileno=line), socket.socket(fileno=drafts), lifeline)
