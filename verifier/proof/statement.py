"""The claim of a certificate, in words."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from starfree.core.names import listed, spelled
from starfree.inputs.raw import RawInput
from starfree.inputs.records import record_of
from starfree.proof.auditor.inputs import assumption_of
from starfree.proof.auditor.question import Question

_SHOWN = 2000  # characters of an assumption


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
        digest = record_of(assumed, question.circuit.budget).sha256
        lines.append(f"assumption ({assumed.kind}, sha256 {digest}){shown}")
    return lines
