"""Text that a word processor or a PDF has been at: curly quotes, long dashes, capitals.

A text is put right only after it has been refused, so no valid one changes its meaning. Every
change keeps the length, and so the places in messages.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import TypeVar
from unicodedata import category, normalize

from starfree.core.errors import InputError
from starfree.core.names import QUOTED
from starfree.languages.syntax.source import Source

T = TypeVar("T")

ODD_SPACES = "\xa0\u2000-\u200a\u202f\u3000"

_LONGEST = 2**22  # characters; a longer text was not typed, and is not read twice
_KEPT = rf"{QUOTED}|(?<!\S)#.*"
_PLAIN = dict(zip("‘’′−–∗∼", "'''--*~", strict=True))
_NAME = r'(?:(?!Q_)[^"“”„\n])++'
_TYPESET = (
    rf'{_KEPT}|[“”„](?P<name>{_NAME})[“”]|Q_(?![“”„]{_NAME}[“”])[^\w\s"]'
    rf"|(?P<sign>[{''.join(_PLAIN)}{ODD_SPACES}])"
)
_HEADERS = {
    "brasp": "alphabet|props|output|at",
    "fo": "alphabet|props",
    "ltl": r"alphabet|props|at(?= +(?:first|last)\b)",
}
_HEADER_LINE = r"(?im)^[^\S\n]*+(?:alphabet|props|dialect)[^\S\n].*"
_KEYWORDS = {
    "brasp": r"(?:left|right)most(?=(?:_j)?\s*+\[|\s*+\((?!\s*+[ij]\s*+\)))",
    "fo": r"(?:exists|forall)(?=\s++(?!(?:and|or|xor)\b)\w)",
}
_LOWER_CASE = {"and", "or", "xor", "not", "def", "const", "symbol", "next", "dialect"}


def read_retyped(source: Source, kind: str, read: Callable[[Source], T]) -> T:
    """Of two refusals, the one that came further is raised."""
    try:
        return read(source)
    except InputError as error:
        refusal = error
    text = source.text
    if len(text) <= _LONGEST and (retyped := _retyped(text, kind)) != text:
        # A format that is read verbatim has only its headers put right.
        headed = re.sub(_HEADER_LINE, lambda line: _retyped(line[0], kind), source.verbatim().text)
        try:
            return read(Source(source.name, retyped, headed))
        except InputError as error:
            refusal = max(refusal, error, key=lambda e: (e.line or 0, e.column or 0))
    raise explained(refusal, _LOWER_CASE if kind in ("brasp", "fo", "ltl") else ())


def _retyped(text: str, kind: str) -> str:
    def plain(match: re.Match[str]) -> str:
        if match["sign"]:
            return _PLAIN.get(match["sign"], " ")
        return f'"{match["name"]}"' if match["name"] else match[0]

    def lowered(match: re.Match[str]) -> str:
        word = match["header"] or match["keyword"] or ""
        return match[0].replace(word, word.lower(), 1) if word.isascii() else match[0]

    keyword = rf"(?<![\w?'])(?i:(?P<keyword>{_KEYWORDS.get(kind, '(?!)')}))"
    header = rf'(?m:^[ \t]*+(?i:(?P<header>{_HEADERS.get(kind, "alphabet")})[ \t]++[\w"].*))'
    return re.sub(f"{header}|{_KEPT}|{keyword}", lowered, re.sub(_TYPESET, plain, text))


def explained(error: InputError, keywords: Collection[str] = ()) -> InputError:
    """The error, with a better hint if it comes from how the text was copied or typed."""
    line, column = error._source_line, error.column
    if not line or not column or column > len(line):
        return error
    character, hint = line[column - 1], None
    before = re.findall(r"\w+", line[max(0, column - 20) : column - 1])[-1:]
    words = [*re.findall(r"^\w+", line[column - 1 : column + 20]), *before]
    if line.lstrip().startswith("```"):
        hint = "this is a Markdown fence; delete the line"
    elif character == "\x1b":
        hint = "this text has a terminal's colour codes in it; save it without them"
    elif category(character) == "Cf" or character == "\x1a":
        hint = f"delete the invisible character U+{ord(character):04X}"
    elif joined := next((w for w in words if any(map(_is_ligature, w))), None):
        hint = f"{joined} has a ligature in it; type it again as {normalize('NFKC', joined)}"
    elif keyword := next((w for w in words if not w.islower() and w.lower() in keywords), None):
        own = f"the keyword is `{keyword.lower()}`, in lower case"
        hint = f"{own}; or, {error.hint}" if error.hint else own
    if hint is None:
        return error
    return InputError(error.message, hint, error.path, error.line, column, line)


def _is_ligature(character: str) -> bool:
    return "\ufb00" <= character <= "\ufb06"
