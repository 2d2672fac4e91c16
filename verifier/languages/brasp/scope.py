"""The headers by which a program specifies less than a value at every position of every word."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.names import quoted
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import SPACE
from starfree.languages.syntax.source import Source

SCOPE_HEADERS = ("length", "unspecified", "tolerance")
# A vector may have such a name, and a continued line may start with it. So these words start a
# header only before a number or a quoted value, which cannot follow a name in a formula.
NO_HEADER = rf"""(?:{"|".join(SCOPE_HEADERS)})(?!{SPACE}+(?:-?[0-9.]|"))"""
_NUMBER = re.compile(r"(?<=\s)#.*|\s|(?P<bare>\S+)")


class Scope(NamedTuple):
    """`unspecified` and `tolerance` are about the first output, which must then be categorical."""

    length: int | None = None  # the program says nothing of longer words
    unspecified: tuple[str, ...] = ()  # where the output has one of these values, any will do
    tolerance: float | None = None  # its other values are numbers, and one so near will do

    @property
    def is_partial(self) -> bool:
        return bool(self.unspecified) or self.tolerance is not None

    def lines(self) -> list[str]:
        unspecified = " ".join(map(quoted, self.unspecified)) or None
        values = zip(SCOPE_HEADERS, (self.length, unspecified, self.tolerance), strict=True)
        return [f"{keyword} {value}" for keyword, value in values if value is not None]


def as_number(value: str) -> float | None:
    """The finite number that a categorical value spells, if it spells one."""
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def read_scope(source: Source, headers: Headers, categorical: bool) -> Scope:
    """`categorical` says whether the program's first output is."""
    headers.read_as("tolerance", _NUMBER)
    length, tolerance = headers.single("length"), headers.single("tolerance")
    unspecified = headers.every("unspecified")
    if length and not (
        re.fullmatch("[0-9]{1,9}", length.name) and 0 < int(length.name) <= input_limits.NUMBER
    ):
        message = f"`length` takes a whole number from 1 to {input_limits.NUMBER:,}"
        raise source.error(length.offset, message)
    amount = as_number(tolerance.name) if tolerance else None
    if tolerance and (amount is None or amount < 0):
        raise source.error(tolerance.offset, "`tolerance` takes a number, 0 or more")
    if (item := tolerance or next(iter(unspecified), None)) and not categorical:
        message = "this header is about a categorical output, and the first output is Boolean"
        raise source.error(item.offset, message)
    values = tuple(dict.fromkeys(item.name for item in unspecified))
    return Scope(int(length.name) if length else None, values, amount)
