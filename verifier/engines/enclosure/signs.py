"""Shows that the wanted margins are above 0 at some cells of the last layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched
from starfree.engines.enclosure.layers import Layer
from starfree.engines.enclosure.pieces import MOST_BISECTIONS, Pieces
from starfree.models.domains.forms.form import Form, below
from starfree.models.graph import Affine, Array, Graph
from starfree.models.rounding import FLOAT64
from starfree.questions.margins import Margins
from starfree.runtime.budget import Budget


class OpenCell(NamedTuple):
    """A cell whose signs were not shown, with hints on where to look next."""

    row: int  # in the batch
    estimate: float  # of the least margin, for comparing open cells
    suspects: list[Array]  # for each head, a path on which it does most to lower that margin
    ends: Array  # two paths that lead to opposite ends of the longest side of the heads' boxes
    weights: Array  # roughly how much each cell counts for that side


@dataclass(frozen=True)
class ReadOut:
    """A model's graph, and the row of its result for each outcome that the question is about."""

    graph: Graph[Affine]
    rows: Sequence[int]
    margins: Margins

    def _bounded(self, layer: Layer, x: Form, wanted: Array) -> tuple[Form, Array]:
        """The margins of these pieces, and which of them must be above 0."""
        read, estimates = layer.finish(x), np.zeros(wanted.shape)
        own = np.eye(len(self.graph.result.linear.bias))[self.rows]
        if self.margins.needs_estimates(wanted):
            each = np.broadcast_to(own, (len(wanted), *own.shape))
            estimates = layer.domain.margins(self.graph, read, each).centre
        coefficients, asked = self.margins.linear(wanted, estimates)
        return layer.domain.margins(self.graph, read, coefficients @ own), asked

    def open_cells(
        self, layer: Layer, cells: Array, usable: Array, budget: Budget
    ) -> list[OpenCell]:
        """Every cell that is not returned has the wanted signs on all its usable paths."""
        settings, wanted = budget.configuration.enclosure, layer.trellis.wanted[cells]
        x, fetched = layer.attend(cells, usable, budget)
        found: list[OpenCell] = []
        pending = [(Pieces.whole(x), MOST_BISECTIONS if len(x.generators) else 0)]
        while pending:
            budget.check()
            pieces, left = pending.pop()
            margins, asked = self._bounded(layer, pieces.of(x), wanted[pieces.row])
            unsigned: Array = asked & ~(margins.low > 0)
            kept = np.asarray(unsigned.any(axis=1))
            if not kept.any():
                continue
            pieces, margins = pieces.select(kept), margins.rows(kept)
            low, paths = least_over_words(margins, pieces, fetched)
            unsigned = unsigned[kept] & ~(low > 0)

            # Bisection cannot help a piece that is wrong throughout, and is slow to help many.
            kept = np.asarray(unsigned.any(axis=1))
            crowded = np.bincount(pieces.row, kept)[pieces.row] > settings.open_pieces
            hopeless = (unsigned & (margins.high < 0)).any(axis=1) | crowded | (left == 0)
            estimates = np.where(unsigned, np.nan_to_num(margins.centre), np.inf)
            for row in np.unique(pieces.row[kept & hopeless]).tolist():
                own = np.where(pieces.row[:, None] == row, estimates, np.inf)
                worst = np.unravel_index(own.argmin(), own.shape)
                suspects = [each[worst] for each in paths]
                found.append(OpenCell(row, own[worst], suspects, *_longest(x, fetched, row)))
                kept &= pieces.row != row
            if kept.any():
                halves = pieces.select(kept).bisected(x)
                pending += [(each, left - 1) for each in halves.batches(settings.batch)]
        return found


def least_over_words(
    margins: Form, pieces: Pieces, fetched: Sequence[Fetched]
) -> tuple[Array, list[Array]]:
    """Lower bounds on the margins of the words in each piece, and a path near to each by head.

    Most of a box is far from every word. A head's part of a margin is linear in its symbols, so
    its least value over the words can be found as the sides of the box were. That ignores where
    the piece ends, so it is also tried for just those symbols that were never bisected.
    """
    low, paths = margins.low, []
    for head in fetched:
        own = margins.generators[head.symbols].transpose(1, 2, 0)  # pieces × outputs × symbols
        middle, half = (part[head.symbols].T[:, None] for part in (pieces.middle, pieces.half))
        # A symbol of the piece is (ε - middle) / half, and `half` is a power of two.
        coefficients = np.concatenate([own / half, own * (half == 1)], axis=1)
        least, path = head.least(pieces.row, coefficients)
        # What this gains over the box, where each of these symbols may be -1 or 1.
        gains = least + (np.abs(coefficients) * half - coefficients * middle).sum(2)
        sizes = np.abs(least) + 2 * np.abs(coefficients).sum(2)
        gains = below(gains - FLOAT64.sum_error(own.shape[2] + 4, sizes))
        gain = np.fmax(np.fmax(*np.split(gains, 2, axis=1)), 0)
        low = below(low + gain)
        paths.append(path[:, : own.shape[1]])
    return low, paths


def _longest(x: Form, fetched: Sequence[Fetched], row: int) -> tuple[Array, Array]:
    """`OpenCell.ends` and `weights`."""
    if not fetched:
        return np.zeros((2, 0), np.int64), np.zeros(0)
    sides = np.nan_to_num(np.linalg.norm(x.generators[:, row], axis=1))
    head = max(fetched, key=lambda each: sides[each.symbols].max())
    axis, count = sides[head.symbols].argmax(), head.axes.shape[1]
    slots = head.view.head.slots.of[: head.view.usable.shape[1]]
    return head.paths[row, [axis, count + axis]], head.view.weights[row, slots]
