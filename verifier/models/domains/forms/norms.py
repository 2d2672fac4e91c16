"""Layer norm and RMS norm on affine forms.

A norm is `gain · c / σ + bias`, where c is the centred vector and σ = sqrt(mean(c²) + eps). The
division is the lossy step, so it is put off until after the linear map that follows the norm.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from starfree.core.caching import cached_property
from starfree.models.domains import balls
from starfree.models.domains.forms.form import Form, above, add, below, constant, midpoint, total
from starfree.models.graph import Affine, Array, Normalise
from starfree.models.rounding import FLOAT64, Precision, upward


@dataclass(frozen=True, eq=False)
class Normalised:
    """What a norm gives for the vectors of a form, not yet divided."""

    norm: Normalise[Affine]
    centred: Form  # c
    deviation: Form  # σ, of width 1
    least: Array  # bounds on σ, which can be better than the form's
    most: Array
    rounding: Array  # how far an evaluation in the given precision is from the real result

    @cached_property
    def magnitude(self) -> Array:
        """Of the result. No entry of c / σ exceeds the root of the width."""
        gain = self.norm.gain
        quotient = np.minimum(self.centred.magnitude / self.least, np.sqrt(len(gain.weight)))
        return upward(np.abs(gain.weight) * quotient + np.abs(gain.bias) + self.rounding)

    def mapped(self, linear: Affine) -> Form:
        """`weight @ result + bias`, in real arithmetic."""
        offset = balls.affine(linear, balls.point(self.norm.gain.bias))
        error = upward(offset.radius + self.rounding @ np.abs(linear.weight).T)
        weight = linear.weight * self.norm.gain.weight
        reach = upward(np.sqrt(total(weight * weight).T * weight.shape[1] + FLOAT64.underflow))
        quotient = self._divided(self.centred.mapped(weight))
        # By Cauchy and Schwarz the quotient is within `reach` of 0, however wide the form is.
        # But where the slack is not finite, there may be no quotient at all.
        wide = (reach <= quotient.slack) & (quotient.slack < np.inf)
        quotient = quotient.unless(wide, -reach, reach)
        return quotient.plus(offset.middle).widened(error)

    @cached_property
    def form(self) -> Form:
        """The result itself, with symbols for its slack, so that all its readers share them."""
        width = len(self.norm.gain.weight)
        return self.mapped(Affine(np.eye(width), np.zeros(width))).named()

    def _divided(self, numerator: Form) -> Form:
        """a / σ = q + (a - qσ) / σ for any q. With q from the centres, scaling cancels."""
        guess = np.nan_to_num(numerator.centre / self.deviation.centre)
        rest = add([numerator, self.deviation.times(-guess)]).narrowed()
        middle, half = midpoint(below(1 / self.most), above(1 / self.least))
        return rest.times(middle).plus(guess).widened((np.abs(rest.centre) + rest.spread) * half)


def normalise(norm: Normalise[Affine], x: Form, precision: Precision) -> Normalised:
    width = x.centre.shape[1]
    mean = constant(np.zeros((len(x.centre), 1)), np.zeros((len(x.centre), 1)), x.symbols)
    if norm.kind == "layer":
        mean = x.mapped(np.full((1, width), 1 / width))
        mean = mean.widened(FLOAT64.sum_error(1, mean.magnitude))  # 1 / width is rounded
    centred = add([x, mean.times(np.array(-1.0))])
    deviation, least, most = _deviation(centred, norm.eps)
    rounding = np.zeros_like(x.centre)
    if precision is not FLOAT64:
        ratios, offset = (upward(each.magnitude / least) for each in (centred, mean))
        rounding = precision.norm_error(norm, ratios, offset, least)
    return Normalised(norm, centred, deviation, least, most, rounding)


def _deviation(centred: Form, eps: float) -> tuple[Form, Array, Array]:
    """σ as a form, and bounds on it from below and from above.

    σ · sqrt(width) is the length of y = (c, sqrt(width · eps)). With a unit vector u towards the
    centre, p = u · y and r = |y - pu|, that is sqrt(p² + r²). It exceeds p by an amount that grows
    with r and falls with p.
    """
    batch, width = centred.centre.shape
    middle = np.hstack([centred.centre, np.full((batch, 1), np.sqrt(width) * np.sqrt(eps))])
    length = np.sqrt(total(middle**2))
    unit = middle / length
    # |y|² = p² + r² + (1 - |u|²) p², and |u| is 1 only up to rounding. So is u parallel to the
    # centre, and so is the last entry of y what it should be.
    defect = np.abs(1 - total(unit**2)) + FLOAT64.gamma(width + 6)
    along = centred.mapped_by_row(unit[:, None, :-1]).plus(unit[:, -1:] * middle[:, -1:])
    along = along.widened(defect * length).narrowed()
    across = upward(_length(centred, unit[:, :-1], defect) + 4 * defect * length)
    excess = above(upward(np.sqrt(along.low**2 + across**2 + FLOAT64.underflow)) - along.low)
    error = np.where(defect < 0.5, 2 * defect * (along.magnitude + length + across), np.inf)
    offset, half = midpoint(np.zeros((batch, 1)), excess)
    deviation = along.plus(offset).widened(half + error).times(np.array(1 / np.sqrt(width)))
    deviation = deviation.widened(FLOAT64.gamma(4) * deviation.magnitude)  # the factor is rounded
    floor = np.sqrt(eps) * (1 - FLOAT64.gamma(4))
    return deviation.named(), np.fmax(deviation.low, floor), deviation.high


def _length(x: Form, unit: Array, defect: Array) -> Array:
    """A bound on the Euclidean length of x less its centre, without its part along a unit vector.

    |Σ ε[k] g[k]|² is at most the sum of all |g[k] · g[l]|. That takes long for many generators, so
    the shorter ones add their lengths. A product without the parts along u is
    g · h - (u · g)(u · h), to within 8 · defect · |g| · |h|.
    """
    segments, width = x.generators.swapaxes(0, 1), x.centre.shape[1]
    squares = np.einsum("bkw,bkw->bk", segments, segments) + FLOAT64.underflow
    along = segments @ unit[:, :, None]
    lengths = np.sqrt(np.abs(squares - along[:, :, 0] ** 2) + 8 * defect * squares)
    order = np.argsort(-lengths.sum(0))
    long, along = segments[:, order[:width]], along[:, order[:width]]
    products = long @ long.swapaxes(1, 2)
    products -= along * along.swapaxes(1, 2)
    square = np.abs(products).sum(axis=(1, 2))[:, None] + 8 * defect * total(np.sqrt(squares)) ** 2
    loose = np.sqrt(total(x.slack**2) + FLOAT64.underflow)
    return upward(np.sqrt(square) + total(lengths[:, order[width:]]) + loose)
