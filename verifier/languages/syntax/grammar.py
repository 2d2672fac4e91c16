"""Runs the scanner and the parser of a language over a text, and explains a syntax error."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Collection
from itertools import islice
from typing import Any

from starfree.core import input_limits
from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.names import QUOTED
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.nesting import first_too_deep
from starfree.languages.syntax.parser import Unexpected, parse
from starfree.languages.syntax.scanner import Lexicon, Scanner, Token, too_deep
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.languages.syntax.tables import Tables, tables_of
from starfree.runtime.budget import Budget

_LONG_TEXT = 100_000  # characters
_LANGUAGES = os.path.dirname(os.path.dirname(__file__))  # a .lark file is named from this folder
_DEFINITION = rf"{QUOTED}|(?<!\S)#.*|(:=|≔)"
_DESCRIPTIONS = {
    "$END": "the end of the input",
    "_NEWLINE": "the end of the line",
    "NAME": "a name",
    "NUMBER": "a number",
    "ORDER": "a comparison",
}


class Grammar:
    """The syntax of one language: the rules in a .lark file, and the tokens that they are over.

    A group of the pattern `definition` matches once for each definition of a text, so that too
    many are refused before any is parsed.
    """

    def __init__(self, file: str, lexicon: Lexicon, definition: str = _DEFINITION) -> None:
        self._path = os.path.join(_LANGUAGES, file)
        self._lexicon = lexicon
        self._definition = definition

    @cached_property
    def _tables(self) -> Tables:
        return tables_of(self._path)

    def parse(
        self,
        builder: TermBuilder,
        body: str,
        budget: Budget,
        scanner: Scanner | None = None,
        shortcut: Callable[[str, Budget], int] | None = None,
    ) -> Any:
        """A `shortcut` reads whole lines at the start in a faster way, and says where it ended."""
        if body.count("=") + body.count("≔") > input_limits.DEFINITIONS:
            self._count_definitions(builder.source, body, budget)
        # Terms hold no cycles, and looking for some costs more per term the more there are.
        pause = len(body) > _LONG_TEXT and gc.isenabled()
        try:
            if pause:
                gc.disable()
            if shortcut and (done := shortcut(body, budget)):
                if done == len(body):
                    return None
                body = " " * done + body[done:]
            return self._parse(builder, body, budget, scanner)
        finally:
            if pause:
                gc.enable()

    def _parse(
        self, builder: TermBuilder, body: str, budget: Budget, scanner: Scanner | None
    ) -> Any:
        scanner = scanner or Scanner(self._lexicon, builder.source, body, budget)
        if (offset := first_too_deep(body, scanner.opaque, budget)) is not None:
            raise too_deep(builder.source, offset)
        try:
            return parse(self._tables, scanner, builder, budget)
        except Unexpected as error:
            raise self._explain(builder, scanner, error.token, error.expected) from None

    def _count_definitions(self, source: Source, body: str, budget: Budget) -> None:
        definitions = (m for m in find_in_lines(self._definition, body, budget) if m.lastindex)
        for extra in islice(definitions, input_limits.DEFINITIONS, None):
            message = f"the limit is {input_limits.DEFINITIONS:,} operations or definitions"
            raise source.error(extra.start(1), message)

    def _explain(
        self, builder: TermBuilder, scanner: Scanner, token: Token, expected: Collection[str]
    ) -> InputError:
        if scanner.open and scanner.open[-1] is not token:
            text, opened = builder.source.text, scanner.open[-1].offset
            runs_on = self._lexicon.lines and "\n" in text[opened : token.offset]
            starts_line = not text[text.rfind("\n", 0, token.offset) + 1 : token.offset].strip()
            if token.type in ("$END", "_SEMICOLON") or (
                runs_on and starts_line and "_AND" in expected
            ):
                return scanner.unclosed()
        if "NOT" in expected or "UNARY" in expected:
            wanted = ["a formula"]
        else:
            operators = {"_AND", "_XOR", "_OR", "IMPLIES", "IFF", "BINARY", "SUFFIX"}
            wanted = ["an operator"] * (not operators.isdisjoint(expected))
            wanted += sorted({self._describe(kind) for kind in set(expected) - operators})
        found = f"`{token[:40]}`" if token else self._describe(token.type)
        message = f"expected {' or '.join(wanted)}, found {found}"
        return builder.error(token, message, builder.hint(token, expected))

    def _describe(self, kind: str) -> str:
        if kind not in _DESCRIPTIONS and kind in self._lexicon.spellings:
            return f"`{self._lexicon.spellings[kind].split()[0]}`"
        return _DESCRIPTIONS.get(kind, "a name")
