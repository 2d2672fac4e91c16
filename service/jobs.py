"""What a worker does for each kind of request. A job's answer is the response."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from starfree.api.classification import examine
from starfree.api.conversions import conversion
from starfree.api.inspection import describe, run
from starfree.api.procedure import Check
from starfree.core.errors import InputError
from starfree.core.options import CHECKS, EQUIVALENCE, LIMITS, Options
from starfree.core.words import Word
from starfree.results import Classification, Info, Result
from starfree.runtime.budget import Budget
from starfree.runtime.supervisor import cut_result
from starfree.service import replies
from starfree.service.enums import word_of
from starfree.service.requests import WireInput, legible, read_input, read_options, require_known
from starfree.v1 import verifier_pb2 as pb

_UNITS = {"timeout": "s", "memory": "MB"}


@dataclass(frozen=True)
class CheckJob:
    query: str
    inputs: tuple[WireInput, ...]
    options: Options
    traces: bool
    lowered: tuple[str, ...]  # a note for each limit that the request tried to raise

    @staticmethod
    def of(request: pb.CheckRequest, caps: Options) -> CheckJob:
        require_known(request)
        query = word_of(pb.Query.DESCRIPTOR, request.query)
        inputs = [read_input(request.left, pb.SIDE_LEFT)]
        if query != "empty":
            inputs.append(read_input(request.right, pb.SIDE_RIGHT))
        elif request.HasField("right"):
            raise InputError("QUERY_EMPTY has no right input")
        options = _capped(request.options, EQUIVALENCE if query == "equiv" else CHECKS, caps)
        lowered = tuple(
            f"the server caps the {name} at {getattr(caps, name):g} {unit}"
            for name, unit in _UNITS.items()
            if getattr(request.options, name) > getattr(caps, name)
        )
        return CheckJob(query, tuple(inputs), options, request.traces, lowered)

    def perform(self, watch: Callable[[Result | bytes], None]) -> pb.CheckResponse:
        """An emitted file goes to `watch` at once, and so outlasts a worker that is killed."""
        options = self.options
        if isinstance(options.assume, WireInput):
            options = replace(options, assume=options.assume.opened())
        check = Check(self.query, options, watch, lambda _, content: watch(content))
        return self._response(check.decide([given.opened() for given in self.inputs]))

    def cut_short(self, draft: Result | None, reason: str, seconds: float) -> pb.CheckResponse:
        return self._response(cut_result(draft, self.options, reason, seconds))

    def _response(self, result: Result) -> pb.CheckResponse:
        if result.verdict == "unknown":
            result = replace(result, notes=(*result.notes, *self.lowered))
        return replies.write_result(result, self.traces)


@dataclass(frozen=True)
class RunJob:
    input: WireInput
    options: Options
    word: str | Word

    @staticmethod
    def of(request: pb.RunRequest, caps: Options) -> RunJob:
        given, options = _alone(request, caps)
        if request.WhichOneof("word") is None:
            raise InputError("the word is missing", 'give text or letters; "" is the empty word')
        spelled = request.HasField("text")
        return RunJob(
            given, options, request.text if spelled else replies.read_letters(request.letters)
        )

    def perform(self, watch: Callable[[None], None]) -> pb.RunResponse:
        evaluated = run(self.input.opened(), self.word, **self.options.keywords(LIMITS))
        return pb.RunResponse(trace=replies.write_trace(evaluated))

    def cut_short(self, draft: None, reason: str, seconds: float) -> pb.RunResponse:
        return pb.RunResponse(undecided=reason)


@dataclass(frozen=True)
class ConvertJob:
    input: WireInput
    options: Options
    to: str
    verify: bool

    @staticmethod
    def of(request: pb.ConvertRequest, caps: Options) -> ConvertJob:
        to = word_of(pb.Target.DESCRIPTOR, request.to)
        return ConvertJob(*_alone(request, caps), to, request.verify)

    def perform(self, watch: Callable[[None], None]) -> pb.ConvertResponse:
        output, notes = conversion(self.input.opened(), self.to, self.options, self.verify)
        response = pb.ConvertResponse(notes=map(legible, notes))
        if self.to == "transformer" and not isinstance(output, str):
            response.data = output.content(Budget())
        else:
            response.text = legible(str(output))
        return response

    def cut_short(self, draft: None, reason: str, seconds: float) -> pb.ConvertResponse:
        return pb.ConvertResponse(undecided=legible(reason))


@dataclass(frozen=True)
class InfoJob:
    input: WireInput
    options: Options

    @staticmethod
    def of(request: pb.InfoRequest, caps: Options) -> InfoJob:
        return InfoJob(*_alone(request, caps))

    def perform(self, watch: Callable[[Info], None]) -> pb.InfoResponse:
        return replies.write_info(describe(self.input.opened(), self.options, watch))

    def cut_short(self, draft: Info | None, reason: str, seconds: float) -> pb.InfoResponse:
        if draft is None:
            return pb.InfoResponse(undecided=reason)
        return replies.write_info(replace(draft, reason=reason))


@dataclass(frozen=True)
class ClassifyJob:
    input: WireInput
    options: Options

    @staticmethod
    def of(request: pb.ClassifyRequest, caps: Options) -> ClassifyJob:
        return ClassifyJob(*_alone(request, caps))

    def perform(self, watch: Callable[[Classification], None]) -> pb.ClassifyResponse:
        return replies.write_classification(examine(self.input.opened(), self.options, watch))

    def cut_short(
        self, draft: Classification | None, reason: str, seconds: float
    ) -> pb.ClassifyResponse:
        if draft is None:
            return pb.ClassifyResponse(undecided=reason)
        return replies.write_classification(replace(draft, reason=reason))


def _alone(
    request: pb.RunRequest | pb.ConvertRequest | pb.InfoRequest | pb.ClassifyRequest, caps: Options
) -> tuple[WireInput, Options]:
    return read_input(request.input, pb.SIDE_LEFT), _capped(request.options, LIMITS, caps)


def _capped(message: pb.Options, group: int, caps: Options) -> Options:
    options = read_options(message, group)  # so a limit that is set is above 0
    limits = {
        name: min(getattr(message, name) or getattr(caps, name), getattr(caps, name))
        for name in (*_UNITS, "jobs")
    }
    return replace(options, **limits)
