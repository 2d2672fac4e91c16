"""Reads a regular expression."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from starfree.core.errors import InputError, suggestion
from starfree.core.names import checked
from starfree.core.options import Options
from starfree.languages.re.expression import ANY, EPSILON, HEADERS, STAR, Expression, SymbolClass
from starfree.languages.re.tokens import ExpressionLexicon, is_bare, likely_fix
from starfree.languages.syntax.builder import Builder
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import Scanner, Token
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.runtime.budget import Budget

_POSTFIX = {"*": STAR, "+": (1, None), "?": (0, 1)}


def read(source: Source, options: Options, budget: Budget) -> Expression:
    headers = Headers(source, HEADERS, budget)
    builder = _Builder(source, headers, options)
    root = _GRAMMAR.parse(builder, headers.body, budget)
    if word := re.search(r"(?m)^(?:Alphabet|ALPHABET) ", headers.body):
        where = f"{source.name}, line {source.line(word.start())}"
        builder.remarks += (f"{where}: {word[0]}is read as symbols; the header is `alphabet`",)
    names = {term: name for name, term in reversed(builder.defined.items())}
    return Expression(builder.vocabulary(), builder.terms, root, names, remarks=builder.remarks)


class _Grammar(Grammar):
    def _explain(
        self, builder: Builder, scanner: Scanner, token: Token, expected: Collection[str]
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
        return builder.error(token, message, likely_fix(token.type, token, set(expected)))


_GRAMMAR = _Grammar(Path(__file__).with_name("re.lark"), ExpressionLexicon())


class _Builder(Builder):
    no_markers = "an expression has no markers, and always matches the whole word"

    def __init__(self, source: Source, headers: Headers, options: Options) -> None:
        super().__init__(source, headers, options)
        self.defined: dict[str, int] = {}
        self.remarks: tuple[str, ...] = ()
        self._single: dict[str, int] = {}  # a symbol's spelling -> its term
        self._after_repeat = -1  # an offset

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

    def _join(self, op: str, terms: list[int]) -> int:
        return self.terms.add(Node(op, tuple(terms))) if len(terms) > 1 else terms[0]

    def unite(self, terms: list[int]) -> int:
        return self._join("or", terms)

    def intersect(self, terms: list[int]) -> int:
        return self._join("and", terms)

    def concatenate(self, terms: list[int]) -> int:
        return self._join("cat", terms)

    def negate(self, sign: Token, operand: int) -> int:
        return TRUE if operand == FALSE else super().negate(sign, operand)

    def repeat(self, operand: int, token: Token) -> int:
        if token in ("?", "+") and token.offset == self._after_repeat and not self.remarks:
            where = f"{self.source.name}, line {self.source.line(token.offset)}"
            self.remarks = (
                f"{where}: {token} after a repeat applies to that repeat; "
                "there are no lazy or possessive repeats",
            )
        self._after_repeat = token.offset + len(token)
        return self.terms.add(Node("repeat", (operand,), _POSTFIX.get(token) or self._count(token)))

    def _count(self, token: Token) -> tuple[int, int | None]:
        bounds = [Token(token.type, text.strip(), token.offset) for text in token[1:-1].split(",")]
        least = self.number(bounds[0], "a repeat count")
        most = self.number(bounds[-1], "a repeat count") if bounds[-1] else None
        if most is not None and most < least:
            hint = f"did you mean {{{most},{least}}}?"
            raise self.error(token, "the first count is greater than the second", hint)
        return least, most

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
        ranges = tuple(sorted({member for member in members if isinstance(member, tuple)}))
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
