"""The exceptions. Everything that starfree raises on purpose is an `Error`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from itertools import islice
from typing import Any
from unicodedata import category, east_asian_width

_EXCERPT = 100  # columns of a source line that a message shows


class Error(Exception):
    """The base of every starfree exception."""


class InputError(Error):
    """An input, a word or an option is wrong. `path`, `line` and `column` say where, if known."""

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        path: str | None = None,
        line: int | None = None,
        column: int | None = None,
        source_line: str | None = None,
    ) -> None:
        super().__init__(message, hint, path, line, column, source_line)
        self.message = message
        self.hint = hint
        self.path = path
        self.line = line
        self.column = column
        self._source_line = source_line

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.path, self.line, self.column) if part)
        lines = [f"{place} {self.message}".lstrip()]
        if self._source_line is not None and self.column:
            start = max(0, self.column - 1 - _EXCERPT * 3 // 4)
            shown = self._source_line[start : start + _EXCERPT].replace("\t", " ")
            indent = columns(printable(shown[: self.column - 1 - start]))
            lines += [f"    {shown}", f"    {' ' * indent}^"]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(map(printable, lines))


class Limit(Enum):
    """A resource that can run out."""

    TIME = "time"
    MEMORY = "memory"


class Undecided(Error):
    """A bound, the time limit or the memory limit came before the answer."""

    limit: Limit | None = None  # the resource that ran out, if that was the cause
    best: Any = None  # from `convert`: an output that is proved for shorter words only


class InternalError(Error):
    """Two parts of starfree contradict each other. This is a bug, and no verdict is given."""


class RemoteError(Error):
    """A server gave no answer. `code` is the name of the gRPC status, such as "UNAVAILABLE"."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message, code)
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return self.message


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a terminal does not act on them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def columns(text: str) -> int:
    """How wide the text is on a terminal."""
    if text.isascii():
        return len(text)
    return sum(1 + (east_asian_width(c) in "WF") for c in text if category(c) != "Mn")


@contextmanager
def located(path: str) -> Iterator[None]:
    """An `InputError` that names no file is about this one."""
    try:
        yield
    except InputError as error:
        if error.path:
            raise
        raise InputError(error.message, error.hint, path, error.line, error.column) from None


def suggestion(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the nearest of the known names, if one is near."""
    from difflib import get_close_matches

    by_case = {other.casefold(): other for other in islice(known, 5000) if len(other) < 100}
    close = get_close_matches(name[:100].casefold(), by_case, n=1)
    return f"did you mean {by_case[close[0]]}?" if close else None
