"""Real activations as case splits, where each case carries a ball.

A *variable* is a tuple of exclusive, exhaustive terms. A vector has a table for each of some
variables, with a row for each case. Its value at a position is the sum of the rows of the cases
that hold there, so linear maps need no new vector of the program.

The arithmetic here is float64, and widens the radii by its own errors. It leaves a radius at 0
where it can show that nothing was rounded, since hard attention lives on exact ties.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from starfree.languages.terms import TRUE
from starfree.models.graph import Affine, Array
from starfree.models.rounding import FLOAT64, places, upward
from starfree.translate.drafting.cases import Variable

ALWAYS: Variable = (TRUE,)
_FINEST = 150  # a number with more binary places is never taken for exact


class Table(NamedTuple):
    """Cases × coordinates. Each entry is within `radius` of `middle`."""

    middle: Array
    radius: Array
    # False where the entry is one and the same number wherever its case holds, even if only a ball
    # around that number is known. Two positions of such a case tie exactly.
    loose: Array

    @property
    def low(self) -> Array:
        return -Table(-self.middle, self.radius, self.loose).high

    @property
    def high(self) -> Array:
        rounded_up = np.nextafter(self.middle + self.radius, np.inf)
        return np.where(self.radius == 0, self.middle, rounded_up)

    @property
    def magnitude(self) -> Array:
        result: Array = np.abs(self.middle) + self.radius
        return result

    def rows(self, chosen: Sequence[int] | Array) -> Table:
        return Table(*(part[chosen] for part in self))

    def columns(self, chosen: Sequence[int] | Array) -> Table:
        return Table(*(part[:, chosen] for part in self))

    def placed(self, columns: Sequence[int] | Array, width: int) -> Table:
        """These as some of the columns of a wider table, whose others are 0."""
        wide = exactly(np.zeros((len(self.middle), width)))
        for whole, part in zip(wide, self, strict=True):
            whole[:, columns] = part
        return wide

    def widened(self, error: Array) -> Table:
        """With room for an error that may differ from one position to the next."""
        return Table(self.middle, upward(self.radius + error), self.loose | (error != 0))


Tables: TypeAlias = dict[Variable, Table]  # it always has a table for ALWAYS


def exactly(values: Array) -> Table:
    middle = np.array(values, np.float64, ndmin=2)
    return Table(middle, np.zeros(middle.shape), np.zeros(middle.shape, bool))


def plus(left: Table, right: Table) -> Table:
    """Row by row. Knuth's TwoSum gives the rounding error exactly."""
    total = left.middle + right.middle
    share = total - left.middle
    error = (left.middle - (total - share)) + (right.middle - share)
    return Table(total, upward(left.radius + right.radius + abs(error)), left.loose | right.loose)


def product(table: Table, weight: Array) -> Table:
    """`weight @ row` for each row.

    It is exact where all terms are multiples of one power of two, and add up to under 2⁵² of it.
    """
    used = np.flatnonzero(table.magnitude.any(0))
    table, weight = table.columns(used), weight[:, used]
    read = np.flatnonzero(weight.any(1))
    width, weight = len(weight), weight[read].T
    sizes, reads = np.abs(weight), (weight != 0).astype(float)
    magnitude = np.abs(table.middle) @ sizes
    fineness = 2.0 ** np.minimum(places(table.middle), _FINEST) @ reads
    fineness *= 2.0 ** np.minimum(places(weight).max(0, initial=0), _FINEST)
    exact = (fineness < 2.0**_FINEST) & (magnitude * fineness < 2.0**52)
    exact &= (table.radius != 0) @ reads == 0
    exact |= (table.magnitude != 0) @ reads == 0
    radius = upward(table.radius @ sizes + FLOAT64.sum_error(len(used), magnitude))
    result = Table(table.middle @ weight, np.where(exact, 0, radius), table.loose @ reads != 0)
    return result.placed(read, width)


def hull(table: Table) -> Table:
    """One row for all, of a table whose rows have the same midpoints."""
    radius = table.radius.max(0, keepdims=True)
    several = len(table.middle) > 1
    return Table(table.middle[:1], radius, table.loose.any(0) | (several & (radius != 0)))


def total(parts: Iterable[tuple[Variable, Table]], width: int) -> Tables:
    """The sum of some tables. One whose cases all have the same midpoints joins the constant."""
    result = {ALWAYS: exactly(np.zeros(width))}
    for variable, table in parts:
        if (table.middle == table.middle[0]).all():
            variable, table = ALWAYS, hull(table)
        result[variable] = plus(result[variable], table) if variable in result else table
    return result


def width_of(x: Tables) -> int:
    return int(x[ALWAYS].middle.shape[1])


def affine(linear: Affine, x: Tables) -> Tables:
    parts = [(variable, product(table, linear.weight)) for variable, table in x.items()]
    return total([*parts, (ALWAYS, exactly(linear.bias))], len(linear.bias))


def selected(x: Tables, columns: Sequence[int] | Array) -> Tables:
    return total(((variable, t.columns(columns)) for variable, t in x.items()), len(columns))


def by_support(x: Tables) -> dict[tuple[Variable, ...], list[int]]:
    """The coordinates, grouped by the variables that their midpoints depend on."""
    variables, groups = list(x), defaultdict(list)
    varies = np.array([(table.middle != table.middle[0]).any(0) for table in x.values()])
    for column, reads in enumerate(varies.T):
        groups[tuple(variables[k] for k in np.flatnonzero(reads))].append(column)
    return groups
