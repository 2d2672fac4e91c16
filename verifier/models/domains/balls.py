"""The steps of a transformer on balls: float64 midpoints, each with a proved radius.

Each step returns a ball that holds the real result for every argument in the given balls, however
wide. With `FLOAT32` it also holds every float32 result, in any order of summation. Vectors lie
along the last axis, and any axes before it are a batch. A radius that is infinite or NaN says that
nothing is known, so callers run under `np.errstate(all="ignore")` and test with `>` and `<`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from starfree.models.activations import ACTIVATIONS, bound_between
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Affine, Array, Normalise, Rotate
from starfree.models.rounding import FLOAT64, Precision, upward


class Ball(NamedTuple):
    """The numbers within `radius` of `middle`, entry by entry."""

    middle: Array
    radius: Array

    @property
    def magnitude(self) -> Array:
        """The greatest absolute value in the ball, up to one rounding."""
        result: Array = np.abs(self.middle) + self.radius
        return result

    def taken(self, index: Any) -> Ball:
        return Ball(self.middle[index], self.radius[index])

    @property
    def transposed(self) -> Ball:
        return Ball(self.middle.swapaxes(-1, -2), self.radius.swapaxes(-1, -2))


def point(values: Array) -> Ball:
    return Ball(np.asarray(values, np.float64), np.zeros(values.shape))


def between(low: Array, high: Array) -> Ball:
    """A ball that holds an interval."""
    middle = (low + high) / 2
    return Ball(middle, upward(np.maximum(high - middle, middle - low)))


def add(parts: Sequence[Ball], precision: Precision = FLOAT64, terms: int = 0) -> Ball:
    """The sum. If the parts are sums themselves, `terms` counts all that float32 may mix."""
    middle, radius = (sum(arrays[1:], arrays[0]) for arrays in zip(*parts, strict=True))
    magnitude = sum((np.abs(part.middle) for part in parts), radius)
    return Ball(middle, upward(radius + precision.sum_error(max(len(parts), terms), magnitude)))


def affine(linear: Affine, x: Ball, precision: Precision = FLOAT64, terms: int = 0) -> Ball:
    """`weight @ x + bias`, with `terms` as in `Precision.affine_error`."""
    error = precision.affine_error(linear, x.magnitude, terms)
    radius = upward(x.radius @ np.abs(linear.weight).T + error)
    return Ball(x.middle @ linear.weight.T + linear.bias, radius)


def matmul(left: Ball, right: Ball, precision: Precision = FLOAT64, terms: int = 0) -> Ball:
    """`left @ right`, whose entries may be rounded as sums of so many `terms`."""
    sizes = right.magnitude
    spread = left.radius @ sizes + np.abs(left.middle) @ right.radius
    error = precision.sum_error(max(left.middle.shape[-1], terms), left.magnitude @ sizes)
    return Ball(left.middle @ right.middle, upward(spread + error))


def multiply(left: Ball, right: Ball, precision: Precision = FLOAT64) -> Ball:
    """The product, entry by entry."""
    spread = left.radius * right.magnitude + np.abs(left.middle) * right.radius
    error = precision.sum_error(2, left.magnitude * right.magnitude)
    return Ball(left.middle * right.middle, upward(spread + error))


def activate(name: str, x: Ball, precision: Precision = FLOAT64) -> Ball:
    activation = ACTIVATIONS[name]
    reach = upward(x.radius + FLOAT64.gamma(2) * np.abs(x.middle))
    radius = bound_between(activation.slope, x.middle - reach, x.middle + reach) * x.radius
    if activation.curvature:
        radius = upward(radius + precision.activation_error(activation, x.magnitude))
    return Ball(activation(x.middle), radius)


def normalise(norm: Normalise[Affine], x: Ball, precision: Precision = FLOAT64) -> Ball:
    width, centres = x.middle.shape[-1], norm.kind == "layer"
    offset = mean(x.middle) * centres
    offset_error = upward(mean(x.radius) + FLOAT64.sum_error(width + 1, mean(x.magnitude)))
    centred = add([x, Ball(-offset, offset_error * centres)])
    low = mean(np.maximum(np.abs(centred.middle) - centred.radius, 0) ** 2) + norm.eps
    high = mean(centred.magnitude**2) + norm.eps
    error, root_error = FLOAT64.sum_error(width + 8, high), 1 + 2 * FLOAT64.function_error
    least = np.sqrt(np.maximum(low - error, 0)) / root_error
    inverse = between(1 / (np.sqrt(high + error) * root_error), root_error / least)
    scaled = multiply(multiply(centred, inverse), point(norm.gain.weight))
    middle, radius = add([scaled, point(norm.gain.bias)])
    if precision is not FLOAT64:
        offset = upward((np.abs(offset) + offset_error) * centres / least)
        radius = radius + precision.norm_error(
            norm, upward(centred.magnitude / least), offset, least
        )
    return Ball(middle, upward(radius))


def mean(values: Array) -> Array:
    result: Array = values.mean(-1, keepdims=True)
    return result


def turns(op: Rotate, places: Array, width: int, precision: Precision) -> tuple[Ball, Ball]:
    """The cosines and the sines of `Rotate.planes`, by place and coordinate."""
    frequencies = np.array(op.planes(width)[0])
    angles = np.arange(places.max(initial=0) + 1)[:, None] * frequencies
    error = precision.turn_error(frequencies, angles)[places]
    return Ball(np.cos(angles)[places], error), Ball(np.sin(angles)[places], error)


def rotate(op: Rotate, x: Ball, places: Array, precision: Precision = FLOAT64) -> Ball:
    width = x.middle.shape[-1]
    cosines, sines = turns(op, places, width, precision)
    partners = Ball(*(part[..., op.planes(width)[1]] for part in x))
    return add([multiply(x, cosines, precision), multiply(partners, sines, precision)], precision)


def scores(
    rule: HeadLayout, queries: Ball, keys: Ball, distances: Array, precision: Precision = FLOAT64
) -> Ball:
    """A head's scores, as queries × keys. `distances` holds |i - j|."""
    keys, biases = keys.transposed, rule.slope * distances
    sizes = queries.magnitude @ keys.magnitude
    spread = queries.radius @ keys.magnitude + np.abs(queries.middle) @ keys.radius
    error = precision.score_error(rule, queries.middle.shape[-1], sizes, np.abs(biases))
    middle = rule.scale * (queries.middle @ keys.middle) - biases
    return Ball(middle, upward(abs(rule.scale) * spread + error))


