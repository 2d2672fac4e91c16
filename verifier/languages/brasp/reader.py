"""Reads B-RASP, in the notation of the paper and of its simulator."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from starfree.core.names import NAME, QUOTED
from starfree.core.options import Options
from starfree.languages.brasp.builder import HEADERS, ProgramBuilder
from starfree.languages.brasp.program import MASKS, Attention, Operation, Program
from starfree.languages.syntax.grammar import Grammar
from starfree.languages.syntax.headers import Headers, Item
from starfree.languages.syntax.scanner import MARK, SPACE, SYMBOL, Lexicon, Token, start
from starfree.languages.syntax.source import Source
from starfree.languages.terms import TRUE
from starfree.runtime.budget import Budget

_TIES = {"l": "leftmost", "◀": "leftmost", "r": "rightmost", "▶": "rightmost"}
_LEXICON = Lexicon(
    {
        "TIE": "leftmost rightmost leftmost_j rightmost_j",
        "ORDER": "< <= ≤ > >= ≥",
        "_DEFINE": ":= ≔",
        "_EQUALS": "=",
        "_LEFT": "[",
        "_RIGHT": "]",
        "_COMMA": ",",
        "_COLON": ":",
        "_PERCENT": "%",
    },
    {
        # One token, so that `and(i)` and `1(i)` are names, as they are in the simulator.
        "ATOM": rf"(?:{SYMBOL}|{QUOTED}|{NAME}){SPACE}*\({SPACE}*[ij]{SPACE}*\)",
        "TIE": f"[◀▶]{MARK}?(?:_j)?",  # a copied triangle often has a variation selector
    },
    lines=True,
)
_GRAMMAR = Grammar(
    Path(__file__).with_name("brasp.lark"),
    _LEXICON,
    rf"(?m)^{SPACE}*+({NAME}){SPACE}*\({SPACE}*i{SPACE}*\){SPACE}*(?::?=|≔)",
)
_NAME = re.compile(NAME)
_FIRST_LINE = re.compile(rf"(?m)^{SPACE}*+(?!#)(?:({NAME}){SPACE}*=|\S)")


def read(source: Source, options: Options, budget: Budget) -> Program:
    headers = Headers(source, HEADERS, budget)
    first = _FIRST_LINE.search(headers.body)
    if first and first[1]:
        from starfree.languages.brasp.functions import read_functions

        return read_functions(source, headers, options, budget)
    builder = _Builder(source, headers, options)
    _GRAMMAR.parse(builder, headers.body, budget)
    program = builder.program()
    if builder.without_default is not None and not program.eos:
        hint = "end the line with `: 0` or another default, or declare the end marker with Q_EOS(i)"
        raise builder.error(builder.without_default, "this attention has no default", hint)
    return program


def _parts(atom: Token) -> tuple[str, str]:
    name, _, variable = atom.rpartition("(")
    return name.rstrip(), variable[:-1].strip()


class _Builder(ProgramBuilder):
    without_default: Token | None = None

    def hint(self, token: Token, expected: Collection[str]) -> str | None:
        if "_PERCENT" in expected or (token.type == "NAME" and "ATOM" in expected):
            return "a vector is written with its position, as P(i) or P(j)"
        if "_LEFT" in expected or "_COMMA" in expected or "ORDER" in expected:
            return "attention is written `rightmost [mask, score] value : default`"
        if token.type == "_NEWLINE":
            return "an operation continues on the next line only while a bracket is open"
        return None

    def _head(self, head: Token) -> str:
        name, variable = _parts(head)
        if variable != "i":
            raise self.error(head, "a line defines a vector at i", f"write {name}(i)")
        return name

    def declare(self, head: Token) -> None:
        name = self._head(head)
        if not name.startswith("Q_") or name == "Q_":
            hint = f"write `{name}(i) := ...`; only a symbol, as Q_a(i), stands alone"
            raise self.error(head, f"{name} has no definition", hint)
        self.visible.pop(name, None)
        self.declared.append(Item(self.unquoted(head, name[2:]), start(head)))

    def positionwise(self, head: Token, value: int, attention: Attention | None = None) -> None:
        name = self._head(head)
        if not _NAME.fullmatch(self.headers.body, head.offset, head.offset + len(name)):
            raise self.error(head, "a vector's name is made of letters, digits, _, ? and '")
        self.add(Operation(name, value, attention))

    def attend(
        self, head: Token, tie: Token, mask: str, score: int, value: int, default: int | None
    ) -> None:
        if default is None and self.without_default is None:
            self.without_default = tie
        attention = Attention(_TIES[tie[0]], mask, score, default)
        self.positionwise(head, value, attention)

    def no_mask(self, token: Token) -> str:
        if self.constant(token) != TRUE:
            raise self.error(token, f"the masks are {', '.join(MASKS)}")
        return "1"

    def ordered_mask(self, left: Token, order: Token, right: Token) -> str:
        if (mask := left + order + right) in MASKS:
            return mask
        sign = order.replace("≤", "<=").replace("≥", ">=")
        mask = f"{left}{sign}{right}" if "<" in sign else f"{right}<{sign[1:]}{left}"
        if mask not in MASKS:
            raise self.error(left, f"the masks are {', '.join(MASKS)}")
        return mask

    def given_default(self, _: None, default: int) -> int:
        return default

    def atom(self, token: Token) -> int:
        name, variable = _parts(token)
        return self.lookup(token, name, self.variable(token, variable))

    def modulo(self, variable: Token, modulus: Token, remainder: Token) -> int:
        residue = self.residue(modulus, remainder)
        return self.terms.atom("mod", residue, self.variable(variable, variable))
