"""The text of one input, and errors that point into it."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from unicodedata import normalize

from starfree import limits
from starfree.errors import InputError


@dataclass(frozen=True)
class Source:
    """Text with composed accents, `\\n` for every line ending and no byte-order mark."""

    name: str
    text: str = ""

    @staticmethod
    def of(name: str, content: str | bytes) -> Source:
        raw = content if isinstance(content, bytes) else content.encode("utf-8", "surrogatepass")
        if len(raw) > limits.TEXT_BYTES:
            raise InputError(f"the limit for text is {limits.TEXT_BYTES >> 20} MiB", path=name)
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if wide else "utf-8"
        try:
            return Source(name, _tidy(raw.decode(encoding)))
        except UnicodeDecodeError as error:
            offset = len(_tidy(raw[: error.start].decode(encoding, "replace")))
            legible = Source(name, _tidy(raw.decode(encoding, "replace")))
            message = f"this is not {encoding.upper()} text"
            raise legible.error(offset, message, "save the file as UTF-8") from None

    def line(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def error(self, offset: int | None, message: str, hint: str | None = None) -> InputError:
        if offset is None:
            return InputError(message, hint, self.name)
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        line = self.text[start : len(self.text) if end < 0 else end]
        return InputError(message, hint, self.name, self.line(offset), offset - start + 1, line)


def _tidy(text: str) -> str:
    return normalize("NFC", text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
