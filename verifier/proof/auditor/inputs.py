"""Reads the inputs again, in the way that the certificate says, and puts its claim into words."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from starfree.core.errors import InputError
from starfree.core.names import listed, spelled
from starfree.core.options import CHECKS, EQUIVALENCE, Options
from starfree.inputs.alphabets import require_assumable, signature_of
from starfree.inputs.files import load_raw, read_together
from starfree.inputs.kinds import KINDS
from starfree.inputs.raw import RawInput
from starfree.languages.spec import Spec
from starfree.proof.auditor.certificate import require
from starfree.proof.auditor.question import Question, Translate
from starfree.runtime.budget import Budget

_SHOWN = 2000  # characters of an assumption


def digest(raw: RawInput) -> str:
    content = raw.content
    return sha256(
        content if isinstance(content, bytes) else content.encode(errors="surrogatepass")
    ).hexdigest()


def pose(
    claim: Mapping[str, Any],
    name: str,
    sides: Sequence[RawInput],
    translate: Translate,
    budget: Budget,
) -> Question:
    """`claim` is the certificate that has this name, or its first fields."""
    query, records = claim["query"], claim["inputs"]
    count = 1 if query == "empty" else 2
    require(len(sides) == len(records) == count, f"`{query}` is about {count} of the inputs")
    for raw, record in zip(sides, records, strict=True):
        same = (raw.kind, digest(raw)) == (record["kind"], record["sha256"])
        require(
            same, f"it is about {spelled(record['name'][:200])}, and {raw.name} is another input"
        )
    try:
        options = Options.of(claim["options"], EQUIVALENCE if query == "equiv" else CHECKS)
        specs = read_together(list(map(_loaded, sides, records)), options, budget)
        signature = signature_of(specs, options)
        if "assume" in claim:
            assumed = _loaded(assumption_of(claim["assume"], name), claim["assume"])
            (assumption,) = read_together(
                [assumed], replace(options, props=signature.props), budget, specs
            )
            require_assumable(assumption, specs, signature, options)
            specs = (*specs, assumption)
    except InputError as error:
        raise error if error.path else InputError(error.message, error.hint, name) from None
    return Question(query, specs, signature, options, translate, budget)


def _loaded(raw: RawInput, record: Mapping[str, Any]) -> RawInput | Spec:
    """An input that the library had loaded before the check had options of its own."""
    return load_raw(raw, record["loaded"]) if "loaded" in record else raw


def assumption_of(record: Mapping[str, Any], name: str) -> RawInput:
    if record["kind"] not in KINDS or ("text" in record) == ("base64" in record):
        raise InputError("the assumption needs a known kind, and either `text` or `base64`")
    try:
        content = record["text"] if "text" in record else b64decode(record["base64"], validate=True)
    except ValueError:
        raise InputError("the assumption's `base64` is not Base64") from None
    return RawInput(record["kind"], f"the assumption in {name}", content)


def described(claim: Mapping[str, Any], sides: Sequence[RawInput], question: Question) -> list[str]:
    """The claim in a line, and then all that narrows it or changes how the inputs are read."""
    left, right, longest = sides[0].name, sides[-1].name, question.max_length
    pairs = ", ".join(f"{spelled(p)} = {spelled(q)}" for p, q in question.vectors)
    statement = {
        "equiv": f"{left} and {right} "
        + (f"have {pairs} at every position" if pairs else "accept the same words"),
        "subset": f"{right} accepts every word that {left} accepts",
        "empty": f"{left} accepts nothing",
    }[claim["query"]]
    lengths = "for every length" if longest is None else f"up to length {longest}"
    lines = [f"{statement}, {lengths}" + ", under an assumption" * ("assume" in claim)]
    symbols, props = listed(question.signature.symbols), listed(question.signature.props)
    compared = "compared" if question.empty_word else "not compared"
    lines.append(f"alphabet {symbols}; propositions {props}; empty word {compared}")
    records = [
        *zip((left, right), claim["inputs"], strict=False),
        ("the assumption", claim.get("assume", {})),
    ]
    readings = [("options", claim["options"])]
    readings += ((f"{name} was loaded with", record.get("loaded")) for name, record in records)
    lines += (
        f"{what}: {json.dumps(given, ensure_ascii=False)}" for what, given in readings if given
    )
    if "assume" in claim:
        assumed, text = assumption_of(claim["assume"], ""), claim["assume"].get("text", "")
        shown = f": {json.dumps(text, ensure_ascii=False)}" if 0 < len(text) <= _SHOWN else ""
        lines.append(f"assumption ({assumed.kind}, sha256 {digest(assumed)}){shown}")
    return lines
