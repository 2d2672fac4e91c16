"""The levels of a head's score, and for each how nearly the head's choice is a hard one.

For one case of the query, the keys' cases have scores that are balls. Those that cannot be told
apart form a *level*. The head reads the highest level that is present under its mask. Under
softmax a position that scores g less still has e^(-g) of the weight, which is the *leak*.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from starfree.languages.brasp.program import MASKS
from starfree.languages.terms import TRUE
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Affine
from starfree.models.rounding import FLOAT32, FLOAT64, Precision, upward
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.roundoff import extent, roundoff, widened
from starfree.translate.nearly_hard_to_brasp.splits import split, tabulated
from starfree.translate.nearly_hard_to_brasp.tables import Sum, Table
from starfree.translate.transformer_to_brasp.bounded import BoundedDraft
from starfree.translate.transformer_to_brasp.builder import ProgramDraft


class Choice(NamedTuple):
    """One level of one query."""

    asks: int  # the term that says that i has this query, and that this is its highest level
    hit: int  # the term that says that a position is at this level
    # Whether it is known how the level's positions share the weight: by the tie, by their distance,
    # or evenly. If not, what the head fetches is known only where they all hold the same value.
    ordered: bool
    leak: float  # the weight of all other positions, relative to one that is read
    spread: float  # where positions share evenly, their scores are within this of one number


class NotNearlyHard(Exception):
    """Most of a head's queries spread their weight over scores that differ."""


class _Level(NamedTuple):
    cases: list[int]  # terms
    low: float
    high: float
    tied: bool  # all its positions have the very same score


