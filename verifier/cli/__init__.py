"""The `starfree` command."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence

from starfree.cli.arguments import parse_arguments
from starfree.cli.commands import Command
from starfree.cli.outcome import BAD_INPUT, INTERRUPTED, Outcome, failure
from starfree.cli.supervisor import supervise

_COLOURS = {"proved": 32, "accepted": 32, "refuted": 31, "rejected": 31, "unknown": 33}


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(200_000)  # terms hold no cycles, and looking for some takes much of the time
    try:
        try:
            outcome = supervise(Command(parse_arguments(argv)))
        except Exception as error:  # a crash must not look like a refutation
            outcome = failure(error)
        return _print(outcome)
    except KeyboardInterrupt:
        return INTERRUPTED


def _print(outcome: Outcome) -> int:
    text = outcome.stdout
    try:
        if (
            sys.stdout.isatty()
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        ):
            for word, colour in _COLOURS.items():
                if text.startswith(word):
                    text = f"\x1b[1;{colour}m{word}\x1b[0m{text.removeprefix(word)}"
        if isinstance(sys.stdout, io.TextIOWrapper):  # what is redirected is a file, and so UTF-8
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        sys.stderr.write(outcome.stderr)
        sys.stdout.write(text)
        sys.stdout.flush()
    except (OSError, AttributeError) as error:  # the latter when a stream is closed
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):
            print(f"starfree: cannot write the output: {error}", file=sys.stderr)
            return BAD_INPUT
    return outcome.code
