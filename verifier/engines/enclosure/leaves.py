"""Refines what enters the last layer, just where a margin loses most.

After the heads of the layer before, a cell's stream is in a box. A cell is split into *leaves*, by
its words or by bisection, so that the stream on each of its words is in the box of some leaf. Each
leaf goes through the rest of that layer alone, and is an edge of its own in the last layer's
trellis. So each word has a path of leaves that hold its streams.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched, Slots
from starfree.engines.enclosure.boxes import principal_axes
from starfree.engines.enclosure.branching import Side, branches
from starfree.engines.enclosure.layers import Layer, Stage
from starfree.engines.enclosure.pieces import Pieces
from starfree.engines.enclosure.signs import OpenCell, least_over_words
from starfree.models.domains.forms import as_form
from starfree.models.domains.forms.form import Form, add, constant, midpoint, stacked
from starfree.models.graph import Array
from starfree.runtime.budget import Budget

_SMALL = 2.0**-10  # a part of a box in which a layer is as good as linear
_NARROWER, _SPLITS_AT_ONCE = 0.6, 5  # `refine` aims for this part of a width, in so many splits


class _Leaf(NamedTuple):
    cell: int
    depth: int = 0  # how many splits led to it
    # The usable cells of each half, if it is to be split by its words and not bisected.
    branches: tuple[Array, ...] = ()


class Leaves:
    """`layer` is the `last` stage, with an edge for each leaf. At first a cell has one."""

    def __init__(self, before: Layer, last: Stage, budget: Budget) -> None:
        self._before, self._last, self._budget = before, last, budget
        # By leaf: what it is, which symbol to bisect, and its box followed by `Stage.entering`.
        self._all: list[_Leaf] = []
        self._symbols = np.zeros(0, int)
        self._forms: list[Form] = []
        roots = (self._boxes(list(map(_Leaf, cells))) for cells in before.batches(budget))
        self._update(np.zeros(0, int), roots)

    def refine(self, found: Sequence[tuple[int, OpenCell]]) -> Array:
        """Split what is to blame for these open leaves. Gives each new leaf's old number.

        To try a leaf again costs far more than to split it, so that goes on for a few steps, until
        the parts are clearly narrower.
        """
        blamed = np.zeros(len(self._all), bool)
        for leaf, cell in found:
            order = np.argsort(-cell.losses)
            sums = cell.losses[order].cumsum()
            blamed[leaf] |= not cell.own_loss < sums[-1] / 2
            if cell.own_loss < sums[-1]:  # then also the few that cause half of the others' loss
                blamed[order[: np.searchsorted(sums, sums[-1] / 2) + 1]] = True
        old, wide, limits = np.arange(len(blamed)), blamed, _NARROWER * self._widths()
        for _ in range(_SPLITS_AT_ONCE):
            if wide.any():
                old = old[self._split(wide)]
                wide = blamed[old] & (self._widths() > limits[old])
        return old

    def _widths(self) -> Array:
        """Of the queries, keys and values, but for slack, of which rounding's part never falls."""
        result: Array = np.sum([np.linalg.norm(f.span, axis=1) for f in self._forms[2:]], axis=0)
        return result

    def _split(self, chosen: Array) -> Array:
        """Each marked leaf in two. The result is as that of `refine`."""
        by_words = np.array([bool(leaf.branches) for leaf in self._all])
        branched, bisected = np.flatnonzero(chosen & by_words), np.flatnonzero(chosen & ~by_words)
        size, kept = self._before.batch_size(self._budget), np.flatnonzero(~chosen)
        halves = (
            split(rows[k : k + size])
            for split, rows in ((self._branched, branched), (self._bisected, bisected))
            for k in range(0, len(rows), size)
        )
        old: Array = np.concatenate([kept, branched.repeat(2), bisected.repeat(2)])
        return old.take(self._update(kept, halves))

    def _children(self, rows: Array) -> list[_Leaf]:
        return [_Leaf(self._all[k].cell, self._all[k].depth + 1) for k in rows.repeat(2)]

    def _bisected(self, rows: Array) -> tuple[list[_Leaf], Form]:
        x = self._forms[0].rows(rows)
        return self._children(rows), Pieces.whole(x).halved(self._symbols[rows]).of(x)

    def _branched(self, rows: Array) -> tuple[list[_Leaf], Form]:
        halves = [half for k in rows for half in self._all[k].branches]
        return self._boxes(self._children(rows), self._before.trellis.padded(halves))

    def _boxes(self, leaves: list[_Leaf], allowed: Array | None = None) -> tuple[list[_Leaf], Form]:
        trellis, cells = self._before.trellis, np.array([leaf.cell for leaf in leaves])
        usable, most = (
            trellis.paths_of(cells, allowed),
            self._budget.configuration.enclosure.word_splits,
        )
        x, fetched = self._before.attend(cells, usable, self._budget)
        for k, leaf in enumerate(leaves):
            if leaf.depth < most and (side := Side.longest(x, fetched, k)).has_dominant_position:
                leaves[k] = leaf._replace(branches=branches(trellis, usable[k], side))
        return leaves, aligned(self._before, x, fetched)

    def _update(self, kept: Array, added: Iterable[tuple[list[_Leaf], Form]]) -> Array:
        """List the kept leaves and then the added ones, and sort them by cell. Gives that order."""
        leaves, symbols = [self._all[k] for k in kept.tolist()], [self._symbols[kept]]
        batches = [[form.rows(kept) for form in self._forms]] if len(kept) else []
        trellis, precision = self._before.trellis, self._before.domain.precision
        for own, x in added:
            self._budget.check()
            y = as_form(self._before.finish(x.rows(slice(None))))
            places, rows = trellis.places[[leaf.cell for leaf in own]], np.arange(len(own))
            batches.append([x, *self._last.entering(y, rows, places, precision, self._budget)])
            symbols.append(_worst_symbols(x, y))
            leaves += own
        self._budget.check(2 * sum(form.generators.nbytes for each in batches for form in each))
        cells = np.array([leaf.cell for leaf in leaves])
        order = np.argsort(cells, kind="stable")
        self._all, self._symbols = [leaves[k] for k in order], np.concatenate(symbols)[order]
        self._forms = [stacked(forms).rows(order) for forms in zip(*batches, strict=True)]
        trellis = trellis.select(cells[order])
        self.layer = self._last.layer(trellis, Slots.each(trellis), self._forms[1:], precision)
        return order


