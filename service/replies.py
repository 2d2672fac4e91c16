"""The result of a check and its progress as messages, and back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from starfree.core.errors import InternalError
from starfree.core.words import write_word
from starfree.results import (
    Context,
    Counterexample,
    InputRecord,
    Result,
    Side,
    Verdict,
)
from starfree.results.reading import Reading
from starfree.service.enums import number_of, word_of
from starfree.service.requests import legible
from starfree.service.traces import read_letters, read_trace, write_letters, write_trace
from starfree.v1 import verifier_pb2 as pb

_TRACE_VALUES = 2**28  # that a counterexample's traces may have
_HEAD_ENTRIES = 2**22  # likewise; each takes far longer to compute and to send than a value


def write_result(result: Result, traces: bool) -> pb.CheckResponse:
    return pb.CheckResponse(
        verdict=number_of(pb.Verdict.DESCRIPTOR, result.verdict),
        counterexample=_write_counterexample(result, traces),
        reason=result.reason and legible(result.reason),
        checked_up_to=result.checked_up_to,
        max_length=result.max_length,
        signature=write_signature(result.alphabet, result.props)
        if result._context.letters
        else None,
        sides=[write_signature(*side) for side in result._context.letters],
        empty_word=result.empty_word,
        engine=result.engine,
        seconds=result.seconds,
        notes=map(legible, result.notes),
        query=number_of(pb.Query.DESCRIPTOR, result.query),
        version=result.version,
        inputs=map(_write_record, result.inputs),
        assume=None if result.assume is None else _write_record(result.assume),
        vectors=[pb.VectorPair(left=left, right=right) for left, right in result.vectors],
        next_symbols=result.next_symbols,
        greedy=result.greedy,
        horizon=result.horizon,
        semantics=result.semantics,
    )


def read_result(message: pb.CheckResponse, asked: Result) -> Result:
    """`asked` is what the request alone says. Its inputs are named as the caller has them."""
    if message.verdict not in (pb.VERDICT_PROVED, pb.VERDICT_REFUTED, pb.VERDICT_UNKNOWN):
        raise InternalError("the server's answer has no verdict")
    found = message.counterexample
    context = Context(
        tuple((tuple(side.alphabet), tuple(side.props)) for side in message.sides),
        tuple(map(read_trace, found.traces)),
    )
    return replace(
        asked,
        verdict=cast(Verdict, word_of(pb.Verdict.DESCRIPTOR, message.verdict)),
        counterexample=_read_counterexample(found) if message.HasField("counterexample") else None,
        checked_up_to=optional(message, "checked_up_to"),
        alphabet=tuple(message.signature.alphabet),
        props=tuple(message.signature.props),
        empty_word=message.empty_word,
        engine=optional(message, "engine"),
        seconds=message.seconds,
        notes=tuple(message.notes),
        reason=optional(message, "reason"),
        max_length=optional(message, "max_length"),
        version=message.version or asked.version,
        inputs=tuple(map(_with_reading, asked.inputs, message.inputs)) or asked.inputs,
        assume=asked.assume and _with_reading(asked.assume, message.assume),
        vectors=tuple((pair.left, pair.right) for pair in message.vectors) or asked.vectors,
        horizon=optional(message, "horizon"),
        semantics=optional(message, "semantics"),
        _context=context,
    )


def write_progress(draft: Result | None) -> pb.Progress:
    if draft is None:
        return pb.Progress()
    if draft.counterexample:
        return pb.Progress(engine=draft.engine, counterexample_length=draft.counterexample.length)
    return pb.Progress(engine=draft.engine, checked_up_to=draft.checked_up_to)


def read_progress(message: pb.Progress) -> Result:
    """As much of a draft as it tells."""
    length, engine = optional(message, "counterexample_length"), message.engine or None
    if length is None:
        return Result("unknown", checked_up_to=message.checked_up_to, engine=engine)
    return Result("refuted", checked_up_to=length, engine=engine)


def _write_counterexample(result: Result, traces: bool) -> pb.Counterexample | None:
    if (found := result.counterexample) is None:
        return None
    runs, positions = result._context.runs if traces else (), found.length + 2
    if positions * sum(len(run._vectors) for run in runs) > _TRACE_VALUES:
        runs = ()
    heads = positions * sum(len(run.attention) for run in runs) <= _HEAD_ENTRIES
    return pb.Counterexample(
        word=write_letters(found),
        text=write_word(found, result.alphabet),
        accepted_by=number_of(pb.Side.DESCRIPTOR, found.accepted_by or "unspecified"),
        shortest=found.shortest,
        replayed=found.replayed,
        vector=found.vector,
        position=found.position,
        margin=found.margin,
        values=found.values,
        produced=found.produced,
        expected=found.expected,
        probabilities=found.probabilities,
        arithmetic=number_of(pb.Arithmetic.DESCRIPTOR, found.arithmetic or "unspecified"),
        traces=[write_trace(run, heads) for run in runs],
    )


def _read_counterexample(message: pb.Counterexample) -> Counterexample:
    word, side = read_letters(message.word), message.accepted_by
    return Counterexample(
        word.symbols,
        word.props,
        cast(Side, word_of(pb.Side.DESCRIPTOR, side)) if side else None,
        message.shortest,
        message.replayed,
        optional(message, "vector"),
        optional(message, "position"),
        optional(message, "margin"),
        (message.values[0], message.values[1]) if message.values else None,
        list(message.produced) or None,
        list(message.expected) if message.produced else None,
        (message.probabilities[0], message.probabilities[1]) if message.probabilities else None,
        word_of(pb.Arithmetic.DESCRIPTOR, message.arithmetic) if message.arithmetic else None,
    )


def _write_record(record: InputRecord) -> pb.InputRecord:
    kind = number_of(pb.Kind.DESCRIPTOR, record.kind)
    reading = pb.Reading(**record.reading.to_json()) if record.reading else None
    name = legible(record.name)
    return pb.InputRecord(name=name, kind=kind, sha256=record.sha256, reading=reading)


def _with_reading(record: InputRecord, message: pb.InputRecord) -> InputRecord:
    if not message.HasField("reading"):
        return record
    sent = message.reading
    accept = optional(sent, "accept")
    reading = Reading(tuple(sent.tokens), sent.bos, sent.eos, sent.at, sent.outputs, accept)
    return replace(record, reading=reading)


def write_signature(alphabet: Iterable[str], props: Iterable[str]) -> pb.Signature:
    return pb.Signature(alphabet=alphabet, props=props)


def optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None
