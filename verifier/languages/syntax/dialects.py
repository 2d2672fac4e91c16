"""What the languages that have dialects share: which one applies, and which one to suggest."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TypeVar

from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.source import Source

T = TypeVar("T")

RETRIED = 100_000  # characters of a faulty text that are worth trying in another way


def chosen_dialect(headers: Headers, options: Options, dialects: Collection[str]) -> str | None:
    """The header's, or else the option's. The option may be meant for a side of another kind."""
    if header := headers.single("dialect", dialects):
        return header.name
    return options.dialect if options.dialect in dialects else None


def read_or_suggest(
    source: Source, read_in: Callable[[str | None], T], dialects: Collection[str]
) -> T:
    """Read a text with no dialect. If that fails, the hint names those that would take it."""
    try:
        return read_in(None)
    except InputError as error:
        fitting = []
        for name in dialects if len(source.text) <= RETRIED else ():
            with suppress(InputError):
                read_in(name)
                fitting.append(f"`dialect {name}`")
        if fitting:
            other = f"the text can be read under {' or '.join(fitting)} (a header, or --dialect)"
            error.hint = f"{error.hint}; or, {other}" if error.hint else other
        raise
