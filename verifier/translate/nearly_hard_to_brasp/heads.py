"""What a head fetches, as cases with balls, and where that is in doubt.

Hard attention reads one position, and so does softmax with a distance bias, up to the leak. Softmax
without one averages the positions of the top level: the mean is a function of how many of them hold
each value, and up to a bounded length a program can count that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from starfree.core.caching import cached_property
from starfree.languages.brasp.program import MASKS
from starfree.languages.terms import FALSE, TRUE
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT32, FLOAT64, Precision, upward
from starfree.translate.drafting.bounded import BoundedDraft
from starfree.translate.drafting.cases import TooMany, Variable
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.levels import Choice
from starfree.translate.nearly_hard_to_brasp.splits import Cases, merged, size_class, split
from starfree.translate.nearly_hard_to_brasp.tables import Table, Tables, exactly

_LEAKS = "its scores are too close for softmax to be nearly hard"
_UNORDERED = "positions with different values have scores that are too close to order"
_UNCOUNTED = "it averages too many different values"


class Fetcher:
    """Fetches the values of one head. The result is right wherever none of `doubts` holds."""

    def __init__(
        self,
        draft: ProgramDraft,
        rule: HeadLayout,
        choices: Callable[[], list[Choice]],
        positions: int,
        precision: Precision,
    ) -> None:
        self._draft, self._rule, self._find_choices = draft, rule, choices
        self._positions, self._precision = positions, precision
        self._settings = draft.budget.configuration.nearly_hard
        self.doubts: dict[str, list[int]] = defaultdict(list)  # terms, by their reason

    @cached_property
    def _choices(self) -> list[Choice]:
        choices, most = self._find_choices(), self._settings.max_leak
        self.doubts[_LEAKS] += (choice.asks for choice in choices if not choice.leak <= most)
        return [choice for choice in choices if choice.leak <= most]

    def fetch(self, values: Tables) -> Tables:
        parts, width = [], tables.width_of(values)
        for columns in tables.by_support(values).values():
            variable, table = self._fetch(split(self._draft, tables.selected(values, columns)))
            parts.append((variable, table.placed(columns, width)))
        return tables.total(parts, width)

    def _fetch(self, values: Cases) -> Cases:
        draft, rule, (variable, table) = self._draft, self._rule, values
        if len(variable) == 1 and (MASKS[rule.mask].here or not table.magnitude.any()):
            return Cases(variable, table.widened(self._roundoff(table, table.magnitude)))
        unordered = [choice for choice in self._choices if not choice.ordered]
        self.doubts[_UNORDERED].append(self._mixed(unordered, variable))
        if not rule.softmax:
            return self._picked(values, rule.tie or "")
        if not rule.slope:
            assert isinstance(draft, BoundedDraft)
            mixed = self._mixed(self._choices, variable)
            if occurs := draft.occurs(mixed):
                with suppress(TooMany):
                    return self._with_leak(*self._averaged(draft, values), table)
            if occurs is not False:  # perhaps the engines can show that it never happens
                self.doubts[_UNCOUNTED].append(mixed)
        nearest_is_rightmost = MASKS[rule.mask].before
        tie = "rightmost" if nearest_is_rightmost == (rule.slope >= 0) else "leftmost"
        picked = self._picked(values, tie)
        return self._with_leak(picked, None, table)

    def _hits(self, choices: Iterable[Choice], among: int = TRUE) -> dict[int, int]:
        """For each set of positions that is read, narrowed to `among`, where it is read from."""
        draft, asking = self._draft, defaultdict(list)
        for choice in choices:
            asking[draft.named(draft.terms.all([choice.hit, among]))].append(choice.asks)
        return {hit: draft.named(draft.terms.any(asks)) for hit, asks in asking.items()}

    def _mixed(self, choices: Sequence[Choice], variable: Variable) -> int:
        """Where the top level is one of these, and has positions with different values."""
        draft, terms = self._draft, self._draft.terms
        if isinstance(draft, BoundedDraft):
            choices = [choice for choice in choices if not draft.is_unique(choice.hit)]
        one = two = FALSE
        for case in variable:
            hits = self._hits(choices, case).items()
            held = terms.any(
                terms.all([asks, draft.exists(self._rule.mask, h)]) for h, asks in hits
            )
            one, two = terms.any([one, held]), terms.any([two, terms.all([one, held])])
        return draft.named(two)

    def _picked(self, values: Cases, tie: str) -> Cases:
        """The value at one position of the top level."""
        draft, terms, mask = self._draft, self._draft.terms, self._rule.mask
        cases, table = _zero_first(values) if not MASKS[mask].here else values
        fetched = partial(draft.fetched, tie, mask, self._hits(self._choices))
        if isinstance(draft, BoundedDraft):  # a vector for each value, as a RASP program has
            first, *others = map(fetched, cases)
            if self.doubts[_LEAKS] or not MASKS[mask].here:  # so that some case always holds
                first = draft.named(terms.negate(terms.any(others)))
            return Cases((first, *others), table)
        bits = [
            fetched(draft.named(terms.any(c for k, c in enumerate(cases) if k >> place & 1)))
            for place in reversed(range((len(cases) - 1).bit_length()))
        ]
        return Cases(tuple(map(draft.named, draft.decoded(bits, len(cases)))), table)

    def _averaged(self, draft: BoundedDraft, values: Cases) -> tuple[Cases, Array]:
        """The plain mean over the top level, and the number of positions that it is taken over."""
        width, parts = values.table.middle.shape[1], []
        with_one = tables.plus(
            values.table.placed(np.arange(width), width + 1), exactly(np.eye(width + 1)[-1])
        )
        counted = [
            draft.counted(self._rule.mask, self._hits(self._choices, case))
            for case in values.variable
        ]
        if _sums_seen(draft, counted, values.table.middle[:, 0]) > self._settings.max_means:
            raise TooMany  # `split` would come to that too, after thousands of searches
        for k, counts in enumerate(counted):
            factors = np.array(list(counts), float)[:, None]
            column = Table(*(part[k][:, None] for part in with_one))
            multiples = Table(*(part.T for part in tables.product(column, factors)))
            parts.append((tuple(counts.values()), multiples))
        variable, sums = split(draft, tables.total(parts, width + 1), self._settings.max_means)
        count = np.maximum(sums.middle[:, -1:], 1)
        middle, radius, loose = sums.columns(np.arange(width))
        means = Table(middle / count, radius / count, loose)
        rounding = FLOAT64.sum_error(1, means.magnitude) * (np.abs(middle) + radius != 0)
        return Cases(variable, means.widened(rounding)), count

    def _with_leak(self, top: Cases, count: Array | None, values: Table) -> Cases:
        """From the value at one position, or the even mean of `count` positions, to softmax."""
        classes, leaks, spreads = self._classes
        pairs = self._draft.pairs(top.variable, classes)
        rows, kinds = np.array(pairs).T
        mean, share = top.table.rows(rows), leaks[kinds, None]
        error = np.zeros(mean.middle.shape)
        if count is not None:
            # Each weight is off from 1 / count by a factor of at most e^(2 · spread). That moves
            # the mean by this factor less 1, times its distance from either end of the values.
            above, below = values.high.max(0) - mean.low, mean.high - values.low.min(0)
            error = np.expm1(2 * spreads[kinds, None]) * np.minimum(abs(above), abs(below))
            share = share / count[rows]
        reach = np.maximum(values.high.max(0) - mean.middle, mean.middle - values.low.min(0))
        error += (share + FLOAT64.underflow) * reach + FLOAT64.underflow * (reach != 0)
        table = mean.widened(upward(error + self._roundoff(values, mean.magnitude + error)))
        return merged(self._draft, top.variable, classes, pairs, table)

    @cached_property
    def _classes(self) -> tuple[Variable, Array, Array]:
        """The choices in groups of like sharpness, with each group's greatest leak and spread."""
        draft, groups = self._draft, defaultdict(list)
        for choice in self._choices:
            size = size_class(np.array(choice.leak + choice.spread), self._settings.small_radius)
            groups[float(size) if isinstance(draft, BoundedDraft) else 0].append(choice)
        members = [groups[size] for size in sorted(groups)] or [[]]
        others = [draft.named(draft.terms.any(c.asks for c in group)) for group in members[1:]]
        first = draft.named(draft.terms.negate(draft.terms.any(others)))
        leaks = [max((c.leak for c in group), default=0) for group in members]
        spreads = [max((c.spread for c in group), default=0) for group in members]
        return (first, *others), np.array(leaks, float), np.array(spreads, float)

    def _roundoff(self, values: Table, size: Array) -> Array:
        """Of the two sums and the division in a softmax mean that is no greater than `size`."""
        if self._precision is not FLOAT32 or not self._rule.softmax:
            return np.zeros(size.shape)
        # The error is relative to the mean of the absolute values. That exceeds `size` only where
        # values of both signs cancel.
        cancelling = np.maximum(np.minimum(values.high.max(0), -values.low.min(0)), 0)
        most = values.magnitude.max(0)
        sizes = upward(np.minimum(size + 2 * cancelling, most))
        error = FLOAT32.sum_error(FLOAT32.mean_roundings(self._positions), sizes)
        return np.where(most == 0, 0, error)


def _sums_seen(draft: BoundedDraft, counted: Sequence[Mapping[int, int]], numbers: Array) -> int:
    """How many different sums the sampled words show. Each number comes with its counts' terms."""
    size = draft.sampled(TRUE).bit_length() // 8 + 1
    sums = np.zeros(8 * size)
    for counts, number in zip(counted, numbers, strict=True):
        draft.budget.check()
        for count, term in counts.items():
            holds = np.unpackbits(np.frombuffer(draft.sampled(term).to_bytes(size), np.uint8))
            sums += count * number * holds
    return len(np.unique(sums.round(6)))


def _zero_first(values: Cases) -> Cases:
    """With a first case that holds 0, which is what a head fetches if its mask leaves nothing."""
    variable, table = values
    # A ball around 0 will do, if it does not stand for one number.
    zeros = np.flatnonzero(((table.middle == 0) & (table.loose | (table.radius == 0))).all(1))
    if len(zeros):
        order = [zeros[0], *(k for k in range(len(variable)) if k != zeros[0])]
        return Cases(tuple(variable[k] for k in order), table.rows(order))
    padded = Table(*(np.pad(part, ((1, 0), (0, 0))) for part in table))
    return Cases((FALSE, *variable), padded)
