"""Text to tokens, in any dialect."""

from __future__ import annotations

import re
from collections.abc import Iterator

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import NAME
from starfree.languages.ltl.dialects import BLACK, LTLF2DFA, SPOT, Dialect
from starfree.languages.ltl.operators import UNARY, plain
from starfree.languages.syntax.scanner import (
    LINE_BREAKS,
    Lexicon,
    Scanner,
    Token,
    token_pattern,
    too_deep,
)
from starfree.languages.syntax.source import Source
from starfree.runtime.budget import Budget

PUNCTUATION = Lexicon({"_DEF": "def", "_DEFINE": ":= ≔", "_SEMICOLON": ";"}, {}, lines=False)

_ENDS_OPERAND = ("NAME", "QUOTED", "SYMBOL", "CONSTANT", "SUFFIX", "_CLOSE")
# Spot negates a letter with a macron. Composing accents has joined the two where Unicode can.
_WITHOUT_MACRON = str.maketrans("āēḡīōūȳĀĒḠĪŌŪȲ", "aegiouyAEGIOUY")
_COMPOSED = re.compile(f"[{''.join(map(chr, _WITHOUT_MACRON))}]")


def _pattern(dialect: Dialect, operator_due: bool) -> re.Pattern[str]:
    signs = sorted((t for t in dialect.operators if not t[0].isalpha()), key=len, reverse=True)
    glued = "xor|[UWRMV]|" if operator_due and dialect is SPOT else ""
    groups = {
        "comment": rf"(?<!\S)#.*|{LINE_BREAKS}",
        "_DEF": rf"def(?=\s+{NAME}\s*(?::=|≔))",
        "BINARY" if operator_due else "UNARY": "|".join(map(re.escape, signs)),
        **dialect.patterns,
        "word": glued + dialect.words,
        "_OPEN": r"\(",
        "_CLOSE": r"\)",
        "_DEFINE": ":=|≔",
        "_SEMICOLON": ";",
        "stray": ".",
        "end": r"\Z",
    }
    return token_pattern(groups)


class LtlScanner(Scanner):
    """Scans in context: what a letter means can depend on whether an operand has just ended."""

    def __init__(self, dialect: Dialect, source: Source, body: str, budget: Budget) -> None:
        if dialect is SPOT and not body.isascii():
            body = body.translate(_WITHOUT_MACRON)
        super().__init__(PUNCTUATION, source, body, budget)
        self._dialect = dialect
        whole = (dialect.patterns[k] for k in ("remark", "QUOTED") if k in dialect.patterns)
        self.opaque = "|".join([*whole, r"#(?<!\S#).*" if dialect.foreign else self.opaque])
        self.previous = Token("_SEMICOLON", "", 0)

    def __iter__(self) -> Iterator[Token]:
        dialect = self._dialect
        patterns = [_pattern(dialect, due) for due in (False, True)]
        is_constant = re.compile(dialect.constants).fullmatch
        end = prefixes = 0
        while match := patterns[self.previous.type in _ENDS_OPERAND].match(self._body, end):
            kind, end = match.lastgroup, match.end()
            if kind is None or kind == "end":
                return
            if kind in ("comment", "remark"):
                self._budget.tick()
                continue
            offset = match.start(kind)
            value = self._source.text[offset:end]
            overline = kind == "word" and dialect is SPOT and _COMPOSED.search(value)
            if overline:  # the word ends there, and is followed by the macron
                end = offset + overline.end()
                value = self._body[offset:end]
            if kind == "stray":
                raise self._stray(offset, value)
            if value in dialect.operators:
                kind = "UNARY" if plain(dialect.operators[value]) in UNARY else "BINARY"
            elif kind in ("word", "REPEAT"):
                kind = "UNARY" if kind == "REPEAT" else "CONSTANT" if is_constant(value) else "NAME"
            token = Token(kind, value, offset)
            prefixes = prefixes + 1 if kind == "UNARY" else 0
            if kind == "_OPEN":
                self.open.append(token)
            if prefixes > input_limits.NESTING:
                raise too_deep(self._source, offset)
            yield token
            self.previous = token
            if kind == "_CLOSE":  # the parser took it, so it matches
                self.open.pop()
            if overline:
                self.previous = Token("SUFFIX", "\u0304", end - 1)
                yield self.previous

    def _stray(self, offset: int, character: str) -> InputError:
        hint = None
        if character == '"' and "QUOTED" in self._dialect.patterns:
            braces = self._dialect is BLACK
            hint = "BLACK quotes with { }" if braces else "a quoted atom closes on its own line"
        elif character == "{" and self._dialect is SPOT:
            hint = "the regular expressions of PSL are not part of LTL; a .re file can hold one"
        elif character.isupper() and self._dialect is LTLF2DFA:
            hint = "in LTLf2DFA atoms are in lower case, and a space parts one from an operator"
        elif character == "=":
            hint = "a definition is `def name := formula;`, and `<->` compares truth values"
        if hint is None:
            return super()._stray(offset, character)
        return self._source.error(offset, f"unexpected character {character}", hint)
