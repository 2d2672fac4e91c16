"""Whether a check came out as expected."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from starfree.core.errors import printable
from starfree.core.options import Options
from starfree.core.words import Word, in_quotes, read_word, write_word
from starfree.gate.entry import Entry
from starfree.gate.task import CheckReply
from starfree.results import Result
from starfree.results.errors import Errors

Status = Literal["passed", "undecided", "failed", "error"]
_STATUSES: tuple[Status, ...] = ("passed", "undecided", "failed", "error")  # from best to worst
_WORD = 60  # characters of a word in a message


@dataclass(frozen=True)
class Report:
    entry: Entry
    status: Status
    message: str
    result: Result | Errors | None  # None after an error
    seconds: float
    replays: tuple[str, ...] = ()  # commands that show the counterexample again

    @property
    def name(self) -> str:
        return printable(self.entry.name)

    @property
    def headline(self) -> str:
        return printable(self.message.partition("\n")[0])

    @property
    def notes(self) -> tuple[str, ...]:
        about = self.result._question if isinstance(self.result, Errors) else self.result
        return () if about is None else about.notes

    @property
    def details(self) -> str:
        """The message and the result, with traces. Its only control character is the line feed."""
        lines = self.message.split("\n")
        if self.result is not None:
            lines += str(self.result).split("\n")
        lines += [f"replay: {command}" for command in self.replays]
        return "\n".join(map(printable, lines))

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.entry.name,
            "status": self.status,
            "message": self.message,
            "seconds": round(self.seconds, 4),
            "result": None if self.result is None else self.result.to_json(),
        }


def judge(entry: Entry, answer: CheckReply) -> Report:
    status: Status
    if answer.result is None:
        status, message = "error", str(answer.error)
    elif answer.flaw is not None:
        status, message = "failed", answer.flaw
    elif isinstance(answer.result, Errors):
        assert entry.error_limit is not None
        status, message = _compare_rates(entry.error_limit.max_error_rate, answer.result)
    else:
        status, message = _compare(entry, answer.result)
    return Report(entry, status, message, answer.result, answer.seconds)


def worst(reports: Sequence[Report]) -> Status:
    return max((report.status for report in reports), key=_STATUSES.index)


def tally(reports: Sequence[Report]) -> str:
    counts = Counter(report.status for report in reports)
    parts = (
        f"{counts[status]} {'with an error' if status == 'error' else status}"
        for status in _STATUSES
        if counts[status]
    )
    return f"{len(reports)} check{'s' * (len(reports) != 1)}: {', '.join(parts)}"


def _compare(entry: Entry, result: Result) -> tuple[Status, str]:
    found = result.counterexample
    if result.verdict == "unknown":
        return "undecided", str(result.reason)
    if found is None:
        proved = _proved(entry.options)
        if entry.expect == "proved":
            return "passed", proved
        return "failed", f"expected a refutation, but {proved}"
    refuted = f"refuted by {_shown(found, result)}"
    if entry.expect == "proved":
        return "failed", f"expected a proof, but {refuted}"
    if not found.replayed:
        return "undecided", f"{refuted}, but a limit came before the evaluators had confirmed it"
    if entry.word is not None:
        if not found.shortest:
            return "undecided", f"{refuted}, but a limit came before it was known to be the least"
        wanted = read_word(entry.word, result.alphabet)
        if wanted != Word(found.symbols, found.props):
            return "failed", f"expected {_shown(wanted, result)}, but {refuted}"
    return "passed", f"{refuted}, as expected"


def _compare_rates(rate: float, errors: Errors) -> tuple[Status, str]:
    """By the rigorous bounds alone, since a sample proves nothing."""
    share, limit = Fraction(str(rate)), f"{100 * rate:g}% of the words"
    for row in errors.lengths:
        if row.wrong_at_least > share * (row.words or 0):
            return "failed", f"wrong on more than {limit} of length {row.length}"
    for row in errors.lengths:
        if row.wrong_at_most > share * (row.words or 0):
            return "undecided", f"not shown to be wrong on at most {limit} of length {row.length}"
    return "passed", f"wrong on at most {limit} of each length up to {errors._question.max_length}"


def _proved(options: Options) -> str:
    """With whatever narrowed the claim, which may be set far from the check."""
    parts = ["proved"]
    parts += ["on the named vectors"] * (options.vectors is not None)
    parts += ["for greedy decoding"] * options.greedy
    parts += ["under the assumption"] * (options.assume is not None)
    parts += [f"for lengths up to {options.max_length} only"] * (options.max_length is not None)
    return " ".join(parts)


def _shown(word: Word, result: Result) -> str:
    spelling = write_word(word, result.alphabet)
    if len(spelling) > _WORD:
        return f"a word of length {len(word)}"
    if not word:
        return "the empty word"
    return in_quotes(spelling)
