"""Errors as gRPC statuses, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import grpc
from google.rpc import status_pb2

from starfree.core.errors import Error, InputError, InternalError, RemoteError, printable
from starfree.runtime.protocol import portable
from starfree.service.requests import Label, legible
from starfree.v1 import verifier_pb2 as pb

_DETAILS = "grpc-status-details-bin"
_WORD = "<word>"
# A status travels in headers, of which a client takes 8 KiB. Escapes triple the message.
_MESSAGE_BYTES = 600
_DETAIL_BYTES = 1200
_AROUND = 100  # columns on each side of an error

CODES = {code.value[0]: code for code in grpc.StatusCode}


class Refusal(Exception):
    """A call that the server does not take on."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def write_failure(error: Exception) -> pb.Failure:
    problem = None
    if isinstance(error, Refusal):
        code, message = error.code, str(error)
    elif isinstance(error, InputError):
        code, problem = grpc.StatusCode.INVALID_ARGUMENT, _problem(error)
        message = str(InputError(problem.message, None, error.path, error.line, error.column))
    else:
        code, message = grpc.StatusCode.INTERNAL, str(portable(error))
    return pb.Failure(code=code.value[0], message=_cut(message, _MESSAGE_BYTES), problem=problem)


def trailers(failure: pb.Failure) -> tuple[tuple[str, bytes], ...]:
    if not failure.HasField("problem"):
        return ()
    status = status_pb2.Status(code=failure.code, message=failure.message)
    status.details.add().Pack(failure.problem)
    return ((_DETAILS, status.SerializeToString()),)


def read_status(call: Any, address: str, names: Mapping[int, str]) -> Error:
    """What a local call would have raised, if anything. `names` are those of the sides."""
    problem = pb.InputProblem()
    for key, value in call.trailing_metadata() or ():
        details = status_pb2.Status.FromString(value).details if key == _DETAILS else ()
        if any(detail.Unpack(problem) for detail in details):
            return _input_error(problem, {**names, pb.SIDE_WORD: _WORD})
    code, message = call.code(), printable(call.details() or "")
    if code == grpc.StatusCode.INTERNAL:
        return InternalError(f"at {address}, {message}")
    verb = "cannot be reached" if code == grpc.StatusCode.UNAVAILABLE else "gave no answer"
    return RemoteError(f"the server at {printable(address)} {verb}: {message}", code.name)


def _problem(error: InputError) -> pb.InputProblem:
    problem = pb.InputProblem(
        message=_cut(error.message, _DETAIL_BYTES),
        hint=_cut(error.hint or "", _DETAIL_BYTES),
        line=error.line,
        column=error.column,
    )
    if isinstance(error.path, Label):
        problem.side = error.path.side
    elif error.path == _WORD:
        problem.side = pb.SIDE_WORD
    if error._source_line is not None and error.column:
        start = max(0, error.column - 1 - _AROUND)
        problem.excerpt = legible(error._source_line[start : error.column + _AROUND])
        problem.excerpt_column = start + 1
    return problem


def _input_error(problem: pb.InputProblem, names: Mapping[int, str]) -> InputError:
    source_line = " " * (problem.excerpt_column - 1) + problem.excerpt
    return InputError(
        problem.message,
        problem.hint or None,
        names.get(problem.side),
        problem.line or None,
        problem.column or None,
        source_line if problem.HasField("excerpt") else None,
    )


def _cut(text: str, size: int) -> str:
    raw = legible(text[: size + 1]).encode()
    return raw[:size].decode(errors="ignore") + "..." * (len(raw) > size)
