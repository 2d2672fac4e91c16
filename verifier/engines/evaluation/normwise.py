"""The fast forward pass: float64, with one error bound for all the vectors of a batch.

This is a running error analysis in the Euclidean norm, on the model of `rounding`. Each step
multiplies the error that it is given by a Lipschitz constant, and adds its own rounding. That costs
almost nothing, where a radius for each entry would cost more than the pass itself, and float64 has
digits enough to spare. An error that is infinite or NaN says that nothing is known.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.engines.evaluation.trie import Trie
from starfree.models.activations import ACTIVATIONS
from starfree.models.domains import balls
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Lookup,
    Multiply,
    Normalise,
    Rotate,
    TermwiseDomain,
    Tokens,
)
from starfree.models.rounding import FLOAT64, upward
from starfree.runtime.budget import Budget

_SQUARINGS = 3  # of a Gram matrix: the bound is then at most the 32nd root of the rank too high


class Vectors(NamedTuple):
    """A column for each node. Each real vector is within the distance `error` of its column."""

    middle: Array
    error: Array  # a single number, as is `size`
    size: Array  # about the length of the longest column, or more: see `_rounding`


class Bounds(NamedTuple):
    """Of one affine map."""

    spectral: Array  # at least the factor by which the weight can stretch a vector
    frobenius: Array
    bias: Array

    @staticmethod
    def of(linear: Affine) -> Bounds:
        frobenius, bias = (longest(part.reshape(-1, 1)) for part in linear)
        if not frobenius < FLOAT64.largest:
            return Bounds(frobenius, frobenius, bias)
        # A power of the greatest singular value is at most the Frobenius norm of that power of the
        # Gram matrix. Scaling by a power of two keeps the numbers in range.
        scale = 2.0 ** math.frexp(frobenius)[1]
        power = balls.point(linear.weight / scale)
        for _ in range(1 + _SQUARINGS):
            power = balls.matmul(power.transposed, power)
        root = longest(power.magnitude.reshape(-1, 1)) ** (0.5 ** (1 + _SQUARINGS))
        return Bounds(upward(root * scale), frobenius, bias)


def longest(columns: Array) -> Array:
    """An upper bound on the length of every column."""
    return upward(np.sqrt(_squares(columns).max(initial=0))) + FLOAT64.underflow


def _squares(columns: Array) -> Array:
    result: Array = np.einsum("ij,ij->j", columns, columns)
    return result


def _rounding(terms: int, size: Array) -> Array:
    """The error of sums of so many products, if the sums of their magnitudes make this length.

    A `Vectors.size` leaves out the roundings of the steps before, and doubling more than covers it.
    """
    return FLOAT64.sum_error(terms, 2 * size)


class Normwise(TermwiseDomain[Affine, Vectors]):
    """`bounds` is a cache that outlives the batch, by the identity of each map."""

    def __init__(
        self, trie: Trie, tokens: Tokens, bounds: dict[int, Bounds], budget: Budget
    ) -> None:
        self._trie, self._tokens, self._bounds, self._budget = trie, tokens, bounds, budget

    def lookup(self, op: Lookup[Affine]) -> Vectors:
        parts = []
        for table, rows in op.choices(self._tokens):
            # The row -1 is one of zeros.
            used = np.pad(table.weight[: rows.max() + 1].T, ((0, 0), (0, 1)))
            parts.append(Vectors(used.take(rows, axis=1), np.zeros(()), longest(used)))
        return self.add(1, parts[0], parts[1:])

    def affine(self, linear: Affine, x: Vectors) -> Vectors:
        self._budget.check()
        if id(linear) not in self._bounds:
            self._bounds[id(linear)] = Bounds.of(linear)
        spectral, frobenius, bias = self._bounds[id(linear)]
        middle = linear.weight @ x.middle
        middle += linear.bias[:, None]
        error = spectral * x.error + _rounding(len(x.middle) + 1, frobenius * x.size + bias)
        return Vectors(middle, upward(error), spectral * x.size + bias)

    def add(self, skip: int, x: Vectors, parts: Sequence[Vectors]) -> Vectors:
        middle, error, size = (skip * each for each in x)
        for part in parts:
            middle += part.middle
            error, size = error + part.error, size + part.size
        return Vectors(middle, upward(error + _rounding(len(parts) + 1, size)), longest(middle))

    def multiply(self, op: Multiply, left: Vectors, right: Vectors) -> Vectors:
        """An error in one factor is stretched by at most the greatest entry of the other."""
        middle = left.middle * right.middle
        one, other = (
            np.maximum(x.middle.max(initial=0), -x.middle.min(initial=0)) for x in (left, right)
        )
        error, size = one * right.error + (other + right.error) * left.error, longest(middle)
        return Vectors(middle, upward(error + _rounding(1, size)), size)

    def activate(self, op: Activate, x: Vectors) -> Vectors:
        activation, error = ACTIVATIONS[op.activation], x.error
        if activation.curvature:
            size = 2 * x.size + math.sqrt(len(x.middle)) * activation.error_floor
            error = activation.slope[0][2] * error + FLOAT64.activation_error(activation, size)
        return Vectors(activation(x.middle), upward(error), x.size)

    def rotate(self, op: Rotate, x: Vectors) -> Vectors:
        """A rotation stretches nothing."""
        width = len(x.middle)
        cosines, sines = balls.turns(op, self._tokens.place, width, FLOAT64)
        middle = x.middle * cosines.middle.T + x.middle[op.planes(width)[1]] * sines.middle.T
        error = x.error + 4 * cosines.radius.max() * x.size + _rounding(2, 2 * x.size)
        return Vectors(middle, upward(error), x.size)

    def normalise(self, op: Normalise[Affine], x: Vectors) -> Vectors:
        """Centring stretches nothing, and c / sqrt(mean(c²) + eps) by at most 1 / that root."""
        width = len(x.middle)
        centred = x.middle - x.middle.sum(axis=0) / width if op.kind == "layer" else x.middle
        error, squares = upward(x.error + _rounding(width + 2, x.size)), _squares(centred)
        # No point between a computed vector and the real one is nearer to 0 than this.
        nearest = np.maximum(np.sqrt(squares.min()) * (1 - FLOAT64.gamma(width + 4)) - error, 0)
        error = error / np.sqrt(nearest**2 / width + op.eps)
        middle = centred * (1 / np.sqrt(squares / width + op.eps))
        middle *= op.gain.weight[:, None]
        middle += op.gain.bias[:, None]
        gain = np.abs(op.gain.weight).max()
        size = gain * math.sqrt(width) + longest(op.gain.bias[:, None])
        error = gain * error + _rounding(width + 8, size) + 2 * FLOAT64.function_error * size
        return Vectors(middle, upward(error), longest(middle))

    def attend(self, op: Attend, queries: Vectors, keys: Vectors, values: Vectors) -> Vectors:
        trie, rule = self._trie, op.rule
        bias = trie.bias(rule.mask, rule.slope)
        scores = np.empty(bias.shape)
        asking = self._tiled(rule.scale * queries.middle)
        np.matmul(self._by_key(keys.middle).swapaxes(1, 2), asking, out=scores.swapaxes(0, 1))
        scores += bias
        query, key = longest(queries.middle), longest(keys.middle)
        size = abs(rule.scale) * query * key + abs(rule.slope) * len(bias)
        # How far any score may be off, even after the greatest of its query is subtracted.
        drift = abs(rule.scale) * (queries.error * (key + keys.error) + query * keys.error)
        drift = upward(drift + _rounding(len(queries.middle) + 8, size))
        values = values._replace(size=longest(values.middle))
        if rule.tie is None:
            return self._softmax(scores, drift, values)
        return self._argmax(scores, drift, values, rule.tie)

    def _softmax(self, scores: Array, drift: Array, values: Vectors) -> Vectors:
        """Scores that are each off by at most d move the weights by at most d in total."""
        scores -= np.maximum(scores.max(axis=0), -FLOAT64.largest)  # the mask may leave nothing
        np.exp(scores, out=scores)
        fetched = np.empty(values.middle.shape)
        np.matmul(self._by_key(values.middle), scores.swapaxes(0, 1), out=self._tiled(fetched))
        fetched /= np.maximum(scores.sum(axis=0), 0.5).ravel()  # about 1 or more, or an empty sum
        error = values.error + (drift + 2 * FLOAT64.function_error) * values.size
        error += _rounding(2 * len(scores) + 4, values.size)
        return Vectors(fetched, upward(error), values.size)

    def _argmax(self, scores: Array, drift: Array, values: Vectors, tie: str) -> Vectors:
        """Any key within twice the drift of the best may win, so the error covers all their values.

        Trained models tie where two positions hold the same vector, and then that costs nothing.
        """
        trie = self._trie
        close = (scores.max(axis=0) - scores <= 2 * upward(drift)) & (scores > -np.inf)
        fetched = values.middle[:, trie.preferred(close, tie)] * close.any(axis=0).ravel()
        key, tile, query = np.nonzero(close)
        apart = values.middle[:, trie.keys[tile, key]] - fetched[:, tile * trie.tile + query]
        error = np.where(drift < np.inf, values.error + longest(apart), np.inf)
        return Vectors(fetched, upward(error), values.size)

    def _tiled(self, columns: Array) -> Array:
        """A view by tile, coordinate and query."""
        tiles = columns.reshape(len(columns), len(self._trie.keys), self._trie.tile)
        return tiles.swapaxes(0, 1)

    def _by_key(self, columns: Array) -> Array:
        """By tile, coordinate and key."""
        return columns.take(self._trie.keys, axis=1).swapaxes(0, 1)
