"""The text of one input, and errors that point into it."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import category, normalize

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.names import MARKERS
from starfree.runtime.budget import Budget

_MOST_MARKS = 30  # as in Unicode's stream-safe format; composing takes quadratic time in a pile
_STRETCH = 2**16  # characters that one search covers between two polls of the budget


class Source(NamedTuple):
    """Text with composed accents, `\\n` for every line ending and no byte-order mark."""

    name: str
    text: str = ""
    original: str | None = None  # the text as it was written, unless that is plain ASCII

    @staticmethod
    def of(name: str, content: str | bytes) -> Source:
        raw = content if isinstance(content, bytes) else content.encode("utf-8", "surrogatepass")
        if len(raw) > input_limits.TEXT_BYTES:
            raise InputError(
                f"the limit for text is {input_limits.TEXT_BYTES >> 20} MiB", path=name
            )
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if wide else "utf-8"
        try:
            decoded = raw.decode(encoding)
        except UnicodeDecodeError as error:
            offset = len(_tidy(raw[: error.start].decode(encoding, "replace")))
            legible = Source(name, _tidy(raw.decode(encoding, "replace")))
            message = f"this is not {encoding.upper()} text"
            raise legible.error(offset, message, "save the file as UTF-8") from None
        source = Source(name, _tidy(decoded))
        if decoded.isascii() and "\v" not in decoded and "\f" not in decoded:
            return source
        marks = "".join(c for c in set(source.text) if category(c).startswith("M"))
        if pile := marks and re.search(f"[{marks}]{{{_MOST_MARKS + 1}}}", source.text):
            raise source.error(pile.start(), f"the limit is {_MOST_MARKS} accents on one letter")
        return Source(name, normalize("NFC", source.text), _tidy(decoded, breaks="\r"))

    def verbatim(self) -> Source:
        """The text with its own characters, for the formats of tools that compare code points."""
        return self if self.original is None else Source(self.name, self.original)

    def line(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def place(self, offset: int) -> str:
        """How a note says where it applies."""
        return f"{self.name}, line {self.line(offset)}"

    def error(self, offset: int | None, message: str, hint: str | None = None) -> InputError:
        if offset is None:
            return InputError(message, hint, self.name)
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        line = self.text[start : len(self.text) if end < 0 else end]
        return InputError(message, hint, self.name, self.line(offset), offset - start + 1, line)

    def refuse_marker(self, symbol: str, offset: int, hint: str | None) -> None:
        """For the languages that have no BOS and no EOS."""
        if symbol in MARKERS:
            raise self.error(offset, f"{symbol} is not a symbol", hint)


def find_in_lines(pattern: str, text: str, budget: Budget) -> Iterator[re.Match[str]]:
    """As `re.finditer`, for matches that lie within one line, but polling where there are none."""
    search, start = re.compile(pattern).finditer, 0
    while start <= len(text):
        budget.check()
        end = text.find("\n", start + _STRETCH)
        end = len(text) if end < 0 else end
        for match in search(text, start, end):
            budget.tick()
            yield match
        start = end + 1


def _tidy(text: str, breaks: str = "\r\v\f\x85\u2028\u2029") -> str:
    """Without the byte-order mark, and with `\\n` for every line ending."""
    for ending in ("\r\n", *breaks):  # many times faster than one `re.sub`
        text = text.replace(ending, "\n")
    return text.removeprefix("\ufeff")
