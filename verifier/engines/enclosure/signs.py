"""Shows that the wanted margins are above 0 at some cells of the last layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched
from starfree.engines.enclosure.joint import joint_gain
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
    suspects: list[Array]  # paths on which each head, and all together, do most to lower that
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
        self, layer: Layer, cells: Array, usable: Array, budget: Budget, splits: int | None = 0
    ) -> list[OpenCell]:
        """Every cell that is not returned has the wanted signs on all its usable paths.

        All scores depend on the one query. So where that is vague, the cell's stream is bisected,
        up to `splits` times, and the heads fetch anew. With None, nothing at all is bisected.
        """
        streams, size = layer.stream.rows(layer.slots.of[cells]), layer.batch_size(budget)
        found: dict[int, OpenCell] = {}
        pending = [(Pieces.whole(streams), 0)]
        while pending:
            parts, depth = pending.pop()
            if not len(rows := (parts := parts.select(~np.isin(parts.row, list(found)))).row):
                continue
            part = parts.of(streams) if depth else None
            x, fetched = layer.attend(cells[rows], usable[rows], budget, part)
            vague, again = np.zeros((2, len(rows)), bool)
            for head in fetched if depth < (splits or 0) and len(streams.generators) else ():
                vague |= head.view.query_is_vague(budget.configuration.enclosure.vague_score)
            wanted, once = layer.trellis.wanted[cells[rows]], vague | (splits is None)
            for cell in self._open_rows(layer, x, fetched, wanted, once, budget):
                again[cell.row], row = vague[cell.row], int(rows[cell.row])
                if not vague[cell.row]:
                    found.setdefault(row, cell._replace(row=row))
            if again.any():
                halves = parts.select(again).bisected(streams)
                starts = range(0, len(halves.row), size)
                pending += [(halves.select(slice(k, k + size)), depth + 1) for k in starts]
        return list(found.values())

    def _open_rows(
        self,
        layer: Layer,
        x: Form,
        fetched: Sequence[Fetched],
        wanted: Array,
        once: Array,
        budget: Budget,
    ) -> list[OpenCell]:
        """Of a result of `Layer.attend`. The rows that are tried only `once` are not bisected."""
        settings, reach = budget.configuration.enclosure, layer.reach(fetched, budget)
        found: list[OpenCell] = []
        pending = [(Pieces.whole(x), MOST_BISECTIONS if len(x.generators) else 0)]
        while pending:
            budget.check()
            pieces, left = pending.pop()
            margins, asked = self._bounded(layer, pieces.of(x, reach), wanted[pieces.row])
            unsigned: Array = asked & ~(margins.low > 0)
            kept = np.asarray(unsigned.any(axis=1))
            if not kept.any():
                continue
            pieces, margins = pieces.select(kept), margins.rows(kept)
            low, paths = least_over_words(margins, pieces, fetched)
            unsigned = unsigned[kept] & ~(low > 0)

            # Bisection cannot help a piece that is wrong throughout. It is slow to help many, or
            # one that has many long sides.
            kept = np.asarray(unsigned.any(axis=1))
            crowded = np.bincount(pieces.row, kept)[pieces.row] > settings.open_pieces
            hopeless = (unsigned & (margins.high < 0)).any(axis=1) | crowded | (left == 0)
            sides = pieces.sides(x)
            hopeless |= once[pieces.row] | (
                sides.sum(0) > settings.long_sides * sides.max(0, initial=0)
            )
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
    """Lower bounds on the margins of the words in each piece, and paths near to each.

    Most of a box is far from every word. A head's part of a margin is linear in its symbols, so
    its least value over the words can be found as the sides of the box were. That ignores where
    the piece ends, so it is also tried for just those symbols that were never bisected.
    """
    outputs, heads, all_gains = margins.centre.shape[1], [], []
    for head in fetched:
        own = margins.generators[head.symbols].transpose(1, 2, 0)  # pieces × outputs × symbols
        middle, half = (part[head.symbols].T[:, None] for part in (pieces.middle, pieces.half))
        # A symbol of the piece is (ε - middle) / half, and `half` is a power of two.
        coefficients = np.concatenate([own / half, own * (half == 1)], axis=1)
        heads.append(head.least(pieces.row, coefficients))
        least = heads[-1].bounds
        # What this gains over the box, where each of these symbols may be -1 or 1.
        gains = least + (np.abs(coefficients) * half - coefficients * middle).sum(2)
        sizes = np.abs(least) + 2 * np.abs(coefficients).sum(2)
        all_gains.append(below(gains - FLOAT64.sum_error(own.shape[2] + 4, sizes)))

    def better(gains: Array) -> Array:
        result: Array = np.fmax(np.fmax(gains[:, :outputs], gains[:, outputs:]), 0)
        return result

    low, paths = margins.low, [head.paths[:, :outputs] for head in heads]
    for gains in all_gains:
        low = below(low + better(gains))
    if len(heads) > 1:
        gain, path = joint_gain(heads)
        for gains in all_gains:
            gain = below(gain + gains)
        low, paths = np.maximum(low, below(margins.low + better(gain))), [path[:, :outputs], *paths]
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
