"""Notices an expression that is valid in our notation, and was probably written in another.

The printer asks too, and marks a text that would be doubted with `dialect starfree`.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from starfree.core.names import NAME, QUOTED
from starfree.languages.re.tokens import (
    COUNTS,
    EMPTY_LANGUAGES,
    EMPTY_WORDS,
    SUPERSCRIPTS,
    VARIABLE_COUNT,
)
from starfree.runtime.budget import Budget

_OPAQUE = re.compile(rf"{QUOTED}|#(?<!\S#).*|def\s++{NAME}\s*+(?::=|≔)|<\s*+{NAME}\s*+>")
_ENDS, _STARTS = r'[\w")\].*+?}]', r'[\w"(\[.]'  # an operand
_TEXTBOOK = "`dialect textbook` reads it as"
_PYTHON = "`dialect python` reads it as a character"
_MEANINGS = {
    "Σ": "any symbol",
    **dict.fromkeys(EMPTY_WORDS.replace("ε", ""), "the empty word"),
    **dict.fromkeys(EMPTY_LANGUAGES.replace("∅", ""), "the empty language"),
    **dict.fromkeys(SUPERSCRIPTS + "ⁿ", "a power"),
}
_NAMED_EMPTY_WORD = r"(?<!\w)(?:[Ee]psilon|eps|lambda)(?!\w)"
_SPELLED = "{} is a row of symbols; the empty word is written () or ε"
_DOT = ". is any symbol; concatenation is written with no sign"
_SIGNS = {
    _NAMED_EMPTY_WORD: _SPELLED,
    r"\+(?<=\s\+)": f"+ means one or more; {_TEXTBOOK} union",
    rf"[!~](?<={_ENDS}.)": f"{{}} is the complement of what follows it; {_PYTHON}",
    r"&(?<=\w&)(?=\w)": f"& is intersection; {_PYTHON}",
    r"[?+](?<=[*+?}].)": "{} after a repeat applies to that repeat; there are no lazy or"
    " possessive repeats, except that `dialect python` has lazy ones",
}


class Lookalike(NamedTuple):
    """A place that another notation reads differently."""

    offset: int
    message: str
    needs_space: bool = False  # it matters only in a check that has the space as a symbol


def doubts(body: str, declared: Container[str], budget: Budget) -> Iterator[Lookalike]:
    """Those of a text with no dialect, at most one of each kind. `body` has no headers."""
    found: dict[str, Lookalike] = {}

    def masked(match: re.Match[str]) -> str:
        budget.tick()
        text, offset = match[0], match.start()
        if text[0] == '"' and re.search(r"[.\]][*+]", text) and text[1:-1] not in declared:
            message = f'{text[:40]} is one symbol; `dialect python` reads " as a character'
            found.setdefault('"', Lookalike(offset, message))
        if text[0] == "#" and text[1:2].strip(" #") and _ends_line(body, offset):
            found.setdefault("#", Lookalike(offset, f"# starts a comment; {_PYTHON}"))
        return {'"': '"', "#": "\n"}.get(text[0], "<") * len(text)

    text = _OPAQUE.sub(masked, body)
    yield from found.values()
    for sign in () if text.isascii() else _MEANINGS:
        if sign in text and sign not in declared:
            yield Lookalike(text.index(sign), f"{sign} is a symbol; {_TEXTBOOK} {_MEANINGS[sign]}")
    for pattern, message in _SIGNS.items():
        budget.check()
        if match := re.search(pattern, text):
            yield Lookalike(match.start(), message.format(match[0]))
    # In (a+b)* every + stands between two operands, and nothing is written that textbooks lack.
    if "+" in text and not re.search(r'[|?\[.{]|\+(?<=\s\+)|\+(?!\s*+[\w"(])', text):
        yield Lookalike(text.index("+"), f"+ means one or more; {_TEXTBOOK} union")
    # In a.b*.c every dot stands between two operands.
    if "." in text and not re.search(r'\.(?!\s*+[\w"(])|(?:^|[^\w")*\s])\s*+\.', text):
        yield Lookalike(text.index("."), _DOT)
    if ";" in text and "<" not in text:
        yield Lookalike(text.index(";"), f"the last ; is ignored; {_PYTHON}")
    # We set off a complement or a reference with spaces ourselves.
    ours = "!" in text or "<" in text or '" "' in body
    if not ours and (match := re.search(rf" (?<={_ENDS} ) *+(?:{_STARTS}|[\]*+?{{])", text)):
        message = f'a space is ignored, and the symbol is written " "; {_PYTHON}'
        yield Lookalike(match.start(), message, needs_space=True)


def _ends_line(body: str, comment: int) -> bool:
    """Whether the comment at that offset follows something on its line."""
    return bool(body[body.rfind("\n", 0, comment) + 1 : comment].strip())


def textbook_doubts(body: str) -> Iterator[Lookalike]:
    """What textbooks and our notation both have, with different meanings."""
    text = _OPAQUE.sub(lambda match: '"' * len(match[0]), body)
    if match := re.search(r"(?<=[\w)*]) *\. *(?=[\w(])", text):
        yield Lookalike(match.start(), _DOT)
    if match := re.search(_NAMED_EMPTY_WORD, text):
        yield Lookalike(match.start(), _SPELLED.format(match[0]))
    if match := re.search(VARIABLE_COUNT, text):
        yield Lookalike(match.start(), f"{match[0]} is a set of one symbol; {COUNTS}")
    if match := re.search(r"(?<=[\w)\].])\{ *([0-9]+) *, *([0-9]+) *\}", text):
        is_set = match.groups() == ("0", "1") or any(n[0] == "0" != n for n in match.groups())
        reading = "a set of words, and not a count" if is_set else "a count, and not a set"
        yield Lookalike(match.start(), f"{match[0]} is read as {reading}")
