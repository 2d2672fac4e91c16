"""The claim of a certificate, in words."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from starfree.core.names import listed, spelled
from starfree.inputs.raw import RawInput
from starfree.inputs.records import record_of
from starfree.proof.auditor.inputs import assumption_of
from starfree.proof.auditor.question import Question

_STATEMENTS = {
    "equiv": "{} and {} accept the same words",
    "subset": "every word that {} accepts, {} accepts too",
    "empty": "{} accepts nothing",
}
_SHOWN = 2000  # characters of an assumption


def described(claim: Mapping[str, Any], sides: Sequence[RawInput], question: Question) -> list[str]:
    """The claim in a line, and then all that narrows it or changes how the inputs are read.

    Whoever wrote the certificate chose those, so the first line says that there are some.
    """
    names, longest = [side.name for side in sides], question.max_length
    statement = _STATEMENTS[claim["query"]].format(*names)
    if pairs := ", ".join(f"{spelled(p)}={spelled(q)}" for p, q in question.vectors):
        statement = f"{' and '.join(names)} agree on {pairs} at every position"
    options = {k: v for k, v in claim["options"].items() if k not in ("max_length", "vectors")}
    records = [
        *zip(names, claim["inputs"], strict=True),
        ("the assumption", claim.get("assume", {})),
    ]
    readings = [("options", options)]
    readings += ((f"{name} was loaded with", record.get("loaded")) for name, record in records)
    conditions = [f"{what}: {_quoted(given)}" for what, given in readings if given]
    leeway = list(_leeway(names, question))
    first = [statement, "for every length" if longest is None else f"up to length {longest}"]
    first += ["but for the leeway below"] * bool(leeway)
    first += ["with the options below"] * bool(conditions)
    if "assume" in claim:
        first.append("under the assumption below")
        assumed, text = assumption_of(claim["assume"], ""), claim["assume"].get("text", "")
        shown = f": {_quoted(text)}" if 0 < len(text) <= _SHOWN else ""
        digest = record_of(assumed, question.circuit.budget).sha256
        conditions.append(f"assumption ({assumed.kind}, sha256 {digest}){shown}")
    symbols, props = listed(question.signature.symbols), listed(question.signature.props)
    compared = "compared" if question.empty_word else "not compared"
    words = f"alphabet {symbols}; propositions {props}; empty word {compared}"
    return [", ".join(first), words, *leeway, *conditions]


def _leeway(names: Sequence[str], question: Question) -> Iterator[str]:
    named = (each for both in question.scopes for each in zip(names, both, strict=False))
    for name, scope in dict.fromkeys(named):
        if scope.unspecified:
            values = " or ".join(map(_quoted, scope.unspecified))
            yield f"positions where {name} gives {values} are left out"
        if scope.tolerance is not None:
            yield f"numbers agree with {name} within {scope.tolerance:g}"


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
