"""Reads a pattern as `re.fullmatch` with `re.ASCII` does.

Python itself checks the syntax, and says which characters each class, escape or literal matches.
What is left to do here is the structure: groups, branches, repeats and assertions.
"""

from __future__ import annotations

import re
import sys
import warnings
from dataclasses import replace
from functools import cache
from unicodedata import is_normalized

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.options import Options
from starfree.languages.re.assertions import (
    anchor,
    has_assertions,
    lookaround,
    without_idle_anchors,
)
from starfree.languages.re.expression import POSTFIX, Expression, SymbolClass
from starfree.languages.re.parsing import ExpressionParts
from starfree.languages.spec import Spec
from starfree.languages.syntax.headers import Headers
from starfree.languages.syntax.scanner import Token, token_pattern
from starfree.languages.syntax.source import Source, find_in_lines
from starfree.languages.terms import FALSE, Node
from starfree.runtime.budget import Budget

PRINTABLE_ASCII = tuple(map(chr, range(0x20, 0x7F)))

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
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}


def read_python(source: Source, headers: Headers, options: Options, budget: Budget) -> Spec:
    start, end = _pattern_span(source, headers, budget)
    reader = _Reader(source, headers, options, budget, start, end)
    try:
        root = reader.branches(reader.checked_flags())
        root = without_idle_anchors(reader.terms, root, budget)
        vocabulary = replace(reader.vocabulary(), implied=tuple(reader.implied), foreign=True)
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
    for line in find_in_lines(r"(?m)^[^\S\n]*+\S.*", headers.body, budget):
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
        self.implied = dict.fromkeys(PRINTABLE_ASCII)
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
            flags = _compiled(pattern, 0).flags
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
                rows[-1].append(anchor(self.terms, token, bool(flags & re.MULTILINE)))
            elif token.type != "comment":
                rows[-1].append(self._symbols(token, flags & (re.IGNORECASE | re.DOTALL)))
        return self.join("or", [self.join("cat", row) for row in rows])

    def _scoped(self, group: Token, flags: int) -> int:
        """The flags inside a group such as `(?i-s:`."""
        added, _, removed = group[2:-1].partition("-") if group.endswith(":") else ("", "", "")
        if "u" in added:
            raise self.error(group, "the flag u is not supported", "patterns are read as ASCII")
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
            term = self.terms.atom("class", label) if label.names or label.negated else FALSE
            self._classes[str(token), flags] = term
        return self._classes[token, flags]

    def _class_of(self, token: Token, flags: int) -> SymbolClass:
        if token.type == "literal" and not token.isascii():
            self.mention(str(token), token)
            return SymbolClass(frozenset([str(token)]))
        item = _compiled(re.escape(token) if token.type == "literal" else token, flags)
        wide = not token.isascii() or re.search(r"\\[xuUN0-7]", token)
        domain = _characters(sys.maxunicode + 1 if wide else 0x81)  # one stands for all the others
        negated = item.match(domain[-1]) is not None
        listed = item.sub("", domain) if negated else "".join(item.findall(domain))
        if self._known and len(listed) > input_limits.SYMBOLS:
            listed = "".join(s for s in self._known if len(s) == 1 and s in listed)
        elif len(listed) > input_limits.SYMBOLS:
            raise self._too_many(token)
        names = [c for c in listed if is_normalized("NFC", c) and not "\ud800" <= c <= "\udfff"]
        if token.type != "set" and len(listed) == 1:
            if not names:
                raise self.error(token, f"U+{ord(listed):04X} cannot be a symbol")
            self.mention(listed, token)
        self._imply(token, names, negated)
        return SymbolClass(frozenset(names), negated)

    def _imply(self, token: Token, names: list[str], negated: bool) -> None:
        """A class adds to printable ASCII what it lists, but `.` and `\\s` add no controls."""
        spaces = re.search(r"\\[sS]", token)
        if spaces and not self._known:
            self.remarks["spaces"] = (
                f"{self.source.place(token.offset)}: the only white space in printable ASCII is"
                " the space; an `alphabet` can add the others"
            )
        self.implied |= dict.fromkeys(c for c in names if not (c.isascii() and (negated or spaces)))
        if len(self.implied) > input_limits.SYMBOLS and not self._known:
            raise self._too_many(token)

    def _too_many(self, token: Token) -> InputError:
        message = f"the limit is {input_limits.SYMBOLS:,} symbols"
        return self.error(token, message, "declare those that matter with `alphabet` or --alphabet")


def _compiled(pattern: str, flags: int) -> re.Pattern[str]:
    with warnings.catch_warnings():  # such as that a later Python may read [[a]] in another way
        warnings.simplefilter("ignore")
        return re.compile(str(pattern), flags | re.ASCII)


@cache
def _characters(count: int) -> str:
    return "".join(map(chr, range(count)))
