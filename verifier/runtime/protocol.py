"""What a parent and its worker process say to each other: pickles, on two private pipes.

The parent sends a `Request`. The worker replies with pairs of a `Reply` and its content: `STARTED`,
any number of drafts and files, and then one answer or error. After that it takes the next request.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias, TypeVar

from starfree.core.configuration import Configuration
from starfree.core.errors import InputError, InternalError

Answer = TypeVar("Answer")

# A function whose argument reports a draft: what the answer would be if the work were ended now.
# A report of `bytes` is a file that the work has made, and does not replace the draft.
Work: TypeAlias = Callable[[Callable[[Any], None]], Answer]


class Request(NamedTuple):
    """Work, with the configuration that it runs under and its time limit."""

    work: Work[Any]
    configuration: Configuration
    seconds: float


class Reply(Enum):
    """The kinds of message from a worker."""

    STARTED = auto()  # with the bytes of memory that the worker holds
    DRAFT = auto()
    FILE = auto()
    ANSWER = auto()
    ERROR = auto()


def portable(error: Exception) -> InputError | InternalError:
    """The error in a form that survives pickling, which would drop where it came from."""
    if isinstance(error, InputError | InternalError):
        return error
    frame = error.__traceback__
    while frame is not None and frame.tb_next is not None:
        frame = frame.tb_next
    if frame is None:
        return InternalError(repr(error))
    module = frame.tb_frame.f_globals.get("__name__")
    return InternalError(f"{error!r} in {module}, line {frame.tb_lineno}")
