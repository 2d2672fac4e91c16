"""A feed-forward network, case by case.

Hidden units that read the same variables are split together, and what they write is one new
variable. Within a case ReLU is linear, so the errors of the inputs pass through the Jacobian of
the whole group. They then cancel in a step like relu(4x - 1) - relu(4x - 2), as in the model.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.models.activations import ACTIVATIONS
from starfree.models.domains import balls
from starfree.models.graph import Affine, Array
from starfree.models.rounding import FLOAT32, FLOAT64, Precision, upward
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.roundoff import (
    WeightedSum,
    bias_of,
    products_of,
    rounded,
)
from starfree.translate.nearly_hard_to_brasp.splits import Cases, split, tabulated
from starfree.translate.nearly_hard_to_brasp.tables import ALWAYS, Table, Tables, exactly


class Hidden(NamedTuple):
    """`activation(up(x))`. It is put off until the map that reads it is known."""

    x: Tables
    up: Affine
    activation: str | None = None  # until then this is just `up(x)`


def feed_forward(
    draft: ProgramDraft, hidden: Hidden, down: Affine, precision: Precision
) -> tuple[Tables, list[WeightedSum]]:
    """`down(hidden)`, and the products that it sums. The caller adds their roundoff."""
    x, up, activation = hidden
    assert activation is not None
    # Of the input, the midpoints go through `up`. The radii stay apart, for the Jacobian.
    inner = tables.affine(up, {v: exactly(table.middle) for v, table in x.items()})
    inner = rounded(inner, products_of(up, x), precision)
    errors = {v: t._replace(middle=np.zeros_like(t.middle)) for v, t in x.items()}
    parts, products = [(ALWAYS, exactly(down.bias))], [bias_of(down)]
    for units in tables.by_support(inner).values():
        draft.budget.check()
        if not (units := [unit for unit in units if down.weight[:, unit].any()]):
            continue
        reading, writing = up.weight[units], down.weight[:, units]
        read, written = np.flatnonzero(reading.any(0)), np.flatnonzero(writing.any(1))
        group = _Group(reading[:, read], activation, writing[written], precision)
        read_errors = {v: table.columns(read) for v, table in errors.items()}
        (variable, table), values = group.run(draft, tables.selected(inner, units), read_errors)
        parts.append((variable, table.placed(written, len(down.bias))))
        products.append(WeightedSum(writing, [values]))
    return tables.total(parts, len(down.bias)), products


class _Group:
    """Some hidden units. Its tables have a column for each, and then the errors of their inputs."""

    def __init__(self, up: Array, activation: str, down: Array, precision: Precision) -> None:
        self._up, self._activation, self._down, self._precision = up, activation, down, precision
        self._units, self._inputs = np.split(np.arange(sum(up.shape)), [len(up)])
        self._spread = np.zeros(len(up))  # the most that the inputs' errors move each unit

    def run(self, draft: ProgramDraft, inner: Tables, errors: Tables) -> tuple[Cases, Table]:
        """What the units write, and a table of the values that they take."""
        width = sum(self._up.shape)
        errors = {v: table for v, table in errors.items() if table.radius.any()}
        for table in errors.values():
            self._spread += np.abs(self._up) @ table.radius.max(0)
        both = {v: table.placed(self._units, width) for v, table in inner.items()}
        for variable, table in errors.items():
            if variable not in both:
                variable, table = ALWAYS, tables.hull(table)
            both[variable] = tables.plus(both[variable], table.placed(self._inputs, width))
        variable, table = split(draft, both, simplify=self._without_dead_units)
        result, hidden = self._written(table.columns(self._units), table.columns(self._inputs))
        return tabulated(draft, variable, result), hidden

    def _without_dead_units(self, sums: Table, to_come: Sequence[Table]) -> Table:
        """Give one value to a unit that is sure to end below 0, which keeps a wide AND small."""
        if self._activation != "relu":
            return sums
        highs = [table.columns(self._units).high.max(0) for table in to_come]
        rise, size = sum(highs, self._spread), sum(map(np.abs, highs), self._spread)
        dead = np.zeros(sums.middle.shape, bool)
        dead[:, self._units] = sums.columns(self._units).high + rise < -(2.0**-26) * size
        floor = np.pad(-np.ceil(2 * size + 1), (0, len(self._inputs)))
        return Table(np.where(dead, floor, sums.middle), sums.radius * ~dead, sums.loose & ~dead)

    def _written(self, inner: Table, errors: Table) -> tuple[Table, Table]:
        whole = tables.plus(inner, tables.product(errors, self._up))
        if self._activation != "relu":
            ball = balls.activate(self._activation, balls.Ball(*whole[:2]), self._precision)
            is_zero = (whole.magnitude == 0) & (not ACTIVATIONS[self._activation].error_floor)
            loose = (whole.loose | (self._precision is FLOAT32)) & ~is_zero
            hidden = Table(ball.middle, np.where(is_zero, 0, ball.radius), loose)
            return tables.product(hidden, self._down), hidden
        alive = whole.high > 0
        linear = alive & (whole.low >= 0)
        hidden = Table(np.maximum(whole.middle, 0), whole.radius * alive, whole.loose & alive)
        own_errors = hidden._replace(radius=np.where(linear, inner.radius, hidden.radius))
        middle, radius, _ = tables.product(own_errors, self._down)
        radius = upward(radius + self._through_jacobian(linear, errors.radius))
        return Table(middle, radius, (hidden.loose @ (self._down != 0).T) & (radius != 0)), hidden

    def _through_jacobian(self, linear: Array, errors: Array) -> Array:
        """For each case, what the inputs' errors come to by way of the units that are `linear`."""
        result = np.zeros((len(linear), len(self._down)))
        alike: dict[bytes, list[int]] = {}
        for case in np.flatnonzero(errors.any(1)).tolist():
            alike.setdefault(linear[case].tobytes(), []).append(case)
        for cases in alike.values():
            on = linear[cases[0]]
            jacobian = tables.product(exactly(self._down[:, on]), self._up[on].T).magnitude
            moved = errors[cases] @ jacobian.T
            result[cases] = moved + FLOAT64.underflow * ((errors[cases] != 0) @ (jacobian != 0).T)
        return result
