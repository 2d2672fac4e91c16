"""Parts of the box that holds a cell's stream after the heads, and how they shrink.

What a head fetches says something of the word. So a part keeps only the cells whose paths can lead
into it, and shrinks to what all heads fetch along those.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from starfree.engines.enclosure.joint import exceeding
from starfree.engines.enclosure.layers import Layer
from starfree.engines.enclosure.trellis import Trellis
from starfree.models.domains.forms.form import Form, above, below, stacked
from starfree.models.graph import Array
from starfree.runtime.budget import Budget


class Parts(NamedTuple):
    """By part."""

    cell: Array
    low: Array  # of each symbol of the cell's box
    high: Array
    allowed: Array  # by cell: whether the part's words may go through it

    def rows(self, chosen: Array | slice) -> Parts:
        return Parts(*(each[chosen] for each in self))

    @staticmethod
    def joined(parts: Sequence[Parts]) -> Parts:
        return Parts(*map(np.concatenate, zip(*parts, strict=True)))


class Regions(Protocol):
    """A box for each cell of a layer."""

    boxes: Form

    def shrink(self, parts: Parts) -> None:
        """In place. One that is found to hold no word gets no allowed cell, or an empty range."""

    def trellis(self, parts: Parts) -> Trellis:
        """With an edge for each of the parts, which are in the order of their cells."""


class HeadRegions:
    """The symbols are those of the heads' own boxes."""

    def __init__(self, layer: Layer, budget: Budget) -> None:
        self._layer, boxes, sides = layer, [], []
        for cells in layer.batches(budget):
            x, fetched = layer.attend(cells, layer.trellis.paths_of(cells), budget)
            boxes.append(x)
            sides.append([(head.axes, head.middle, head.half) for head in fetched])
        # By cell: its box, and for each head the axes, middle and half of `Fetched`.
        self.boxes, self._symbols = stacked(boxes), [head.symbols for head in fetched]
        self._heads = [
            list(map(np.concatenate, zip(*own, strict=True))) for own in zip(*sides, strict=True)
        ]

    def trellis(self, parts: Parts) -> Trellis:
        return self._layer.trellis.select(parts.cell)

    def shrink(self, parts: Parts) -> None:
        trellis, (cells, low, high, allowed) = self._layer.trellis, parts
        usable, views = trellis.paths_of(cells, allowed), []
        narrower = usable.copy()
        for head, own, sides in zip(self._layer.heads, self._symbols, self._heads, strict=True):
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
