"""The steps of a transformer in affine arithmetic, which bounds float32's errors far more tightly.

A ball forgets that the errors of a vector's entries have common causes, so each dense map widens it
by the sum of the absolute weights. Here an error stays a linear function of the roundings that
caused it (Stolfi and de Figueiredo's affine forms), and only what is not linear goes into a radius.
Each position has causes of its own. As in `balls`, a result holds the real value and every float32
value. `FLOAT32` has room for the roundings of the float64 arithmetic that is done here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from starfree.core.caching import cached_property
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.graph import Affine, Array, Norm
from starfree.models.rounding import FLOAT32, FLOAT64, gelu, gelu_error, upward

_GELU_CURVATURE = 0.81  # the greatest |second derivative| of either GELU is sqrt(2/π)
_STEP = 2.0**-16  # of the difference quotient that stands for GELU's derivative


class Zonotope:
    """`middle`, plus each generator times a number from -1 to 1, plus at most `radius`.

    `middle` and `radius` are positions × width. Each group of generators is positions × causes ×
    width, and its key says which causes these are, so that zonotopes can share them.
    """

    def __init__(self, middle: Array, radius: Array, groups: Mapping[object, Array] = {}) -> None:
        self.middle, self.radius, self.groups = middle, radius, groups

    @cached_property
    def ball(self) -> Ball:
        spreads = (np.abs(group).sum(1) for group in self.groups.values())
        return Ball(self.middle, upward(sum(spreads, self.radius)))

    @property
    def causes(self) -> int:
        return sum(group.shape[1] for group in self.groups.values())

    def tracked(self) -> Zonotope:
        """The same set, with each entry's radius as a cause of its own."""
        own = self.radius[:, :, None] * np.eye(self.middle.shape[1])
        return Zonotope(self.middle, np.zeros_like(self.radius), {**self.groups, object(): own})

    def linearised(self, middle: Array, slope: Array, error: Array) -> Zonotope:
        """`middle + slope * (x - self.middle)`, to within `error`, entry by entry."""
        slope = np.broadcast_to(slope, middle.shape)
        groups = {key: group * slope[:, None] for key, group in self.groups.items()}
        return Zonotope(middle, upward(np.abs(slope) * self.radius + error), groups)


def _total(parts: Sequence[Zonotope], middle: Array, error: Array) -> Zonotope:
    """`middle`, with the deviations of all the parts and this error."""
    groups: dict[object, Array] = {}
    for part in parts:
        for key, group in part.groups.items():
            groups[key] = groups[key] + group if key in groups else group
    return Zonotope(middle, upward(sum((part.radius for part in parts), error)), groups)


def add(parts: Sequence[Zonotope], among: int = 0) -> Zonotope:
    """The sum. `among` counts further terms that may be mixed into the same summation."""
    magnitude = np.sum([part.ball.magnitude for part in parts], 0)
    middle = np.sum([part.middle for part in parts], 0)
    return _total(parts, middle, FLOAT32.sum_error(len(parts) + among, magnitude))


def affine(linear: Affine, x: Zonotope, among: int = 0) -> Zonotope:
    sizes = np.abs(linear.weight).T
    magnitude = x.ball.magnitude @ sizes + np.abs(linear.bias)
    radius = upward(x.radius @ sizes + FLOAT32.sum_error(len(sizes) + 1 + among, magnitude))
    groups = {key: group @ linear.weight.T for key, group in x.groups.items()}
    return Zonotope(x.middle @ linear.weight.T + linear.bias, radius, groups)


def activate(activation: str, x: Zonotope) -> Zonotope:
    middle, reach = x.ball
    if activation == "relu":  # across the corner, the line of slope 1/2 is off by at most reach/2
        slope = np.where(middle > reach, 1, np.where(middle < -reach, 0, 0.5))
        return x.linearised(np.maximum(middle, 0), slope, np.where(slope == 0.5, reach / 2, 0))
    slope = (gelu(activation, middle + _STEP) - gelu(activation, middle - _STEP)) / (2 * _STEP)
    slope_error = _STEP * _GELU_CURVATURE + 2 * gelu_error(np.abs(middle) + 1, FLOAT64) / _STEP
    bend = (slope_error + _GELU_CURVATURE / 2 * reach) * reach
    error = bend + gelu_error(x.ball.magnitude, FLOAT32)
    return x.linearised(gelu(activation, middle), slope, error)


def normalise(norm: Norm[Affine], x: Zonotope) -> Zonotope:
    sizes = x.ball.magnitude
    if norm.kind == "layer":
        groups = {key: group - balls.mean(group) for key, group in x.groups.items()}
        radius = x.radius + balls.mean(x.radius) + balls.centring_error(sizes, FLOAT32)
        x = Zonotope(x.middle - balls.mean(x.middle), upward(radius), groups)
    centred = x.ball
    squares = x.linearised(x.middle**2, 2 * x.middle, centred.radius**2)
    error = balls.variance_error(norm, sizes, centred.magnitude, FLOAT32)
    variance = Zonotope(
        balls.mean(squares.middle) + norm.eps,
        upward(balls.mean(squares.radius) + error),
        {key: balls.mean(group) for key, group in squares.groups.items()},
    )
    # By Taylor's theorem, since the second derivative of 1 / sqrt(v) is 3/4 v^(-5/2).
    middle, reach = variance.ball
    least = np.maximum(middle - reach, 0)
    error = 3 / 8 * least**-2.5 * reach**2 + 2 * FLOAT32.function_error / np.sqrt(least)
    inverse = variance.linearised(1 / np.sqrt(middle), -0.5 * middle**-1.5, error)
    product, nothing = x.middle * inverse.middle, np.zeros_like(x.middle)
    by_x = x.linearised(product, inverse.middle, nothing)
    by_inverse = inverse.linearised(product, x.middle, nothing)
    error = FLOAT32.sum_error(2, centred.magnitude * inverse.ball.magnitude)
    scaled = _total([by_x, by_inverse], product, centred.radius * inverse.ball.radius + error)
    weight, bias = norm.gain
    error = FLOAT32.sum_error(5, scaled.ball.magnitude * np.abs(weight) + np.abs(bias))
    return scaled.linearised(product * weight + bias, weight, error)
