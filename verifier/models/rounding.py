"""Bounds on the rounding errors of float64 and float32, which every rigorous evaluation shares.

The model is the standard one (Higham, Accuracy and Stability of Numerical Algorithms, chapters 2
and 3). An operation returns its exact result times 1 + d, with |d| at most the unit roundoff u, and
n such factors multiply to within gamma(n) = nu / (1 - nu) of 1. So a sum of n products, in any
order and with or without fused multiply-add, is off by at most gamma(n) times the sum of their
magnitudes. Underflow adds an absolute error, and overflow is excluded by a limit on magnitudes.

What is assumed and not proved is `function_error`. The tests measure numpy and PyTorch against it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from starfree.models.graph import Array

GELU_SLOPE = 1.13  # the greatest |derivative| of either GELU is 1.12899...
GELU_CUBIC = 0.044715  # in gelu_tanh(x) = x/2 · (1 + tanh(sqrt(2/π) · (x + 0.044715 x³)))

# A bound is itself computed in float64. One that is a sum of up to 2²⁶ non-negative terms, each a
# few operations deep, comes out too small by less than this factor.
_SLACK = 1 + 2.0**-26


@dataclass(frozen=True)
class Precision:
    """What may go wrong in one floating-point format."""

    name: str
    digits: int  # of the significand
    unit: float  # the relative error of +, -, * and /, and of storing a constant
    # The relative error of exp, sqrt and 1 / sqrt, and the absolute error of tanh and erf.
    function_error: float
    # Below this magnitude, no cube and no sum of squares overflows. Beyond it nothing is claimed.
    largest: float
    # The absolute error of one operation from underflow. It allows for subnormal numbers being
    # flushed to zero, even a weight that then multiplies a number as great as `largest`.
    underflow: float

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


FLOAT64 = Precision("float64", 53, 2.0**-53, 2.0**-46, 2.0**200, 2.0**-400)
# Its figures are a little over float32's own, so that they also cover the float64 computation of
# the value that a float32 evaluation is compared with.
FLOAT32 = Precision("float32", 24, 2.0**-24 * 1.001, 2.0**-20 * 1.001, 2.0**40, 2.0**-84)


def upward(bound: Array) -> Array:
    """A non-negative bound that was computed in float64, raised past its own rounding errors."""
    return bound * _SLACK


def erf(x: Array) -> Array:
    """The error function of the C library, which numpy lacks."""
    return np.fromiter(map(math.erf, x.ravel().tolist()), np.float64, x.size).reshape(x.shape)


def gelu(activation: str, x: Array) -> Array:
    """The activation "gelu" or "gelu_tanh" in float64, to within `gelu_error`."""
    if activation == "gelu":
        exact: Array = 0.5 * x * (1 + erf(x * math.sqrt(0.5)))
        return exact
    # (1 + tanh(z)) / 2 is 1 / (1 + exp(-2z)), which takes a third of the time, and is as accurate.
    factor = -2 * math.sqrt(2 / math.pi)
    with np.errstate(over="ignore"):
        result: Array = x * x
        result *= factor * GELU_CUBIC
        result += factor
        result *= x
        np.exp(result, out=result)
    result += 1
    return np.divide(x, result, out=result)


def gelu_error(magnitude: Array, precision: Precision) -> Array:
    """The error of computing either GELU at a number of at most this magnitude.

    The argument z of erf or tanh has a relative error of at most gamma(10). Both functions have
    |z f'(z)| < 1/2, so that moves their value by less than gamma(5). The function's own error and
    three more roundings follow, and x/2 · (1 + f) halves whatever error f has.
    """
    return precision.sum_error(6, magnitude) + upward(precision.function_error * magnitude)