def softmax(scores: Ball, allowed: Array, count: int, precision: Precision = FLOAT64) -> Ball:
    """The weights along the last axis, among `count` positions. They are 0 where none is allowed.

    A weight is greatest when its own score is at its top and all others are at their bottom. The
    ball covers the roundings of exp(score - greatest score). Those of the sum and the division
    are a common factor, which `Precision.mean_roundings` counts.
    """
    top = np.max(scores.middle + scores.radius, -1, keepdims=True, where=allowed, initial=-np.inf)
    gap = scores.middle - top
    radius = upward(
        scores.radius
        + precision.weight_error(count, np.abs(gap) + scores.radius)
        + FLOAT64.gamma(4) * (scores.magnitude + np.abs(top))  # our own subtraction
    )
    tiny = FLOAT64.underflow
    high = np.where(allowed, np.exp(gap + radius) + tiny, 0)
    low = np.where(allowed, np.maximum(np.exp(gap - radius) - tiny, 0), 0)
    slack = FLOAT64.gamma(allowed.shape[-1] + 4)  # of the sums, relative to them
    others_low = np.maximum(low.sum(-1, keepdims=True) * (1 - slack) - low, 0)
    others_high = high.sum(-1, keepdims=True) * (1 + slack) - high
    least, most = low / (low + others_high), high / (high + others_low)
    middle, radius = between(least, most)
    radius = upward(radius + FLOAT64.gamma(4) * most + 2 * precision.underflow)
    return Ball(np.where(allowed, middle, 0), np.where(allowed, radius, 0))
