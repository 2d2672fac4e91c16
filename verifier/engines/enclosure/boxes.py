"""Boxes along the principal axes of a set of vectors.

The choice of axes affects only how tight a box is. They need not even be exactly orthogonal.
"""

from __future__ import annotations

import numpy as np

from starfree.models.domains.forms.form import Form, Symbols, by_row, constant, midpoint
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
    error = FLOAT64.sum_error(width, by_row(sizes.swapaxes(1, 2), np.abs(middle) + half))
    slack = upward(by_row(defect, magnitude) + error)
    generators = (half[:, :, None] * axes).swapaxes(0, 1)
    centre = by_row(axes.swapaxes(1, 2), middle)
    return constant(centre, slack, symbols).with_symbols(generators, slack)


def hull(x: Form) -> Form:
    """A box that holds each row. It is of a new family, and its longest side comes first."""
    axes = np.ascontiguousarray(principal_axes(x.generators.swapaxes(0, 1))[:, ::-1])
    # The slack stays as it is. Turned to the axes and back, it would grow.
    bare = Form(x.centre, x.generators, np.zeros_like(x.slack), x.symbols)
    along = bare.mapped_by_row(axes)
    return box(axes, *midpoint(along.low, along.high), bare.magnitude, Symbols()).widened(x.slack)
