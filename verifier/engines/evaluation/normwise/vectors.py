"""The values of the normwise pass, and upper bounds on the norms of vectors and matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.core.caching import cached_property
from starfree.models.graph import Affine, Array, Normalise
from starfree.models.rounding import FLOAT64, upward

_SQUARINGS = 6  # of a Gram matrix: the bound is then at most the 128th root of the rank too high


@dataclass(frozen=True, eq=False)
class Vectors:
    """A column for each node. Each real vector is within the distance `error` of its column."""

    middle: Array
    error: Array  # by node

    @cached_property
    def squares(self) -> Array:
        return squared_lengths(self.middle)

    @cached_property
    def size(self) -> Array:
        """By node: a bound on the length of the column, and of every vector that it stands for."""
        return upward(np.sqrt(self.squares) + self.error) + FLOAT64.underflow


@dataclass(frozen=True, eq=False)
class Gained(Vectors):
    """A norm's result. Most of its error came before the gain, which a map can take in with it.

    The error is `gain * ε + η`, for vectors that are no longer than `before` and `after`.
    """

    norm: Normalise[Affine]
    before: Array
    after: Array
    # What those follow from, by node: the error of the norm's input, and two bounds on that input
    # that `Precision.norm_error` describes.
    given: Array
    offset: Array
    least: Array

    @property
    def gain(self) -> Array:
        return self.norm.gain.weight


class Norms(NamedTuple):
    """Of one affine map."""

    spectral: Array  # at least the factor by which the weight can stretch a vector
    frobenius: Array
    bias: Array

    @staticmethod
    def of(linear: Affine) -> Norms:
        frobenius, bias = (longest(part.reshape(-1, 1)) for part in linear)
        return Norms(_spectral(linear.weight, _SQUARINGS), frobenius, bias)


def _spectral(matrix: Array, squarings: int) -> Array:
    """A bound on the greatest singular value, which is the root of the Gram matrix's."""
    frobenius = longest(matrix.reshape(-1, 1))
    if not (squarings and frobenius < FLOAT64.largest):
        return frobenius
    scale = 2.0 ** math.frexp(frobenius)[1]  # it keeps the numbers in range
    wide = (matrix if len(matrix) <= matrix.shape[1] else matrix.T) / scale
    error = FLOAT64.sum_error(wide.shape[1], (frobenius / scale) ** 2)
    return upward(scale * np.sqrt(_spectral(wide @ wide.T, squarings - 1) + error))


def lengths(columns: Array) -> Array:
    """An upper bound on the length of each column."""
    return upward(np.sqrt(squared_lengths(columns))) + FLOAT64.underflow


def longest(columns: Array) -> Array:
    """An upper bound on the length of every column."""
    result: Array = lengths(columns).max(initial=FLOAT64.underflow)
    return result


def squared_lengths(columns: Array) -> Array:
    result: Array = np.einsum("ij,ij->j", columns, columns)
    return result
