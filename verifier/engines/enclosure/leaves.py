"""Refines what enters the last layer, just where a margin loses most.

After the heads of the layer before, a cell's stream is in a box. That is bisected into *leaves*.
Each goes through the rest of the layer alone, and is an edge of its own in the last layer's
trellis. So each word has a path of leaves that hold its streams.

What a head fetches says something of the word. So a leaf keeps only the cells whose paths can lead
into it, and shrinks to what all heads fetch along those.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Slots
from starfree.engines.enclosure.joint import exceeding
from starfree.engines.enclosure.layers import Layer, Stage
from starfree.engines.enclosure.signs import OpenCell
from starfree.models.domains.forms.form import Form, above, below, midpoint, stacked
from starfree.models.graph import Array
from starfree.runtime.budget import Budget


class _Parts(NamedTuple):
    """By leaf."""

    cell: Array
    low: Array  # of each symbol of the cell's box
    high: Array
    allowed: Array  # by cell: whether the leaf's words may go through it

    def rows(self, chosen: Array | slice) -> _Parts:
        return _Parts(*(each[chosen] for each in self))

    @staticmethod
    def joined(parts: Sequence[_Parts]) -> _Parts:
        return _Parts(*map(np.concatenate, zip(*parts, strict=True)))


class Leaves:
    """`layer` is the `last` stage, with an edge for each leaf of the cells that it has so far."""

    def __init__(self, before: Layer, last: Stage, budget: Budget) -> None:
        self._before, self._last, self._budget = before, last, budget
        trellis, boxes, sides = before.trellis, [], []
        for cells in before.batches(budget):
            x, fetched = before.attend(cells, trellis.paths_of(cells), budget)
            boxes.append(x)
            sides.append([(head.axes, head.middle, head.half) for head in fetched])
        # By cell: its box, and for each head the axes, middle and half of `Fetched`.
        self._boxes, self._symbols = stacked(boxes), [head.symbols for head in fetched]
        self._heads = [
            list(map(np.concatenate, zip(*own, strict=True))) for own in zip(*sides, strict=True)
        ]
        self._lengths = np.nan_to_num(np.linalg.norm(self._boxes.generators, axis=2)).T
        self._parts, self._forms, self.cells = self._whole(0, 0), list[Form](), 0

    def _whole(self, start: int, stop: int) -> _Parts:
        self._budget.check((stop - start) * len(self._lengths))
        ones = np.ones_like(self._lengths[start:stop])
        return _Parts(
            np.arange(start, stop), -ones, ones, np.ones((len(ones), len(self._lengths)), bool)
        )

    def extend(self, cells: int) -> None:
        """Until it has so many of the cells. Each new one is one leaf, after all the old leaves."""
        self._update(np.arange(len(self._parts.cell)), self._whole(self.cells, cells))
        self.cells = cells

    def allowed(self, leaf: int) -> Array:
        """By leaf: whether the words of this one may go through it."""
        result: Array = self._parts.allowed[leaf, self._parts.cell]
        return result

    def refine(self, found: Sequence[tuple[int, OpenCell]]) -> Array:
        """Split what is to blame for these open leaves. Gives each new leaf's old number."""
        blamed = np.zeros(len(self._parts.cell), bool)
        for leaf, cell in found:
            order = np.argsort(-cell.losses)
            sums = cell.losses[order].cumsum()
            blamed[leaf] |= not cell.own_loss < sums[-1] / 2
            if cell.own_loss < sums[-1]:  # then also the few that cause half of the others' loss
                blamed[order[: np.searchsorted(sums, sums[-1] / 2) + 1]] = True
        return self._split(blamed, self._budget.configuration.enclosure.splits)

    def _split(self, chosen: Array, times: int) -> Array:
        """Bisect each marked leaf so many times over. The result is as that of `refine`."""
        kept, old = np.flatnonzero(~chosen), np.flatnonzero(chosen)
        parts, size = self._parts.rows(old), self._before.batch_size(self._budget)
        for _ in range(times if len(old) and self._lengths.size else 0):
            halves = [
                self._halved(parts.rows(slice(k, k + size))) for k in range(0, len(old), size)
            ]
            parts = _Parts.joined(halves)
            inhabited = np.flatnonzero(parts.allowed.any(1) & ~(parts.low > parts.high).any(1))
            parts, old = parts.rows(inhabited), old.repeat(2)[inhabited]
            if not len(old):
                break
        return np.concatenate([kept, old]).take(self._update(kept, parts))

    def _halved(self, parts: _Parts) -> _Parts:
        """Each along its longest side. The halves are adjacent."""
        rows = np.arange(len(parts.cell))
        symbols = (self._lengths[parts.cell] * (parts.high - parts.low)).argmax(1)
        halves, cuts = parts.rows(rows.repeat(2)), (parts.low + parts.high)[rows, symbols] / 2
        halves.high[2 * rows, symbols] = halves.low[2 * rows + 1, symbols] = cuts
        self._shrink(halves)
        return halves

    def _shrink(self, parts: _Parts) -> None:
        """In place. One that is found to hold no word gets no allowed cell, or an empty range."""
        self._budget.check()
        trellis, (cells, low, high, allowed) = self._before.trellis, parts
        usable, views = trellis.paths_of(cells, allowed), []
        narrower = usable.copy()
        for head, own, sides in zip(self._before.heads, self._symbols, self._heads, strict=True):
            axes, middle, half = (each[cells] for each in sides)
            view = head.view(cells, usable)
            values = view.tops(axes, both_ways=True)
            floors = np.hstack(
                [
                    below(middle + below(half * low[:, own])),
                    below(-middle - above(half * high[:, own])),
                ]
            )
            narrower &= exceeding(view, values, floors)
            views.append((view, values, own, middle, half))
        usable = trellis.paths_of(cells, narrower)
        allowed[:], allowed[:, : usable.shape[1]] = False, usable
        rows = np.flatnonzero(usable.any(axis=1))
        for view, values, own, middle, half in views if len(rows) else ():
            tops, _ = replace(view, usable=usable).rows(rows).greatest_means(values[rows])
            up, down = np.hsplit(tops, 2)
            high[rows, own] = np.fmin(high[rows, own], above(above(up - middle[rows]) / half[rows]))
            low[rows, own] = np.fmax(
                low[rows, own], -above(above(down + middle[rows]) / half[rows])
            )

    def _update(self, kept: Array, added: _Parts) -> Array:
        """List the kept leaves and then the added ones, and sort them by cell. Gives that order."""
        before, budget, settings = self._before, self._budget, self._budget.configuration.enclosure
        batches = [[form.rows(kept) for form in self._forms]] if len(kept) else []
        for start in range(0, len(added.cell), size := before.batch_size(budget, 0)):
            cells, low, high, _ = added.rows(slice(start, start + size))
            x = self._boxes.rows(cells).restricted(*midpoint(low.T, high.T))
            places = before.trellis.places[cells]
            batches.append(self._last.after(before, x, places, settings.pieces, budget))
        held = sum(form.generators.nbytes for each in batches for form in each)
        budget.check(2 * (held + self._parts.allowed.nbytes + added.allowed.nbytes))
        parts = _Parts.joined([self._parts.rows(kept), added])
        order = np.argsort(parts.cell, kind="stable")
        self._parts = parts.rows(order)
        self._forms = [stacked(forms).rows(order) for forms in zip(*batches, strict=True)]
        trellis = before.trellis.select(self._parts.cell)
        self.layer = self._last.layer(
            trellis, Slots.each(trellis), self._forms, before.domain.precision
        )
        return order
