"""The program of a worker process: do one request after another, and end with the parent.

A worker leads a process group, so that whatever it starts is killed together with it.
"""

from __future__ import annotations

import gc
import math
import os
import pickle
import signal
import sys
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, NoReturn

from starfree.core.configuration import configured
from starfree.runtime.address_space import keep_one_heap
from starfree.runtime.budget import EXHAUSTED, as_undecided, resident_bytes
from starfree.runtime.protocol import Reply, Request, portable
from starfree.runtime.threads import Thread

_ORPHAN_SECONDS = 5  # past its time limit, after which a worker's own alarm ends it
_is_worker = False


def can_fork() -> bool:
    """Whether a copy of this process is safe. That is so in a worker, whose threads are all ours.

    They wait for a request or for their turn, and hold no lock that the copy would need.
    """
    return _is_worker and sys.platform == "linux"


def serve(
    requests: IO[bytes], replies: IO[bytes], lifeline: int, first: Request | None = None
) -> NoReturn:
    """Never returns, since a forked worker would then run its parent's code."""
    global _is_worker
    _is_worker, waiting = True, SimpleQueue[Request]()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:  # the parent is gone, or sent work that cannot be loaded here
            kill_group(os.getpid())

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if sys.platform != "win32":
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # it is in a terminal's background
            os.setpgid(0, 0)
        _die_with(lifeline)
        keep_one_heap()
        gc.freeze()  # to look through what a copy has inherited would make it copy those pages
        gc.set_threshold(200_000)  # terms hold no cycles, and looking for some is slow
        Thread(listen).start()
        _perform(first or waiting.get(), replies)
        while True:
            gc.collect()
            _perform(waiting.get(), replies)
    finally:
        os._exit(2)


def kill_group(leader: int) -> None:
    """Kill a process, and its process group if it has one yet."""
    if sys.platform == "win32":
        targets, fatal = [leader], signal.SIGTERM
    else:
        targets, fatal = [-leader, leader], signal.SIGKILL
    for target in targets:
        with suppress(OSError):  # it has ended already
            os.kill(target, fatal)


def _perform(request: Request, replies: IO[bytes]) -> None:
    def send(kind: Reply, content: object) -> None:
        replies.write(pickle.dumps((kind, content)))
        replies.flush()

    def report(draft: object) -> None:
        send(Reply.FILE if isinstance(draft, bytes) else Reply.DRAFT, draft)

    _set_alarm(request.seconds + _ORPHAN_SECONDS)
    send(Reply.STARTED, resident_bytes())
    try:
        with configured(request.configuration):
            send(Reply.ANSWER, request.work(report))
    except EXHAUSTED as stop:
        send(Reply.ERROR, as_undecided(stop))
    except Exception as error:
        send(Reply.ERROR, portable(error))
    _set_alarm(math.inf)


def _die_with(lifeline: int) -> None:
    """Have Linux kill this process group when the parent's end of a silent pipe closes.

    Unlike the listening thread, this also works inside a solver that never gives up the GIL.
    """
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _set_alarm(seconds: float) -> None:
    """On other Unix systems, this is what ends an orphan that is inside such a solver."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(math.ceil(seconds) if seconds < 10**8 else 0)
