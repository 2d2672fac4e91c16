"""What a command prints, and its exit code."""

from __future__ import annotations

from typing import NamedTuple

from starfree.core.errors import InputError, RemoteError, Undecided, printable
from starfree.runtime.protocol import portable

YES, NO, BAD_INPUT, UNDECIDED, INTERRUPTED = 0, 1, 2, 3, 130


class Output(NamedTuple):
    """An exit code, and the text for each stream."""

    code: int
    stdout: str = ""
    stderr: str = ""


def failure(error: Exception) -> Output:
    if isinstance(error, InputError):
        return Output(BAD_INPUT, stderr=f"{'' if error.path else 'starfree: '}{error}\n")
    if isinstance(error, RemoteError):
        return Output(BAD_INPUT, stderr=f"starfree: {error}\n")
    if isinstance(error, Undecided):
        return Output(UNDECIDED, stderr=f"unknown: {error}\n")
    message = f"starfree: internal error: {printable(str(portable(error)))}\n"
    return Output(BAD_INPUT, stderr=message + "This is a bug. Please report it, with the inputs.\n")
