"""Boxes along the principal axes of a set of vectors.

The choice of axes affects only how tight a box is. They need not even be exactly orthogonal.
"""

from __future__ import annotations

import numpy as np

from starfree.models.domains.forms.form import Form, Symbols, constant
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, upward


def principal_axes(segments: Array) -> Array:
    """Orthonormal rows, the longest axis last, for each row of a batch × segments × width array.

    A segment counts by its length and not by its square, as it does in the width of the sum.
    """
    lengths = np.sqrt(np.einsum("bsw,bsw->bs", segments, segments))[:, :, None]
    moments = (segments / (lengths + 1e-100)).swapaxes(1, 2) @ segments
    moments[~np.isfinite(moments).all(axis=(1, 2))] = 0
    return np.ascontiguousarray(np.linalg.eigh(moments)[1].swapaxes(1, 2))


def box(axes: Array, middle: Array, half: Array, magnitude: Array, symbols: Symbols) -> Form:
    """The vectors x with `axes @ x = middle + half · ε` and `|x| <= magnitude`, by row.

    It adds one symbol ε for each axis. With A for the axes, x = Aᵀ(Ax) + (I - AᵀA)x, and the last
    term goes into the slack.
    """
    width, sizes = middle.shape[1], np.abs(axes)
    defect = np.abs(np.eye(width) - axes.swapaxes(1, 2) @ axes)
    defect += FLOAT64.sum_error(width + 1, sizes.swapaxes(1, 2) @ sizes + 1)
    error = FLOAT64.sum_error(width, _combined(np.abs(middle) + half, sizes))
    slack = upward(_combined(magnitude, defect.swapaxes(1, 2)) + error)
    generators = (half[:, :, None] * axes).swapaxes(0, 1)
    return constant(_combined(middle, axes), slack, symbols).with_symbols(generators, slack)


def reduced(x: Form, count: int) -> Form:
    """A form of a new family that holds the same vectors, with only so many symbols.

    They measure the generators along their longest principal axes. The rest becomes slack.
    """
    segments = x.generators.swapaxes(0, 1)
    axes = principal_axes(segments)[:, ::-1][:, :count]
    along = segments @ axes.swapaxes(1, 2)
    half = upward(np.abs(along).sum(1))
    rest = np.abs(segments - along @ axes).sum(1)
    error = FLOAT64.sum_error(count + 2, x.radius + 2 * _combined(half, np.abs(axes)))
    generators = (half[:, :, None] * axes).swapaxes(0, 1)
    return Form(x.centre, generators, upward(x.slack + rest + error), Symbols(len(generators)))


def _combined(coefficients: Array, rows: Array) -> Array:
    """`coefficients @ rows`, for each member of the batch."""
    result: Array = (coefficients[:, None] @ rows)[:, 0]
    return result
