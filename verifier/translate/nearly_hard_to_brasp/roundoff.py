"""What float32 adds to the error of a sum of linear maps, over all cases at once.

`rounding.py` bounds that by the number of the addends and the sum of their sizes. Both are taken
case by case, since adding an exact 0 rounds nothing: a wide map of a one-hot vector is as accurate
as a narrow one. The greatest error then goes to all cases, so that it keeps no equal ones apart.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from starfree.models.graph import Affine, Array
from starfree.models.rounding import FLOAT32, FLOAT64, Precision, places, upward
from starfree.translate.nearly_hard_to_brasp.splits import Unbounded
from starfree.translate.nearly_hard_to_brasp.tables import ALWAYS, Table, Tables, exactly


class WeightedSum(NamedTuple):
    """A weight times the vector that some tables hold, as a part of a sum."""

    weight: Array
    tables: Iterable[Table]


class Addends(NamedTuple):
    """The terms of a `WeightedSum`, for each coordinate of its result and at any position."""

    size: Array  # their absolute values add up to no more than this
    most: Array  # that are not 0
    places: Array  # that they need after the binary point; infinite if one is not known exactly


def products_of(linear: Affine, x: Tables) -> list[WeightedSum]:
    return [WeightedSum(linear.weight, x.values()), bias_of(linear)]


def bias_of(linear: Affine) -> WeightedSum:
    return WeightedSum(linear.bias[:, None], [exactly(np.ones(1))])


def addends(product: WeightedSum) -> Addends:
    weight = product.weight
    size, most, finest = np.zeros((3, len(weight)))
    needed = np.full(weight.shape[1], -1.0)  # stays negative where the vector is always 0
    for table in product.tables:
        used = np.flatnonzero(table.magnitude.any(0))
        table, factors = table.columns(used), np.abs(weight[:, used]).T
        if not table.magnitude.max(initial=0) <= FLOAT32.largest:
            raise Unbounded
        size += (table.magnitude @ factors).max(0)
        most += ((table.magnitude != 0) @ (factors != 0).astype(float)).max(0)
        own = np.where(table.radius == 0, places(table.middle), np.inf).max(0)
        needed[used] = np.maximum(needed[used], own)
    rows, columns = np.nonzero(weight * (needed >= 0))
    np.maximum.at(finest, rows, places(weight[rows, columns]) + needed[columns])
    most = np.minimum(most, np.bincount(rows, minlength=len(weight)))
    return Addends(upward(size) + FLOAT64.underflow * most, most, finest)


def rounded(total: Tables, products: Iterable[WeightedSum], precision: Precision) -> Tables:
    """The real sum of these products, with room for the error of computing it in any order."""
    if precision is not FLOAT32:
        return total
    sizes, counts, finest = zip(*map(addends, products), strict=True)
    size, terms = upward(np.sum(sizes, 0)), np.sum(counts, 0)
    if not size.max(initial=0) <= FLOAT32.largest:
        raise Unbounded
    inexact, error = ~FLOAT32.sums_exactly(np.max(finest, 0), size), np.zeros(size.shape)
    for count in np.unique(terms[inexact]).tolist():
        alike = inexact & (terms == count)
        error[alike] = FLOAT32.sum_error(int(count), size[alike])
    return total | {ALWAYS: total[ALWAYS].widened(error)}
