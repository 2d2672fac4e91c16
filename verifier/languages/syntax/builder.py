"""The base class that makes the terms of an input as the parser recognises its parts."""

from __future__ import annotations

from collections.abc import Collection, Container

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import MARKERS, unquoted
from starfree.core.options import Options
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.headers import Headers, distinct
from starfree.languages.syntax.scanner import CONSTANTS, Token
from starfree.languages.syntax.source import Source
from starfree.languages.terms import Node, Terms


class TermBuilder:
    """Makes the terms of one input. A grammar alias `-> name` calls the method of that name."""

    no_markers: str | None = None  # in a language without BOS and EOS, what to write instead

    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        self.source = source
        self.terms = Terms()
        self.declared = list(headers.symbols())
        self.props = dict.fromkeys(headers.props(options.props))
        self.mentions: dict[str, int] = {}
        self._alphabet()  # one that is too large is refused before the long part
        for symbol, offset in self.declared if self.no_markers else ():
            source.refuse_marker(symbol, offset, self.no_markers)

    def error(self, token: Token, message: str, hint: str | None = None) -> InputError:
        return self.source.error(token.offset, message, hint)

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        """The likely fix for a syntax error."""
        return None

    def _alphabet(self) -> tuple[str, ...]:
        symbols = (item for item in self.declared if item.name not in MARKERS)
        return distinct(self.source, symbols, input_limits.SYMBOLS, "symbols")

    def mention(self, symbol: str, token: Token) -> None:
        self.mentions.setdefault(symbol, token.offset)
        if len(self.mentions) > input_limits.SYMBOLS:
            raise self.error(token, f"the limit is {input_limits.SYMBOLS:,} symbols")

    def symbol_named(self, token: Token, spelling: str) -> str:
        """Mention the symbol that is spelled so, plainly or in quotes. It may not be a marker."""
        symbol = self.unquoted(token, spelling)
        self.source.refuse_marker(symbol, token.offset, self.no_markers)
        self.mention(symbol, token)
        return symbol

    def require_new(self, token: Token, name: str, defined: Container[str]) -> None:
        if name in defined:
            raise self.error(token, f"{name} is already defined", "give this one another name")

    def mixed_arrows(self, first: Token, second: Token) -> InputError:
        hint = "tools group them differently, so add brackets"
        return self.error(second, f"{first} and {second} are mixed without brackets", hint)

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

    def nothing(self, *_: object) -> None:
        return None

    def last(self, *parts: object) -> object:
        return parts[-1]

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
            raise self.mixed_arrows(chain[0], arrow)
        chain[1].append(right)
        return chain

    def arrows(self, chain: tuple[Token, list[int]]) -> int:
        arrow, operands = chain
        term = operands.pop()
        while operands:
            term = self.terms.add(Node(arrow.type.lower(), (operands.pop(), term)))
        return term
