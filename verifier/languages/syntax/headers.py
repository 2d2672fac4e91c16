"""Header lines, such as `alphabet a b`: a keyword, a space, and names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import NAME, QUOTED, spelled, unquoted
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.scanner import SPACE, lexable
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.runtime.budget import Budget

_ITEM = re.compile(rf"(?<=\s)#.*|[\s,]|(?P<name>{QUOTED}|{NAME})|(?P<other>.)")


class Item(NamedTuple):
    """A name, and where in the source it is written."""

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
        self._lines: dict[str, list[re.Match[str]]] = defaultdict(list)
        self._items: dict[str, list[Item]] = {}
        # A keyword that is being defined, as in `at (i) := ...` or `at = ...`, starts no header.
        defined = rf"(?:\({SPACE}*i{SPACE}*\){SPACE}*)?(?::?=|≔)"
        line = rf"(?m)^{SPACE}*+(?!{unless})({'|'.join(keywords)})(?:{SPACE}++(?!{defined}).*|$)"
        text, pieces, end = lexable(source.text), list[str](), 0
        for match in find_in_lines(line, text, budget) if keywords else ():
            self._lines[match[1]].append(match)
            pieces += text[end : match.start()], " " * len(match[0])
            end = match.end()
        self.body = "".join([*pieces, text[end:]])

    def read_as(self, keyword: str, item: re.Pattern[str]) -> None:
        """Split a header into values by this pattern, which may be another tool's.

        Its groups are `name` (which may be in quotes), `bare` (taken as it stands) and `other`
        (refused). A match with no group is skipped.
        """
        items: list[Item] = []
        for line in self._lines[keyword]:
            before = len(items)
            for match in item.finditer(line.string, line.end(1), line.end()):
                self._budget.tick()
                if match.lastgroup:
                    items.append(self._item(keyword, match))
            if len(items) == before:
                raise self._source.error(line.start(1), f"`{keyword}` names nothing")
        self._items[keyword] = items

    def _item(self, keyword: str, match: re.Match[str]) -> Item:
        text = self._source.text[match.start() : match.end()]
        if match.lastgroup == "other":
            hint = "a name that is not made of letters and digits is written in quotes"
            if text in "{[":
                hint = f"the names need no brackets, as in `{keyword} a, b`; and {hint}"
            raise self._source.error(match.start(), f"unexpected {text} in `{keyword}`", hint)
        try:
            return Item(unquoted(text) if match.lastgroup == "name" else text, match.start())
        except InputError as error:
            raise self._source.error(match.start(), error.message, error.hint) from None

    def symbols(self) -> list[Item]:
        return self.every("alphabet")

    def props(self, default: Sequence[str] | None) -> tuple[str, ...]:
        items = self.every("props")
        found = distinct(self._source, items, input_limits.PROPOSITIONS, "propositions")
        return found or tuple(default or ())

    def every(self, keyword: str) -> list[Item]:
        """All values of a header that may have several, on one line or on many."""
        if keyword not in self._items:
            self.read_as(keyword, _ITEM)
        return self._items[keyword]

    def single(self, keyword: str, choices: Collection[str] | None = None) -> Item | None:
        """The one value of a header, if it is there."""
        items = self.every(keyword)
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


def write_headers(vocabulary: Vocabulary) -> list[str]:
    """The `alphabet` and `props` lines. An alphabet that was left open stays so."""
    vocabulary.require_composed()
    lines = [f"# {vocabulary.caveat}"] if vocabulary.caveat else []
    if vocabulary.alphabet or vocabulary.implied:
        lines.append(" ".join(["alphabet", *map(spelled, vocabulary.symbols)]))
    if vocabulary.props:
        lines.append(" ".join(["props", *map(spelled, vocabulary.props)]))
    return lines


def unprinted(vocabulary: Vocabulary, printed: Collection[str]) -> list[str]:
    """The symbols that a text would lose, since neither a header nor its terms name them.

    A printer mentions them in a definition that is never used. To declare them would close the
    alphabet, and the text could then no longer be compared with one that has other symbols.
    """
    if vocabulary.alphabet or vocabulary.implied:
        return []
    return [symbol for symbol in vocabulary.symbols if symbol not in printed]
