"""Shows that the wanted margins are above 0 at some cells of the last layer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched
from starfree.engines.enclosure.branching import Side
from starfree.engines.enclosure.cuts import Signs, unsigned_rows
from starfree.engines.enclosure.joint import least_over_words
from starfree.engines.enclosure.layers import Layer
from starfree.engines.enclosure.pieces import MOST_BISECTIONS, Pieces
from starfree.engines.enclosure.ranges import Ranges
from starfree.models.domains.forms import Forms, Value
from starfree.models.domains.forms.form import Form, constant
from starfree.models.graph import Affine, Array, Graph
from starfree.questions.margins import Margins
from starfree.runtime.budget import Budget


class OpenCell(NamedTuple):
    """A cell whose signs were not shown, with hints on where to look next."""

    row: int  # in the batch
    estimate: float  # of the least margin, for comparing open cells
    suspects: list[Array]  # paths on which each head, and all together, do most to lower that
    side: Side
    # After the first layer: roughly how much margin is lost to the width of each slot's key and
    # value, and to that of the cell's own stream and query.
    losses: Array
    own_loss: float


@dataclass(frozen=True)
class ReadOut:
    """A model's graph, and the row of its result for each outcome that the question is about."""

    graph: Graph[Affine]
    rows: Sequence[int]
    margins: Margins

    def _sums(self, wanted: Array, domain: Forms, read: Value) -> tuple[Array, Array]:
        """The margins as sums of the result's entries, and which of them must be above 0."""
        own, estimates = (
            np.eye(len(self.graph.result.linear.bias))[self.rows],
            np.zeros(wanted.shape),
        )
        if self.margins.needs_estimates(wanted):
            each = np.broadcast_to(own, (len(wanted), *own.shape))
            estimates = domain.margins(self.graph, read, each).centre
        coefficients, asked = self.margins.linear(wanted, estimates)
        return coefficients @ own, asked

    def _bounded(self, layer: Layer, x: Form, wanted: Array) -> tuple[Form, Array]:
        """The margins of these pieces, and which of them must be above 0."""
        read = layer.finish(x)
        sums, asked = self._sums(wanted, layer.domain, read)
        return layer.domain.margins(self.graph, read, sums), asked

    def _after_cuts(
        self, layer: Layer, x: Form, fetched: Sequence[Fetched], wanted: Array, budget: Budget
    ) -> tuple[Pieces, Form]:
        """The rows that are left, each with an estimate of its least margin."""
        centres = layer.finish(constant(x.centre, 0 * x.centre))
        start, width = layer.mixing.result, x.centre.shape[1]
        ranges = Ranges(start, width, [self.graph.result], layer.domain.precision)
        signs = Signs(ranges, *self._sums(wanted, layer.domain, centres))
        rows, margins = unsigned_rows(x, fetched, signs, budget)
        return Pieces.whole(x).select(rows), margins

    def open_cells(
        self,
        layer: Layer,
        cells: Array,
        usable: Array,
        budget: Budget,
        bisect: bool = True,
        by_cuts: bool = False,
    ) -> list[OpenCell]:
        """Every cell that is not returned has the wanted signs on all its usable paths.

        With `by_cuts` the compiled kernel goes first. To `bisect` in numpy is far slower, but has
        finer bounds on rounding, and may choose another winner of a contest on each piece.
        """
        settings, wanted = budget.configuration.enclosure, layer.trellis.wanted[cells]
        x, fetched = layer.attend(cells, usable, budget)
        reach, pieces = layer.reach(fetched, budget), Pieces.whole(x)
        if by_cuts:
            pieces, margins = self._after_cuts(layer, x, fetched, wanted, budget)
            if not len(pieces.row):
                return []
            if not bisect:
                return list(_hints(x, fetched, pieces, margins, np.ones_like(margins.centre, bool)))
        found: list[OpenCell] = []
        pending = [(pieces, MOST_BISECTIONS if bisect and len(x.generators) else 0)]
        while pending:
            budget.check()
            pieces, left = pending.pop()
            margins, asked = self._bounded(layer, pieces.of(x, reach), wanted[pieces.row])
            unsigned: Array = asked & ~(margins.low > 0)
            kept = np.asarray(unsigned.any(axis=1))
            if not kept.any():
                continue
            pieces, margins, unsigned = pieces.select(kept), margins.rows(kept), unsigned[kept]
            unsigned &= ~_signed_over_words(margins, unsigned, pieces, fetched)

            # Bisection cannot help a piece that is wrong throughout. It is slow to help many, or
            # one that has many long sides.
            kept = np.asarray(unsigned.any(axis=1))
            crowded = np.bincount(pieces.row, kept)[pieces.row] > settings.open_pieces
            hopeless = (unsigned & (margins.high < 0)).any(axis=1) | crowded | (left == 0)
            sides = pieces.sides(x)
            hopeless |= sides.sum(0) > settings.long_sides * sides.max(0, initial=0)
            if (lost := np.isin(pieces.row, pieces.row[kept & hopeless]) & kept).any():
                found += _hints(x, fetched, pieces.select(lost), margins.rows(lost), unsigned[lost])
            if (kept := kept & ~lost).any():
                halves = pieces.select(kept).bisected(x)
                pending += [(each, left - 1) for each in halves.batches(settings.batch)]
        return found


