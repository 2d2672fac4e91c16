"""What float32 adds to the error of a linear map, over all cases at once.

A sum is exact, in any order, if its terms are multiples of one power of two and add up to fewer
than 2²⁴ of it. Otherwise `rounding.py` bounds its error. Terms with the weight 0 add none.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.models.graph import Affine, Array
from starfree.models.rounding import FLOAT32, upward
from starfree.translate.nearly_hard_to_brasp.splits import Unbounded
from starfree.translate.nearly_hard_to_brasp.tables import ALWAYS, Sum, places

_MOST_PLACES = 100  # with more, a number might be subnormal


class Extent(NamedTuple):
    """Of each coordinate of a vector, in every case."""

    magnitude: Array
    places: Array  # that it needs after the binary point; infinite if it is not known exactly


def extent(x: Sum) -> Extent:
    tables = x.values()
    high = np.sum([table.high.max(0) for table in tables], 0)
    low = np.sum([table.low.min(0) for table in tables], 0)
    sizes = np.sum([table.magnitude.max(0) for table in tables], 0)
    needed = [np.where(t.radius == 0, places(t.middle), np.inf).max(0) for t in tables]
    return Extent(np.maximum(high, -low) + (upward(sizes) - sizes), np.max(needed, 0))


def joined(extents: Sequence[Extent]) -> Extent:
    return Extent(*map(np.concatenate, zip(*extents, strict=True)))


def roundoff(linear: Affine, x: Extent) -> Array:
    """For each coordinate of `weight @ x + bias`, a bound on what float32 adds to its error."""
    rows, columns = np.nonzero(linear.weight * (x.magnitude != 0))
    weights, count = linear.weight[rows, columns], len(linear.bias)
    sizes = np.abs(weights) * x.magnitude[columns]
    magnitude = upward(np.bincount(rows, sizes, count) + np.abs(linear.bias))
    if not max(magnitude.max(initial=0), x.magnitude.max(initial=0)) <= FLOAT32.largest:
        raise Unbounded
    needed = places(linear.bias).astype(float)
    np.maximum.at(needed, rows, places(weights) + x.places[columns])
    exact = (needed <= _MOST_PLACES) & (magnitude < 2.0 ** (FLOAT32.digits - needed))
    terms, error = np.bincount(rows, minlength=count) + 1, np.zeros(count)
    for number in np.unique(terms).tolist():
        error[terms == number] = FLOAT32.sum_error(number, magnitude[terms == number])
    return np.where(exact, 0, error)


def widened(x: Sum, error: Array) -> Sum:
    return x | {ALWAYS: x[ALWAYS].widened(error)}
