"""Boxes whose longest side is one sum along the prefix, which is the same at every cell.

Heads that spread their weight widely fetch nearly the same sum at all positions, each time with
another factor. That sum is only fitted, and no bound rests on how well: what it leaves out makes
the other sides of the box. A part of such a box is also a part of its cell's bundle in the lattice.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure import _paths
from starfree.engines.enclosure.boxes import box, principal_axes
from starfree.engines.enclosure.joint import ROUNDING, Steps
from starfree.engines.enclosure.layers import Layer
from starfree.engines.enclosure.ranges import Ranges
from starfree.engines.enclosure.regions import Parts
from starfree.engines.enclosure.trellis import Trellis
from starfree.models.domains.forms.form import Form, Symbols, by_row, midpoint, stacked
from starfree.models.graph import Array
from starfree.models.rounding import upward
from starfree.runtime.budget import Budget

_ROUNDS = 8  # of alternating least squares
# What is missed because weights add up unevenly counts so many times, since there the heads' own
# boxes do better.
_UNEVEN = 30
# The directions in which the first three symbols are bounded together. They are exact numbers.
_NORMALS = np.array([each for each in product(range(-3, 4), repeat=3) if math.gcd(*each) == 1])
_NORMALS_AT_ONCE = 32


class _Terms(NamedTuple):
    """By row: on each of its words, the stream is in `rest`, plus the sum of the `vectors` of the
    cells on the word's path, plus the `errors` times numbers in [-1, 1]."""

    usable: Array
    rest: Form
    vectors: Array  # rows × cells × width
    errors: Array  # rows × symbols of the heads × width
    size: Array  # rows × width: at least the sum of all that the vectors were computed from

    @staticmethod
    def of(layer: Layer, cells: Array, budget: Budget) -> _Terms:
        """A symbol of a head's box is a sum over Z, and Z is near the middle m of its range:
        ε = S / Z = S / m + ε · (1 - Z / m)."""
        x, fetched = layer.attend(cells, usable := layer.trellis.paths_of(cells), budget)
        # Its callers make a few arrays like the vectors, and one for some of the normals.
        budget.check(8 * usable.size * (6 * x.centre.shape[1] + _NORMALS_AT_ONCE))
        vectors, errors, size = np.zeros((*fetched[0].view.seen.shape, x.centre.shape[1])), [], 0
        others = np.ones(len(x.generators), bool)
        for head, steps, error, weights in map(Steps.of, fetched):
            middle, half = midpoint(weights.least, weights.most)
            sides = x.generators[head.symbols].swapaxes(0, 1) / middle[:, None]
            vectors += steps @ sides
            errors.append(upward(error + half)[:, :, None] * sides)
            size = size + np.abs(steps).sum(1, keepdims=True) @ np.abs(sides)
            others[head.symbols] = False
        rest = Form(x.centre, x.generators[others], x.slack, Symbols()).leading(0)
        slots = layer.slots.of[: usable.shape[1]].clip(max=vectors.shape[1] - 1)
        vectors = vectors[:, slots] * usable[:, :, None]
        return _Terms(usable, rest, vectors, np.hstack(errors), np.asarray(size)[:, 0])


def sum_regions(layer: Layer, following: Ranges, budget: Budget) -> SumRegions | None:
    """None, unless one sum explains most of the width of the boxes."""
    trellis, settings = layer.trellis, budget.configuration.enclosure
    if trellis.whole is not None or not layer.heads or len(trellis) > settings.summed_cells:
        return None
    # By two cells: how far taking the second moves the first's stream along its longest axis, and
    # whether the second is on a path to the first. The fit is effects ≈ outer(factors, steps).
    budget.check(36 * len(trellis) ** 2)
    effects, known = np.zeros((len(trellis), len(trellis))), np.zeros((len(trellis),) * 2, bool)
    errors, slopes = 0.0, np.zeros(len(trellis))  # of the next layer's inputs, along that axis
    for cells in layer.batches(budget):
        terms = _Terms.of(layer, cells, budget)
        choices, size = _choices(trellis, cells, terms), terms.usable.shape[1]
        effects[cells, :size] = own = by_row(choices, axis := principal_axes(choices)[:, -1])
        reach = np.abs(own).sum(1, keepdims=True) / 2
        points = (
            terms.rest.centre[:, None] + np.linspace(-1, 1, 5)[:, None] * (reach * axis)[:, None]
        )
        changes = np.diff(np.dstack(following.estimates(points, budget)), axis=1)
        slopes[cells] = np.linalg.norm(changes, axis=2).sum(1) / (reach[:, 0] + 1e-100)
        known[cells, :size] = terms.usable
        errors += np.linalg.norm(terms.errors, axis=2).sum()
    np.fill_diagonal(known, False)
    steps = effects[(np.abs(effects).sum(1) * known.sum(1)).argmax()]
    # The fit is closest where prefixes are long, and where the next layer is steep. At a cell with
    # next to no width, that slope is only noise.
    slopes = np.nan_to_num(slopes)
    weights = (slopes.clip(max=np.quantile(slopes, 0.95)) ** 2 * trellis.position) ** 2
    for _ in range(_ROUNDS):
        factors = effects @ steps / (known @ steps**2 + 1e-100)
        steps = (weights * factors) @ effects / ((weights * factors**2) @ known + 1e-100)
    missed = np.abs(effects - np.outer(factors, steps) * known).sum() + _UNEVEN * errors
    if not missed < settings.missed_by_sum * np.abs(effects).sum():
        return None
    steps = np.nan_to_num(steps / np.abs(steps).sum())
    return SumRegions(layer, np.round(steps * settings.sums), budget)


