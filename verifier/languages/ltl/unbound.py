"""A formula as it was written. What its atoms and its `X` mean depends on the rest of the check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from starfree.core.options import Options
from starfree.languages.ltl.dialects import Dialect
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import Terms


@dataclass(frozen=True)
class UnboundFormula:
    """The operators are those of `operators.apply`, and `X`.

    The atoms are `name`, `quoted`, `symbol` (written with `Q_`) and `constant`, each labelled with
    its text.
    """

    kind: ClassVar[str] = "ltl"
    vocabulary: Vocabulary  # what the headers declare, and the symbols written with `Q_`
    options: Options
    dialect: Dialect
    chosen: bool  # whether a header or an option named the dialect
    next: str | None
    at: str | None
    terms: Terms
    root: int
    definitions: Mapping[str, int]
    offsets: Mapping[int, int]  # where each atom and each unary operator is first written
    remarks: tuple[str, ...]
    narrowed: tuple[str, ...] | None = None  # an alphabet that was given on loading
