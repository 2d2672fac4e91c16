"""Reads a pattern as `re.fullmatch` does, code point by code point.

Python itself checks the syntax, and says which characters each class, escape or literal matches.
What is left to do here is the structure: groups, branches, repeats and assertions.
"""

from __future__ import annotations

import re
from dataclasses import replace

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.languages.re.assertions import (
    anchor,
    has_assertions,
    lookaround,
    without_idle_anchors,
)
from starfree.languages.re.characters import CATEGORY, compiled, matched, spelled_out
from starfree.languages.re.expression import POSTFIX, Expression, SymbolClass
from starfree.languages.re.parsing import ExpressionParts
from starfree.languages.re.tokens import COUNTS, VARIABLE_COUNT
from starfree.languages.spec import Spec
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import Token, token_pattern
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.languages.terms import FALSE, Node
from starfree.runtime.budget import Budget

DEFAULT_ALPHABET = ("\t", "\n", *map(chr, range(0x20, 0x7F)))

_TOKENS = {
    "comment": r"\(\?#(?s:\\.|[^)])*+\)|\(\?[a-zA-Z]++\)",  # and flags, which `re.compile` has read
    "backreference": r"\\(?![0-7]{3})[1-9][0-9]?|\(\?P=",
    "conditional": r"\(\?\(",
    "atomic": r"\(\?>",
    "look": r"\(\?<?[=!]",
    "group": r"\((?:\?P<[^>]*+>|\?[a-zA-Z-]*+:)?",
    "bar": r"\|",
    "end": r"\)|\Z",
    "repeat": r"(?:[*+?]|\{(?!\})[0-9]*+(?:,[0-9]*+)?\})[?+]?",
    "anchor": r"[$^]|\\[AbBZz]",
    "set": r"\.|\\[dDsSwW]|\[\^?+\]?+(?s:\\.|[^\]])*+\]",
    "escape": r"\\(?s:x..|u.{4}|U.{8}|N\{[^}]*+\}|[0-7]{1,3}|.)",
    "literal": "(?s:.)",
}
_PLAIN = token_pattern(_TOKENS, "(?:)")
_VERBOSE = token_pattern(_TOKENS, r"(?:[ \t\n\r\v\f]|#(?s:\\.|[^\n])*+)")
_REFUSED = {
    "backreference": "a backreference is not regular",
    "conditional": "a conditional group is not supported, as it refers back to another",
    "atomic": "an atomic group is not supported, as it depends on the order of backtracking",
}
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_SURROGATES = range(0xD800, 0xE000)
_CLASS_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL  # those that decide what a character matches


def read_python(source: Source, headers: Headers, options: Options, budget: Budget) -> Spec:
    start, end = _pattern_span(source, headers, budget)
    reader = _Reader(source, headers, options, budget, start, end)
    try:
        root = reader.branches(reader.checked_flags())
        root = without_idle_anchors(reader.terms, root, budget)
        implied = tuple(reader.implied)
        vocabulary = replace(reader.vocabulary(), implied=implied, foreign=True, composed=False)
        remarks = tuple(reader.remarks.values())
        if not has_assertions(reader.terms, root, budget):
            return Expression(vocabulary, reader.terms, root, remarks=remarks)
        from starfree.languages.re.lookarounds import to_nfa

        return replace(to_nfa(vocabulary, reader.terms, root, budget), remarks=remarks)
    except RecursionError:
        raise source.error(start, "this pattern is nested too deeply for Python") from None


def _pattern_span(source: Source, headers: Headers, budget: Budget) -> tuple[int, int]:
    """What follows the headers. A line that starts with # is a comment if another line follows."""
    first = last = None
    for line in find_in_lines(r"(?m)^[ \t]*+[^ \t\n].*", headers.body, budget):
        if first is None or first[0].lstrip().startswith("#"):
            first = line
        last = line
    if first and last:
        return first.start(), last.end()
    if blank := re.search(r"(?m)^[^\S\n]++(?=\n*+\Z)|\A(?=\n*+\Z)", source.text):
        return blank.span()
    hint = "() is the empty word; a pattern that starts like a header is written (?:alphabet ...)"
    raise source.error(len(source.text.rstrip()), "no pattern follows the headers", hint)


