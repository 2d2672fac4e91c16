"""The standard streams, which may be closed, full, or slow to come."""

from __future__ import annotations

import io
import os
import sys
from typing import TextIO

from starfree.cli.outcome import BAD_INPUT, Output
from starfree.cli.terminal import coloured
from starfree.core.errors import InputError
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import STANDARD_INPUT, RawInput, cause_of, read_stream


def occupy_closed_streams() -> None:
    """Or the next pipe would get such a stream's number, and a solver might print into it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def is_piped(text: object) -> bool:
    return isinstance(text, str) and text.endswith(":-") and text[:-2] in INPUT_KINDS


def input_of(text: str) -> RawInput | str:
    """The text itself, unless it stands for standard input."""
    if not is_piped(text):
        return text
    if sys.stdin is None:
        raise InputError("standard input is closed")
    try:
        # Unbuffered: Python aborts as it exits if a thread still holds the lock of `sys.stdin`.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stream:
            content = read_stream(stream, text[:-2], STANDARD_INPUT)
    except OSError as error:
        raise InputError(f"cannot be read: {cause_of(error)}", path=STANDARD_INPUT) from None
    return RawInput(text[:-2], STANDARD_INPUT, content)


def deliver(outcome: Output) -> int:
    """Write what each stream can take, and give the exit code, which is 2 if anything is lost.

    A reader that has closed its end of standard output, as `head` does, has all that it wants.
    """
    lost = _write(sys.stderr, outcome.stderr)
    error = _write(sys.stdout, coloured(outcome.stdout), as_file=True)
    if error is not None and not isinstance(error, BrokenPipeError):
        _write(sys.stderr, f"starfree: cannot write the output: {error}\n")
        return BAD_INPUT
    return outcome.code if lost is None else BAD_INPUT


def _write(stream: TextIO | None, text: str, as_file: bool = False) -> OSError | None:
    if stream is None:
        return OSError("the stream is closed") if text else None
    try:
        if as_file and isinstance(stream, io.TextIOWrapper):  # what is redirected is UTF-8
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
        if text:  # a full device refuses even an empty write
            stream.write(text)
        stream.flush()
    except OSError as error:
        # Python would try again as it exits, and then make the exit code 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None
