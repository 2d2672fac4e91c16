"""What `info` and `classify` say of an input, as messages and back."""

from __future__ import annotations

from typing import Any

from starfree.core.errors import Undecided
from starfree.core.words import Word
from starfree.results.classes import CLASSES
from starfree.results.descriptions import AttentionDepth, Classification, Info, Witness
from starfree.service.enums import number_of, word_of
from starfree.service.replies import optional, write_signature
from starfree.service.requests import legible
from starfree.service.traces import read_letters, write_letters
from starfree.v1 import verifier_pb2 as pb


def write_info(info: Info) -> pb.InfoResponse:
    facts = pb.Facts(
        kind=number_of(pb.Kind.DESCRIPTOR, info.kind),
        signature=write_signature(info.alphabet, info.props),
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
        attention_depth=optional(facts, "attention_depth"),
        quantifier_depth=optional(facts, "quantifier_depth"),
        states=optional(message, "states"),
        reason=optional(message, "undecided"),
        notes=tuple(facts.notes),
    )


def write_classification(found: Classification) -> pb.ClassifyResponse:
    classes: dict[str, Any] = {
        name: pb.Membership(member=member, witness=_written(pb.Witness, found.witnesses.get(name)))
        for name in CLASSES
        if (member := getattr(found, name)) is not None
    }
    return pb.ClassifyResponse(
        signature=write_signature(found.alphabet, found.props),
        modulus=found.modulus,
        attention_depth=_written(pb.AttentionDepth, found.attention_depth),
        undecided=found.reason,
        notes=map(legible, found.notes),
        **classes,
    )


def read_classification(message: pb.ClassifyResponse) -> Classification:
    if not message.HasField("signature"):
        raise Undecided(message.undecided)
    classes = {name: part for name in CLASSES if (part := optional(message, name)) is not None}
    depth = optional(message, "attention_depth")
    return Classification(
        alphabet=tuple(message.signature.alphabet),
        props=tuple(message.signature.props),
        modulus=optional(message, "modulus"),
        witnesses={
            name: Witness(**_fields(part.witness))
            for name, part in classes.items()
            if not part.member
        },
        attention_depth=None if depth is None else AttentionDepth(**_fields(depth)),
        reason=optional(message, "undecided"),
        notes=tuple(message.notes),
        **{name: part.member for name, part in classes.items()},
    )


def _written(message: Any, evidence: Witness | AttentionDepth | None) -> Any:
    """The message has the same fields."""
    if evidence is None:
        return None
    fields = vars(evidence).items()
    return message(**{k: write_letters(v) if isinstance(v, Word) else v for k, v in fields})


def _fields(message: pb.Witness | pb.AttentionDepth) -> dict[str, Any]:
    """Those that are set, as the library has them."""

    def read(part: Any) -> Any:
        if isinstance(part, pb.Word):
            return read_letters(part)
        return part if isinstance(part, str | int) else tuple(part)

    return {field.name: read(part) for field, part in message.ListFields()}
