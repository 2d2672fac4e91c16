"""Activations on affine forms: a line through each entry's range, and a bound on what is left."""

from __future__ import annotations

import numpy as np

from starfree.models.activations import ACTIVATIONS, Activation, bound_between
from starfree.models.domains.forms.form import Form, above, below, midpoint
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, Precision, upward

_NEGLIGIBLE = 1e-16  # a distance from the outline that is not worth a closer look


def activate(name: str, x: Form, precision: Precision) -> Form:
    x = x.narrowed()
    slope, offset, error = linearised(name, x.low, x.high, precision, points=7)
    return x.times(slope).plus(offset).widened(error)


def linearised(
    name: str, low: Array, high: Array, precision: Precision, points: int
) -> tuple[Array, Array, Array]:
    """A slope, an offset and an error: on each range, f(x) is within the error of that line.

    More points at which f is computed make the error smaller where the range is wide.
    """
    activation, magnitude = ACTIVATIONS[name], np.maximum(-low, high)
    # Any slope is sound. Rounding can make that of a very short chord absurd, hence the limits.
    steepest = activation.slope[0][2]
    slope = np.clip((activation(high) - activation(low)) / (high - low), -steepest, steepest)
    offset, half = midpoint(*_residual(activation, slope, low, high, points))
    # A residual is a function's value less a product, at a point of the range.
    error = FLOAT64.sum_error(4, (2 + steepest) * magnitude + 1)
    if activation.curvature:
        error += sum(p.activation_error(activation, magnitude) for p in (FLOAT64, precision))
    return slope, offset, half + error


def _residual(
    activation: Activation, slope: Array, low: Array, high: Array, count: int
) -> tuple[Array, Array]:
    """The range of f(x) - slope · x: the tighter of two bounds."""
    # The outline less a line is extreme at the ends or at a kink.
    points = np.stack([low, high, *(np.clip(kink, low, high) for kink in activation.kinks)])
    residuals = activation.outline(points) - slope * points
    least, most = residuals.min(0), residuals.max(0)
    if not activation.curvature:
        return least, most
    under, over = (bound_between(gap, low, high) for gap in (activation.under, activation.over))
    least, most = below(least - under), above(most + over)

    # Between two points that are h apart, a function is within h² max|f''| / 8 of its chord.
    curved = under + over > _NEGLIGIBLE
    slope, low, high = slope[curved], low[curved], high[curved]
    points = np.minimum(low + np.linspace(0, 1, count)[:, None] * (high - low), high)
    points[-1] = high
    residuals = activation(points) - slope * points
    curvature = bound_between(activation.curvature, points[:-1], points[1:])
    bulge = upward(np.diff(points, axis=0) ** 2 * curvature / 8)
    lowest = (np.minimum(residuals[:-1], residuals[1:]) - bulge).min(0)
    highest = (np.maximum(residuals[:-1], residuals[1:]) + bulge).max(0)
    least[curved] = np.maximum(least[curved], below(lowest))
    most[curved] = np.minimum(most[curved], above(highest))
    return least, most
