"""What a command prints, and its exit code."""

from __future__ import annotations

from typing import NamedTuple

from starfree.errors import InputError, InternalError, printable

YES, NO, BAD_INPUT, UNDECIDED, INTERRUPTED = 0, 1, 2, 3, 130


class Outcome(NamedTuple):
    code: int
    stdout: str = ""
    stderr: str = ""


def failure(error: Exception) -> Outcome:
    if isinstance(error, InputError):
        return Outcome(BAD_INPUT, stderr=f"{'' if error.path else 'starfree: '}{error}\n")
    cause = str(error) if isinstance(error, InternalError) else f"{error!r}{_origin(error)}"
    message = f"starfree: internal error: {printable(cause)}\n"
    return Outcome(
        BAD_INPUT, stderr=message + "This is a bug. Please report it, with the inputs.\n"
    )


def _origin(error: Exception) -> str:
    frame = error.__traceback__
    while frame is not None and frame.tb_next is not None:
        frame = frame.tb_next
    return (
        f" in {frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno}" if frame else ""
    )
