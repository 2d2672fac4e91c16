"""Ranges of what a position computes from a box, by branch and bound in a compiled kernel.

A piece costs a small part of what it does in `models.domains.forms`, so dozens can be afforded
for each box. In return, rounding and the activations are bounded a little more coarsely.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure import _ranges
from starfree.engines.enclosure._ranges import Code
from starfree.engines.enclosure.boxes import box, principal_axes
from starfree.models.activations import ACTIVATIONS, bound_between
from starfree.models.domains.floats import Floats
from starfree.models.domains.forms.form import Form, Symbols, midpoint
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Domain,
    Multiply,
    Normalise,
    Operation,
    Project,
    Sum,
    Tokens,
    run,
)
from starfree.models.rounding import FLOAT64, Precision
from starfree.runtime.budget import Budget

_ENDS = np.array([0.0, 1.0])  # an error that is affine in a magnitude follows from its values here
_SAMPLES = 12  # pairs of opposite points of a box, whose results choose the axes
_WORK = 2**26  # pieces × weights × symbols, between two looks at the budget


class _Step(NamedTuple):
    code: Code
    width: int
    left: int
    right: int = -1
    table: Array = np.zeros(0)
    floor: float = 0
    rate: float = 0
    eps: float = 0


class Ranges(Domain[Affine, int]):
    """The operations from `start` to the `wanted` ones. A value is the number of a form."""

    description = "the kernel of ranges"

    def __init__(
        self, start: Operation, width: int, wanted: Sequence[Operation], precision: Precision
    ) -> None:
        self._precision, self._widths, self._steps = precision, [width], list[_Step]()
        self._start, self.operations = start, wanted
        self._wanted = run(wanted, self, {start: 0})

    def _add(self, step: _Step) -> int:
        self._steps.append(step)
        self._widths.append(step.width)
        return len(self._steps)

    def _affine(self, code: Code, linear: Affine, x: int, base: int, terms: int) -> int:
        lengths = np.linalg.norm(linear.weight, axis=0)
        rows = linear.weight.T.ravel()
        table = np.concatenate([rows, linear.bias, lengths, np.abs(rows)])
        errors = self._precision.sum_error(terms, _ENDS)
        return self._add(_Step(code, len(linear.bias), x, base, table, *errors))

    def project(self, op: Project[Affine], x: int) -> int:
        return self._affine(Code.AFFINE, op.linear, x, -1, self._widths[x] + 1)

    def sum(self, op: Sum[Affine], stream: int, parts: Sequence[int]) -> int:
        for linear, x in zip(op.maps, parts, strict=True):
            stream = self._affine(Code.NAMING_AFFINE, linear, x, stream, op.terms())
        return stream

    def multiply(self, op: Multiply, left: int, right: int) -> int:
        floor, rate = self._precision.sum_error(2, _ENDS)
        return self._add(_Step(Code.MULTIPLY, self._widths[left], left, right, _ENDS, floor, rate))

    def activate(self, op: Activate, x: int) -> int:
        table, distance = polygon(op.activation)
        floor, rate = self._precision.activation_error(ACTIVATIONS[op.activation], _ENDS)
        step = _Step(Code.ACTIVATE, self._widths[x], x, -1, table.ravel(), floor + distance, rate)
        return self._add(step)

    def normalise(self, op: Normalise[Affine], x: int) -> int:
        width, offsets = self._widths[x], 2.0 ** np.arange(_ranges.OFFSETS)[:, None]
        errors, least = np.zeros((len(offsets), width)), np.array(_ranges.LEAST_DEVIATION)
        if self._precision is not FLOAT64:
            errors = self._precision.norm_error(op, errors + math.inf, offsets, least)
        table = np.vstack([op.gain.weight * math.sqrt(width), op.gain.bias, errors]).ravel()
        code = Code.LAYER_NORM if op.kind == "layer" else Code.RMS_NORM
        return self._add(_Step(code, width, x, table=table, eps=op.eps))

    def positive(
        self, x: Form, cuts: Array, sums: Array, asked: Array, pieces: int, budget: Budget
    ) -> Array:
        """By row: whether each `asked` entry of `sums[row] @ result` is shown to be above 0.

        That need only hold where the symbols ε have `cut[0] <= cut[1:] @ ε` for the row's cuts.
        """
        goals = np.hstack([np.full(asked.shape, np.inf), np.where(asked, 0, np.inf)])
        cuts = np.where(np.isfinite(cuts).all(axis=2, keepdims=True), cuts, 0)
        tops, _ = self._tops(x, cuts, [sums], goals, np.ones_like(goals), pieces, True, budget)
        return np.asarray(((tops[:, asked.shape[1] :] < 0) | ~asked).all(axis=1))

    def boxes(self, x: Form, pieces: int, budget: Budget) -> list[Form]:
        """For each wanted operation, a box of a new family, whose longest side comes first."""
        settings = budget.configuration.enclosure
        all_axes, all_along, all_allowed = [], [], []
        for points in map(np.nan_to_num, self._samples(x, budget)):
            middle = points.mean(1, keepdims=True)
            all_axes.append(axes := principal_axes(points - middle)[:, ::-1])
            all_along.append(along := points @ axes.swapaxes(1, 2))
            size = np.ptp(along, axis=1).max(1) + settings.negligible * np.linalg.norm(
                middle[:, 0], axis=1
            )
            all_allowed.append(
                np.broadcast_to(settings.tolerance * size[:, None], along[:, 0].shape)
            )
        along, allowed = np.concatenate(all_along, axis=2), np.hstack(all_allowed * 2) + 1e-100
        goals = np.hstack([along.max(1), -along.min(1)]) + allowed
        no_cuts = np.zeros((len(goals), 0, 1))
        tops, sizes = self._tops(x, no_cuts, all_axes, goals, allowed, pieces, False, budget)
        high, low = np.hsplit(tops, 2)
        middles, halves = (self._by_operation(each) for each in midpoint(-low, high))
        return [
            box(axes, middle, half, np.broadcast_to(sizes[:, None], half.shape), Symbols())
            for axes, middle, half in zip(all_axes, middles, halves, strict=True)
        ]

    def _by_operation(self, entries: Array) -> list[Array]:
        return np.split(entries, np.cumsum([self._widths[k] for k in self._wanted[:-1]]), axis=-1)

    def _samples(self, x: Form, budget: Budget) -> list[Array]:
        """The results at some corners of the boxes, as rows × corners × width."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_SAMPLES, len(x.generators)))
        corners = x.centre[:, None] + np.vstack([signs, -signs]) @ x.generators.swapaxes(0, 1)
        return self.estimates(corners, budget)

    def estimates(self, points: Array, budget: Budget) -> list[Array]:
        """The results at rows × points × width, in plain floats."""
        return run(self.operations, Floats(Tokens(None, None, None), budget), {self._start: points})

    def _tops(
        self,
        x: Form,
        cuts: Array,
        directions: Sequence[Array],
        goals: Array,
        tolerances: Array,
        pieces: int,
        strict: bool,
        budget: Budget,
    ) -> tuple[Array, Array]:
        """See `Machine.tops`. For each wanted operation, `directions` is rows × count × width."""
        symbols = len(x.generators)
        machine = _ranges.Machine(self._steps, self._widths[0], symbols, self._precision.largest)
        boxes = np.concatenate([x.centre[None], x.slack[None], x.generators]).swapaxes(0, 1).copy()
        outputs = np.column_stack([self._wanted, [each.shape[1] for each in directions]])
        flat = np.hstack([each.swapaxes(1, 2).reshape(len(each), -1) for each in directions]).copy()
        work = (symbols + 4) * sum(len(step.table) for step in self._steps)  # of one piece
        given = boxes, cuts, outputs, flat, goals, tolerances, pieces, strict
        return machine.tops(*given, budget.check, 1 + _WORK // (work + 1))


@cache
def polygon(name: str) -> tuple[Array, float]:
    """Knots, values and slopes of a polygon that is near the activation everywhere, and how near.

    The knots are some points of a grid, closer where the function bends more. Beyond the grid the
    polygon is the activation's outline.
    """
    activation, step, end = ACTIVATIONS[name], 2.0**-9, 64
    grid = np.arange(-end - 1, end + 1 + step, step)
    values = np.where(np.abs(grid) < end, activation(grid), activation.outline(grid))
    bends = np.sqrt(np.abs(np.diff(values, 2))).cumsum() // 2.0**-6
    kept = np.pad(np.diff(bends, prepend=0) > 0, 1) | np.isin(grid, [*activation.kinks, end, -end])
    kept[0] = kept[-1] = True
    knots, heights = grid[kept], values[kept]
    distance = np.abs(np.interp(grid, knots, heights) - values).max()
    distance += step**2 / 8 * (activation.curvature[0][2] if activation.curvature else 0)
    tails = np.array([-np.inf, end]), np.array([-end, np.inf])
    distance += sum(bound_between(gap, *tails).max() for gap in (activation.under, activation.over))
    distance += 2.0**-30  # float64's errors in the values, the slopes, and the use of both
    return np.array([knots[:-1], heights[:-1], np.diff(heights) / np.diff(knots)]), float(distance)
