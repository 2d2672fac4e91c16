"""What a worker does for each kind of request. The answer is the response.

`report` is told drafts. Except in a check, a draft is a response that lacks only its outcome.
"""

from __future__ import annotations

import gc
import signal
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from importlib import import_module
from typing import Any, TypeAlias

from starfree.api import classification, conversions, inspection, sampling, simplification
from starfree.api.checks import equivalent
from starfree.api.errors import count_errors
from starfree.api.targets import Target
from starfree.core.errors import InputError, Undecided
from starfree.core.options import LIMITS, Options
from starfree.inputs.files import Input, file_content
from starfree.inputs.kinds import BINARY_KINDS, KINDS
from starfree.runtime.budget import Budget
from starfree.service import descriptions, replies, traces
from starfree.service.enums import word_of
from starfree.service.error_counts import write_errors
from starfree.service.requests import WireInput, legible, require_known
from starfree.v1 import verifier_pb2 as pb

Report: TypeAlias = Callable[[Any], None]
Method: TypeAlias = Callable[[Any, Input, Options, Report], Any]


def warm_up(_: Report) -> None:
    """A worker's first job: import what the others need, and load the parsers."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # a service manager signals every process
        signal.signal(stop, signal.SIG_IGN)
    for kind in (*KINDS, "crasp"):
        package = "models.format" if kind == "transformer" else f"languages.{kind}"
        import_module(f"starfree.{package}.reader")
    equivalent("brasp:Y(i) := Q_a(i)", "fo:exists x. last(x) & Q_a(x)", jobs=1)
    gc.collect()
    gc.freeze()  # which makes the collection after each job cheap


def check(
    query: str, inputs: Sequence[WireInput], options: Options, with_traces: bool, report: Report
) -> pb.CheckResponse:
    """An emitted file is reported at once, and so outlasts a worker that is killed."""
    from starfree.api.procedure import Check

    certificates: list[bytes] = []

    def write(name: str, content: bytes) -> None:
        (certificates.append if name == options.certificate else report)(content)

    result = Check(query, _opened(options), report, write).decide(
        [given.opened() for given in inputs]
    )
    response = replies.write_result(result, with_traces)
    if certificates:
        response.certificate = certificates[0]
    return response


def errors(
    inputs: Sequence[WireInput], options: Options, samples: int, seed: int, report: Report
) -> pb.ErrorsResponse:
    opened, options = [given.opened() for given in inputs], _opened(options)
    found = count_errors(opened, options, samples, seed, lambda draft: report(write_errors(draft)))
    return write_errors(found)


def _opened(options: Options) -> Options:
    return options if options.assume is None else replace(options, assume=options.assume.opened())


def alone(method: Method, request: Any, given: WireInput, options: Options, report: Report) -> Any:
    """A request about one input."""
    return method(request, given.opened(), options, report)


def run(request: pb.RunRequest, given: Input, options: Options, _: Report) -> pb.RunResponse:
    if request.WhichOneof("word") is None:
        raise InputError("the word is missing", 'give text or letters; "" is the empty word')
    word = request.text if request.HasField("text") else traces.read_letters(request.letters)
    evaluated = inspection.run(given, word, **options.keywords(LIMITS))
    return pb.RunResponse(trace=traces.write_trace(evaluated))


def convert(
    request: pb.ConvertRequest, given: Input, options: Options, _: Report
) -> pb.ConvertResponse:
    to = word_of(pb.Target.DESCRIPTOR, request.to)
    attention = word_of(pb.Attention.DESCRIPTOR, request.attention) if request.attention else None
    length = request.max_length if request.HasField("max_length") else None
    masks = word_of(pb.Masks.DESCRIPTOR, request.masks).replace("_", "-") if request.masks else None
    check: dict[str, object] = {"next_symbols": request.next_symbols, "greedy": request.greedy}
    if request.arithmetic:
        check["arithmetic"] = word_of(pb.Arithmetic.DESCRIPTOR, request.arithmetic)
    target = Target.of(to, attention, length, masks, request.shallow, **check)
    try:
        output, notes = conversions.conversion(given, target, options, request.verify)
    except Undecided as stop:
        best = None if stop.best is None else file_content(stop.best)
        return pb.ConvertResponse(undecided=legible(str(stop)), best=best)
    response = pb.ConvertResponse(notes=map(legible, notes))
    if to in BINARY_KINDS and not isinstance(output, str):
        response.data = output.content(Budget())
    else:
        response.text = legible(str(output))
    return response


def simplify(
    _: pb.SimplifyRequest, given: Input, options: Options, __: Report
) -> pb.SimplifyResponse:
    output, notes = simplification.simplification(given, options)
    return pb.SimplifyResponse(text=legible(str(output)), notes=map(legible, notes))


def info(_: pb.InfoRequest, given: Input, options: Options, report: Report) -> pb.InfoResponse:
    write = descriptions.write_info
    return write(inspection.describe(given, options, lambda draft: report(write(draft))))


def classify(
    request: pb.ClassifyRequest, given: Input, options: Options, report: Report
) -> pb.ClassifyResponse:
    write = descriptions.write_classification
    return write(
        classification.examine(given, options, lambda draft: report(write(draft)), request.depth)
    )


def count(request: pb.CountRequest, given: Input, options: Options, _: Report) -> pb.CountResponse:
    number = sampling.count(given, _lengths(request), **options.keywords(LIMITS))
    return pb.CountResponse(count=str(Decimal(number)))  # `str` refuses a very large int


def sample(
    request: pb.SampleRequest, given: Input, options: Options, _: Report
) -> pb.SampleResponse:
    words = sampling.sample(
        given,
        _lengths(request),
        request.count,
        seed=replies.optional(request, "seed"),
        rejected=request.rejected,
        next_symbols=request.next_symbols,
        horizon=replies.optional(request, "horizon"),
        **options.keywords(LIMITS),
    )
    return pb.SampleResponse(words=map(traces.write_sample, words))


def _lengths(request: pb.CountRequest | pb.SampleRequest) -> tuple[int, int]:
    if not request.HasField("lengths"):
        raise InputError("the lengths are missing", "give the first and the last")
    require_known(request.lengths)
    return request.lengths.first, request.lengths.last
