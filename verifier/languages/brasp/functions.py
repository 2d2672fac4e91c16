"""Reads B-RASP in function notation, which has a BOS, the mask j<i and the default false."""

from __future__ import annotations

import re
from collections.abc import Collection

from starfree.core.names import NAME, QUOTED, is_plain
from starfree.core.options import Options
from starfree.languages.brasp.builder import ProgramBuilder
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import SPACE, Lexicon, Scanner, Token, lexable
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE
from starfree.runtime.budget import Budget

_END = rf"(?={SPACE}*$|{SPACE}+#)"
# The Scala checker takes any run of punctuation for a symbol. Typeset quotes are left to retyping.
_SYMBOLS = re.compile(
    rf'(?<=\s)#.*|[\s,]|(?P<name>{QUOTED}|(?![{{\[]\w+,)[^\s,()"#“”„‘’′]++)|(?P<other>.)'
)


def _lexicon(*symbols: str) -> Lexicon:
    """`symbol` takes a name, one character, or one of these."""
    symbol = "|".join([QUOTED, NAME, r'[^\s"#]', *map(re.escape, symbols)])
    return Lexicon(
        {"TIE": "leftmost rightmost", "_CONST": "const", "_EQUALS": "=", "_COMMA": ",", "_AT": "@"},
        {"SYMBOL_TEST": rf"(?m:symbol{SPACE}+(?:{symbol}){_END})"},
        lines=True,
    )


_GRAMMAR = Grammar("brasp/functions.lark", _lexicon(), rf"(?m)^{SPACE}*+({NAME}){SPACE}*=(?!>)")


def read_functions(source: Source, headers: Headers, options: Options, budget: Budget) -> Program:
    headers.read_as("alphabet", _SYMBOLS)
    for name, offset in headers.symbols():
        if source.text[offset] != '"' and not name.isprintable():
            unseen = next(k for k, character in enumerate(name) if not character.isprintable())
            raise source.error(offset + unseen, f"unexpected {name[unseen]} in `alphabet`")
    builder = _Builder(source, headers, options)
    builder.markers.add("BOS")
    odd = (lexable(name) for name, _ in builder.declared if len(name) > 1 and not is_plain(name))
    scanner = Scanner(_lexicon(*odd), source, headers.body, budget)
    _GRAMMAR.parse(builder, headers.body, budget, scanner)
    return builder.program()


class _Builder(ProgramBuilder):
    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        return "the first line, `name = ...` without (i), puts this program in function notation"

    def define(self, name: Token, value: int) -> None:
        self.add(Operation(str(name), value))

    def look_back(self, name: Token, tie: Token, score: int, value: int) -> None:
        self.add(Operation(str(name), value, Attention(str(tie), "j<i", score, FALSE)))

    def name(self, name: Token, at: Token | None = None) -> int:
        variable = "i" if at is None else self.variable(at, at)
        if name == "bos" and name not in self.visible:
            return self.symbol(name, "BOS", variable)
        return self.lookup(name, str(name), variable)

    def symbol_test(self, token: Token) -> int:
        return self.symbol(token, self.unquoted(token, token.removeprefix("symbol").strip()), "i")
