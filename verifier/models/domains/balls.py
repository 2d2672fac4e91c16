"""The steps of a transformer on balls: float64 midpoints, each with a proved radius.

Each step returns a ball that holds the real result for every argument in the given balls, however
wide. With `FLOAT32` it also holds every float32 result, in any order of summation. Vectors lie
along the last axis, and any axes before it are a batch. A radius that is infinite or NaN says that
nothing is known, so callers run under `np.errstate(all="ignore")` and test with `>` and `<`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Affine, Array, Norm
from starfree.models.rounding import (
    FLOAT64,
    GELU_SLOPE,
    Precision,
    gelu,
    gelu_error,
    upward,
)

# Left of each point, the |derivative| of either GELU is below the number beside it.
_GELU_SLOPES = ((0.0, 0.51), (-0.5, 0.14), (-3.0, 0.013))


class Ball(NamedTuple):
    """The numbers within `radius` of `middle`, entry by entry."""

    middle: Array
    radius: Array

    @property
    def magnitude(self) -> Array:
        """The greatest absolute value in the ball, up to one rounding."""
        result: Array = np.abs(self.middle) + self.radius
        return result

    @property
    def transposed(self) -> Ball:
        return Ball(self.middle.swapaxes(-1, -2), self.radius.swapaxes(-1, -2))


def point(values: Array) -> Ball:
    return Ball(np.asarray(values, np.float64), np.zeros(values.shape))


def between(low: Array, high: Array) -> Ball:
    """A ball that holds an interval."""
    middle = (low + high) / 2
    return Ball(middle, upward(np.maximum(high - middle, middle - low)))


def add(parts: Sequence[Ball], precision: Precision = FLOAT64, among: int = 0) -> Ball:
    """The sum. `among` counts further terms that may be mixed into the same summation."""
    middle, radius = (sum(arrays[1:], arrays[0]) for arrays in zip(*parts, strict=True))
    magnitude = sum((np.abs(part.middle) for part in parts), radius)
    return Ball(middle, upward(radius + precision.sum_error(len(parts) + among, magnitude)))


def affine(linear: Affine, x: Ball, precision: Precision = FLOAT64, among: int = 0) -> Ball:
    """`weight @ x + bias`, with `among` as in `add`."""
    sizes = np.abs(linear.weight).T
    magnitude = x.magnitude @ sizes + np.abs(linear.bias)
    error = precision.sum_error(len(sizes) + 1 + among, magnitude)
    return Ball(x.middle @ linear.weight.T + linear.bias, upward(x.radius @ sizes + error))


def matmul(left: Ball, right: Ball, precision: Precision = FLOAT64, among: int = 0) -> Ball:
    """`left @ right`, with `among` as in `add`."""
    sizes = right.magnitude
    spread = left.radius @ sizes + np.abs(left.middle) @ right.radius
    error = precision.sum_error(left.middle.shape[-1] + among, left.magnitude @ sizes)
    return Ball(left.middle @ right.middle, upward(spread + error))


def multiply(left: Ball, right: Ball, precision: Precision = FLOAT64) -> Ball:
    """The product, entry by entry."""
    spread = left.radius * right.magnitude + np.abs(left.middle) * right.radius
    error = precision.sum_error(2, left.magnitude * right.magnitude)
    return Ball(left.middle * right.middle, upward(spread + error))


def activate(activation: str, x: Ball, precision: Precision = FLOAT64) -> Ball:
    if activation == "relu":
        return Ball(np.maximum(x.middle, 0), np.where(x.middle < -x.radius, 0, x.radius))
    slope = np.full(x.middle.shape, GELU_SLOPE)
    for end, bound in _GELU_SLOPES:
        slope[x.middle + x.radius < end] = bound
    radius = slope * x.radius + gelu_error(x.magnitude, precision)
    return Ball(gelu(activation, x.middle), upward(radius))


def normalise(norm: Norm[Affine], x: Ball, precision: Precision = FLOAT64) -> Ball:
    sizes = x.magnitude
    if norm.kind == "layer":
        radius = x.radius + mean(x.radius) + centring_error(sizes, precision)
        x = Ball(x.middle - mean(x.middle), upward(radius))
    least, most = mean(np.maximum(np.abs(x.middle) - x.radius, 0) ** 2), mean(x.magnitude**2)
    error = variance_error(norm, sizes, x.magnitude, precision)
    root_error = 1 + 2 * precision.function_error
    inverse = between(
        1 / (np.sqrt(most + norm.eps + error) * root_error),
        root_error / np.sqrt(np.maximum(least + norm.eps - error, 0)),
    )
    scaled = multiply(multiply(x, inverse, precision), point(norm.gain.weight), precision)
    return add([scaled, point(norm.gain.bias)], precision)


def centring_error(sizes: Array, precision: Precision) -> Array:
    """Of x - mean(x), where |x| is at most `sizes`. x may be scaled before it is centred."""
    of_mean = precision.sum_error(sizes.shape[-1] + 4, mean(sizes))
    return upward(of_mean + precision.sum_error(3, sizes))


def variance_error(norm: Norm[Affine], sizes: Array, centred: Array, precision: Precision) -> Array:
    """Of mean((x - mean)²) + eps, even if that is computed as mean(x²) - mean² + eps.

    `sizes` and `centred` bound |x| and |x - mean|. Squares of such numbers cannot overflow.
    """
    width = sizes.shape[-1]
    magnitude = 3 * mean(sizes**2) * (norm.kind == "layer") + mean(centred**2) + norm.eps
    return upward(precision.gamma(width + 6) * magnitude + 4 * width * precision.underflow)


def mean(values: Array) -> Array:
    result: Array = values.mean(-1, keepdims=True)
    return result


def scores(
    rule: HeadLayout, queries: Ball, keys: Ball, distances: Array, precision: Precision = FLOAT64
) -> Ball:
    """A softmax head's scores, as queries × keys. `distances` holds |i - j|."""
    # The scale may be applied to the products, to the queries, or by its root to both factors.
    # What underflows in a scaled factor is then multiplied by the other, which `underflow` covers.
    products = matmul(queries, keys.transposed, precision, among=4)
    scaled = multiply(products, point(np.array(rule.scale)), precision)
    if not rule.slope:
        return scaled
    bias = multiply(point(distances), point(np.array(-rule.slope)), precision)
    return add([scaled, bias], precision, among=queries.middle.shape[-1])  # it may be summed first


