"""The library's calls, answered by a server."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, Self

from starfree.api.conversions import Picture
from starfree.api.errors import require_countable
from starfree.api.sampling import Lengths, length_range, require_amounts
from starfree.api.targets import LEARNING, Target
from starfree.core.errors import InputError, InternalError, Undecided
from starfree.core.names import checked
from starfree.core.options import CHECKS, EQUIVALENCE, LIMITS, SAMPLES, Options
from starfree.core.words import Word
from starfree.inputs.alphabets import signature_of
from starfree.inputs.files import Input, parse, read_together, require_time_to_unpack
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import fetch
from starfree.inputs.records import record_of
from starfree.inputs.writing import require_separate, write_file
from starfree.languages.spec import Spec
from starfree.results import InputRecord, Result, Run
from starfree.results.descriptions import Classification, Info
from starfree.results.errors import Errors
from starfree.results.samples import Sample
from starfree.results.unfinished import unanswered
from starfree.runtime.budget import Budget
from starfree.service import descriptions, replies, traces
from starfree.service.channel import Channel
from starfree.service.enums import number_of
from starfree.service.error_counts import read_errors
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
            request = pb.RunRequest(text=word and checked(word, compose=False))
        else:
            request = pb.RunRequest(letters=traces.write_letters(_word(word)))
        response = self._ask("Run", request, spec, Options.of(options, LIMITS))
        return traces.read_trace(_decided(response).trace)

    def convert(
        self,
        spec: Input,
        to: str,
        *,
        verify: bool = False,
        attention: str | None = None,
        max_length: int | None = None,
        masks: str | None = None,
        shallow: bool = False,
        **options: object,
    ) -> Spec | str:
        check = {name: options.pop(name, None) for name in LEARNING}
        target = Target.of(to, attention, max_length, masks, shallow, **check)
        return _output(self._convert(spec, target, verify, Options.of(options, LIMITS)), to)

    def errors(
        self, model: Input, spec: Input, *, samples: int = SAMPLES, seed: int = 0, **options: object
    ) -> Errors:
        return self._errors((model, spec), Options.of(options, EQUIVALENCE), samples, seed)

    def simplify(self, spec: Input, **options: object) -> Spec:
        response = self._ask("Simplify", pb.SimplifyRequest(), spec, Options.of(options, LIMITS))
        return parse(_decided(response).text, "brasp")

    def info(self, spec: Input, **options: object) -> Info:
        response = self._ask("Info", pb.InfoRequest(), spec, Options.of(options, LIMITS))
        return descriptions.read_info(response)

    def classify(self, spec: Input, *, depth: bool = False, **options: object) -> Classification:
        request = pb.ClassifyRequest(depth=depth)
        response = self._ask("Classify", request, spec, Options.of(options, LIMITS))
        return descriptions.read_classification(response)

    def count(self, spec: Input, length: Lengths, **options: object) -> int:
        request = pb.CountRequest(lengths=_lengths(length))
        response = self._ask("Count", request, spec, Options.of(options, LIMITS))
        return int(Decimal(_decided(response).count))  # `int` refuses very many digits

    def sample(
        self,
        spec: Input,
        length: Lengths,
        n: int = 1,
        *,
        seed: int | None = None,
        rejected: float = 0.0,
        next_symbols: bool = False,
        horizon: int | None = None,
        **options: object,
    ) -> list[Sample]:
        require_amounts(n, rejected, horizon)
        if not (seed is None or (isinstance(seed, int) and abs(seed) < 2**64)):
            raise InputError("a server takes a seed that is a whole number of at most 64 bits")
        request = pb.SampleRequest(
            lengths=_lengths(length),
            count=min(n, 2**64 - 1),
            seed=seed and abs(seed),  # `random` ignores the sign too
            rejected=rejected,
            next_symbols=bool(next_symbols),
            horizon=horizon,
        )
        response = self._ask("Sample", request, spec, Options.of(options, LIMITS))
        return list(map(traces.read_sample, _decided(response).words))

    def _convert(self, spec: Input, target: Target, verify: bool, options: Options) -> str | bytes:
        to = number_of(pb.Target.DESCRIPTOR, target.kind)
        request = pb.ConvertRequest(
            to=to, verify=verify, max_length=target.max_length, shallow=target.shallow
        )
        if target.attention:
            request.attention = number_of(pb.Attention.DESCRIPTOR, target.attention)
        if target.masks:
            request.masks = number_of(pb.Masks.DESCRIPTOR, target.masks.replace("-", "_"))
        if target.arithmetic:
            request.arithmetic = number_of(pb.Arithmetic.DESCRIPTOR, target.arithmetic)
        request.next_symbols, request.greedy = target.next_symbols, target.greedy
        response: pb.ConvertResponse = self._ask("Convert", request, spec, options)
        if response.HasField("undecided"):
            stop = Undecided(response.undecided)
            stop.best = _output(response.best, target.kind) if response.HasField("best") else None
            raise stop
        return response.data or response.text

    def _errors(self, inputs: Sequence[Input], options: Options, samples: int, seed: int) -> Errors:
        require_countable(options, samples, seed)
        check, asked, names = _check_request("equiv", inputs, options)
        request = pb.ErrorsRequest(
            left=check.left, right=check.right, options=check.options, samples=samples, seed=seed
        )
        return read_errors(_decided(self._channel.call("Errors", request, names)), asked)

    def _ask(self, method: str, request: Any, spec: Input, options: Options) -> Any:
        sent = WireInput.of(spec)
        request.input.CopyFrom(write_input(sent))
        request.options.CopyFrom(write_options(options, LIMITS))
        return self._channel.call(method, request, {pb.SIDE_LEFT: sent.name})

    def _decide(
        self,
        query: str,
        inputs: Sequence[Input],
        options: Options,
        tick: Callable[[Result, float], None] | None = None,
        write: Callable[[str, bytes], None] = write_file,
    ) -> Result:
        """`tick` is told the progress and the seconds so far."""
        require_separate(options.outputs, [*inputs, options.assume])
        inputs = [given if isinstance(given, Spec) else fetch(given) for given in inputs]
        try:
            require_time_to_unpack(inputs, Budget(options.timeout))
        except Undecided as stop:
            return replace(unanswered(query, options), reason=str(stop))
        request, asked, names = _check_request(query, inputs, options)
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
        if options.certificate is not None and response.verdict == pb.VERDICT_PROVED:
            write(options.certificate, response.certificate)
        return replies.read_result(response, asked)


def _check_request(
    query: str, inputs: Sequence[Input], options: Options
) -> tuple[pb.CheckRequest, Result, dict[int, str]]:
    """With what the request alone says of the result, and the name of each side."""
    sides = list(map(WireInput.of, inputs))
    asked = replace(unanswered(query, options), inputs=tuple(map(_record, inputs, sides)))
    names: dict[int, str] = {pb.SIDE_LEFT + k: side.name for k, side in enumerate(sides)}
    if options.assume is not None:
        assumption = WireInput.of(options.assume)
        names[pb.SIDE_ASSUMPTION] = assumption.name
        asked = replace(asked, assume=_record(options.assume, assumption))
        options = replace(options, assume=assumption)
    request = pb.CheckRequest(
        query=number_of(pb.Query.DESCRIPTOR, query),
        left=write_input(sides[0]),
        right=write_input(sides[1]) if len(sides) > 1 else None,
        options=write_options(options, EQUIVALENCE),
        traces=True,
    )
    return request, asked, names


def _output(content: str | bytes, to: str) -> Spec | str:
    if to in INPUT_KINDS:
        return parse(content, to)
    text = content if isinstance(content, str) else content.decode()
    return Picture(text) if to == "svg" else text


def _record(given: Input, sent: WireInput) -> InputRecord:
    """A loaded input has the digest of its file, whatever was sent for it."""
    return record_of(given if isinstance(given, Spec) else sent, Budget())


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


def _lengths(given: Lengths) -> pb.Lengths:
    first, last = length_range(given)
    return pb.Lengths(first=first, last=last)


def _word(given: Sequence[str] | Word) -> Word:
    if isinstance(given, Word):
        return given
    if not isinstance(given, Iterable):
        raise InputError(f"a word is text or a list of symbols, not {type(given).__name__}")
    return Word.of_symbols([*map(checked, given)])
