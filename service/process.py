"""One worker, as the server sees it."""

from __future__ import annotations

import asyncio
import os
import pickle
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starfree.errors import InternalError
from starfree.lifeline import kill_group
from starfree.service.credentials import TOKEN_VARIABLE
from starfree.service.frames import ANSWER, DRAFT, FILE, HEADER, READY, frame
from starfree.supervisor import Answer, Job, overrun

# Without -P, a file in the working folder could stand in for a module.
_COMMAND = (sys.executable, "-P", "-m", "starfree.service.worker")
_POLL_SECONDS = 0.02


class Observer:
    """What a job gives besides its answer."""

    file: bytes | None = None

    def tick(self, draft: Any, seconds: float) -> None:
        """Told the last draft and the seconds so far, many times a second."""


class Process(asyncio.Protocol):
    """`on_ready` is called whenever it can take a job."""

    def __init__(self, on_ready: Callable[[Process], None]) -> None:
        self.resident = 0  # bytes, when it was last ready
        self.resident_at_first = 0  # stays 0 if it never is, or if that cannot be known
        self.started = False
        self._on_ready = on_ready
        self._received = bytearray()
        self._draft: Any = None
        self._observer = Observer()
        self._reply: asyncio.Future[tuple[int, Any] | None] | None = None  # None: it died
        self._ended = asyncio.Event()
        self._status: int | None = None

    async def live(self) -> int:
        """Start it, and give its exit status. However this ends, its process group is gone."""
        environment = {key: value for key, value in os.environ.items() if key != TOKEN_VARIABLE}
        (ours, theirs), (lifeline, held) = socket.socketpair(), os.pipe()
        with ours, open(held, "wb"):
            with theirs, open(lifeline, "rb"):
                descriptors = (theirs.fileno(), lifeline)
                self._child = subprocess.Popen(
                    [*_COMMAND, *map(str, descriptors)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    start_new_session=True,
                    env=environment,
                )
            try:
                loop = asyncio.get_running_loop()
                self._transport, _ = await loop.create_connection(lambda: self, sock=ours)
                await self._ended.wait()
            finally:
                self.kill()
                self._status = await asyncio.to_thread(self._child.wait)
                self._settle(None)
        return self._status

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    def kill(self) -> None:
        if self.alive:  # and so not yet waited for: its id is still its own
            self._ended.set()
            kill_group(self._child.pid)
            with suppress(AttributeError):  # it was never connected
                self._transport.abort()

    async def perform(self, job: Job[Any, Answer], observer: Observer) -> Answer:
        """As `supervise`. If a limit or a cancellation comes before the answer, it is killed."""
        reply = self._reply = asyncio.get_running_loop().create_future()
        start, self._observer = time.monotonic(), observer
        try:
            self._transport.write(frame(job))
            while not reply.done():
                seconds = time.monotonic() - start
                if reason := overrun(job.options, seconds, self._child.pid, self.resident):
                    return job.cut_short(self._draft, reason, seconds)
                observer.tick(self._draft, seconds)
                await asyncio.wait([reply], timeout=_POLL_SECONDS)
        finally:
            if not reply.done():
                self.kill()
        if (said := reply.result()) is None:
            raise InternalError(f"the worker died with status {self._status}")
        if said[0] != ANSWER:
            raise said[1]
        answer: Answer = said[1]
        return answer

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= (end := HEADER + int.from_bytes(received[:HEADER])):
            kind, content = pickle.loads(received[HEADER:end])  # from our own child
            del received[:end]
            if kind == DRAFT:
                self._draft = content
            elif kind == FILE:
                self._observer.file = content
            elif kind == READY:
                self.started, self.resident = True, content
                self.resident_at_first = self.resident_at_first or content
                self._on_ready(self)
            else:
                self._settle((kind, content))

    def connection_lost(self, error: Exception | None) -> None:
        self.kill()

    def _settle(self, said: tuple[int, Any] | None) -> None:
        if self._reply is not None:
            self._reply.set_result(said)
        self._reply, self._draft, self._observer = None, None, Observer()
