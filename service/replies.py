"""The library's results as messages, and back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

from starfree.core.errors import InternalError, Undecided
from starfree.core.words import Word, write_word
from starfree.results import (
    Classification,
    Context,
    Counterexample,
    Info,
    Result,
    Run,
    Side,
    Verdict,
    Witness,
)
from starfree.service.enums import number_of, word_of
from starfree.service.requests import legible
from starfree.v1 import verifier_pb2 as pb

_TRACE_VALUES = 2**28  # that a counterexample's traces may have
_CLASSES = ("star_free", "stutter_invariant", "ac0")


def write_letters(word: Word) -> pb.Word:
    letters = zip(word.symbols, word.props, strict=True)
    return pb.Word(letters=[pb.Letter(symbol=symbol, props=props) for symbol, props in letters])


def read_letters(message: pb.Word) -> Word:
    letters = message.letters
    return Word(tuple(at.symbol for at in letters), tuple(tuple(at.props) for at in letters))


def write_trace(run: Run) -> pb.Trace:
    top = 1 << (run._bos + len(run.word) + run._eos)
    trace = pb.Trace(
        accepted=run.accepted, word=write_letters(run.word), bos=run._bos, eos=run._eos
    )
    for name, bits in run._vectors.items():
        trace.vectors.add(name=legible(name), values=f"{bits | top:b}"[:0:-1])
    for name, targets in run.attention.items():
        trace.heads.add(name=name, attends=[-1 if k is None else k for k in targets])
    return trace


def read_trace(message: pb.Trace) -> Run:
    return Run(
        message.accepted,
        read_letters(message.word),
        {vector.name: int(vector.values[::-1] or "0", 2) for vector in message.vectors},
        message.bos,
        message.eos,
        {head.name: [None if k < 0 else k for k in head.attends] for head in message.heads},
    )


def write_result(result: Result, traces: bool) -> pb.CheckResponse:
    message = pb.CheckResponse(
        verdict=number_of(pb.Verdict.DESCRIPTOR, result.verdict),
        reason=result.reason and legible(result.reason),
        checked_up_to=result.checked_up_to,
        max_length=result.max_length,
        signature=_signature(result.alphabet, result.props) if result._context.letters else None,
        sides=[_signature(*side) for side in result._context.letters],
        empty_word=result.empty_word,
        engine=result.engine,
        seconds=result.seconds,
        notes=map(legible, result.notes),
    )
    if found := result.counterexample:
        runs = result._context.runs if traces else ()
        values = (found.length + 2) * sum(len(run._vectors) + len(run.attention) for run in runs)
        counterexample = pb.Counterexample(
            word=write_letters(found),
            text=write_word(found, result.alphabet),
            accepted_by=number_of(pb.Side.DESCRIPTOR, found.accepted_by),
            shortest=found.shortest,
            replayed=found.replayed,
            vector=found.vector,
            position=found.position,
            traces=map(write_trace, runs) if values <= _TRACE_VALUES else (),
        )
        message.counterexample.CopyFrom(counterexample)
    return message


def read_result(message: pb.CheckResponse, asked: Result) -> Result:
    """`asked` is what the request alone says of the result."""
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
        counterexample=_counterexample(found) if message.HasField("counterexample") else None,
        checked_up_to=_optional(message, "checked_up_to"),
        alphabet=tuple(message.signature.alphabet),
        props=tuple(message.signature.props),
        empty_word=message.empty_word,
        engine=_optional(message, "engine"),
        seconds=message.seconds,
        notes=tuple(message.notes),
        reason=_optional(message, "reason"),
        max_length=_optional(message, "max_length"),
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
    length, engine = _optional(message, "counterexample_length"), message.engine or None
    if length is None:
        return Result("unknown", checked_up_to=message.checked_up_to, engine=engine)
    return Result("refuted", checked_up_to=length, engine=engine)


def write_info(info: Info) -> pb.InfoResponse:
    facts = pb.Facts(
        kind=number_of(pb.Kind.DESCRIPTOR, info.kind),
        signature=_signature(info.alphabet, info.props),
        empty_word=info.empty_word,
        size=info.size,
        attention_depth=info.attention_depth,
        quantifier_depth=info.quantifier_depth,
        notes=map(legible, info.notes),
    )
    return pb.InfoResponse(facts=facts, states=info.states, undecided=info.reason)


def read_info(message: pb.InfoResponse) -> Info:
    if not message.HasField("facts"):
        raise Undecided(message.undecided)
    facts = message.facts
    return Info(
        kind=word_of(pb.Kind.DESCRIPTOR, facts.kind),
        alphabet=tuple(facts.signature.alphabet),
        props=tuple(facts.signature.props),
        empty_word=facts.empty_word,
        size=facts.size,
        attention_depth=_optional(facts, "attention_depth"),
        quantifier_depth=_optional(facts, "quantifier_depth"),
        states=_optional(message, "states"),
        reason=_optional(message, "undecided"),
        notes=tuple(facts.notes),
    )


def write_classification(found: Classification) -> pb.ClassifyResponse:
    classes: dict[str, Any] = {
        name: pb.Membership(member=member, witness=_write_witness(found.witnesses.get(name)))
        for name in _CLASSES
        if (member := getattr(found, name)) is not None
    }
    return pb.ClassifyResponse(
        signature=_signature(found.alphabet, found.props),
        modulus=found.modulus,
        undecided=found.reason,
        notes=map(legible, found.notes),
        **classes,
    )


def read_classification(message: pb.ClassifyResponse) -> Classification:
    if not message.HasField("signature"):
        raise Undecided(message.undecided)
    classes = {name: part for name in _CLASSES if (part := _optional(message, name)) is not None}
    return Classification(
        alphabet=tuple(message.signature.alphabet),
        props=tuple(message.signature.props),
        modulus=_optional(message, "modulus"),
        witnesses={
            name: _read_witness(part.witness) for name, part in classes.items() if not part.member
        },
        reason=_optional(message, "undecided"),
        notes=tuple(message.notes),
        **{name: part.member for name, part in classes.items()},
    )


def _write_witness(witness: Witness | None) -> pb.Witness | None:
    if witness is None:
        return None
    parts: dict[str, Any] = {
        name: write_letters(part) if isinstance(part, Word) else part
        for name, part in vars(witness).items()
    }
    return pb.Witness(**parts)


def _read_witness(message: pb.Witness) -> Witness:
    parts: dict[str, Any] = {
        field.name: read_letters(part) if isinstance(part, pb.Word) else part
        for field, part in message.ListFields()
    }
    return Witness(**parts)


def _counterexample(message: pb.Counterexample) -> Counterexample:
    word = read_letters(message.word)
    return Counterexample(
        word.symbols,
        word.props,
        cast(Side, word_of(pb.Side.DESCRIPTOR, message.accepted_by)),
        message.shortest,
        message.replayed,
        _optional(message, "vector"),
        _optional(message, "position"),
    )


def _signature(alphabet: Iterable[str], props: Iterable[str]) -> pb.Signature:
    return pb.Signature(alphabet=alphabet, props=props)


def _optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None
