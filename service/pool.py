"""Warm workers, and the bounded queue in front of them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import grpc

from starfree.core.errors import InternalError
from starfree.runtime.budget import MEGABYTE
from starfree.runtime.supervisor import Answer, Job
from starfree.service.journal import log
from starfree.service.process import Observer, Process
from starfree.service.statuses import Refusal

_SPARES = 1  # so that no request waits for a killed worker's successor to start
_KEPT_BYTES = 256 * MEGABYTE  # a worker that holds this much more than at first is replaced
_RESTART_SECONDS = 1.0  # after one that could not start


class Pool:
    def __init__(self, workers: int, queue: int) -> None:
        self.workers = workers
        self.busy = 0
        self.admitted = 0  # those that run, and those that wait
        self.replaced = 0
        self._capacity = workers + queue
        self._turns = asyncio.Semaphore(workers)  # first come, first served
        self._idle: list[Process] = []
        self._changed = asyncio.Event()
        self._failure: str | None = None  # of the latest attempt to start a worker

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Entered when all workers are warm, and left when all are gone."""
        keepers = [asyncio.create_task(self._keep()) for _ in range(self.workers + _SPARES)]
        try:
            await self._until_idle(len(keepers))
            yield
        finally:
            for keeper in keepers:
                keeper.cancel()
            await asyncio.wait(keepers)

    @contextmanager
    def places(self, wanted: int = 1) -> Iterator[int]:
        """Admit a call, for as many jobs at a time as are wanted and have room."""
        count = min(wanted, self.workers, self._capacity - self.admitted)
        if wanted and not count:
            message = "every worker is busy, and the queue is full"
            raise Refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, message)
        self.admitted += count
        try:
            yield count
        finally:
            self.admitted -= count

    async def perform(self, job: Job[Any, Answer], observer: Observer) -> Answer:
        """The job's answer, or its exception. The caller holds a place."""
        async with self._turns:
            self.busy += 1
            try:
                await self._until_idle(1)
                return await self._idle.pop().perform(job, observer)  # the one that worked last
            finally:
                self.busy -= 1

    async def _until_idle(self, count: int) -> None:
        while True:
            self._idle = [process for process in self._idle if process.alive]
            if len(self._idle) >= count:
                return
            self._changed.clear()
            await self._changed.wait()
            if self._failure is not None:
                raise InternalError(self._failure)

    async def _keep(self) -> None:
        while True:
            process = Process(self._take_back)
            try:
                ending = f"it ended with status {await process.live()}"
            except OSError as error:
                ending = str(error)
            self.replaced += 1
            if not process.started:
                self._failure = f"a worker could not start: {ending}"
                self._changed.set()
                log.error(self._failure)
                await asyncio.sleep(_RESTART_SECONDS)

    def _take_back(self, process: Process) -> None:
        if process.resident > process.resident_at_first + _KEPT_BYTES:
            process.kill()
        else:
            self._idle.append(process)
            self._failure = None
            self._changed.set()
