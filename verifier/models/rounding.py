"""The only statement of what float32 may do to a model, and of our own float64's errors.

The model is the standard one (Higham, Accuracy and Stability of Numerical Algorithms, chapters 2
and 3). An operation returns its exact result times 1 + d, with |d| at most the unit roundoff u, and
n such factors multiply to within gamma(n) = nu / (1 - nu) of 1. So a sum of n products, in any
order and with or without fused multiply-add, is off by at most gamma(n) times the sum of their
magnitudes. Underflow adds an absolute error, and overflow is excluded by a limit on magnitudes.

Each method bounds how far one step's computed result is from the real result of the same inputs.
Carrying the inputs' own errors through the step is a domain's job. What is assumed and not proved
is `function_error`. The tests measure numpy and PyTorch against it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from starfree.models.activations import Activation
    from starfree.models.format.layout import HeadLayout
    from starfree.models.graph import Affine, Array, Normalise

# A bound is itself computed in float64. One that is a sum of up to 2²⁶ non-negative terms, each a
# few operations deep, comes out too small by less than this factor.
_SLACK = 1 + 2.0**-26
_MOST_PLACES = 100  # with more after the binary point, a float32 might be subnormal


@dataclass(frozen=True)
class Precision:
    """What may go wrong in one floating-point format."""

    name: str
    digits: int  # of the significand
    unit: float  # the relative error of +, -, * and /, and of storing a constant
    # The relative error of exp, sqrt and 1 / sqrt, and the absolute error of tanh, erf, the
    # sigmoid, sin and cos.
    function_error: float
    # Below this magnitude, no cube and no sum of squares overflows. Beyond it nothing is claimed.
    largest: float
    # The absolute error of one operation from underflow. It allows for subnormal numbers being
    # flushed to zero, even a weight that then multiplies a number as great as `largest`.
    underflow: float
    # A softmax may go through its positions in blocks of at least so many, and rescale its running
    # sums after each, as flash attention does.
    softmax_block: float

    def gamma(self, steps: int) -> float:
        """The relative error of so many roundings in a row."""
        total = steps * self.unit
        return total / (1 - total) * _SLACK if total < 0.5 else math.inf

    def sum_error(self, terms: int, magnitude: Array) -> Array:
        """The error of a sum of so many products, whose absolute values add up to `magnitude`.

        One more rounding is allowed in each term, for a weight that has to be stored in this
        format. The error is infinite where the sum might overflow.
        """
        error = self.gamma(terms + 1) * magnitude + 2 * (terms + 1) * self.underflow
        return np.where(magnitude <= self.largest, upward(error), np.inf)

    def cancelling_sum_error(self, terms: int, magnitude: Array, result: Array) -> Array:
        """As `sum_error`, if the size of the exact sum is at most `result`. It is often half.

        No partial sum is greater than that of all positive terms, or of all negative ones. The
        greater of those two is the mean of `magnitude` and `result`.
        """
        partial = upward(magnitude + result) / 2
        return np.fmin(self.sum_error(terms, magnitude), self.sum_error(terms + 3, partial))

    def sums_exactly(self, places: Any, magnitude: Array) -> Array:
        """Whether a sum has no error in any order, if no term has more binary `places` than these.

        Every partial sum is then a small multiple of one power of two.
        """
        result: Array = (places <= _MOST_PLACES) & (magnitude < 2.0 ** (self.digits - places))
        return result

    def affine_error(self, linear: Affine, sizes: Array, terms: int = 0) -> Array:
        """Of `linear(x)`, where |x| is at most `sizes`.

        If the result goes into a longer sum, that has `terms` in all, which may be mixed in.
        """
        magnitude = sizes @ np.abs(linear.weight).T + np.abs(linear.bias)
        return self.sum_error(max(terms, linear.weight.shape[1] + 1), magnitude)

    def activation_error(self, activation: Activation, magnitude: Array) -> Array:
        """Of an activation that is not piecewise linear, at a number of at most this magnitude.

        The argument z of its elementary function g has a relative error of at most gamma(10). For
        erf, tanh and the sigmoid |z g'(z)| < 1/2, so that moves g by less than gamma(5). The
        function's own error and three more roundings follow, of which GELU's x/2 halves most.
        """
        size = magnitude + activation.error_floor
        return self.sum_error(6, size) + upward(self.function_error * size)

    def turn_error(self, frequencies: Array, angles: Array) -> Array:
        """Of the sines and cosines of rotary positions.

        A frequency f is a power whose exponent is rounded, which moves it by |ln f| roundings.
        """
        roundings = 2 * np.abs(np.log(np.abs(frequencies) + (frequencies == 0))) + 16
        return upward(roundings * self.gamma(1) * np.abs(angles) + self.function_error)

    def score_error(self, rule: HeadLayout, width: int, sizes: Array, biases: Array) -> Array:
        """Of a head's scores, from bounds on Σ |q · k| and on the size of the distance bias.

        The scale may be applied to the products, to the queries, or by its root to both factors.
        The bias may be summed first.
        """
        terms, scale = (2 * width + 10 if rule.slope else width + 8), abs(rule.scale)
        error = self.sum_error(terms, scale * sizes + biases) + scale * 2 * terms * self.underflow
        return np.where(sizes <= self.largest, upward(error), np.inf)

    def weight_error(self, count: int, gaps: Array) -> Array:
        """Of exp(score - greatest score) among so many positions, as an error in the score.

        `gaps` bounds that difference. A relative error in a weight is an absolute one in its score.
        """
        return upward(self.gamma(4) * gaps + 2 * self._exponentials(count) * self.function_error)

    def mean_roundings(self, count: int) -> int:
        """As `terms` of `sum_error`, for Σ w·v / Σ w. It may divide before or after the sum."""
        return 2 * (count + self._exponentials(count)) + 2

    def _exponentials(self, count: int) -> int:
        """How many factors exp(...) one weight of a softmax can have."""
        return 1 + int((count - 1) / self.softmax_block)

    def norm_error(
        self, norm: Normalise[Affine], ratios: Array, offset: Array, least: Array
    ) -> Array:
        """Of a norm. With σ = sqrt(mean(c²) + eps) for the centred vector c, the arguments bound
        each |c| / σ and |mean(x)| / σ from above, and σ from below."""
        ratios = np.minimum(ratios, math.sqrt(len(norm.gain.weight)) * _SLACK)
        error = self.quotient_error(norm, ratios, offset, least)
        gain, bias = np.abs(norm.gain.weight), np.abs(norm.gain.bias)
        return upward(gain * error + self.gain_error(gain * (ratios + error) + bias))

    def gain_error(self, magnitude: Array) -> Array:
        """Of a norm's last step, from a bound on |gain · c / σ| + |bias|."""
        return self.sum_error(6, magnitude)

    def quotient_error(
        self, norm: Normalise[Affine], ratios: Array, offset: Array, least: Array
    ) -> Array:
        """Of c / σ, with the arguments of `norm_error`. It is affine in the ratios."""
        shift, own, factor = self.quotient_errors(norm, ratios, offset, least)
        return upward((ratios + shift + own) * factor + shift + own)

    def quotient_errors(
        self, norm: Normalise[Affine], ratios: Array, offset: Array, least: Array
    ) -> tuple[Array, Array, Array]:
        """The same by cause. The result is `(c / σ + shift + own) * (1 + factor)`, for errors of at
        most these sizes. All entries share the shift, from the mean, and the factor, from σ.

        x may be scaled before it is centred, and the variance may be mean(x²) - mean(x)².
        """
        width, centres = len(norm.gain.weight), norm.kind == "layer"
        size = np.sqrt(1 + offset**2)  # the root of mean(x²), over σ
        shift, tiny = self.gamma(width + 5) * size, 2 * (width + 9) * self.underflow / least
        own = self.gamma(4) * (ratios + offset) + tiny
        typical = (shift + self.gamma(4) * size + tiny) * centres  # the root mean square of both
        # The relative errors of σ², and then of 1 / σ.
        variance = self.gamma(width + 6) * (3 * size**2 * centres + (1 + typical) ** 2)
        variance += typical * (2 + typical) + 4 * width * self.underflow / least**2
        factor = variance * (0.5 + variance) + 2 * self.function_error
        return shift * centres, own * centres, np.where(variance < 0.5, factor, np.inf)


FLOAT64 = Precision("float64", 53, 2.0**-53, 2.0**-46, 2.0**200, 2.0**-400, math.inf)
# Its figures are a little over float32's own, so that they also cover the float64 computation of
# the value that a float32 evaluation is compared with.
FLOAT32 = Precision("float32", 24, 2.0**-24 * 1.001, 2.0**-20 * 1.001, 2.0**40, 2.0**-84, 16)


def upward(bound: Array) -> Array:
    """A non-negative bound that was computed in float64, raised past its own rounding errors."""
    return bound * _SLACK


def places(values: Array) -> Array:
    """For each float64, how many digits after the binary point it needs."""
    fractions, exponents = np.frexp(values)
    digits = np.abs(np.ldexp(fractions, 53)).astype(np.int64)
    lowest_bit = np.frexp((digits & -digits).astype(np.float64))[1] - 1
    return np.where(values == 0, 0, np.maximum(53 - exponents - lowest_bit, 0))


def binary_places(array: Array) -> int:
    """How many digits after the binary point the finite floats of this array need."""
    return int(places(array[array != 0].astype(np.float64)).max(initial=0))