class Levels:
    """Finds the `choices` of one head. `positions` bounds their number, if the head has softmax."""

    def __init__(
        self, draft: ProgramDraft, rule: HeadLayout, keys: Sum, positions: int, precision: Precision
    ) -> None:
        self._draft, self._rule, self._positions = draft, rule, positions
        self._float32 = precision is FLOAT32
        self._settings = draft.budget.configuration.nearly_hard
        self._extent = extent(keys)
        # Equal keys merge now, while they are exact, and not after a product with a ball.
        self._keys = tables.total(
            (tabulated(draft, *p) for p in keys.items()), tables.width_of(keys)
        )
        self._bias = float(upward(np.array(abs(rule.slope) * (positions - 1))))  # at its greatest

    def choices(self, queries: Sum) -> list[Choice]:
        """They exclude each other, and one holds wherever the mask leaves a position."""
        read = np.flatnonzero(self._extent.magnitude)
        variable, table = split(self._draft, tables.selected(queries, read))
        table = table.placed(read, len(self._extent.magnitude))
        found, soft = list[Choice](), 0
        for k, asks in enumerate(variable):
            self._draft.budget.check()
            found += (own := list(self._of_query(asks, self._levels(table.rows([k])))))
            soft += any(not c.ordered or c.leak > self._settings.max_leak for c in own[:1])
            if self._rule.softmax and k + 1 == self._settings.trial_queries < 2 * soft:
                raise NotNearlyHard
        return found

    def _scores(self, query: Table) -> Sum:
        """Without the distance bias, but with room for its rounding."""
        rule, parts = self._rule, []
        for variable, keys in self._keys.items():
            score = tables.product(keys, query.middle)
            # The query's error is the same for all keys, so it makes no score loose.
            shift = tables.product(tables.exactly(upward(keys.magnitude)), query.radius).high
            loose = score.loose | keys.loose @ (query.radius != 0).T
            score = Table(score.middle, upward(score.radius + shift), loose)
            parts.append((variable, tables.product(score, np.array([[rule.scale]]))))
        scores = tables.total(parts, 1)
        if not self._float32:
            return scores
        keys_extent = self._extent
        inexact = rule.softmax | (query.radius[0] != 0)
        keys_extent = keys_extent._replace(places=np.where(inexact, np.inf, keys_extent.places))
        error = roundoff(Affine(query.magnitude, np.zeros(1)), keys_extent)
        if rule.softmax:
            # The scale may be applied to either factor or to both. Then come the bias, the
            # subtraction of the greatest score, and exp, whose relative error acts as a shift.
            products = query.magnitude @ keys_extent.magnitude
            error = abs(rule.scale) * (error + FLOAT32.sum_error(4, products))
            error += FLOAT32.sum_error(6, abs(rule.scale) * products + self._bias + error)
            error += 2 * FLOAT32.function_error + 4 * query.middle.size * FLOAT32.underflow
        return widened(scores, error)

    def _levels(self, query: Table) -> list[_Level]:
        """Highest first. Each lies wholly above the next."""
        variable, scores = split(self._draft, self._scores(query))
        low, high = scores.low[:, 0].tolist(), scores.high[:, 0].tolist()
        near = self._settings.near + self._bias if self._rule.softmax else 0
        levels: list[_Level] = []
        for k in sorted(range(len(variable)), key=lambda k: -high[k]):
            if levels and high[k] + near >= (last := levels[-1]).low:
                last.cases.append(variable[k])
                levels[-1] = last._replace(low=min(last.low, low[k]), tied=False)
            else:
                levels.append(_Level([variable[k]], low[k], high[k], not scores.loose[k, 0]))
        return levels

    def _of_query(self, asks: int, levels: Sequence[_Level]) -> Iterator[Choice]:
        draft, terms, mask = self._draft, self._draft.terms, self._rule.mask
        hits = [draft.named(terms.any(sorted(level.cases))) for level in levels]
        for k, level in enumerate(levels):
            # Where no higher level is present, every unmasked position is at the lowest.
            hit = TRUE if k + 1 == len(levels) else hits[k]
            present = draft.exists(mask, hit)
            top = draft.named(terms.all([asks, present]))
            if not draft.refutes(top):
                lower = list(zip(levels[k + 1 :], hits[k + 1 :], strict=True))
                yield self._choice(top, hit, level, lower)
            if draft.always_finds(asks, mask, hit):
                return
            asks = draft.named(terms.all([asks, terms.negate(present)]))

    def _choice(
        self, asks: int, hit: int, level: _Level, lower: Sequence[tuple[_Level, int]]
    ) -> Choice:
        rule, settings = self._rule, self._settings
        if not rule.softmax:
            return Choice(asks, hit, level.tied, 0, 0)
        leak = self._positions * FLOAT32.underflow
        for other, term in lower:
            weight = _exp(other.high, -level.low, self._bias)
            if not self._is_bos(term):  # as many positions as there are may be at this level
                leak += weight * (self._positions - 1)
                break
            leak += weight
        if not rule.slope:
            spread = float(upward(np.array(level.high - level.low))) / 2
            ordered = spread <= settings.max_spread
            return Choice(asks, hit, ordered, leak, spread if ordered else 0)
        # On one side of i, each further step costs the slope again: a geometric series.
        ratio, (before, _, after) = _exp(-abs(rule.slope)), MASKS[rule.mask]
        others = _exp(level.high, -level.low, -abs(rule.slope)) / (1 - ratio) if ratio < 1 else 1
        ordered = others <= settings.max_leak / 2 and not (before and after)
        return Choice(asks, hit, ordered, leak + others * ordered, 0)

    def _is_bos(self, hit: int) -> bool:
        draft, terms = self._draft, self._draft.terms
        if not (isinstance(draft, BoundedDraft) and draft.words.bos):
            return False
        return draft.refutes(terms.all([hit, terms.negate(terms.atom("marker", "BOS", "i"))]))


def _exp(*terms: float) -> float:
    """At least e to the sum of the terms, or else at least e, which no caller accepts as a leak."""
    exponent = min(math.fsum(terms), 1)
    return math.exp(exponent) * (1 + 2.0**-30) + FLOAT64.underflow
