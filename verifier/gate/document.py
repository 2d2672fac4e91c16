"""A TOML file, and errors that point at its keys and values."""

from __future__ import annotations

import os
import re
import tomllib
from itertools import pairwise
from typing import Any

from starfree.core import input_limits
from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.inputs.raw import cause_of
from starfree.languages.syntax.retyping import ODD_SPACES, explained
from starfree.languages.syntax.source import Source

Route = tuple[str | int, ...]  # the keys and indices that lead to a value

_TEXT = r'''"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*+"|'{3}.*?'{3,5}|'[^']*'|\#[^\n]*'''
_TOKEN = re.compile(rf"{_TEXT}|[\w-]+|[\S\n]", re.DOTALL)
_TYPESET = re.compile(
    rf"{_TEXT}|[“”„](?P<basic>[^“”„\n]*+)[“”]|‘(?P<literal>[^‘’\n]*+)’"
    rf"|(?P<space>[{ODD_SPACES}])",
    re.DOTALL,
)
_COMPLAINT = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)


class Document:
    def __init__(self, path: str) -> None:
        self.path = path
        self._source = _read(path)
        try:
            self.table = _parse(self._source)
        except InputError:  # so a valid file keeps its meaning
            self._source = Source(path, _TYPESET.sub(_plain, self._source.text))
            self.table = _parse(self._source)

    def key_error(self, route: Route, message: str, hint: str | None = None) -> InputError:
        return self._source.error(self._place(route)[0], message, hint)

    def value_error(self, route: Route, message: str, hint: str | None = None) -> InputError:
        return self._source.error(self._place(route)[1], message, hint)

    def line(self, route: Route) -> int:
        return self._source.line(self._place(route)[0])

    def _place(self, route: Route) -> tuple[int, int]:
        while route not in self._places:
            route = route[:-1]
        return self._places[route]

    @cached_property
    def _places(self) -> dict[Route, tuple[int, int]]:
        """The offsets of each key and its value, which `tomllib` does not keep.

        The text is known to be valid. Of a dotted key or header, the first part stands for all.
        """
        tokens = [t for t in _TOKEN.finditer(self._source.text + "\n") if t[0][0] != "#"]
        places: dict[Route, tuple[int, int]] = {(): (0, 0)}
        lengths: dict[Route, int] = {}  # of the arrays of tables
        table: Route = ()
        key: Route = ()
        brackets: list[tuple[str, Route]] = []  # those that are open, and what each belongs to
        wanted, start = "key", 0

        def next_table(array: Route) -> Route:
            lengths[array] = lengths.get(array, 0) + 1
            route = (*array, lengths[array] - 1)
            places[route] = (start, start)
            return route

        for token, following in pairwise(tokens):
            text = token[0]
            if text == "\n":
                wanted = wanted if brackets else "key"
            elif wanted == "key" and text == "[":
                wanted, start = "header", token.start()
            elif wanted == "header" and text != "[":
                wanted, table = "nothing", (_name(text),)
                places.setdefault(table, (start, start))
                table = next_table(table) if following[0] == "]" else (*table, "")
            elif wanted == "key" and text != "}":
                wanted, start = "=", token.start()
                key = (*(brackets[-1][1] if brackets else table), _name(text))
            elif wanted == "=" and text == "=":
                wanted = "value"
                places.setdefault(key, (start, following.start()))
            elif wanted in ("key", "value"):
                if text in ("[", "{"):
                    start, in_array = token.start(), brackets and brackets[-1][0] == "["
                    brackets.append((text, next_table(brackets[-1][1]) if in_array else key))
                elif text in ("]", "}"):
                    brackets.pop()
                opens_key = text in ("{", ",") and brackets[-1][0] == "{"
                wanted = "key" if opens_key else "value"
        return places


def _plain(match: re.Match[str]) -> str:
    """Straight quotes for curly ones, and a space for a no-break space."""
    if match.lastgroup is None:
        return match[0]
    form = {"basic": '"{}"', "literal": "'{}'", "space": " "}[match.lastgroup]
    return form.format(match[match.lastgroup])


def _name(token: str) -> str:
    return next(iter(tomllib.loads(f"{token} = 0"))) if token[0] in "\"'" else token


def _read(path: str) -> Source:
    try:
        with open(path, "rb") as file:
            raw = file.read(input_limits.TEXT_BYTES + 1)
    except OSError as error:
        hint = None if os.path.isfile(path) else "a manifest is a TOML file of [[check]] tables"
        raise InputError(f"cannot be read: {cause_of(error)}", hint, path or '""') from None
    return Source.of(path, raw).verbatim()  # since a path must keep its own accents


def _parse(source: Source) -> dict[str, Any]:
    try:
        return tomllib.loads(source.text)
    except RecursionError:
        raise source.error(None, "this is nested too deeply for a manifest") from None
    except ValueError as error:
        complaint, offset = str(error), None
    if found := _COMPLAINT.fullmatch(complaint):
        complaint, offset = found[1], len(source.text.rstrip("\n"))
        if found[2]:
            before = source.text.split("\n")[: int(found[2]) - 1]
            offset = sum(len(line) + 1 for line in before) + int(found[3]) - 1
    hint = "a backslash stays as it is in 'single quotes'" if "\\" in complaint else None
    message = f"this is not TOML: {complaint[:1].lower()}{complaint[1:]}"
    raise explained(source.error(offset, message, hint))
