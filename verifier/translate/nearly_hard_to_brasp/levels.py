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
from starfree.models.rounding import FLOAT32, FLOAT64, Precision, upward
from starfree.translate.drafting.bounded import BoundedDraft
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.roundoff import WeightedSum, addends
from starfree.translate.nearly_hard_to_brasp.splits import Unbounded, split, tabulated
from starfree.translate.nearly_hard_to_brasp.tables import Table, Tables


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
    tied: bool  # all its positions have the very same score, but for the `slip`
    slip: float  # how far float32 may move each score; `low` and `high` have room for it


class Levels:
    """Finds the `choices` of one head. `positions` bounds their number, if the head has softmax."""

    def __init__(
        self,
        draft: ProgramDraft,
        rule: HeadLayout,
        keys: Tables,
        positions: int,
        precision: Precision,
    ) -> None:
        self._draft, self._rule, self._positions = draft, rule, positions
        self._float32 = precision is FLOAT32
        self._settings = draft.budget.configuration.nearly_hard
        # Equal keys merge now, while they are exact, and not after a product with a ball.
        self._keys = tables.total(
            (tabulated(draft, *p) for p in keys.items()), tables.width_of(keys)
        )
        self._bias = float(upward(np.array(abs(rule.slope) * (positions - 1))))  # at its greatest

    def choices(self, queries: Tables) -> list[Choice]:
        """They exclude each other, and one holds wherever the mask leaves a position."""
        used = np.any([table.magnitude.any(0) for table in self._keys.values()], 0)
        read = np.flatnonzero(used & (self._rule.scale != 0))
        variable, table = split(self._draft, tables.selected(queries, read))
        table = table.placed(read, len(used))
        found, soft = list[Choice](), 0
        for k, asks in enumerate(variable):
            self._draft.budget.check()
            found += (own := list(self._of_query(asks, self._levels(table.rows([k])))))
            soft += any(not c.ordered or c.leak > self._settings.max_leak for c in own[:1])
            if self._rule.softmax and k + 1 == self._settings.trial_queries < 2 * soft:
                raise NotNearlyHard
        return found

    def _scores(self, query: Table) -> Tables:
        """The real scores of the computed query and keys, without the distance bias."""
        rule, parts = self._rule, []
        for variable, keys in self._keys.items():
            score = tables.product(keys, query.middle)
            # The query's error is the same for all keys, so it makes no score loose.
            shift = tables.product(tables.exactly(upward(keys.magnitude)), query.radius).high
            loose = score.loose | keys.loose @ (query.radius != 0).T
            score = Table(score.middle, upward(score.radius + shift), loose)
            parts.append((variable, tables.product(score, np.array([[rule.scale]]))))
        return tables.total(parts, 1)

    def _slip(self, query: Table) -> float:
        """The error of computing one of this query's scores."""
        if not self._float32:
            return 0
        size, most, places = addends(WeightedSum(query.magnitude, self._keys.values()))
        is_known = not (query.radius.any() and most.any())
        if not self._rule.softmax and is_known and FLOAT32.sums_exactly(places, size).all():
            return 0
        error = FLOAT32.score_error(self._rule, int(most[0]), size, np.array(self._bias)).item()
        if not (error < math.inf and query.magnitude.max() <= FLOAT32.largest):
            raise Unbounded
        return float(error)

    def _exp_error(self, gap: float) -> float:
        """Of the weight of a position that is so far below the best, as a shift of its score."""
        return float(FLOAT32.weight_error(self._positions, np.array(gap))) * self._float32

    def _levels(self, query: Table) -> list[_Level]:
        """Highest first. Each lies wholly above the next."""
        variable, scores = split(self._draft, self._scores(query))
        slip = self._slip(query)
        tied, scores = ~scores.loose[:, 0], scores.widened(np.array(slip))
        low, high = scores.low[:, 0].tolist(), scores.high[:, 0].tolist()
        near = self._settings.near + self._bias if self._rule.softmax else 0
        levels: list[_Level] = []
        for k in sorted(range(len(variable)), key=lambda k: -high[k]):
            if levels and high[k] + near >= (last := levels[-1]).low:
                last.cases.append(variable[k])
                levels[-1] = last._replace(low=min(last.low, low[k]), tied=False)
            else:
                levels.append(_Level([variable[k]], low[k], high[k], bool(tied[k]), slip))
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
            return Choice(asks, hit, level.tied and not level.slip, 0, 0)
        leak, width = self._positions * FLOAT32.underflow, level.high - level.low
        shift = self._exp_error(width + self._bias)  # of each position of this level
        for other, term in lower:
            gap = level.low - other.high  # a greater one has more error, but less weight still
            weight = _exp(other.high, -level.low, self._bias, shift, self._exp_error(gap))
            if not self._is_bos(term):  # as many positions as there are may be at this level
                leak += weight * (self._positions - 1)
                break
            leak += weight
        if not rule.slope:
            spread = float(upward(np.array((level.slip if level.tied else width / 2) + shift)))
            if spread > settings.max_spread and self._is_unique(hit):
                spread = 0
            ordered = spread <= settings.max_spread
            return Choice(asks, hit, ordered, leak, spread if ordered else 0)
        # On one side of i, each further step costs the slope again: a geometric series.
        ratio, (before, _, after) = _exp(-abs(rule.slope)), MASKS[rule.mask]
        next_one = _exp(level.high, -level.low, -abs(rule.slope), 2 * shift)
        others = next_one / (1 - ratio) if ratio < 1 else 1
        ordered = others <= settings.max_leak / 2 and not (before and after)
        return Choice(asks, hit, ordered, leak + others * ordered, 0)

    def _is_unique(self, hit: int) -> bool:
        return isinstance(self._draft, BoundedDraft) and self._draft.is_unique(hit)

    def _is_bos(self, hit: int) -> bool:
        draft, terms = self._draft, self._draft.terms
        if not (isinstance(draft, BoundedDraft) and draft.words.bos):
            return False
        return draft.refutes(terms.all([hit, terms.negate(terms.atom("marker", "BOS", "i"))]))


def _exp(*terms: float) -> float:
    """At least e to the sum of the terms, or else at least e, which no caller accepts as a leak."""
    exponent = min(math.fsum(terms), 1)
    return math.exp(exponent) * (1 + 2.0**-30) + FLOAT64.underflow
