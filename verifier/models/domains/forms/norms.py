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
    scaled: Form  # gain · c
    deviation: Form  # σ, of width 1
    least: Array  # a lower bound on σ, which can be better than the form's
    rounding: Array  # how far an evaluation in the given precision is from the real result

    @cached_property
    def magnitude(self) -> Array:
        """Of the result. No entry of c / σ exceeds the root of the width."""
        gain = self.norm.gain
        anywhere = np.abs(gain.weight) * np.sqrt(len(gain.weight))
        quotient = np.minimum(self.scaled.magnitude / self.least, anywhere)
        return upward(quotient + np.abs(gain.bias) + self.rounding)

    def mapped(self, linear: Affine) -> Form:
        """`weight @ result + bias`, in real arithmetic."""
        numerator = self.scaled.mapped(linear.weight)
        offset = balls.affine(linear, balls.point(self.norm.gain.bias))
        error = upward(offset.radius + self.rounding @ np.abs(linear.weight).T)
        weight = linear.weight * self.norm.gain.weight
        reach = upward(np.sqrt(total(weight * weight).T * weight.shape[1] + FLOAT64.underflow))
        quotient = self._divided(numerator)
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
        rest = add([numerator, self.deviation.times(-guess)])
        middle, half = midpoint(below(1 / self.deviation.high), above(1 / self.least))
        return rest.times(middle).plus(guess).widened(rest.magnitude * half)


def normalise(norm: Normalise[Affine], x: Form, precision: Precision) -> Normalised:
    width = x.centre.shape[1]
    mean = constant(np.zeros((len(x.centre), 1)), np.zeros((len(x.centre), 1)), x.symbols)
    if norm.kind == "layer":
        mean = x.mapped(np.full((1, width), 1 / width))
        mean = mean.widened(FLOAT64.sum_error(1, mean.magnitude))  # 1 / width is rounded
    centred = add([x, mean.times(np.array(-1.0))])
    deviation, least = _deviation(centred, norm.eps)
    rounding = np.zeros_like(x.centre)
    if precision is not FLOAT64:
        ratios, offset = (upward(each.magnitude / least) for each in (centred, mean))
        rounding = precision.norm_error(norm, ratios, offset, least)
    return Normalised(norm, centred.times(norm.gain.weight), deviation, least, rounding)


def _deviation(centred: Form, eps: float) -> tuple[Form, Array]:
    """σ as a form, and a lower bound on it.

    σ is the length of y = (c / sqrt(width), sqrt(eps)). With a unit vector u towards the centre,
    p = u · y and r = |y - pu|, that is sqrt(p² + r²). It exceeds p by an amount that grows with r
    and falls with p.
    """
    batch, width = centred.centre.shape
    last = np.append(np.zeros(width), np.sqrt(eps))
    y = centred.mapped(np.eye(width + 1, width) / np.sqrt(width)).plus(last)
    y = y.widened(FLOAT64.gamma(4) * y.magnitude)  # the two constants are rounded
    unit = y.centre / np.sqrt(total(y.centre**2))
    along = y.mapped_by_row(unit[:, None])
    across = _length(add([y, along.times(-unit)]))
    excess = above(upward(np.sqrt(along.low**2 + across**2 + FLOAT64.underflow)) - along.low)
    # |y|² = p² + r² + (1 - |u|²) p², and |u| is 1 only up to rounding.
    defect = np.abs(1 - total(unit**2)) + FLOAT64.gamma(width + 3)
    error = np.where(defect < 0.5, 2 * defect * along.magnitude, np.inf)
    middle, half = midpoint(np.zeros((batch, 1)), excess)
    deviation = along.plus(middle).widened(half + error).named()
    floor = np.sqrt(eps) * (1 - FLOAT64.gamma(4))
    return deviation, np.fmax(deviation.low, floor)


def _length(x: Form) -> Array:
    """A bound on the Euclidean length: |Σ ε[k] g[k]|² is at most the sum of all |g[k] · g[l]|."""
    segments = np.ascontiguousarray(x.generators.swapaxes(0, 1))
    products = np.abs(segments @ segments.swapaxes(1, 2)).sum(axis=(1, 2))[:, None]
    products += FLOAT64.sum_error(segments.shape[2], total(x.radius**2))
    fixed = total((np.abs(x.centre) + x.slack) ** 2) + FLOAT64.underflow
    return upward(np.sqrt(products) + np.sqrt(fixed))
