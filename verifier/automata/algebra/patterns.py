"""Families of words such as a(ba)ⁿb, which show that a language is not in a class.

A class is given by words that none of its languages tells apart once n is large enough. Letters are
the numbers of a DFA's columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

Pattern: TypeAlias = Sequence["int | Repeat"]


@dataclass(frozen=True)
class Repeat:
    """n copies of the body, with one n for all repeats."""

    body: Pattern


class Separation(NamedTuple):
    """Patterns with these verdicts for every n from `least` on."""

    accepted: list[Pattern]
    rejected: Pattern
    least: int


def instance(pattern: Pattern, n: int) -> list[int]:
    word: list[int] = []
    for part in pattern:
        word += instance(part.body, n) * n if isinstance(part, Repeat) else [part]
    return word