def _worst_symbols(x: Form, y: Form) -> Array:
    """By row. A symbol of x moves y, and has a part in what the lines on the way leave out."""
    sides, count = np.linalg.norm(x.generators, axis=2), len(x.generators)
    error = np.linalg.norm(y.leading(count).slack, axis=1)
    blame = np.linalg.norm(y.generators[:count], axis=2) + 2 * error * sides / sides.sum(0)
    result: Array = np.where(np.isfinite(blame).all(0), blame, sides).argmax(0)
    return result


def aligned(layer: Layer, x: Form, fetched: Sequence[Fetched]) -> Form:
    """A result of `Layer.attend`, with a new symbol for the sum s of its symbols that moves the
    layer's result most. Over the words s has a smaller range than over the box.

    For any vector d, x = (x - s · d) + s · d. With the right one, the first part moves little.
    """
    whole, count = Pieces.whole(x), len(x.generators)
    y = as_form(layer.finish(replace(whole, half=whole.half * _SMALL).of(x)))
    slopes = y.generators[:count].swapaxes(0, 1)
    weights = principal_axes(slopes.swapaxes(1, 2))[:, -1].T[:, :, None]
    zeros = np.zeros((len(x.centre), 1))
    s = Form(zeros, weights, zeros, x.symbols)
    low, _ = least_over_words(s.times(np.array([1.0, -1.0])), whole, fetched)
    own = constant(*midpoint(low[:, :1], -low[:, 1:]), x.symbols).named()
    d = (weights * x.generators).sum(0)
    return add([x, s.times(-d), own.times(d)])
