"""Text to tokens. The scanning is not left to lark, so that brackets and limits can be seen."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from unicodedata import category

from starfree.core import input_limits
from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.names import NAME, QUOTED
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

SPACE = r"[^\S\n]"
LINE_BREAKS = r"\n\s{0,4096}+"  # in bounded steps, so that the budget is polled
MARK = "ª"  # what `lexable` puts for a combining mark
SYMBOL = rf"""Q_(?:{QUOTED}|[^\w\s"?']{MARK}*)"""  # any other symbol is scanned as a name
CONSTANTS = {"0": 0, "1": 1, "false": 0, "true": 1, "⊥": 0, "⊤": 1}

_BOOLEAN = {
    "CONSTANT": "⊤ ⊥",
    "NOT": "! ~ ¬ not",
    "_AND": "& && ∧ and",
    "_XOR": "^ ⊕ xor",
    "_OR": "| || ∨ or",
    "IMPLIES": "-> => →",
    "IFF": "<-> <=> ↔",
    "_OPEN": "(",
    "_CLOSE": ")",
}
_OPENER_AS_SYMBOL = rf"(?:Q_|symbol{SPACE}+)[(\[]"  # to miss an opener refuses nothing
_UNSEEN = {"_NEWLINE", "end", "comment"}
_CLOSERS = {"(": ")", "[": "]"}


class Token(str):
    """A piece of text, with its terminal's name in the grammar and its place in the source."""

    __slots__ = ("offset", "type")
    offset: int
    type: str

    def __new__(cls, kind: str, text: str, offset: int) -> Token:
        token = str.__new__(cls, text)
        token.type, token.offset = kind, offset
        return token

    def __getnewargs__(self) -> tuple[str, str, int]:  # type: ignore[override]
        return self.type, str(self), self.offset


def lexable(text: str) -> str:
    """A text of the same length in which combining marks pass for letters, as `\\w` lacks them."""
    if text.isascii():
        return text
    marks = (ord(c) for c in set(text) if category(c).startswith("M"))
    return text.translate(dict.fromkeys(marks, MARK))


def token_pattern(groups: Mapping[str, str], space: str = SPACE) -> re.Pattern[str]:
    """Skips space, and matches the first of these patterns that fits, as a group of its name."""
    choices = "|".join(f"(?P<{name}>{pattern})" for name, pattern in groups.items())
    return re.compile(f"{space}*+(?:{choices})")


class Lexicon:
    """The tokens of one language: the Boolean operators, and these besides.

    `spellings` maps a token type to its spellings, and `patterns` to a regular expression that is
    tried first. With `lines`, a line break outside brackets is a `_NEWLINE`.
    """

    def __init__(
        self, spellings: Mapping[str, str], patterns: Mapping[str, str], *, lines: bool
    ) -> None:
        self.spellings = {**_BOOLEAN, **spellings}
        self.types = {
            text: kind for kind, texts in self.spellings.items() for text in texts.split()
        }
        self.lines = lines
        signs = sorted((t for t in self.types if not t[0].isalnum()), key=len, reverse=True)
        self._groups = {
            "_NEWLINE": LINE_BREAKS,
            "comment": r"(?<!\S)#.*",
            **patterns,
            "NUMBER": r"[0-9]++(?![\w?'])",
            "NAME": NAME,
            "sign": "|".join(map(re.escape, signs)),
            "stray": ".",
            "end": r"\Z",
        }

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return token_pattern(self._groups)


class Scanner:
    """Yields the tokens of `body`, which is the source's text with its headers blanked out."""

    def __init__(self, lexicon: Lexicon, source: Source, body: str, budget: Budget) -> None:
        self._lexicon = lexicon
        self._budget = budget
        self._source = source
        self._body = body
        self.open: list[Token] = []  # brackets
        self.opaque = rf"{QUOTED}|#(?<!\S#).*|{_OPENER_AS_SYMBOL}"  # where a bracket is not a token

    def __iter__(self) -> Iterator[Token]:
        text, types, opened = self._source.text, self._lexicon.types, self.open
        previous = Token("_NEWLINE", "", 0)
        negations = 0
        for match in self._lexicon.pattern.finditer(self._body):
            kind = match.lastgroup
            assert kind is not None
            if kind in _UNSEEN:
                self._budget.tick()
                ends = kind != "comment" and self._lexicon.lines and not opened
                if ends and previous.type != "_NEWLINE":
                    previous = Token("_NEWLINE", "", previous.offset + len(previous))
                    yield previous
                continue
            offset, end = match.span(kind)
            value = text[offset:end]
            if kind in {"sign", "NAME"}:
                kind = types.get(value) or ("CONSTANT" if value.lower() in CONSTANTS else kind)
            elif kind == "stray":
                raise self._stray(offset, value)
            previous = Token(kind, value, offset)
            negations = negations + 1 if kind == "NOT" else 0
            if value in _CLOSERS:
                opened.append(previous)
            if negations > input_limits.NESTING:
                raise too_deep(self._source, offset)
            yield previous
            if value in {")", "]"}:  # the parser took it, so it matches
                opened.pop()

    def unclosed(self) -> InputError:
        bracket = self.open[-1]
        hint = f"add the missing {_CLOSERS[bracket]}"
        return self._source.error(bracket.offset, f"this {bracket} is never closed", hint)

    def _stray(self, offset: int, character: str) -> InputError:
        hints = {
            "#": "a comment needs a space before its #",
            '"': 'a quoted symbol is read as Q_"name"(...), and closes on its own line',
            "\0": "if this is UTF-16, save the file as UTF-8",
        }
        hint = 'quotes must be straight: "' if character in "“”„" else hints.get(character)
        code = "" if character.isascii() else f" (U+{ord(character):04X})"
        return self._source.error(offset, f"unexpected character {character}{code}", hint)


def too_deep(source: Source, offset: int) -> InputError:
    return source.error(offset, f"the limit on nesting is {input_limits.NESTING:,}")
