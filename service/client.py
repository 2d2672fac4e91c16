"""The library's calls, answered by a server."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from starfree.api.conversions import TARGETS, Picture
from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.names import checked
from starfree.core.options import CHECKS, EQUIVALENCE, LIMITS, Options
from starfree.core.words import Word
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import Input, parse, read_together
from starfree.inputs.kinds import KINDS
from starfree.inputs.records import record_of
from starfree.inputs.writing import require_not_input, write_file
from starfree.languages.spec import Spec
from starfree.results import Classification, Info, Result, Run
from starfree.runtime.budget import Budget
from starfree.service import replies
from starfree.service.channel import Channel
from starfree.service.enums import number_of
from starfree.service.requests import WireInput, write_input, write_options
from starfree.v1 import verifier_pb2 as pb


class Client:
    """What `starfree.connect` returns. Its methods are the library's functions of those names."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<starfree client of {self._channel.address}>"

    def close(self) -> None:
        """End the connection, and any call that another thread is making."""
        self._channel.close()

    def equivalent(self, left: Input, right: Input, **options: object) -> Result:
        return self._decide("equiv", (left, right), Options.of(options, EQUIVALENCE))

    def subset(self, left: Input, right: Input, **options: object) -> Result:
        return self._decide("subset", (left, right), Options.of(options, CHECKS))

    def empty(self, spec: Input, **options: object) -> Result:
        return self._decide("empty", (spec,), Options.of(options, CHECKS))

    def run(self, spec: Input, word: str | Sequence[str] | Word, **options: object) -> Run:
        if isinstance(word, str):
            request = pb.RunRequest(text=word and checked(word))
        else:
            request = pb.RunRequest(letters=replies.write_letters(_word(word)))
        response = self._ask("Run", request, spec, Options.of(options, LIMITS))
        return replies.read_trace(_decided(response).trace)

    def convert(
        self, spec: Input, to: str, *, verify: bool = False, **options: object
    ) -> Spec | str:
        content = self._convert(spec, to, verify, Options.of(options, LIMITS))
        if to in KINDS:
            return parse(content, to)
        return Picture(content) if to == "svg" else str(content)

    def info(self, spec: Input, **options: object) -> Info:
        response = self._ask("Info", pb.InfoRequest(), spec, Options.of(options, LIMITS))
        return replies.read_info(response)

    def classify(self, spec: Input, **options: object) -> Classification:
        response = self._ask("Classify", pb.ClassifyRequest(), spec, Options.of(options, LIMITS))
        return replies.read_classification(response)

    def _convert(self, spec: Input, to: str, verify: bool, options: Options) -> str | bytes:
        if to not in TARGETS:
            raise InputError(f"cannot convert to {to!r}", f"the targets are {', '.join(TARGETS)}")
        request = pb.ConvertRequest(to=number_of(pb.Target.DESCRIPTOR, to), verify=verify)
        response: pb.ConvertResponse = _decided(self._ask("Convert", request, spec, options))
        return response.data or response.text

    def _ask(self, method: str, request: Any, spec: Input, options: Options) -> Any:
        parcel = WireInput.of(spec)
        request.input.CopyFrom(write_input(parcel))
        request.options.CopyFrom(write_options(options, LIMITS))
        return self._channel.call(method, request, {pb.SIDE_LEFT: parcel.name})

    def _decide(
        self,
        query: str,
        inputs: Sequence[Input],
        options: Options,
        tick: Callable[[Result, float], None] | None = None,
        write: Callable[[str, bytes], None] = write_file,
    ) -> Result:
        """`tick` is told the progress and the seconds so far."""
        if options.emit is not None:
            require_not_input(options.emit, [*inputs, options.assume])
        sides = list(map(WireInput.of, inputs))
        names: dict[int, str] = {pb.SIDE_LEFT + k: side.name for k, side in enumerate(sides)}
        if options.assume is not None:
            assumption = WireInput.of(options.assume)
            names[pb.SIDE_ASSUMPTION] = assumption.name
            options = replace(options, assume=assumption)
        request = pb.CheckRequest(
            query=number_of(pb.Query.DESCRIPTOR, query),
            left=write_input(sides[0]),
            right=write_input(sides[1]) if len(sides) > 1 else None,
            options=write_options(options, EQUIVALENCE),
            traces=True,
        )
        try:
            if tick is None:
                response = self._channel.call("Check", request, names)
            else:
                watched = pb.WatchCheckRequest(check=request)
                response = self._channel.call("WatchCheck", watched, names, partial(_follow, tick))
        except InputError as error:
            if error.line and any(isinstance(given, Spec) for given in inputs):
                # A loaded input travels as printed, so that line is not one that its author wrote.
                signature_of(read_together(inputs, options, Budget()), options)
            raise
        if options.emit is not None and response.HasField("emitted"):
            write(options.emit, response.emitted)
        asked = Result(
            "unknown",
            query=query,
            inputs=tuple(record_of(side, Budget()) for side in sides),
            assume=options.assume and record_of(options.assume, Budget()),
            vectors=options.vectors or (),
            next_symbols=options.next_symbols,
        )
        return replies.read_result(response, asked)


def _follow(tick: Callable[[Result, float], None], stream: Any) -> pb.CheckResponse:
    outcome: pb.CheckResponse | None = None
    try:
        for event in stream:
            if event.HasField("outcome"):
                outcome = event.outcome
            elif event.HasField("progress"):
                tick(replies.read_progress(event.progress), event.progress.seconds)
    finally:
        stream.cancel()
    if outcome is None:
        raise InternalError("the server's stream ended with no outcome")
    return outcome


def _decided(response: Any) -> Any:
    if response.HasField("undecided"):
        raise Undecided(response.undecided)
    return response


def _word(given: Sequence[str] | Word) -> Word:
    if isinstance(given, Word):
        return given
    if not isinstance(given, Iterable):
        raise InputError(f"a word is text or a list of symbols, not {type(given).__name__}")
    symbols = tuple(map(checked, given))
    return Word(symbols, ((),) * len(symbols))