def _signed_over_words(
    margins: Form, unsigned: Array, pieces: Pieces, fetched: Sequence[Fetched]
) -> Array:
    """Some of the `unsigned` margins that are above 0 on the words of their piece.

    It leaves out a piece that would stay open if the heads fetched just the middle of their boxes.
    """
    by_heads = sum(np.abs(margins.generators[head.symbols]).sum(0) for head in fetched)
    signed = np.zeros(unsigned.shape, bool)
    hopeful = (~unsigned | (margins.low + by_heads > 0)).all(axis=1) & unsigned.any(axis=1)
    if len(rows := np.flatnonzero(hopeful)):
        outputs = np.argsort(~unsigned[rows], axis=1)[:, : unsigned[rows].sum(1).max()]
        low, _ = least_over_words(margins.entries(rows, outputs), pieces.select(rows), fetched)
        signed[rows[:, None], outputs] = low > 0
    return signed


def _hints(
    x: Form, fetched: Sequence[Fetched], pieces: Pieces, margins: Form, unsigned: Array
) -> Iterator[OpenCell]:
    """For each row that has pieces, from the least of their margins that are `unsigned`."""
    estimates = np.where(unsigned, np.nan_to_num(margins.centre), np.inf)
    order = np.lexsort([estimates.min(1), pieces.row])
    worst = order[np.unique(pieces.row[order], return_index=True)[1]]
    pieces, outputs = pieces.select(worst), estimates[worst].argmin(1)
    margin = margins.entries(worst, outputs[:, None])
    paths = least_over_words(margin, pieces, fetched)[1]

    slopes = np.nan_to_num(margin.generators[: len(x.generators), :, 0] / pieces.half)
    first = fetched[0].symbols.start if fetched else len(slopes)  # the stream's come before
    size = fetched[0].view.usable.shape[1] if fetched else 0
    by_others, by_own = np.zeros((len(worst), size)), np.abs(slopes[:first]).sum(0)
    for head, path in zip(fetched if first else (), paths[-len(fetched) :], strict=False):
        along = (slopes[head.symbols].T / head.half[pieces.row])[:, None] @ head.axes[pieces.row]
        by_slot, by_query = head.view.rows(pieces.row).losses(along[:, 0], path[:, 0])
        np.add.at(by_others, (np.arange(len(worst))[:, None], path[:, 0]), by_slot)
        by_own += by_query
    for k, row in enumerate(pieces.row.tolist()):
        suspects, side = [each[k, 0] for each in paths], Side.longest(x, fetched, row)
        yield OpenCell(
            row, estimates[worst[k], outputs[k]], suspects, side, by_others[k], by_own[k]
        )
