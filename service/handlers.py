"""The methods of `VerifierService`."""

from __future__ import annotations

import asyncio
import math
from dataclasses import replace
from functools import partial
from typing import Any

from starfree.core.errors import InputError, Undecided
from starfree.core.options import CHECKS, EQUIVALENCE, LIMITS, SAMPLES, Options
from starfree.results import Result
from starfree.results.unfinished import cut_result
from starfree.runtime.supervisor import Tick
from starfree.service import jobs
from starfree.service.calls import Facts
from starfree.service.enums import word_of
from starfree.service.journal import Journal
from starfree.service.pool import WorkerPool
from starfree.service.replies import write_progress, write_result
from starfree.service.requests import legible, read_input, read_options, require_known
from starfree.service.statuses import write_failure
from starfree.v1 import verifier_pb2 as pb

_HEARTBEAT_SECONDS = 1.0
_UNITS = {"timeout": "s", "memory": "MB"}


class Verifier:
    """Each method takes a request, gRPC's context, and the facts for its line in the log."""

    def __init__(self, pool: WorkerPool, caps: Options, journal: Journal) -> None:
        self._journal = journal
        self._pool = pool
        self._caps = caps

    async def Check(self, request: pb.CheckRequest, _: Any, facts: Facts) -> pb.CheckResponse:
        return await self._check_alone(request, _unwatched, facts)

    async def WatchCheck(self, request: pb.WatchCheckRequest, context: Any, facts: Facts) -> None:
        news = _News()
        work = asyncio.create_task(self._check_alone(request.check, news.tick, facts))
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
                    outcome = await self._check(check, _unwatched)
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
        return await self._alone(jobs.run, request, pb.RunResponse())

    async def Convert(self, request: pb.ConvertRequest, *_: Any) -> Any:
        return await self._alone(jobs.convert, request, pb.ConvertResponse())

    async def Simplify(self, request: pb.SimplifyRequest, *_: Any) -> Any:
        return await self._alone(jobs.simplify, request, pb.SimplifyResponse())

    async def Info(self, request: pb.InfoRequest, *_: Any) -> Any:
        return await self._alone(jobs.info, request, pb.InfoResponse())

    async def Classify(self, request: pb.ClassifyRequest, *_: Any) -> Any:
        return await self._alone(jobs.classify, request, pb.ClassifyResponse())

    async def Count(self, request: pb.CountRequest, *_: Any) -> Any:
        return await self._alone(jobs.count, request, pb.CountResponse())

    async def Sample(self, request: pb.SampleRequest, *_: Any) -> Any:
        return await self._alone(jobs.sample, request, pb.SampleResponse())

    async def Errors(self, request: pb.ErrorsRequest, *_: Any) -> Any:
        inputs = read_input(request.left, pb.SIDE_LEFT), read_input(request.right, pb.SIDE_RIGHT)
        options = self._capped(request.options, EQUIVALENCE)
        samples = request.samples if request.HasField("samples") else SAMPLES
        with self._pool.places():
            work = partial(jobs.errors, inputs, options, samples, request.seed)
            job = await self._pool.perform(work, options, _unwatched)
        try:
            return job.result()
        except Undecided as stop:
            return job.draft or pb.ErrorsResponse(undecided=legible(str(stop)))

    async def _alone(self, method: jobs.Method, request: Any, blank: Any) -> Any:
        """A request about one input. At a limit, the answer is the last draft or else `blank`."""
        given = read_input(request.input, pb.SIDE_LEFT)
        options = self._capped(request.options, LIMITS)
        request.ClearField("input")  # or it would go to the worker twice
        with self._pool.places():
            work = partial(jobs.alone, method, request, given, options)
            job = await self._pool.perform(work, options, _unwatched)
        try:
            return job.result()
        except Undecided as stop:
            response = job.draft or blank
            response.undecided = legible(str(stop))
            return response

    async def _check_alone(
        self, request: pb.CheckRequest, tick: Tick, facts: Facts
    ) -> pb.CheckResponse:
        with self._pool.places():
            response = await self._check(request, tick)
        facts["verdict"] = _verdict(response)
        return response

    async def _check(self, request: pb.CheckRequest, tick: Tick) -> pb.CheckResponse:
        require_known(request)
        query = word_of(pb.Query.DESCRIPTOR, request.query)
        inputs = [read_input(request.left, pb.SIDE_LEFT)]
        if query != "empty":
            inputs.append(read_input(request.right, pb.SIDE_RIGHT))
        elif request.HasField("right"):
            raise InputError("QUERY_EMPTY has no right input")
        options = self._capped(request.options, EQUIVALENCE if query == "equiv" else CHECKS)
        work = partial(jobs.check, query, inputs, options, request.traces)
        job = await self._pool.perform(work, options, tick)
        try:
            response = job.result()
        except Undecided as stop:
            result = cut_result(job.draft, query, options, str(stop), job.seconds)
            response = write_result(result, request.traces)
        if response.verdict == pb.VERDICT_UNKNOWN:
            response.notes.extend(
                f"the server caps the {name} at {getattr(self._caps, name):g} {unit}"
                for name, unit in _UNITS.items()
                if getattr(request.options, name) > getattr(self._caps, name)
            )
        if job.file is not None:
            response.emitted = job.file
        self._journal.verdict(_verdict(response))
        return response

    def _capped(self, message: pb.Options, group: int) -> Options:
        options = read_options(message, group)  # so a limit that is set is above 0
        limits: dict[str, Any] = {
            name: min(getattr(message, name) or math.inf, getattr(self._caps, name))
            for name in (*_UNITS, "jobs")
        }
        return replace(options, **limits)


def _unwatched(draft: object, seconds: float) -> None:
    """For a job whose progress nobody has asked for."""


def _verdict(response: pb.CheckResponse) -> str:
    return word_of(pb.Verdict.DESCRIPTOR, response.verdict)


class _News:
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
