"""Shows the margins of a box to be above 0, after cutting off the corners that no word is near.

Most of a box is far from every word. Where a margin fails at a sample of it, the heads are bounded
along that margin's gradient, which mostly gives a plane between the sample and the words. The
samples only choose the planes. What is left of the box is then bisected in the compiled kernel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched
from starfree.engines.enclosure.joint import least_over_words
from starfree.engines.enclosure.pieces import Pieces
from starfree.engines.enclosure.ranges import Ranges
from starfree.models.domains.forms.form import Form, Symbols, by_row
from starfree.models.graph import Array
from starfree.runtime.budget import Budget

_CORNERS = 24  # pairs of opposite ones, that are sampled
_STEPS = 8  # from the middle of the heads' boxes to a sample
_ROOM = 0.25  # A sample is worth a cut if its margin is below this part of that in the middle.
_NUDGE = 1e-4  # of the longest side, for a gradient


class Signs(NamedTuple):
    """By row, each `asked` entry of `sums @ result` must be above 0."""

    ranges: Ranges
    sums: Array
    asked: Array

    def at(self, rows: Array, points: Array, budget: Budget) -> Array:
        """Estimates of the margins, by row, point and entry. One that is not asked is infinite."""
        (results,) = self.ranges.estimates(points, budget)
        margins = np.nan_to_num(results @ self.sums[rows].swapaxes(1, 2), nan=-1)
        return np.where(self.asked[rows, None], margins, np.inf)


def unsigned_rows(
    x: Form, fetched: Sequence[Fetched], signs: Signs, budget: Budget
) -> tuple[Array, Form]:
    """The rows of a result of `Layer.attend` whose signs are not shown on all their words, and for
    each an estimate of its least margin, as a linear function of the symbols."""
    count, size = len(x.generators), len(x.centre)
    of_heads = np.zeros(count, bool)
    for head in fetched:
        of_heads[head.symbols] = True
    most, pieces = budget.configuration.enclosure.cuts, budget.configuration.enclosure.last_pieces
    normals, floors = np.zeros((size, most, count)), np.zeros((size, most))
    # A row is `lost` when its signs are given up. All others go to the kernel, with their cuts.
    gradients, estimates, lost = np.zeros((size, count)), np.zeros(size), np.zeros(size, bool)
    rows = np.arange(size)
    for k in range(most):
        samples = _corners(normals[rows, :k], floors[rows, :k])
        found = _weakest(x.rows(rows), rows, samples, of_heads, signs, budget)
        gradients[rows], estimates[rows] = found.gradient, found.margin
        rows, point, gradient, margin = (each[found.needs_cut] for each in (rows, *found[:3]))
        if not (len(rows) and fetched):
            break
        normals[rows, k] = normal = gradient * of_heads
        zero = np.zeros((len(rows), 1))
        along = Form(zero, normal.T[:, :, None], zero, Symbols(count))
        low = least_over_words(along, Pieces.whole(x).select(rows), fetched)[0][:, 0]
        floors[rows, k] = low
        gain = low - (normal * point).sum(1)
        estimates[rows] = margin + gain
        lost[rows] = ~(estimates[rows] > 0)
        if not len(rows := rows[~lost[rows] & (gain > 0)]):
            break
    if len(rows := np.flatnonzero(~lost)):
        cuts = np.dstack([floors, normals])[rows]
        lost[rows] = ~signs.ranges.positive(
            x.rows(rows), cuts, signs.sums[rows], signs.asked[rows], pieces, budget
        )
    rows = np.flatnonzero(lost)
    margins = estimates[rows, None], gradients[rows].T[:, :, None], np.zeros((len(rows), 1))
    return rows, Form(*margins, Symbols(count))


def _corners(normals: Array, floors: Array) -> Array:
    """By row: values of the symbols at some corners, each moved to the words' side of the cuts."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_CORNERS, normals.shape[2]))
    points = np.tile(np.vstack([signs, -signs]), (len(normals), 1, 1))
    # A move for one cut can break another, so they take three turns.
    for normal, floor in 3 * list(zip(normals.swapaxes(0, 1), floors.T, strict=True)):
        free = normal[:, None] * (points * np.sign(normal[:, None]) < 1)
        short = np.fmax(floor[:, None] - by_row(points, normal), 0)
        points = (points + free * (short / ((free**2).sum(2) + 1e-100))[:, :, None]).clip(-1, 1)
    return points


class _Weakest(NamedTuple):
    """By row: where the least margin runs short, on the way to the sample at which it is least."""

    point: Array
    gradient: Array
    margin: Array
    needs_cut: Array


def _weakest(
    x: Form, rows: Array, samples: Array, of_heads: Array, signs: Signs, budget: Budget
) -> _Weakest:
    """Far out, a margin may level off, and its gradient there tells nothing."""
    sides, each = x.generators.swapaxes(0, 1), np.arange(len(rows))
    margins = signs.at(rows, x.centre[:, None] + samples @ sides, budget)
    worst, entry = np.divmod(margins.reshape(len(rows), -1).argmin(1), margins.shape[2])
    shares = np.linspace(0, 1, _STEPS + 1)[:, None]
    way = samples[each, worst, None] * np.where(of_heads, shares, 1)
    on_way = signs.at(rows, x.centre[:, None] + way @ sides, budget)[each, :, entry]
    short = on_way <= _ROOM * np.abs(on_way[:, :1])
    is_short = np.asarray(short.any(1))
    step = np.where(is_short, short.argmax(1), _STEPS)
    point, margin = way[each, step], on_way[each, step]
    nudges = _NUDGE * np.abs(sides).max((1, 2), initial=1e-100)[:, None]
    near = (x.centre + by_row(sides.swapaxes(1, 2), point))[:, None]
    near = near + nudges[:, None] * np.eye(x.centre.shape[1])
    slopes = (signs.at(rows, near, budget)[each, :, entry] - margin[:, None]) / nudges
    return _Weakest(point, np.nan_to_num(by_row(sides, slopes)), margin, is_short)
