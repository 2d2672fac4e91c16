"""Which positions see which: what attention needs to know of one word, or of a batch of words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, Precision
from starfree.runtime.budget import Budget


class Tiles(NamedTuple):
    """Runs of positions that each share one list of keys. The numbers index the positions."""

    queries: Array  # by tile and query
    keys: Array  # by tile and key, in the order in which they stand in a word
    allowed: Array  # by tile, query and key
    distances: Array  # the same
    repeats: Array | None = None  # by tile and key: how many equal positions it stands for

    @property
    def positions(self) -> int:
        """The most that one query sees."""
        return int(self.keys.shape[1] if self.repeats is None else self.repeats.sum(1).max())

    def scores(self, rule: HeadLayout, queries: Ball, keys: Ball, precision: Precision) -> Ball:
        """From the vectors by tile. A key that stands for n positions has n times the weight."""
        scores = balls.scores(rule, queries, keys, self.distances, precision)
        if self.repeats is None:
            return scores
        gain = np.log(np.maximum(self.repeats, 1))[:, None]
        # The model's own scores are further from the greatest by at most the greatest gain.
        error = precision.gamma(4) * math.log(self.positions) + FLOAT64.function_error * gain
        return balls.add([scores, Ball(gain, error)])


class Tiling(Protocol):
    def tiles(self, rule: HeadLayout, budget: Budget) -> Iterator[Tiles]:
        """Each position is the query of one tile, and they come in order."""


class OneWord(NamedTuple):
    length: int  # with the markers

    def tiles(self, rule: HeadLayout, budget: Budget) -> Iterator[Tiles]:
        """A few queries at a time, so that memory grows with the length and not its square."""
        j = np.arange(self.length)
        size = max(1, budget.configuration.evaluator.scores_at_once // self.length)
        for start in range(0, self.length, size):
            budget.check()
            i = j[None, start : start + size, None]
            yield Tiles(i[..., 0], j[None], rule.allows(i, j), abs(i - j))
