"""A pool of servers."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from starfree.core.errors import InputError, RemoteError, Undecided
from starfree.core.options import Options
from starfree.gate.pool import Pool
from starfree.gate.task import CheckOrder, CheckReply
from starfree.inputs.files import Input, read
from starfree.inputs.raw import RawInput
from starfree.inputs.records import record_of
from starfree.results import Result
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.service.client import Client

_JOBS_PER_SERVER = 8
_PAUSE_SECONDS = 0.5  # before a full queue is tried again
_PAUSES = 1200


class Servers(Pool):
    """Sends each task to a server, as one call or, if it compiles, as two."""

    def __init__(self, client: Client, jobs: int | None) -> None:
        super().__init__(jobs or _JOBS_PER_SERVER * client._channel.servers)
        self._client = client
        self._lost: str | None = None  # why no later check need be tried

    def close(self) -> None:
        super().close()
        self._client.close()

    def width(self) -> int:
        if self._lost is not None:
            raise InputError(self._lost)
        return self._width

    def perform(self, task: CheckOrder) -> CheckReply:
        pauses = 0
        while True:
            start = time.monotonic()
            try:
                return replace(self._answer(task), seconds=time.monotonic() - start)
            except Undecided as stop:
                return task.cut_short(None, str(stop), time.monotonic() - start)
            except RemoteError as error:
                if error.code in ("UNAVAILABLE", "UNAUTHENTICATED"):
                    self._lost = error.message
                pauses += 1
                full = error.code == "RESOURCE_EXHAUSTED"
                if not full or pauses > _PAUSES or self._closed.wait(_PAUSE_SECONDS):
                    raise

    def _answer(self, task: CheckOrder) -> CheckReply:
        from starfree.api.outputs import in_two_checks

        if limit := task.error_limit:
            return CheckReply(
                self._client._errors(task.inputs, task.options, limit.samples, limit.seed)
            )
        inputs: tuple[Input, ...] = task.inputs
        flaw, notes, written = None, list[str](), dict[str, bytes]()

        def check(options: Options, _is_last: bool = True) -> Result:
            return self._client._decide(task.query, inputs, options, write=written.__setitem__)

        if task.compile is None:
            result = check(task.options)
        else:
            given, options = task.inputs[0], task.options
            content = self._client._convert(given, task.compile, False, options)
            saved, budget = (
                RawInput(task.compile.kind, task.compiled_name, content),
                Budget(options.timeout),
            )
            source, compiled = task.source(budget), read(saved, Options(), budget)
            flaw = task.flaw(source, compiled, budget)
            inputs = (given, saved)
            if source.kind == "ltl":  # beside its conversion, its text could be read in another way
                printed = RawInput(source.kind, source.name, source.content(budget))
                inputs, notes = (printed, saved), list(source.notes(budget))
            result = in_two_checks(source, compiled, options, check)
            result = replace(result, inputs=(record_of(given, budget), *result.inputs[1:]))
        result = replace(result, notes=tuple(dict.fromkeys((*notes, *result.notes))))
        proof = task.proof(result, written, inputs[-1] if task.compile else None)
        return CheckReply(
            result, flaw=flaw, emitted=written.get(task.options.emit or ""), proof=proof
        )
