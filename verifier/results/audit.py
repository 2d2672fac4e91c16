"""The answer of an audit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from starfree.core.errors import Undecided, printable
from starfree.core.version import VERSION
from starfree.results import InputRecord


@dataclass(frozen=True)
class Audit:
    """Whether a certificate proves its claim. It is true if so, and raises if that is unknown."""

    valid: bool | None  # None if a limit came first
    reason: str | None = None  # unless it is valid
    claim: str | None = None  # in words, once the inputs have been read
    scope: tuple[str, ...] = ()  # the alphabet, and all that narrows the claim
    trusted: tuple[str, ...] = ()  # each translation that the audit did not check
    query: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    inputs: tuple[InputRecord, ...] = ()
    assume: InputRecord | None = None
    method: str | None = None  # "lemmas", "bounded" or "automata"
    seconds: float = 0.0
    version: str = VERSION

    def __bool__(self) -> bool:
        if self.valid is None:
            raise Undecided(f"the audit did not finish: {self.reason}")
        return self.valid

    def to_json(self) -> dict[str, Any]:
        lists = {name: list(getattr(self, name)) for name in ("scope", "trusted")}
        records = {
            "inputs": [record.to_json() for record in self.inputs],
            "seconds": round(self.seconds, 4),
        }
        return asdict(self) | lists | records

    def __str__(self) -> str:
        if self.valid:
            lines = [f"valid: {self.claim}"]
        else:
            lines = [f"{'unknown' if self.valid is None else 'refused'}: {self.reason}"]
            lines += [f"the claim was: {self.claim}"] * bool(self.claim)
        lines += [*self.scope, *(f"trusted: {each}" for each in self.trusted)]
        lines += [f"checked by {self.method}, {self.seconds:.2f} s"] * bool(self.valid)
        return "\n".join(map(printable, lines))
