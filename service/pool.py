"""Warm workers, and the bounded queue in front of them."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import grpc

from starfree.core.errors import InternalError
from starfree.core.options import Options
from starfree.runtime.job import Job
from starfree.runtime.protocol import Answer, Work
from starfree.runtime.supervisor import Tick
from starfree.runtime.worker import Worker
from starfree.service.jobs import warm_up
from starfree.service.journal import log
from starfree.service.statuses import Refusal

_SPARES = 1  # so that no request waits for a killed worker's successor to start
_KEPT_MEGABYTES = 256  # a worker that holds this much more than at first is replaced
_POLL_SECONDS = 0.02
_IDLE_POLL_SECONDS = 0.2
_QUICK_SECONDS = 0.2  # so much of an unwanted job costs less than a new worker
_RESTART_SECONDS = 1.0  # after one that could not start


class WorkerPool:
    """Keeps so many workers running, and hands each job to one that is idle."""

    def __init__(self, workers: int, queue: int) -> None:
        self.workers = workers
        self.busy = 0
        self.admitted = 0  # those that run, and those that wait
        self.replaced = 0
        self._capacity = workers + queue
        self._turns = asyncio.Semaphore(workers)  # first come, first served
        self._idle: list[Worker] = []
        self._most_megabytes: dict[Worker, float] = {}  # that each may keep between jobs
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

    async def perform(self, work: Work[Answer], options: Options, tick: Tick) -> Job[Answer]:
        """The job, once it is over. The caller holds a place. Cancelling this ends the job soon."""
        async with self._turns:
            self.busy += 1
            try:
                await self._until_idle(1)
                worker = self._idle.pop()  # the one that worked last
                job = worker.submit(work, options.timeout, options.memory)
                try:
                    await asyncio.shield(self._attend(worker, job, tick))
                except asyncio.CancelledError:
                    job.cancel(after=_QUICK_SECONDS)
                    raise
                return job
            finally:
                self.busy -= 1

    async def _until_idle(self, count: int) -> None:
        while True:
            self._idle = [worker for worker in self._idle if worker.alive]
            if len(self._idle) >= count:
                return
            self._changed.clear()
            await self._changed.wait()
            if self._failure is not None:
                raise InternalError(self._failure)

    async def _attend(self, worker: Worker, job: Job[Any], tick: Tick) -> None:
        """Hold the job to its limits, and then take the worker back if it is still of use."""
        over, loop = asyncio.Event(), asyncio.get_running_loop()
        job.on_end = lambda: loop.call_soon_threadsafe(over.set)
        while not job.wait():
            tick(job.draft, job.seconds)
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await over.wait()
        held = worker.megabytes
        if held > self._most_megabytes.setdefault(worker, held + _KEPT_MEGABYTES):
            worker.kill()
        elif worker.alive:
            self._idle.append(worker)
            self._failure = None
            self._changed.set()

    async def _keep(self) -> None:
        """Start one worker after another, each when the last has died."""
        while True:
            worker = Worker(quiet=False)
            try:
                start = worker.submit(warm_up)
                await self._attend(worker, start, lambda *_: None)
                if error := start.error:
                    worker.kill()
                    self._failure = f"a worker could not start: {error}"
                    self._changed.set()
                    log.error(self._failure)
                    await asyncio.sleep(_RESTART_SECONDS)
                while worker.alive:
                    await asyncio.sleep(_IDLE_POLL_SECONDS)
            finally:
                await asyncio.to_thread(worker.close)
            self._most_megabytes.pop(worker, None)
            self.replaced += 1
