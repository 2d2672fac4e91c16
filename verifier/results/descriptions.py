"""What `info` and `classify` return."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from starfree.core.words import Word
from starfree.results import word_json


@dataclass(frozen=True)
class Info:
    """Facts about one input. `states` is None, with a `reason`, if a limit came first."""

    kind: str
    alphabet: tuple[str, ...]
    props: tuple[str, ...]
    empty_word: bool  # whether the input has a verdict on it
    size: int
    attention_depth: int | None = None
    quantifier_depth: int | None = None
    states: int | None = None
    reason: str | None = None
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return _fields_json(self)

    def __str__(self) -> str:
        from starfree.results.facts import show_info

        return show_info(self)

    def _repr_html_(self) -> str:
        from starfree.results.html import of_info

        return of_info(self)


@dataclass(frozen=True)
class Witness:
    """Two words with different verdicts, which show that a language is not in a class.

    For stutter invariance, star-freeness and AC⁰ they are `prefix`, some copies of `loop`, and
    `suffix`. With a `period`, the verdict depends on the number of copies modulo that. A `filler`
    is as long as the loop, and putting it between the copies changes no verdict.

    Otherwise they may be instances of patterns such as `(ab)^n a`, whose verdicts hold for every n
    from `least_n` on.
    """

    accepted: Word
    rejected: Word
    prefix: Word | None = None
    loop: Word | None = None
    suffix: Word | None = None
    period: int | None = None
    filler: Word | None = None
    accepted_patterns: tuple[str, ...] = ()
    rejected_pattern: str | None = None
    least_n: int | None = None

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in _fields_json(self).items() if value}


@dataclass(frozen=True)
class AttentionDepth:
    """Bounds for B-RASP without markers or positions, on the non-empty words.

    No program of less depth than `at_least` tells the two words apart, and `program`, of the depth
    `at_most`, is proved right. Both bounds are None if the language is not star-free.
    """

    at_least: int | None = None
    at_most: int | None = None
    accepted: Word | None = None
    rejected: Word | None = None
    program: str | None = None

    def to_json(self) -> dict[str, Any]:
        return _fields_json(self)


@dataclass(frozen=True)
class Classification:
    """What a language is. An answer is None, with a `reason`, if a limit came first."""

    alphabet: tuple[str, ...]
    props: tuple[str, ...]
    star_free: bool | None = None
    stutter_invariant: bool | None = None
    ac0: bool | None = None
    modulus: int | None = None  # in AC⁰: the least period of positions that is enough
    witnesses: Mapping[str, Witness] = field(default_factory=dict)  # for each answer that is False
    reason: str | None = None
    notes: tuple[str, ...] = ()
    crasp: bool | None = None
    r_trivial: bool | None = None
    definite: bool | None = None
    piecewise_testable: bool | None = None
    strictly_piecewise: bool | None = None
    fo2: bool | None = None
    strictly_local: bool | None = None
    locally_testable: bool | None = None
    threshold_testable: bool | None = None
    tier_strictly_local: bool | None = None
    tier_locally_testable: bool | None = None
    tier_threshold_testable: bool | None = None
    attention_depth: AttentionDepth | None = None  # only if it was asked for

    def to_json(self) -> dict[str, Any]:
        found = _fields_json(self)
        found["witnesses"] = {name: witness.to_json() for name, witness in self.witnesses.items()}
        if depth := found.pop("attention_depth"):
            found["attention_depth"] = depth.to_json()
        return found

    def __str__(self) -> str:
        from starfree.results.classes import show_classification

        return show_classification(self)

    def _repr_html_(self) -> str:
        from starfree.results.html import of_classification

        return of_classification(self)


def _fields_json(facts: Info | Classification | Witness | AttentionDepth) -> dict[str, Any]:
    found = {k: list(v) if isinstance(v, tuple) else v for k, v in vars(facts).items()}
    found |= {key: word_json(value) for key, value in found.items() if isinstance(value, Word)}
    return {key: value for key, value in found.items() if key != "reason" or value}