def _choices(trellis: Trellis, cells: Array, terms: _Terms) -> Array:
    """By row and earlier cell: how much more a path through that cell has summed at its target
    than the average path to that node. These guide the fit, and no bound rests on them."""
    result = np.nan_to_num(terms.vectors).swapaxes(0, 1).copy()
    means = np.zeros((trellis.nodes, *result.shape[1:]))
    trellis = trellis.select(np.arange(len(result)))
    entering = np.bincount(trellis.target)[:, None, None]
    for own in trellis.by_position():
        targets = trellis.target[own]
        result[own] += means[trellis.source[own]]
        np.add.at(means, targets, result[own] / entering[targets])
        result[own] -= means[targets]
    before = terms.usable & (np.arange(len(result)) != cells[:, None])
    return np.where(before[:, :, None], result.swapaxes(0, 1), 0)


class SumRegions:
    """The first symbol goes from the least to the greatest sum of the `steps` before a cell."""

    def __init__(self, layer: Layer, steps: Array, budget: Budget) -> None:
        self._trellis, self._steps = layer.trellis.summing(steps), steps
        found = [self._enclosed(c, _Terms.of(layer, c, budget)) for c in layer.batches(budget)]
        self.boxes = stacked([form for form, _ in found])
        self._tops = np.vstack([tops for _, tops in found])  # by cell, along each of the normals

    def _enclosed(self, cells: Array, terms: _Terms) -> tuple[Form, Array]:
        """The boxes of these cells, and upper bounds on each of `_NORMALS` times the symbols."""
        trellis, (_, size, width) = self._trellis, terms.vectors.shape

        def extremes(numbers: Array) -> tuple[Array, Array]:
            graph = trellis.source, trellis.target, trellis.position, np.arange(size), trellis.nodes
            low, high = _paths.extreme_sums(*graph, terms.usable.view(np.uint8), numbers)
            return low + 0 * numbers.sum(1), high + 0 * numbers.sum(1)  # so that a NaN stays

        # Each vector is its cell's step times the row's `factor`, plus what is `left`.
        before = terms.usable & (np.arange(size) != cells[:, None])
        steps = (self._steps[:size] * before)[..., None]
        choices = _choices(trellis, cells, terms)
        factor = steps.swapaxes(1, 2) @ choices / ((steps**2).sum(1, keepdims=True) + 1e-100)
        axes = np.ascontiguousarray(principal_axes(choices - steps * factor)[:, ::-1])
        across, left = axes.swapaxes(1, 2), terms.vectors - steps * factor
        magnitude = terms.size + (np.abs(steps) * np.abs(factor)).sum(1)
        magnitude += np.abs(terms.errors).sum(1)
        error = np.abs(terms.errors @ across).sum(1) + ROUNDING * by_row(np.abs(axes), magnitude)

        # The symbols, each as a sum along the path less its middle, over its half.
        numbers = np.dstack([steps, left @ across])
        error = np.pad(upward(error), ((0, 0), (1, 0)))
        low, high = extremes(numbers)
        middle, half = midpoint(low - error, high + error)
        half[:, 0] = np.maximum((high - low)[:, 0] / 2, 0.5)
        own = box(axes, middle[:, 1:], half[:, 1:], upward(magnitude), Symbols())
        centre = terms.rest.centre + own.centre + middle[:, :1] * factor[:, 0]
        slack = terms.rest.slack + own.slack + ROUNDING * (magnitude + terms.rest.magnitude)
        generators = np.concatenate([(half[:, :1] * factor[:, 0])[None], own.generators])

        count = min(_NORMALS.shape[1], width + 1)
        normals = _NORMALS.T[:count] / half[:, :count, None]
        sizes = np.abs(numbers).sum(1) + np.abs(middle) + half
        loose = ((error + ROUNDING * sizes)[:, None, :count] @ np.abs(normals))[:, 0]
        groups = np.array_split(normals, len(_NORMALS) // _NORMALS_AT_ONCE, axis=2)
        tops = np.hstack([extremes(numbers[:, :, :count] @ group)[1] for group in groups])
        tops -= (middle[:, None, :count] @ normals)[:, 0]
        return Form(centre, generators, upward(slack), Symbols()), tops + upward(loose)

    def shrink(self, parts: Parts) -> None:
        """A bound on normal · symbols bounds each term, given the least that the others can be."""
        count = min(_NORMALS.shape[1], parts.low.shape[1])
        normals, low, high = _NORMALS[:, :count], parts.low[:, :count], parts.high[:, :count]
        least = np.minimum(normals * low[:, None], normals * high[:, None])
        spare = (self._tops[parts.cell] - least.sum(2) + ROUNDING)[:, :, None]
        ends = (spare + least) / normals
        high[:] = np.fmin(high, np.fmin.reduce(np.where(normals > 0, ends, np.inf), axis=1))
        low[:] = np.fmax(low, np.fmax.reduce(np.where(normals < 0, ends, -np.inf), axis=1))
        parts.allowed[self._bundles(parts)[:, 2] < 1] = False

    def trellis(self, parts: Parts) -> Trellis:
        trellis = self._trellis.select(parts.cell)
        assert trellis.lattice
        return replace(trellis, lattice=trellis.lattice._replace(bundles=self._bundles(parts)))

    def _bundles(self, parts: Parts) -> Array:
        """Of each part's cell, the edges whose sums are in its range of the first symbol."""
        assert self._trellis.lattice
        source, target, count = self._trellis.lattice.bundles[parts.cell].T
        middle, half = (count - 1) / 2, np.maximum((count - 1) / 2, 0.5)
        first = np.ceil(middle + half * parts.low[:, 0] - 1e-6).clip(0, count)
        last = np.floor(middle + half * parts.high[:, 0] + 1e-6).clip(-1, count - 1)
        bundles = source + first, target + first, last + 1 - first
        return np.column_stack(bundles).astype(np.int64)
