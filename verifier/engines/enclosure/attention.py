"""What a softmax head can fetch at a cell, over all the words that it depends on.

It fetches a weighted mean of the values along a path of the trellis. `_paths.greatest_means`
bounds that mean in any direction, and the bounds along the principal axes make a box.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.core.caching import cached_property
from starfree.engines.enclosure import _lattice, _paths
from starfree.engines.enclosure.boxes import box, principal_axes
from starfree.engines.enclosure.trellis import Trellis
from starfree.models.domains.forms.form import Form, Symbols, above, below, by_row, midpoint, total
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, Precision, upward

_PAIRED = 4  # generators of a query and of a key that are multiplied in pairs
# In a lattice, a mean is bounded to within this part of the greatest range of a row's means. A side
# of a box that is shorter than this other part of the longest is left as the trellis gives it.
_TOLERANCE, _NEGLIGIBLE = 0.004, 0.2


class Slots(NamedTuple):
    """The cells of one slot hold the same vectors. Slots are in the order of their positions."""

    of: Array  # by cell
    first: Array  # by slot: its first cell
    position: Array  # by slot

    @staticmethod
    def by(trellis: Trellis, label: Array) -> Slots:
        """A slot has the cells of one position that have one label."""
        keys = np.column_stack([trellis.position, label])
        _, first, of = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return Slots(of.reshape(-1), first, trellis.position[first])

    @staticmethod
    def each(trellis: Trellis) -> Slots:
        """One for each cell."""
        cells = np.arange(len(trellis))
        return Slots(cells, cells, trellis.position)

    def used(self, usable: Array) -> Array:
        """For each row of `Trellis.paths_of`, the slots that its cells are in."""
        if self.of is self.first:
            return usable
        of = self.of[: usable.shape[1]]
        order = np.argsort(of, kind="stable")
        present, starts = np.unique(of[order], return_index=True)
        used = np.zeros((len(usable), present[-1] + 1), bool)
        used[:, present] = np.logical_or.reduceat(usable[:, order], starts, axis=1)
        return used


@dataclass(frozen=True, eq=False)
class Attention:
    """One head over a trellis, with an enclosure of its query, key and value in each slot."""

    rule: HeadLayout
    trellis: Trellis
    slots: Slots
    queries: Form
    keys: Form
    values: Form
    precision: Precision

    def view(self, cells: Array, usable: Array) -> View:
        """The head as seen from these cells. `usable` is their `Trellis.paths_of`."""
        used = self.slots.used(usable)
        queries = self.queries.rows(self.slots.of[cells])
        keys = self.keys.rows(slice(used.shape[1]))
        own, position = self.trellis.position[cells, None], self.slots.position[: used.shape[1]]
        seen, bias = used & self.rule.allows(own, position), self.rule.slope * abs(own - position)
        middle, (radius, by_query) = -bias.astype(float), np.zeros((2, *bias.shape))
        if self.rule.scale:
            middle += self.rule.scale * (queries.centre @ keys.centre.T)
            parts = _product_radius(queries, keys, _softmax(middle, seen))
            radius, by_query = (abs(self.rule.scale) * part for part in parts)
        width, depth, precision = keys.centre.shape[1], position[-1] + 1, self.precision
        sizes = queries.magnitude @ keys.magnitude.T
        radius += precision.score_error(self.rule, width, sizes, np.abs(bias))
        magnitude = abs(self.rule.scale) * sizes + np.abs(bias) + radius
        greatest = np.max(magnitude, axis=1, keepdims=True, where=seen, initial=0)
        # These are the errors of the model's softmax, and then those of the kernel's.
        radius += precision.weight_error(depth, magnitude + greatest)
        radius += FLOAT64.weight_error(depth, magnitude + greatest) + FLOAT64.gamma(
            2 * depth + 1000
        )
        radius = upward(radius)
        low, high = below(middle - radius), above(middle + radius)
        return View(self, cells, usable, seen, low, high, by_query)


@dataclass(frozen=True, eq=False)
class View:
    """A head as seen from some cells: for each, a score for every slot."""

    head: Attention
    cells: Array
    usable: Array
    seen: Array  # the slots of usable cells that the mask leaves
    low: Array
    high: Array
    by_query: Array  # about how much of a score's radius is due to the query's

    @cached_property
    def values(self) -> Form:
        return self.head.values.rows(slice(self.seen.shape[1]))

    @cached_property
    def weights(self) -> Array:
        """Roughly how much each slot counts. They guide choices, and no bound rests on them."""
        return _softmax((self.low + self.high) / 2, self.seen)

    @cached_property
    def weight_bounds(self) -> tuple[Array, Array]:
        """Below and above each slot's weight, up to a factor that a row shares."""
        top = np.max(self.high, axis=1, keepdims=True, where=self.seen, initial=-np.inf)
        light, heavy = (
            np.where(self.seen, np.maximum(np.exp(scores - top) + tiny, 0), 0)
            for scores, tiny in ((self.low, -FLOAT64.underflow), (self.high, FLOAT64.underflow))
        )
        return light, heavy

    @cached_property
    def magnitude(self) -> Array:
        """A bound on each entry of every value that is seen, and so of every mean."""
        sizes = self.values.magnitude.max(axis=0)
        return np.broadcast_to(sizes, (len(self.cells), len(sizes)))

    def losses(self, directions: Array, paths: Array) -> tuple[Array, Array]:
        """About how much of the bound on direction · mean along each row's path is due to the width
        of each key and value on it, and how much to that of the query. No bound rests on them."""
        values, slots = self.values, self.head.slots.of[paths.clip(0)]
        low, high, by_query, seen = (
            np.take_along_axis(each, slots, axis=1)
            for each in (self.low, self.high, self.by_query, self.seen)
        )
        seen &= paths >= 0
        middle = by_row(values.centre[slots], directions)
        spread = np.abs(by_row(values.generators[:, slots], directions)).sum(0)
        spread += by_row(values.slack[slots], np.abs(directions))
        usual, top = _softmax((low + high) / 2, seen), _softmax(high, seen)
        offsets = np.abs(middle - total(usual * middle))
        by_score = np.maximum(usual, top) * np.tanh((high - low) / 2) * offsets
        share = 2 * by_query / (high - low)
        by_slot = np.nan_to_num(top * spread + by_score * (1 - share))
        return by_slot, np.nansum(by_score * share, axis=1)

    def rows(self, chosen: Array) -> View:
        parts = self.cells, self.usable, self.seen, self.low, self.high, self.by_query
        return View(self.head, *(part[chosen] for part in parts))

    def greatest(self, directions: Array, both_ways: bool = False) -> tuple[Array, Array]:
        """Upper bounds on direction · mean, by row and direction, and a path near to each.

        `directions` is rows × directions × width. `both_ways` appends the opposite directions.
        """
        return self.greatest_means(self.tops(directions, both_ways), both_ways)

    def tops(self, directions: Array, both_ways: bool = False) -> Array:
        """Upper bounds on direction · value, by row, slot and direction."""
        values, across = self.values, directions.swapaxes(1, 2)
        terms = 3 * values.centre.shape[1] + len(values.generators) + 2  # that are summed below
        unsure = upward(values.slack + FLOAT64.sum_error(terms, 2 * values.magnitude))
        centres, radii = values.centre @ across, unsure @ np.abs(across) + FLOAT64.underflow
        for generator in values.generators:
            radii += np.abs(along := generator @ across, out=along)
        return np.dstack([centres + radii, radii - centres]) if both_ways else centres + radii

    def greatest_means(self, numbers: Array, both_ways: bool = False) -> tuple[Array, Array]:
        """As `greatest`, for numbers by row and slot in place of the values."""
        scores = self.seen.view(np.uint8), self.low, self.high
        bounds, paths = _paths.greatest_means(*self._paths, *scores, numbers, self.depth)
        if lattice := self.head.trellis.lattice:
            if both_ways:
                widths = bounds + np.roll(bounds, bounds.shape[1] // 2, axis=1)
            else:
                weights = self.weights[:, None]
                widths = (weights @ np.abs(numbers - weights @ numbers))[:, 0]
            widest = widths.max(1, keepdims=True)
            tolerances = _TOLERANCE * widest * (widths > both_ways * _NEGLIGIBLE * widest)
            graph = *lattice, self.usable.view(np.uint8), self.head.slots.of
            _lattice.lower_means(*graph, *self.weight_bounds, numbers, tolerances, bounds, paths)
        return bounds, paths

    def extreme_sums(self, numbers: Array) -> tuple[Array, Array]:
        """Of numbers by row and slot, over the paths. The caller allows for rounding and NaN."""
        return _paths.extreme_sums(*self._paths, numbers)

    def on_gaining_paths(self, numbers: Array) -> Array:
        """By row and cell: whether each column of the finite numbers, which are by row and slot,
        has a path through the cell whose computed sum is not negative."""
        return _paths.on_gaining_paths(*self._paths, numbers).view(bool)

    @property
    def depth(self) -> int:
        """No path has more cells."""
        return int(self.head.trellis.position[self.usable.shape[1] - 1]) + 1

    @property
    def _paths(self) -> tuple[Array, Array, Array, Array, int, Array]:
        trellis, usable = self.head.trellis, self.usable.view(np.uint8)
        slots = self.head.slots.of
        return trellis.source, trellis.target, trellis.position, slots, trellis.nodes, usable

    def fetch(self, symbols: Symbols) -> Fetched:
        axes = self._axes()
        bounds, paths = self.greatest(axes, both_ways=True)
        width = axes.shape[1]
        middle, half = midpoint(-bounds[:, width:], bounds[:, :width])
        first = symbols.count
        form = box(axes, middle, half, self.magnitude, symbols)
        precision = self.head.precision
        rounding = precision.sum_error(precision.mean_roundings(paths.shape[2]), self.magnitude)
        own = slice(first, first + width)
        return Fetched(self, form.widened(rounding), own, axes, middle, half, paths)

    def _axes(self) -> Array:
        """The principal axes of the changes that another choice of slot makes to the mean."""
        values, weights = self.values, self.weights
        # The slots are the last axis here, since numpy is slow along a short one.
        centres, present = np.ascontiguousarray(values.centre.T), weights[:, None] > 0
        pulls = weights[:, None] * (centres - (weights @ values.centre)[:, :, None])
        position = self.head.slots.position[: weights.shape[1]]
        _, starts, sizes = np.unique(position, return_index=True, return_counts=True)
        choices = np.maximum(np.add.reduceat(present, starts, axis=2, dtype=float), 1)
        pulls -= (np.add.reduceat(pulls, starts, axis=2) / choices).repeat(sizes, axis=2)
        pulls *= present
        if len(values.generators):  # the first is the longest
            own = weights[:, None] * np.ascontiguousarray(values.generators[0].T)
            pulls = np.concatenate([pulls, own], axis=2)
        return principal_axes(pulls.swapaxes(1, 2))


@dataclass(frozen=True, eq=False)
class Fetched:
    """A box for each row of a view, with `axes @ mean = middle + half · ε`."""

    view: View
    form: Form
    symbols: slice  # which of the form's symbols these ε are
    axes: Array
    middle: Array
    half: Array
    paths: Array  # by row, to the top of each axis and then to the bottom of each

    def least(self, rows: Array, coefficients: Array) -> Least:
        """Lower bounds on coefficients · ε over the words, which is tighter than over the box.

        `coefficients` is rows × sums × axes.
        """
        axes, middle, half = self.axes[rows], self.middle[rows, None], self.half[rows, None]
        scaled, view = coefficients / half, self.view.rows(rows)
        values = view.tops(-(scaled @ axes))
        tops, paths = view.greatest_means(values)
        reach = (np.abs(axes) @ self.view.magnitude[rows, :, None]).swapaxes(1, 2)
        magnitude = total(np.abs(scaled) * (reach + np.abs(middle) + half))
        error = FLOAT64.sum_error(2 * axes.shape[1] + 4, magnitude + total(reach))
        bounds = below(below(-tops - total(scaled * middle)[:, :, 0]) - error[:, :, 0])
        return Least(bounds, paths, view, tops[:, None] - values)


class Least(NamedTuple):
    """Lower bounds by row and sum, and a path near to each."""

    bounds: Array
    paths: Array
    view: View
    # By row, slot and sum. A path exceeds the bound by at least the weighted mean of these along
    # it, which is never negative.
    gaps: Array


def _softmax(scores: Array, seen: Array) -> Array:
    scores = np.where(seen, np.nan_to_num(scores), -np.inf)
    weights = np.exp(np.fmax(scores - scores.max(1, keepdims=True), -100)) * seen
    result: Array = weights / np.maximum(total(weights), 1)
    return result


def _product_radius(queries: Form, keys: Form, weights: Array) -> tuple[Array, Array]:
    """A bound on how far q · k is from the centres' product, up to a shift that each row shares,
    and the part of it that is linear in the query's deviation.

    Softmax ignores such a shift. With q = q₀ + δq, k = k₀ + δk and any vector m, the difference is
    q₀ · δk + δq · (k₀ - m) + δq · δk, plus the shift δq · m. A typical key serves as m.
    """
    radius: Array = np.abs(queries.centre) @ keys.slack.T
    if not len(queries.generators) and not len(keys.generators):
        return radius + queries.slack @ keys.magnitude.T, np.zeros_like(radius)
    typical = np.nan_to_num(weights @ keys.centre)
    offsets = keys.centre - typical[:, None]
    by_query = by_row(np.abs(offsets), queries.slack)
    by_query += np.abs(queries.generators.swapaxes(0, 1) @ offsets.swapaxes(1, 2)).sum(1)
    for generator in keys.generators:
        radius += np.abs(queries.centre @ generator.T)
    radius += by_query + _bilinear(queries.leading(_PAIRED), keys.leading(_PAIRED))
    magnitude = queries.magnitude @ keys.magnitude.T + total(queries.radius * np.abs(typical))
    return radius + FLOAT64.sum_error(keys.centre.shape[1] + 2, 4 * magnitude), by_query


def _bilinear(queries: Form, keys: Form) -> Array:
    """A bound on |δq · δk|."""
    radius: Array = queries.radius @ keys.slack.T + queries.slack @ keys.span.T
    for generator in queries.generators:
        radius += np.abs(keys.generators @ generator.T).sum(0).T
    return radius
