"""A lark grammar joined to a builder, which makes terms as the parser reduces."""

from __future__ import annotations

import gc
import re
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import MARKERS, unquoted
from starfree.core.options import Options
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.headers import Headers, distinct
from starfree.languages.syntax.nesting import first_too_deep
from starfree.languages.syntax.parser import Parser, Unexpected
from starfree.languages.syntax.scanner import CONSTANTS, Lexicon, Scanner, Token, start, too_deep
from starfree.languages.syntax.source import Source
from starfree.languages.terms import Node, Terms
from starfree.runtime.budget import Budget

_LONG_TEXT = 100_000  # characters
_DESCRIPTIONS = {
    "$END": "the end of the input",
    "_NEWLINE": "the end of the line",
    "NAME": "a name",
    "NUMBER": "a number",
    "ORDER": "a comparison",
}


class Builder:
    """Makes the terms of one input. A grammar alias `-> name` calls the method of that name."""

    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        self.source = source
        self.terms = Terms()
        self.declared = list(headers.symbols())
        self.props = dict.fromkeys(headers.props(options.props))
        self.mentions: dict[str, int] = {}
        self._alphabet()  # one that is too large is refused before the long part

    def error(self, token: Token, message: str, hint: str | None = None) -> InputError:
        return self.source.error(start(token), message, hint)

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        """The likely fix for a syntax error."""
        return None

    def _alphabet(self) -> tuple[str, ...]:
        symbols = (item for item in self.declared if item.name not in MARKERS)
        return distinct(self.source, symbols, input_limits.SYMBOLS, "symbols")

    def mention(self, symbol: str, token: Token) -> None:
        self.mentions.setdefault(symbol, start(token))
        if len(self.mentions) > input_limits.SYMBOLS:
            raise self.error(token, f"the limit is {input_limits.SYMBOLS:,} symbols")

    def vocabulary(self) -> Vocabulary:
        alphabet = self._alphabet()
        vocabulary = Vocabulary(self.source, alphabet or None, tuple(self.props), self.mentions)
        if alphabet:
            vocabulary.require_within(alphabet, "add it to the declared symbols")
        return vocabulary

    def unquoted(self, token: Token, spelling: str) -> str:
        try:
            return unquoted(spelling)
        except InputError as error:
            raise self.error(token, error.message, error.hint) from None

    def number(self, token: Token, what: str) -> int:
        digits = token.lstrip("0") or "0"
        if len(digits) > len(str(input_limits.NUMBER)) or int(digits) > input_limits.NUMBER:
            raise self.error(token, f"the limit for {what} is {input_limits.NUMBER:,}")
        return int(digits)

    def residue(self, modulus: Token, remainder: Token) -> tuple[int, int]:
        m, r = self.number(modulus, "a modulus"), self.number(remainder, "a remainder")
        if m == 0:
            raise self.error(modulus, "a modulus must be at least 1")
        if r >= m:
            hint = f"did you mean {r % m}?"
            raise self.error(remainder, f"a remainder must be less than the modulus {m}", hint)
        return m, r

    def constant(self, token: Token) -> int:
        if token.lower() not in CONSTANTS:
            raise self.error(token, f"{token} is not a truth value", "the constants are 0 and 1")
        return CONSTANTS[token.lower()]

    def negate(self, _: Token, operand: int) -> int:
        return self.terms.add(Node("not", (operand,)))

    def conjoin(self, left: int, right: int) -> int:
        return self.terms.add(Node("and", (left, right)))

    def differ(self, left: int, right: int) -> int:
        return self.terms.add(Node("xor", (left, right)))

    def disjoin(self, left: int, right: int) -> int:
        return self.terms.add(Node("or", (left, right)))

    def start_chain(self, left: int, arrow: Token, right: int) -> tuple[Token, list[int]]:
        return arrow, [left, right]

    def extend_chain(
        self, chain: tuple[Token, list[int]], arrow: Token, right: int
    ) -> tuple[Token, list[int]]:
        if arrow.type != chain[0].type:
            hint = "tools group them differently, so add brackets"
            raise self.error(arrow, f"{chain[0]} and {arrow} are mixed without brackets", hint)
        chain[1].append(right)
        return chain

    def arrows(self, chain: tuple[Token, list[int]]) -> int:
        arrow, operands = chain
        term = operands.pop()
        while operands:
            term = self.terms.add(Node(arrow.type.lower(), (operands.pop(), term)))
        return term


class Grammar:
    """`definition` matches once for each definition, so that too many are refused at once.

    With `boolean`, the rules of the Boolean operators are added to those of the file.
    """

    def __init__(
        self, path: Path, lexicon: Lexicon, definition: str, *, boolean: bool = True
    ) -> None:
        self._files = [path, *[Path(__file__).with_name("boolean.lark")] * boolean]
        self._lexicon = lexicon
        self._definition = definition

    @cached_property
    def _parser(self) -> Parser:
        return Parser("\n".join(file.read_text("utf-8") for file in self._files))

    def parse(
        self, builder: Builder, body: str, budget: Budget, scanner: Scanner | None = None
    ) -> Any:
        if body.count("=") + body.count("≔") > input_limits.DEFINITIONS:
            self._count_definitions(builder.source, body)
        scanner = scanner or Scanner(self._lexicon, builder.source, body)
        if len(body) > _LONG_TEXT and (offset := first_too_deep(body, scanner.opaque)) is not None:
            raise too_deep(builder.source, offset)
        # Terms hold no cycles, and looking for some costs more per term the more there are.
        pause = len(body) > _LONG_TEXT and gc.isenabled()
        try:
            if pause:
                gc.disable()
            return self._parser.parse(scanner, builder, budget)
        except Unexpected as error:
            raise self._explain(builder, scanner, error.token, error.expected) from None
        finally:
            if pause:
                gc.enable()

    def _count_definitions(self, source: Source, body: str) -> None:
        definitions = (m for m in re.finditer(self._definition, body) if m.lastindex)
        for extra in islice(definitions, input_limits.DEFINITIONS, None):
            message = f"the limit is {input_limits.DEFINITIONS:,} operations or definitions"
            raise source.error(extra.start(1), message)

    def _explain(
        self, builder: Builder, scanner: Scanner, token: Token, expected: Collection[str]
    ) -> InputError:
        if scanner.open and scanner.open[-1] is not token:
            text, opened = builder.source.text, start(scanner.open[-1])
            runs_on = self._lexicon.lines and "\n" in text[opened : start(token)]
            starts_line = not text[text.rfind("\n", 0, start(token)) + 1 : start(token)].strip()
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