class _Reader(ExpressionParts):
    """A recursive descent over a pattern that Python has accepted."""

    def __init__(
        self,
        source: Source,
        headers: Headers,
        options: Options,
        budget: Budget,
        start: int,
        end: int,
    ) -> None:
        super().__init__(source, headers, options)
        self.implied = dict.fromkeys(DEFAULT_ALPHABET)
        self.remarks: dict[str, str] = {}  # one on each subject
        self._known = [item.name for item in self.declared] or options.alphabet
        self._budget = budget
        self._offset, self._end = start, end
        self._classes: dict[tuple[str, int], int] = {}

    def checked_flags(self) -> int:
        """The flags that the pattern sets for itself, or Python's complaint about it."""
        start, pattern = self._offset, self.source.text[self._offset : self._end]
        if len(pattern) > input_limits.DEFINITIONS:
            message = f"the limit for a pattern is {input_limits.DEFINITIONS:,} characters"
            raise self.source.error(start, message)
        try:
            flags = compiled(pattern).flags
        except (re.error, OverflowError, ValueError) as error:
            offset = start + (getattr(error, "pos", None) or 0)
            message = f"Python's re refuses this: {getattr(error, 'msg', error)}"
            raise self.source.error(offset, message) from None
        if "\n" in pattern and not flags & re.VERBOSE:
            hint = "headers come first; write a line break as \\n, or start the pattern with (?x)"
            raise self.source.error(start + pattern.index("\n") + 1, "a pattern is one line", hint)
        if pattern[-1:].isspace() and not flags & re.VERBOSE:
            place = self.source.place(self._end)
            self.remarks["end"] = f"{place}: the white space at the end is part of the pattern"
        if count := re.search(VARIABLE_COUNT, pattern):
            place = self.source.place(start + count.start())
            self.remarks["count"] = f"{place}: {count[0]} is three characters; {COUNTS}"
        return flags

    def _next(self, flags: int) -> Token:
        self._budget.tick()
        pattern = _VERBOSE if flags & re.VERBOSE else _PLAIN
        match = pattern.match(self.source.text, self._offset, self._end)
        assert match is not None
        assert match.lastgroup is not None
        self._offset = match.end()
        return Token(match.lastgroup, match[match.lastgroup], match.start(match.lastgroup))

    def branches(self, flags: int) -> int:
        """The alternatives up to the bracket that closes them, or to the end."""
        rows: list[list[int]] = [[]]
        while (token := self._next(flags)).type != "end":
            if token.type in _REFUSED:
                raise self.error(token, _REFUSED[token.type])
            if token.type == "bar":
                rows.append([])
            elif token.type == "repeat":
                rows[-1][-1] = self.terms.add(Node("repeat", (rows[-1][-1],), self._count(token)))
            elif token.type == "group":
                rows[-1].append(self.branches(self._scoped(token, flags)))
            elif token.type == "look":
                body = self.branches(flags)
                rows[-1].append(lookaround(self.terms, "<" in token, "=" in token, body))
            elif token.type == "anchor":
                rows[-1].append(anchor(self.terms, token, flags))
            elif token.type != "comment":
                rows[-1].append(self._symbols(token, flags & _CLASS_FLAGS))
        return self.join("or", [self.join("cat", row) for row in rows])

    def _scoped(self, group: Token, flags: int) -> int:
        """The flags inside a group such as `(?i-s:`."""
        added, _, removed = group[2:-1].partition("-") if group.endswith(":") else ("", "", "")
        if "u" in added:
            flags &= ~re.ASCII
        flags |= sum({_FLAGS.get(letter, 0) for letter in added})
        return flags & ~sum({_FLAGS.get(letter, 0) for letter in removed})

    def _count(self, token: Token) -> tuple[int, int | None]:
        """A lazy repeat matches the same whole words as a greedy one."""
        if token[1:].endswith("+"):
            message = "a possessive repeat is not supported, as it depends on backtracking"
            raise self.error(token, message, "leave out the last +")
        return POSTFIX.get(token[0]) or self.bounds(token, token.strip("{}?"))

    def _symbols(self, token: Token, flags: int) -> int:
        """The term for something that matches one character."""
        if (token, flags) not in self._classes:
            label = self._class_of(token, flags)
            term = self.terms.atom("class", label) if any(label) else FALSE
            self._classes[str(token), flags] = term
        return self._classes[token, flags]

    def _class_of(self, token: Token, flags: int) -> SymbolClass:
        self._budget.check()
        literal = token.type == "literal"
        item = re.escape(token) if literal else str(token)
        runs = [range(ord(token), ord(token) + 1)] if literal else spelled_out(item)
        if token.type != "set":
            if runs[0].start in _SURROGATES:
                raise self.error(token, f"U+{runs[0].start:04X} cannot be a symbol")
            self.mention(character := chr(runs[0].start), token)
        if not self._known:
            self._imply(token, runs, flags)
        if token.type != "set" and not (flags & re.IGNORECASE and _cases(character)):
            return SymbolClass(frozenset(character))
        return matched(item, flags)

    def _imply(self, token: Token, runs: list[range], flags: int) -> None:
        """The default alphabet gains what the pattern spells out, and under (?i) in either case."""
        category = CATEGORY.search(token)
        if category and (not flags & re.ASCII or category[0] in (r"\s", r"\S")):
            self.remarks.setdefault(
                "category",
                f"{self.source.place(token.offset)}: Python's {category[0].lower()} also matches"
                " characters that the default alphabet lacks; an `alphabet` can add them",
            )
        if sum(map(len, runs)) > input_limits.SYMBOLS:
            raise self._too_many(token)
        for character in (chr(point) for run in runs for point in run if point not in _SURROGATES):
            cases = _cases(character) if flags & re.IGNORECASE else ()
            self.implied |= dict.fromkeys([character, *(case for case in cases if len(case) == 1)])
        if len(self.implied) > input_limits.SYMBOLS:
            raise self._too_many(token)

    def _too_many(self, token: Token) -> InputError:
        message = f"the limit is {input_limits.SYMBOLS:,} symbols"
        return self.error(token, message, "declare those that matter with `alphabet` or --alphabet")


def _cases(character: str) -> list[str]:
    """Its other spellings, in lower and upper case."""
    return [case for case in (character.lower(), character.upper()) if case != character]
