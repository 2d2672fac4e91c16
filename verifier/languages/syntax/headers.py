"""Header lines, such as `alphabet a b`: a keyword, a space, and names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import NAME, QUOTED, spelled, unquoted
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.scanner import SPACE, lexable
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

_ITEM = re.compile(rf"(?<=\s)#.*|[\s,]|(?P<name>{QUOTED}|{NAME})|(?P<other>.)")


class Item(NamedTuple):
    name: str
    offset: int


class Headers:
    """The headers of an input. `body` is the rest, ready for the scanner, with offsets kept.

    A line that starts with the pattern `unless` is no header.
    """

    def __init__(
        self, source: Source, keywords: Sequence[str], budget: Budget, unless: str = "(?!)"
    ) -> None:
        self._source = source
        self._budget = budget
        self._items: dict[str, list[Item]] = {keyword: [] for keyword in keywords}
        # A keyword that is being defined, as in `at (i) := ...` or `at = ...`, starts no header.
        defined = rf"(?:\({SPACE}*i{SPACE}*\){SPACE}*)?(?::?=|≔)"
        line = rf"(?m)^{SPACE}*+(?!{unless})({'|'.join(keywords)})(?:{SPACE}++(?!{defined}).*|$)"
        self.body = re.sub(line, self._take, lexable(source.text))

    def _take(self, line: re.Match[str]) -> str:
        keyword = line[1]
        items = self._items[keyword]
        before = len(items)
        for match in _ITEM.finditer(line.string, line.end(1), line.end()):
            self._budget.tick()
            text = self._source.text[match.start() : match.end()]
            if match["other"]:
                hint = "a name that is not made of letters and digits is written in quotes"
                if text in "{[":
                    hint = f"the names need no brackets, as in `{keyword} a, b`; and {hint}"
                raise self._source.error(match.start(), f"unexpected {text} in `{keyword}`", hint)
            if match["name"]:
                try:
                    items.append(Item(unquoted(text), match.start()))
                except InputError as error:
                    raise self._source.error(match.start(), error.message, error.hint) from None
        if len(items) == before:
            raise self._source.error(line.start(1), f"`{keyword}` names nothing")
        return " " * len(line[0])

    def symbols(self) -> list[Item]:
        return self._items["alphabet"]

    def props(self, default: Sequence[str] | None) -> tuple[str, ...]:
        items = self._items["props"]
        found = distinct(self._source, items, input_limits.PROPOSITIONS, "propositions")
        return found or tuple(default or ())

    def every(self, keyword: str) -> list[Item]:
        """All values of a header that may have several, on one line or on many."""
        return self._items[keyword]

    def single(self, keyword: str, choices: Collection[str] | None = None) -> Item | None:
        """The one value of a header, if it is there."""
        items = self._items[keyword]
        if len(items) > 1:
            raise self._source.error(items[1].offset, f"`{keyword}` takes one value, once")
        if not items or choices is None:
            return items[0] if items else None
        name, offset = items[0]
        if name.lower() not in choices:
            raise self._source.error(offset, f"`{keyword}` takes {' or '.join(choices)}")
        return Item(name.lower(), offset)


def distinct(source: Source, items: Iterable[Item], limit: int, what: str) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for name, offset in items:
        names[name] = None
        if len(names) > limit:
            raise source.error(offset, f"the limit is {limit:,} {what}")
    return tuple(names)


def write_headers(vocabulary: Vocabulary, printed: Collection[str]) -> list[str]:
    """The `alphabet` and `props` lines for a text that mentions the `printed` symbols."""
    lines = [f"# {vocabulary.caveat}"] if vocabulary.caveat else []
    if vocabulary.symbols and (vocabulary.alphabet or set(printed) != set(vocabulary.symbols)):
        lines.append(" ".join(["alphabet", *map(spelled, vocabulary.symbols)]))
    if vocabulary.props:
        lines.append(" ".join(["props", *map(spelled, vocabulary.props)]))
    return lines
