"""The answer of `errors` as a message, and back."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from starfree.results import Result
from starfree.results.errors import ErrorCount, Errors
from starfree.service.replies import read_result, write_result
from starfree.service.traces import read_sample, write_sample
from starfree.v1 import verifier_pb2 as pb

_OF_ANY_SIZE = ("words", "wrong_at_least", "wrong_at_most")  # `str` and `int` refuse many digits


def write_errors(found: Errors) -> pb.ErrorsResponse:
    rows: list[Any] = [
        vars(row) | {name: str(Decimal(getattr(row, name))) for name in _OF_ANY_SIZE}
        for row in found.lengths
    ]
    words, question = map(write_sample, found.wrong_words), write_result(found._question, False)
    return pb.ErrorsResponse(lengths=rows, wrong_words=words, question=question)


def read_errors(message: pb.ErrorsResponse, asked: Result) -> Errors:
    def read(row: pb.ErrorsResponse.Row) -> ErrorCount:
        words, least, most = (int(Decimal(getattr(row, name))) for name in _OF_ANY_SIZE)
        return ErrorCount(row.length, words, least, most, row.samples, row.wrong_samples)

    rows, words = tuple(map(read, message.lengths)), tuple(map(read_sample, message.wrong_words))
    return Errors(rows, words, read_result(message.question, asked))
