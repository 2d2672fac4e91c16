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
from dataclasses import dataclass, field
from typing import Any

from starfree.core.errors import InternalError
from starfree.runtime.lifeline import kill_group
from starfree.runtime.supervisor import Answer, Job, overrun
from starfree.service.credentials import TOKEN_VARIABLE
from starfree.service.frames import ANSWER, ERROR, FILE, READY, frame, take_frames

# Without -P, a file in the working folder could stand in for a module.
_COMMAND = (sys.executable, "-P", "-m", "starfree.service.worker")
_POLL_SECONDS = 0.02
_QUICK_SECONDS = 0.2  # so much of an unwanted job costs less than a new worker
_BLOCK = 2**16


class Observer:
    """What a job gives besides its answer."""

    file: bytes | None = None

    def tick(self, draft: Any, seconds: float) -> None:
        """Told the last draft and the seconds so far, many times a second."""


class Process(asyncio.Protocol):
    """`on_ready` is called whenever it can take a job."""

    def __init__(self, on_ready: Callable[[Process], None]) -> None:
        self.started = False
        self.resident = 0  # bytes, when it was last ready
        self.resident_at_first = 0
        self._on_ready = on_ready
        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._work: _Work | None = None

    async def live(self) -> int:
        """Start it, and give its exit status. However this ends, its process group is gone."""
        (line, their_line), (self._drafts, their_drafts) = socket.socketpair(), socket.socketpair()
        lifeline, held = os.pipe()
        with line, self._drafts, open(held, "wb"):
            with their_line, their_drafts, open(lifeline, "rb"):
                self._child = _spawn(their_line.fileno(), their_drafts.fileno(), lifeline)
            try:
                self._drafts.setblocking(False)
                self._transport, _ = await self._loop.create_connection(lambda: self, sock=line)
                await self._ended.wait()
            finally:
                self.kill()
                status = await asyncio.to_thread(self._child.wait)
                self._settle(ERROR, InternalError(f"the worker died with status {status}"))
        return status

    @property
    def alive(self) -> bool:
        return not self._ended.is_set()

    def kill(self) -> None:
        if self.alive:  # and so not yet waited for: its id is still its own
            self._ended.set()
            kill_group(self._child.pid)
            self._loop.remove_reader(self._drafts.fileno())
            if self._transport is not None:
                self._transport.abort()

    async def perform(self, job: Job[Any, Answer], observer: Observer) -> Answer:
        """As `supervise`. The worker is killed at a limit, or soon after this is cancelled."""
        assert self._transport is not None
        work = self._work = _Work(job, observer, self._loop.create_future())
        self._transport.write(frame(job))
        observer.tick(None, 0.0)
        self._loop.call_later(_POLL_SECONDS, self._poll, work)
        kind, content = await work.reply
        if kind == ERROR:
            raise content
        answer: Answer = content
        return answer

    def data_received(self, data: bytes) -> None:
        self._received += data
        for pickled in take_frames(self._received):
            kind, content = pickle.loads(pickled)  # from our own child
            if kind == READY:
                self.started, self.resident = True, content
                self.resident_at_first = self.resident_at_first or content
                self._on_ready(self)
            elif kind != FILE:
                self._read_drafts()  # none may be left for the next job
                self._settle(kind, content)
            elif self._work is not None:
                self._work.observer.file = content

    def connection_lost(self, error: Exception | None) -> None:
        self.kill()

    def _poll(self, work: _Work) -> None:
        if self._work is not work or not self.alive:
            return
        self._loop.add_reader(self._drafts.fileno(), self._read_drafts)
        self._read_drafts()
        draft, seconds = work.draft and pickle.loads(work.draft), time.monotonic() - work.start
        if reason := overrun(work.job.options, seconds, self._child.pid, self.resident):
            self.kill()  # first: should the next line raise, the call still ends
            self._settle(ANSWER, work.job.cut_short(draft, reason, seconds))
        elif work.reply.cancelled() and seconds > _QUICK_SECONDS:
            self.kill()
        else:
            self._loop.call_later(_POLL_SECONDS, self._poll, work)
            work.observer.tick(draft, seconds)

    def _read_drafts(self) -> None:
        assert self._work is not None
        with suppress(BlockingIOError, ConnectionError):
            while block := self._drafts.recv(_BLOCK):
                self._work.received += block
                if len(block) < _BLOCK:
                    break
        for draft in take_frames(self._work.received):
            self._work.draft = draft

    def _settle(self, kind: int, content: object) -> None:
        work, self._work = self._work, None
        self._loop.remove_reader(self._drafts.fileno())
        if work is not None and not work.reply.done():
            work.reply.set_result((kind, content))


@dataclass
class _Work:
    job: Job[Any, Any]
    observer: Observer
    reply: asyncio.Future[tuple[int, Any]]
    start: float = field(default_factory=time.monotonic)
    received: bytearray = field(default_factory=bytearray)  # of the next draft
    draft: bytearray | None = None  # the last one, pickled


def _spawn(*descriptors: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*_COMMAND, *map(str, descriptors)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=descriptors,
        start_new_session=True,
        env={key: value for key, value in os.environ.items() if key != TOKEN_VARIABLE},
    )
