"""ReLU and GELU on affine forms: a line through each entry's range, and a bound on what is left."""

from __future__ import annotations

import numpy as np

from starfree.engines.enclosure.forms import Form, above, below, midpoint
from starfree.models.graph import Array
from starfree.models.rounding import (
    FLOAT64,
    GELU_SLOPE,
    Precision,
    gelu,
    gelu_error,
    upward,
)

# Facts about both GELUs, which the tests prove in ball arithmetic.
CURVATURE = 0.8  # |f''| is at most this everywhere,
BEND, FAR_CURVATURE = 2.9, 0.05  # and at most the second where |x| is at least the first.
STRAIGHT, STRAIGHT_ERROR = 9.0, 1e-17  # Where |x| is at least the first, f is so near to ReLU.
DIP = 0.171  # Everywhere, ReLU - DIP <= f <= ReLU.

_STEPS = np.linspace(0, 1, 7)[:, None]


def activate(activation: str, x: Form, precision: Precision) -> Form:
    low, high = x.low, x.high
    if activation == "relu":
        slope = _chord(low, high, np.maximum(low, 0), np.maximum(high, 0))
        least, most = _relu_residual(slope, low, high)
    else:
        slope = _chord(low, high, gelu(activation, low), gelu(activation, high))
        least, most = _gelu_residual(activation, slope, low, high)
    # A residual is a function's value less a product, at a point of the range.
    error = FLOAT64.sum_error(4, 3 * x.magnitude + 1)
    if activation != "relu":
        error += gelu_error(x.magnitude, FLOAT64) + gelu_error(x.magnitude, precision)
    middle, half = midpoint(least, most)
    return x.times(slope).plus(middle).widened(half + error)


def _chord(low: Array, high: Array, at_low: Array, at_high: Array) -> Array:
    """Any slope is sound. Rounding can make that of a very short chord absurd, hence the limits."""
    result: Array = np.clip((at_high - at_low) / (high - low), 1 - GELU_SLOPE, GELU_SLOPE)
    return result


def _relu_residual(slope: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The range of ReLU(x) - slope · x, whose extremes are at the ends and at the kink."""
    points = np.stack([low, np.clip(0, low, high), high])
    residuals = np.maximum(points, 0) - slope * points
    return residuals.min(0), residuals.max(0)


def _gelu_residual(activation: str, slope: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The range of GELU(x) - slope · x: the tighter of two bounds."""
    least, most = _relu_residual(slope, low, high)
    straight = (low >= STRAIGHT) | (high <= -STRAIGHT)
    least = below(least - np.where(straight, STRAIGHT_ERROR, DIP))

    # Between two points that are h apart, a function is within h² max|f''| / 8 of its chord.
    curved = ~straight
    slope, low, high = slope[curved], low[curved], high[curved]
    points = np.minimum(low + _STEPS * (high - low), high)
    points[-1] = high
    residuals = gelu(activation, points) - slope * points
    far = (points[:-1] >= BEND) | (points[1:] <= -BEND)
    bulge = upward(np.diff(points, axis=0) ** 2 * np.where(far, FAR_CURVATURE, CURVATURE) / 8)
    lowest = (np.minimum(residuals[:-1], residuals[1:]) - bulge).min(0)
    highest = (np.maximum(residuals[:-1], residuals[1:]) + bulge).max(0)
    least[curved] = np.maximum(least[curved], below(lowest))
    most[curved] = np.minimum(most[curved], above(highest))
    return least, most
