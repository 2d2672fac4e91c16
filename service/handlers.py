"""The methods of `VerifierService`."""

from __future__ import annotations

import asyncio
import math
from typing import Any

from starfree.core.options import Options
from starfree.results import Result
from starfree.runtime.supervisor import Job
from starfree.service import jobs
from starfree.service.calls import Facts
from starfree.service.enums import word_of
from starfree.service.journal import Journal
from starfree.service.pool import Pool
from starfree.service.process import Observer
from starfree.service.replies import write_progress
from starfree.service.statuses import write_failure
from starfree.v1 import verifier_pb2 as pb

_HEARTBEAT_SECONDS = 1.0


class Verifier:
    def __init__(self, pool: Pool, caps: Options, journal: Journal) -> None:
        self._journal = journal
        self._pool = pool
        self._caps = caps

    async def Check(self, request: pb.CheckRequest, _: Any, facts: Facts) -> pb.CheckResponse:
        return await self._check_alone(request, Observer(), facts)

    async def WatchCheck(self, request: pb.WatchCheckRequest, context: Any, facts: Facts) -> None:
        news = _News()
        work = asyncio.create_task(self._check_alone(request.check, news, facts))
        work.add_done_callback(lambda _: news.ready.set())
        try:
            # The work has a task of its own, so that a slow reader cannot hold up its limits.
            while await news.ready.wait() and not work.done():
                await context.write(pb.WatchCheckResponse(progress=news.take()))
            await context.write(pb.WatchCheckResponse(outcome=work.result()))
        finally:
            work.cancel()

    async def BatchCheck(self, request: pb.BatchCheckRequest, context: Any, facts: Facts) -> None:
        waiting, writing = enumerate(request.checks), asyncio.Lock()
        facts["checks"] = len(request.checks)

        async def lane() -> None:
            for index, check in waiting:
                try:
                    outcome = await self._check(check, Observer())
                    end = pb.BatchCheckResponse(index=index, outcome=outcome)
                except Exception as error:
                    end = pb.BatchCheckResponse(index=index, failure=write_failure(error))
                async with writing:
                    await context.write(end)

        with self._pool.places(len(request.checks)) as lanes:
            async with asyncio.TaskGroup() as group:
                for _ in range(lanes):
                    group.create_task(lane())

    async def Run(self, request: pb.RunRequest, *_: Any) -> Any:
        return await self._perform(jobs.RunJob.of(request, self._caps))

    async def Convert(self, request: pb.ConvertRequest, *_: Any) -> Any:
        return await self._perform(jobs.ConvertJob.of(request, self._caps))

    async def Info(self, request: pb.InfoRequest, *_: Any) -> Any:
        return await self._perform(jobs.InfoJob.of(request, self._caps))

    async def Classify(self, request: pb.ClassifyRequest, *_: Any) -> Any:
        return await self._perform(jobs.ClassifyJob.of(request, self._caps))

    async def _perform(self, job: Job[Any, Any]) -> Any:
        with self._pool.places():
            return await self._pool.perform(job, Observer())

    async def _check_alone(
        self, request: pb.CheckRequest, observer: Observer, facts: Facts
    ) -> pb.CheckResponse:
        with self._pool.places():
            response = await self._check(request, observer)
        facts["verdict"] = _verdict(response)
        return response

    async def _check(self, request: pb.CheckRequest, observer: Observer) -> pb.CheckResponse:
        job: Job[Any, pb.CheckResponse] = jobs.CheckJob.of(request, self._caps)
        response = await self._pool.perform(job, observer)
        if observer.file is not None:
            response.emitted = observer.file
        self._journal.verdict(_verdict(response))
        return response


def _verdict(response: pb.CheckResponse) -> str:
    return word_of(pb.Verdict.DESCRIPTOR, response.verdict)


class _News(Observer):
    """The latest progress of a check, and whether it is worth sending."""

    def __init__(self) -> None:
        self.ready = asyncio.Event()
        self._progress = pb.Progress()
        self._seconds = -math.inf

    def tick(self, draft: Result | None, seconds: float) -> None:
        progress = write_progress(draft)
        if progress != self._progress or seconds > self._seconds + _HEARTBEAT_SECONDS:
            self._progress, self._seconds = progress, seconds
            self.ready.set()

    def take(self) -> pb.Progress:
        self.ready.clear()
        progress = pb.Progress(seconds=self._seconds)
        progress.MergeFrom(self._progress)
        return progress