def softmax(scores: Ball, allowed: Array, precision: Precision = FLOAT64) -> Ball:
    """The weights along the last axis. They are 0 where a position is not allowed.

    A weight is greatest when its own score is at its top and all others are at their bottom. The
    ball covers the roundings of exp(score - greatest score). Those of the sum and the division
    are a common factor, which `weighted_mean` accounts for.
    """
    top = np.max(scores.middle + scores.radius, -1, keepdims=True, where=allowed, initial=-np.inf)
    gap = scores.middle - top
    radius = upward(
        scores.radius
        + precision.gamma(2) * (np.abs(gap) + scores.radius)  # subtracting the greatest score
        + FLOAT64.gamma(4) * (scores.magnitude + np.abs(top))  # the same, here
        + 2 * precision.function_error
    )
    tiny, count = FLOAT64.underflow, allowed.shape[-1]
    high = np.where(allowed, np.exp(gap + radius) + tiny, 0)
    low = np.where(allowed, np.maximum(np.exp(gap - radius) - tiny, 0), 0)
    slack = FLOAT64.gamma(count + 4)  # of the sums, relative to them
    others_low = np.maximum(low.sum(-1, keepdims=True) * (1 - slack) - low, 0)
    others_high = high.sum(-1, keepdims=True) * (1 + slack) - high
    least, most = low / (low + others_high), high / (high + others_low)
    middle, radius = between(least, most)
    radius = upward(radius + FLOAT64.gamma(4) * most + 2 * precision.underflow)
    return Ball(np.where(allowed, middle, 0), np.where(allowed, radius, 0))


def weighted_mean(weights: Ball, values: Ball, precision: Precision = FLOAT64) -> Ball:
    """What a head fetches, from the result of `softmax`. It may divide before or after the sum."""
    return matmul(weights, values, precision, among=weights.middle.shape[-1] + 2)
