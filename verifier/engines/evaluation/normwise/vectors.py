"""The values of the normwise pass, and upper bounds on the norms of vectors and matrices."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.core.caching import cached_property
from starfree.models.graph import Affine, Array, Normalise
from starfree.models.rounding import FLOAT32, FLOAT64, upward

_SQUARINGS = 6  # of a Gram matrix: the bound is then at most the 128th root of the rank too high
_ROWS = 128  # of a triangular matrix, in one product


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
    gram, trace = wide @ wide.T, (frobenius / scale) ** 2
    is_rank_one = np.linalg.norm(gram) > 0.98 * trace  # or so nearly that no more is gained
    greatest = _spectral(gram, 0 if is_rank_one else squarings - 1)
    return upward(scale * np.sqrt(greatest + FLOAT64.sum_error(wide.shape[1], trace)))


class QuadraticForm:
    """Bounds dᵀHd from above, for a square matrix H, at a quarter of the cost of `H @ d`.

    It folds H into a triangle, and computes in float32. There a term H_ij d_i d_j meets fewer
    than `roundings` roundings, so the sum is off by at most γ Σ |H_ij d_i d_j|. As 2 |d_i d_j| is
    at most d_i² + d_j², that is made up for by adding γ times the sum of each row to the diagonal.

    H is scaled to entries below 1. Then underflow costs at most 2⁻¹²⁰ (1 + d_i² + d_j²) in a term,
    which `FLOAT32.underflow` covers, on the diagonal and at the end. Overflow gives no number.
    """

    def __init__(self, matrix: Array) -> None:
        self._scale = np.ldexp(1.0, math.frexp(np.abs(matrix).max(initial=0))[1])
        folded = (matrix + matrix.T) / self._scale
        roundings = len(matrix) + _ROWS + 8
        gamma, rows = FLOAT32.gamma(roundings), np.abs(folded).sum(axis=1) / 2
        # What is added meets those roundings too.
        added = upward(gamma / (1 - gamma) * rows) + FLOAT32.underflow
        np.fill_diagonal(folded, folded.diagonal() / 2 + added)
        starts = range(0, len(matrix), _ROWS)
        self._blocks = {k: np.triu(folded[k : k + _ROWS, k:]).astype(np.float32) for k in starts}

    def at_most(self, columns: Array) -> Array:
        """By column."""
        d, total = columns.astype(np.float32), np.full(columns.shape[1], FLOAT32.underflow)
        for k, block in self._blocks.items():
            total += np.einsum("ij,ij->j", d[k : k + _ROWS], block @ d[k:])
        total *= self._scale
        return np.where(total > -np.inf, total + FLOAT64.underflow, np.inf)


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
