"""Reads the inputs again, in the way that the certificate says."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, TypeAlias

from starfree.core.errors import InputError
from starfree.core.options import CHECKS, EQUIVALENCE, Options
from starfree.inputs.alphabets import require_assumable, signature_of
from starfree.inputs.files import load_raw, read_as_given
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import RawInput
from starfree.inputs.records import record_of
from starfree.languages.spec import Spec
from starfree.proof.auditor.certificate import require
from starfree.proof.auditor.question import Question, Translate
from starfree.proof.auditor.shortcuts import Advice
from starfree.runtime.budget import Budget

_Fields: TypeAlias = Mapping[str, Any]


def pose(
    claim: _Fields,
    name: str,
    sides: Sequence[RawInput],
    translate: Translate,
    budget: Budget,
    advice: Advice | None = None,
) -> Question:
    """`claim` is the certificate that has this name, or only its first fields, with `advice`."""
    query, records = claim["query"], claim["inputs"]
    arity, wanted = (1, "one input") if query == "empty" else (2, "both of its inputs")
    require(len(sides) == len(records) == arity, f"`{query}` takes {wanted}")
    for side, raw, record in zip(("first", "second"), sides, records, strict=False):
        same = (raw.kind, record_of(raw, budget).sha256) == (record["kind"], record["sha256"])
        require(same, f"its {side} input is {record['name']!r:.200}, and {raw.name} is another")
    try:
        options = Options.of(claim["options"], EQUIVALENCE if query == "equiv" else CHECKS)
        specs = read_as_given(list(map(_loaded, sides, records)), options, budget)
        signature = signature_of(specs, options)
        if "assume" in claim:
            assumed = _loaded(assumption_of(claim["assume"], name), claim["assume"])
            over_props = replace(options, props=signature.props)
            specs += read_as_given([assumed], over_props, budget, specs)
            require_assumable(specs[-1], specs[:-1], signature, options)
    except InputError as error:
        raise error if error.path else InputError(error.message, error.hint, name) from None
    given, numbers = {each["score"]: each for each in claim.get("shortcuts", ())}, count()
    advice = advice or (lambda *_: given.get(next(numbers), {}))
    lenient = claim.get("lenient", False)
    return Question(query, specs, signature, options, translate, budget, lenient, advice)


def _loaded(raw: RawInput, record: _Fields) -> RawInput | Spec:
    """An input that the library had loaded before the check had options of its own."""
    return load_raw(raw, record["loaded"]) if "loaded" in record else raw


def assumption_of(record: _Fields, name: str) -> RawInput:
    if record["kind"] not in INPUT_KINDS or ("text" in record) == ("base64" in record):
        raise InputError("the assumption needs a known kind, and either `text` or `base64`")
    try:
        content = record["text"] if "text" in record else b64decode(record["base64"], validate=True)
    except ValueError:
        raise InputError("the assumption's `base64` is not Base64") from None
    return RawInput(record["kind"], f"the assumption in {name}", content)
