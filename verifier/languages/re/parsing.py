"""Parses our own notation for expressions and that of textbooks, which differ in their tokens."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache

from starfree.core.caching import cached_property
from starfree.core.errors import InputError, suggestion
from starfree.core.names import checked
from starfree.core.options import Options
from starfree.languages.re.expression import ANY, EPSILON, POSTFIX, Expression, SymbolClass, merged
from starfree.languages.re.tokens import SUPERSCRIPTS, ExpressionLexicon, is_bare, likely_fix
from starfree.languages.syntax.builder import TermBuilder
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import Scanner, Token
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.runtime.budget import Budget

_PLAIN_POWER = str.maketrans(SUPERSCRIPTS + "⁺∗", "0123456789+*", "^{}")


def parse_expression(
    source: Source, headers: Headers, options: Options, textbook: bool, budget: Budget
) -> Expression:
    builder = _Builder(source, headers, options)
    root = _grammar(textbook).parse(builder, headers.body, budget)
    names = {term: name for name, term in reversed(builder.defined.items())}
    return Expression(builder.vocabulary(), builder.terms, root, names)


@cache
def _grammar(textbook: bool) -> Grammar:
    return _Grammar("re/re.lark", ExpressionLexicon(textbook))


class _Grammar(Grammar):
    def _explain(
        self, builder: TermBuilder, scanner: Scanner, token: Token, expected: Collection[str]
    ) -> InputError:
        if scanner.open and token.type in ("$END", "_SEMICOLON"):
            return scanner.unclosed()
        found = f"`{token[:40]}`" if token else "the end of the input"
        if len(token) == 1 and not token.isascii():
            found += f" (U+{ord(token):04X})"
        wanted = "an expression" if "_OPEN" in expected else "a symbol"
        if token.type == "$END" and "_SEMICOLON" in expected:
            message = f"expected `;`, found {found}"
        elif "SYMBOL" in expected and not {"_OR", "_RIGHT"}.intersection(expected):
            message = f"expected {wanted}, found {found}"
        else:
            message = f"unexpected {found}"
        hint = likely_fix(token.type, token, set(expected))
        before = builder.source.text[max(0, token.offset - 80) : token.offset].rstrip()
        if before.endswith("+") and "_OR" not in expected and token.type != "OTHER":
            hint = "in `dialect textbook` + is union; one or more is written a⁺ or a^+"
        return builder.error(token, message, hint)


class ExpressionParts(TermBuilder):
    """What the readers of all dialects of expressions make in the same way."""

    no_markers = "an expression has no markers, and always matches the whole word"

    def join(self, op: str, terms: list[int]) -> int:
        if len(terms) == 1:
            return terms[0]
        return self.terms.add(Node(op, tuple(terms)) if terms else EPSILON)

    def bounds(self, token: Token, count: str) -> tuple[int, int | None]:
        """The least and the greatest number of repeats, from `m`, `m,` or `m,n`."""
        bounds = [Token(token.type, text.strip(), token.offset) for text in count.split(",")]
        least = self.number(bounds[0], "a repeat count")
        most = self.number(bounds[-1], "a repeat count") if bounds[-1] else None
        if most is not None and most < least:
            hint = f"did you mean {{{most},{least}}}?"
            raise self.error(token, "the first count is greater than the second", hint)
        return least, most


class _Builder(ExpressionParts):
    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        super().__init__(source, headers, options)
        self.defined: dict[str, int] = {}
        self._single: dict[str, int] = {}  # a symbol's spelling -> its term

    def define(self, head: Token, body: int) -> None:
        name = head.removeprefix("def").rstrip(":=≔").strip()
        self.require_new(head, name, self.defined)
        self.defined[name] = body

    def refer(self, token: Token) -> int:
        name = token[1:-1].strip()
        if name not in self.defined:
            hint = suggestion(name, reversed(self.defined)) or (
                f'a definition comes before its uses; a symbol is written "{name}"'
            )
            raise self.error(token, f"{name} is not defined", hint)
        return self.defined[name]

    def begin(self, term: int) -> list[int]:
        return [term]

    def extend(self, terms: list[int], term: int) -> list[int]:
        terms.append(term)
        return terms

    def unite(self, terms: list[int]) -> int:
        return self.join("or", terms)

    def intersect(self, terms: list[int]) -> int:
        return self.join("and", terms)

    def concatenate(self, terms: list[int]) -> int:
        return self.join("cat", terms)

    def negate(self, sign: Token, operand: int) -> int:
        return TRUE if operand == FALSE else super().negate(sign, operand)

    def repeat(self, operand: int, token: Token) -> int:
        plain = token.translate(_PLAIN_POWER)
        count = POSTFIX.get(plain) or self.bounds(token, plain)
        return self.terms.add(Node("repeat", (operand,), count))

    def epsilon(self) -> int:
        return self.terms.add(EPSILON)

    def any_symbol(self) -> int:
        return self.terms.atom("class", ANY)

    def symbol(self, token: Token) -> int:
        if token not in self._single:
            self._single[str(token)] = self.symbol_class(self._name(token))
        return self._single[token]

    def symbol_class(self, *members: Token | str | tuple[str, str]) -> int:
        """The members are the caret, if there is one, then names and ranges."""
        negated = bool(members) and isinstance(members[0], Token)
        names = frozenset(member for member in members[negated:] if isinstance(member, str))
        ranges = merged(member for member in members if isinstance(member, tuple))
        return self.terms.atom("class", SymbolClass(names, negated, ranges)) if members else FALSE

    def member(self, first: Token, last: Token | None = None) -> str | tuple[str, str]:
        if last is None:
            return self._name(first)
        low, high = self._name(first), self._name(last)
        if len(low) != 1 or len(high) != 1:
            raise self.error(first, "the ends of a range are single characters")
        if low > high:
            hint = f"did you mean {last}-{first}?"
            raise self.error(first, f"the range {first}-{last} runs backwards", hint)
        point = ord(low)
        while (point := self._ranged.find(0, point, ord(high))) >= 0:
            self._ranged[point] = 1
            if 0xD800 <= point <= 0xDFFF or checked(chr(point)) != chr(point):
                message = f"this range has U+{point:04X}, which cannot be a symbol"
                raise self.error(first, message, "split the range there")
            self.mention(chr(point), first)
        return low, high

    @cached_property
    def _ranged(self) -> bytearray:
        """The code points that some range has already mentioned."""
        return bytearray(0x110000)

    def _name(self, token: Token) -> str:
        if len(token) == 1 and not is_bare(token):
            hint = "a letter that has an accent of its own is written in quotes"
            raise self.error(token, f"unexpected accent U+{ord(token):04X}", hint)
        return self.symbol_named(token, str(token))
