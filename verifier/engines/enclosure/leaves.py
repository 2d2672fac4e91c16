"""Refines what enters the last layer, just where a margin loses most.

After the heads of the layer before, a cell's stream is in a box. That is bisected into *leaves*.
Each goes through the rest of the layer alone, and is an edge of its own in the last layer's
trellis. So each word has a path of leaves that hold its streams.

A leaf may be narrow enough as a key and value for later ones, but too wide for its own signs to be
shown. It then stays on the paths, and a copy of it is bisected into *queries*: leaves at which
paths only end. A query is dropped when it is closed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from starfree.engines.enclosure.attention import Slots
from starfree.engines.enclosure.batches import for_each
from starfree.engines.enclosure.layers import Layer, Stage
from starfree.engines.enclosure.regions import HeadRegions, Parts, Regions
from starfree.engines.enclosure.signs import OpenCell
from starfree.engines.enclosure.sums import sum_regions
from starfree.models.domains.forms.form import Form, midpoint, stacked
from starfree.models.graph import Array
from starfree.runtime.budget import Budget

_CANDIDATES = 4  # sides of a box, to be bisected
_MOST_FIRST_SPLITS = 6
_Added: TypeAlias = "tuple[Parts, Array | bool, bool]"  # with their `is_open` and `_leads_on`


class Leaves:
    """`layer` is the `last` stage, with an edge for each leaf of the cells that it has so far."""

    def __init__(self, before: Layer, last: Stage, may_sum: bool, budget: Budget) -> None:
        """With `may_sum`, the leaves follow a prefix sum if one fits."""
        self._before, self._last, self._budget = before, last, budget
        self._settings = budget.configuration.enclosure
        self._ranges = last.ranges(before)
        by_sum = sum_regions(before, self._ranges, budget) if may_sum else None
        self._regions: Regions = by_sum or HeadRegions(before, budget)
        self._lengths = np.nan_to_num(np.linalg.norm(self._regions.boxes.generators, axis=2)).T
        self._parts, self._forms, self.cells = self._whole(0, 0), list[Form](), 0
        # By leaf: whether its signs are still to be shown, and whether paths go on after it.
        self.is_open, self._leads_on = np.zeros((2, 0), bool)
        self.made = 0  # leaves, so far
        # A sum ties the cells together only once all are split by it, so they come in split.
        self._typical_effect = None
        if by_sum:
            _, effects = self._weightiest_sides(self._whole(0, len(before.trellis)))
            self._typical_effect = float(effects.mean())

    def _whole(self, start: int, stop: int) -> Parts:
        self._budget.check((stop - start) * len(self._lengths))
        ones = np.ones_like(self._lengths[start:stop])
        return Parts(
            np.arange(start, stop), -ones, ones, np.ones((len(ones), len(self._lengths)), bool)
        )

    def extend(self, cells: int) -> None:
        """Until it has so many of the cells."""
        whole, asked = self._whole(self.cells, cells), self._before.trellis.asked
        added: list[_Added] = [(whole, asked[whole.cell], True)]
        if self._typical_effect is not None:
            onward, at_query = (self._typical_effect / k for k in self._settings.splits_by_sum)
            leaves, _ = self._bisected(whole, _MOST_FIRST_SPLITS, onward)
            queries, _ = self._bisected(
                whole.rows(asked[whole.cell]), self._settings.splits, at_query
            )
            added = [(leaves, False, True), (queries, True, False)]
        self._update(np.ones(len(self.is_open), bool), added)
        self.cells = cells

    def allowed(self, leaf: int) -> Array:
        """By leaf: whether the words of this one may go through it."""
        result: Array = self._parts.allowed[leaf, self._parts.cell] & self._leads_on
        if self._before.trellis.whole is None:
            result[leaf] = True
        return result

    def refine(self, found: Sequence[tuple[int, OpenCell]]) -> None:
        """Split what is to blame for these open leaves."""
        on_paths, own = np.zeros((2, len(self.is_open)), bool)
        for leaf, cell in found:
            order = np.argsort(-cell.losses)
            sums = cell.losses[order].cumsum()
            own[leaf] = not cell.own_loss < self._settings.own_share * sums[-1]
            if cell.own_loss < sums[-1]:  # then also the few that cause half of the others' loss
                on_paths[order[: np.searchsorted(sums, sums[-1] / 2) + 1]] = True
        self.split(on_paths, own)

    def split(self, on_paths: Array, own: Array) -> None:
        """Bisect the leaves that are marked as too wide on the paths, or as too wide to be read."""
        settings = self._settings
        if self._before.trellis.whole is not None:  # a leaf that is read is in the midst of paths
            on_paths = on_paths | own
        # A leaf on the paths is replaced by its parts. Any other open one gives way to queries.
        marked, on_paths = on_paths | own, on_paths & self._leads_on
        own = marked & self.is_open & ~on_paths
        leaves, old = self._bisected(self._parts.rows(on_paths), settings.splits)
        queries, _ = self._bisected(self._parts.rows(own), settings.splits)
        added: list[_Added] = [(leaves, self.is_open[on_paths][old], True), (queries, True, False)]
        self.is_open &= ~own
        self._update(~on_paths & (self.is_open | self._leads_on), added)

    def _bisected(self, parts: Parts, times: int, finest: float = 0) -> tuple[Parts, Array]:
        """Each so many times over, less what holds no word. Also gives where each came from.

        A part stays as it is once no side has a greater effect than `finest`.
        """
        old, done, origins = np.arange(len(parts.cell)), [], []
        for _ in range(times if self._lengths.size else 0):
            if not len(old):
                break
            symbols, effects = self._weightiest_sides(parts)
            done.append(parts.rows(fine := effects < finest))
            origins.append(old[fine])
            parts = self._halved(parts.rows(~fine), symbols[~fine])
            inhabited = np.flatnonzero(parts.allowed.any(1) & ~(parts.low > parts.high).any(1))
            parts, old = parts.rows(inhabited), old[~fine].repeat(2)[inhabited]
        return Parts.joined([*done, parts]), np.concatenate([*origins, old])

    def _weightiest_sides(self, parts: Parts) -> tuple[Array, Array]:
        """By part: of its few longest sides, the one that most changes what enters the last layer,
        and about how much."""
        size = 1 + self._settings.batch_entries // self._regions.boxes.generators[:, 0].size
        batches = (parts.rows(slice(k, k + size)) for k in range(0, len(parts.cell), size))
        symbols, effects = zip(*map(self._weightiest_in_batch, batches), strict=True)
        return np.concatenate(symbols), np.concatenate(effects)

    def _weightiest_in_batch(self, parts: Parts) -> tuple[Array, Array]:
        self._budget.check()
        x = self._box(parts)
        lengths = self._lengths[parts.cell] * (parts.high - parts.low)
        symbols, rows = np.argsort(-lengths)[:, :_CANDIDATES], np.arange(len(lengths))
        sides = x.generators[symbols, rows[:, None]]
        points = x.centre[:, None] + np.hstack([0 * sides[:, :1], sides, -sides])
        results = np.dstack(self._ranges.estimates(points, self._budget))
        changes = np.linalg.norm(results[:, 1:] - results[:, :1], axis=2)
        effects = np.nan_to_num(np.add(*np.hsplit(changes, 2)), nan=np.inf)
        return symbols[rows, effects.argmax(1)], effects.max(1)

    def _halved(self, parts: Parts, symbols: Array) -> Parts:
        """Each along one symbol. The halves are adjacent."""
        rows, size = np.arange(len(symbols)), 2 * self._before.batch_size(self._budget)
        halves, cuts = parts.rows(rows.repeat(2)), (parts.low + parts.high)[rows, symbols] / 2
        halves.high[2 * rows, symbols] = halves.low[2 * rows + 1, symbols] = cuts
        for start in range(0, len(halves.cell), size):
            self._budget.check()
            self._regions.shrink(halves.rows(slice(start, start + size)))
        return halves

    def _box(self, parts: Parts) -> Form:
        return self._regions.boxes.rows(parts.cell).restricted(*midpoint(parts.low.T, parts.high.T))

    def _entering(self, parts: Parts) -> list[Form]:
        x, places = self._box(parts), self._before.trellis.places[parts.cell]
        return self._last.after(self._before, x, places, self._settings.pieces, self._budget)

    def _update(self, kept: Array, added: Sequence[_Added]) -> None:
        """Keep the marked leaves, add the others, and sort all by cell."""
        before, budget = self._before, self._budget
        new = Parts.joined([parts for parts, _, _ in added])
        batches = [[form.rows(kept) for form in self._forms]] if kept.any() else []
        size = before.batch_size(budget, 0)
        starts = range(0, len(new.cell), size)
        batches += for_each(self._entering, [new.rows(slice(k, k + size)) for k in starts])
        held = sum(form.generators.nbytes for each in batches for form in each)
        budget.check(2 * (held + self._parts.allowed.nbytes + new.allowed.nbytes))
        parts = Parts.joined([self._parts.rows(kept), new])
        order = np.argsort(parts.cell, kind="stable")
        flags = (np.array(np.broadcast_arrays(parts.cell, *own)[1:]) for parts, *own in added)
        old = np.array([self.is_open[kept], self._leads_on[kept]])
        self.is_open, self._leads_on = np.hstack([old, *flags])[:, order]
        self._parts, self.made = parts.rows(order), self.made + len(new.cell)
        self._forms = [stacked(forms).rows(order) for forms in zip(*batches, strict=True)]
        trellis = self._regions.trellis(self._parts)
        self.layer = self._last.layer(
            trellis, Slots.each(trellis), self._forms, before.domain.precision
        )
