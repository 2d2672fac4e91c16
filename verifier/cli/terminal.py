"""What only a terminal gets: colour, and a line of progress."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TextIO

_QUIET_SECONDS = 1.0  # before progress is shown
_COLOURS = {
    **dict.fromkeys(("proved", "accepted", "passed", "valid"), 32),
    **dict.fromkeys(("refuted", "rejected", "failed", "error", "refused"), 31),
    **dict.fromkeys(("unknown", "undecided"), 33),
}


def coloured(text: str) -> str:
    """The text for standard output, with the verdict that opens it in colour."""
    if (
        _is_terminal(sys.stdout)
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    ):
        for word, colour in _COLOURS.items():
            if text.startswith(word):
                return f"\x1b[1;{colour}m{word}\x1b[0m{text.removeprefix(word)}"
    return text


class Progress:
    """One line on standard error, which is wiped at the end of the `with` block."""

    def __init__(self) -> None:
        self._shown = ""

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self._write("")

    def show(self, state: str, seconds: float) -> None:
        if seconds > _QUIET_SECONDS and _is_terminal(sys.stderr):
            self._write(f"{seconds:.0f} s: {state}")

    def _write(self, line: str) -> None:
        if line != self._shown:
            with suppress(OSError):  # the terminal is gone, and the verdict may go elsewhere
                os.write(sys.stderr.fileno(), f"\r{' ' * len(self._shown)}\r{line}".encode())
            self._shown = line


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()
