"""Turns a sum over several variables into a table over one, as a non-linear step needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from starfree.models.graph import Array
from starfree.models.rounding import upward
from starfree.translate.drafting.cases import TooMany, Variable
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.nearly_hard_to_brasp.tables import ALWAYS, Table, Tables, plus


class Cases(NamedTuple):
    """A vector with one row for each case of one variable."""

    variable: Variable
    table: Table


class Unbounded(Exception):
    """A number has grown past what the error bounds cover."""


def split(
    draft: ProgramDraft,
    x: Tables,
    most: int | None = None,
    simplify: Callable[[Table, Sequence[Table]], Table] = lambda sums, _: sums,
) -> Cases:
    """The variables are added in one at a time, and equal partial sums merge.

    `simplify` may change partial sums, given the tables that are still to come.
    """
    most = most or draft.budget.configuration.nearly_hard.max_cases
    variables = sorted(x.keys() - {ALWAYS}, key=lambda variable: (max(variable), variable))
    known, table = ALWAYS, _finite(x[ALWAYS])
    while variables:
        variable = variables.pop()
        pairs = draft.pairs(known, variable)
        draft.budget.check(128 * len(pairs) * table.middle.shape[1])
        left, right = np.array(pairs).T
        sums = simplify(plus(table.rows(left), x[variable].rows(right)), [x[v] for v in variables])
        known, table = merged(draft, known, variable, pairs, sums, most)
    return Cases(known, table)


def tabulated(draft: ProgramDraft, variable: Variable, table: Table) -> Cases:
    """A table over a variable, with its equal rows merged."""
    return merged(draft, ALWAYS, variable, [(0, k) for k in range(len(variable))], table)


def merged(
    draft: ProgramDraft,
    left: Variable,
    right: Variable,
    pairs: Sequence[tuple[int, int]],
    table: Table,
    most: int | None = None,
) -> Cases:
    """The table has a row for each pair of cases. Rows merge if their balls are alike."""
    settings = draft.budget.configuration.nearly_hard
    middle, radius, loose = _finite(table)
    grid = 2.0**settings.grid_bits
    snapped = np.where(radius == 0, middle, np.round(middle * grid) / grid) + 0.0  # no -0.0
    radius = upward(radius + np.abs(snapped - middle))
    keys = np.column_stack([snapped, size_class(radius.max(1, initial=0), settings.small_radius)])
    numbers: dict[bytes, int] = {}
    targets = np.array([numbers.setdefault(key.tobytes(), len(numbers)) for key in keys])
    if most and len(numbers) > most:
        raise TooMany
    order = np.argsort(targets, kind="stable")
    starts = np.searchsorted(targets[order], np.arange(len(numbers)))
    radius = np.maximum.reduceat(radius[order], starts)
    several = np.bincount(targets)[:, None] > 1
    loose = np.logical_or.reduceat(loose[order], starts) | (several & (radius != 0))
    variable = draft.grouped(left, right, dict(zip(pairs, targets.tolist(), strict=True)))
    return Cases(variable, Table(snapped[order][starts], radius, loose))


def size_class(errors: Array, small: float) -> Array:
    """The same number for all errors up to `small`, and beyond it one for each factor of 8."""
    result: Array = np.ceil(np.log2(np.maximum(errors / small, 1)) / 3)
    return result


def _finite(table: Table) -> Table:
    if not (table.magnitude < 2.0**200).all():
        raise Unbounded
    return table
