"""How often a model is wrong, length by length."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field, replace
from decimal import Context, Decimal
from statistics import NormalDist
from typing import Any

from starfree.results import Result
from starfree.results.samples import Sample
from starfree.results.text import joined, scope_lines

CONFIDENCE = 0.95
_OF_A_VERDICT = ("verdict", "counterexample", "checked_up_to", "engine")


@dataclass(frozen=True)
class Estimate:
    """The share of the words that is wrong, and an interval that holds it with `confidence`."""

    rate: float
    low: float
    high: float
    confidence: float = 1.0
    sampled: bool = False  # if not, the bounds meet and this is exact
    samples: int = 0


@dataclass(frozen=True)
class ErrorCount:
    """The words of one length. Both bounds are rigorous."""

    length: int
    words: int | None  # None for the prompts of a task, if there was no time to list them
    wrong_at_least: int
    wrong_at_most: int
    samples: int = 0  # uniform draws from the words
    wrong_samples: int = 0

    @property
    def rates(self) -> tuple[float, float]:
        """The bounds, as shares of the words."""
        if not self.words:
            return 0.0, float(self.wrong_at_most > 0)
        return self.wrong_at_least / self.words, self.wrong_at_most / self.words

    @property
    def estimate(self) -> Estimate | None:
        """Wilson's interval with the continuity correction, cut to the bounds."""
        least, most = self.rates
        if self.words != 0 and self.wrong_at_least == self.wrong_at_most:
            return Estimate(least, least, least)
        if not (n := self.samples):
            return None
        z, k = NormalDist().inv_cdf((1 + CONFIDENCE) / 2), self.wrong_samples
        low, high = (
            (x + z * z / 2 + side * z * math.sqrt(x * (n - x) / n + z * z / 4)) / (n + z * z)
            for side, x in ((-1, max(k - 0.5, 0)), (1, min(k + 0.5, n)))
        )
        rate, low, high = (min(max(round(x, 12), least), most) for x in (k / n, low, high))
        return Estimate(rate, low, high, CONFIDENCE, True, n)

    def to_json(self) -> dict[str, Any]:
        names = "length", "words", "wrong_at_least", "wrong_at_most"
        estimate = self.estimate and asdict(self.estimate)
        return {name: getattr(self, name) for name in names} | {"estimate": estimate}


@dataclass(frozen=True)
class Errors:
    """What `errors` returns. `wrong_words` are labelled by the specification, for training."""

    lengths: tuple[ErrorCount, ...]
    wrong_words: tuple[Sample, ...] = field(repr=False)
    _question: Result = field(repr=False)  # says what was counted; it has no verdict

    def to_json(self) -> dict[str, Any]:
        about = {k: v for k, v in self._question.to_json().items() if k not in _OF_A_VERDICT}
        return {"lengths": [row.to_json() for row in self.lengths], **about}

    def to_csv(self) -> str:
        lines = ["length,words,wrong_at_least,wrong_at_most,estimate,low,high,sampled,samples"]
        for row in self.lengths:
            *counts, _ = row.to_json().values()
            cells = ["" if count is None else str(Decimal(count)) for count in counts]
            e = row.estimate
            rest = (e.rate, e.low, e.high, str(e.sampled).lower(), e.samples) if e else [""] * 5
            lines.append(",".join([*cells, *map(str, rest)]))
        return "\n".join([*lines, ""])

    @property
    def _title(self) -> str:
        question = self._question
        how = " (greedy)" * question.greedy + " (next symbols)" * question.next_symbols
        return f"errors of {' against '.join(side.name for side in question.inputs)}{how}"

    def __str__(self) -> str:
        rows = [("length", "words", "wrong at least", "wrong at most", "estimate")]
        rows += map(_cells, self.lengths)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ("  ".join([*map(str.rjust, row[:-1], widths), row[-1]]).rstrip() for row in rows)
        scope = scope_lines(replace(self._question, engine="counted"))
        return joined([self._title, "", *table, "", *scope])


def _cells(row: ErrorCount) -> tuple[str, str, str, str, str]:
    words = "?" if row.words is None else _short(row.words, "ROUND_HALF_EVEN")
    bounds = _short(row.wrong_at_least, "ROUND_FLOOR"), _short(row.wrong_at_most, "ROUND_CEILING")
    text = ""
    if estimate := row.estimate:
        rate, low, high = (f"{100 * x:.3g}%" for x in (estimate.rate, estimate.low, estimate.high))
        how = f"sampled from {row.samples}: {low} to {high} with {CONFIDENCE:.0%} confidence"
        text = f"{rate}, {how if estimate.sampled else 'exact'}"
    return str(row.length), words, *bounds, text


def _short(number: int, rounding: str) -> str:
    """A bound is rounded outward, so that it stays one."""
    return str(number) if number < 10**12 else f"{Context(4, rounding).create_decimal(number):e}"
