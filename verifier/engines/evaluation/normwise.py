"""The fast forward pass: float64, with a bound on the length of each vector's error.

This is a running error analysis in the Euclidean norm, on the model of `rounding`. Each step
multiplies the error that it is given by a Lipschitz constant, and adds its own rounding. The
constants of norms and softmax are local, since their worst cases would compound over the layers.
That costs little, where a radius for each entry would cost more than the pass itself. An error that
is infinite or NaN says that nothing is known.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.core.caching import cached_property
from starfree.engines.evaluation.trie import Trie
from starfree.models.activations import ACTIVATIONS
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Domain,
    Lookup,
    Multiply,
    Normalise,
    Project,
    Rotate,
    Sum,
    Tokens,
)
from starfree.models.rounding import FLOAT64, Precision, upward
from starfree.runtime.budget import Budget

_SQUARINGS = 4  # of a Gram matrix: the bound is then at most the 32nd root of the rank too high


@dataclass(frozen=True, eq=False)
class Vectors:
    """A column for each node. Each real vector is within the distance `error` of its column."""

    middle: Array
    error: Array  # by node

    @cached_property
    def squares(self) -> Array:
        return _squares(self.middle)

    @cached_property
    def size(self) -> Array:
        """By node: a bound on the length of the column, and of every vector that it stands for."""
        return upward(np.sqrt(self.squares) + self.error) + FLOAT64.underflow


@dataclass(frozen=True, eq=False)
class Gained(Vectors):
    """A norm's result. Most of its error came before the gain, which a map can take in with it."""

    gain: Array
    before: Array
    after: Array


class Bounds(NamedTuple):
    """Of one affine map."""

    spectral: Array  # at least the factor by which the weight can stretch a vector
    frobenius: Array
    bias: Array

    @staticmethod
    def of(linear: Affine) -> Bounds:
        frobenius, bias = (longest(part.reshape(-1, 1)) for part in linear)
        return Bounds(_spectral(linear.weight, _SQUARINGS), frobenius, bias)


def _spectral(matrix: Array, squarings: int) -> Array:
    """A bound on the greatest singular value, which is the root of the Gram matrix's."""
    frobenius = longest(matrix.reshape(-1, 1))
    if not (squarings and frobenius < FLOAT64.largest):
        return frobenius
    scale = 2.0 ** math.frexp(frobenius)[1]  # it keeps the numbers in range
    wide = (matrix if len(matrix) <= matrix.shape[1] else matrix.T) / scale
    error = FLOAT64.sum_error(wide.shape[1], (frobenius / scale) ** 2)
    return upward(scale * np.sqrt(_spectral(wide @ wide.T, squarings - 1) + error))


def longest(columns: Array) -> Array:
    """An upper bound on the length of every column."""
    return upward(np.sqrt(_squares(columns).max(initial=0))) + FLOAT64.underflow


def _squares(columns: Array) -> Array:
    result: Array = np.einsum("ij,ij->j", columns, columns)
    return result


class Normwise(Domain[Affine, Vectors]):
    """The errors cover every run in the precision. `bounds` is a cache that outlives the batch.

    `local` says whether to find each softmax's own constant, which takes a third more time.
    """

    def __init__(
        self,
        trie: Trie,
        tokens: Tokens,
        precision: Precision,
        local: bool,
        bounds: dict[object, Bounds],
        budget: Budget,
    ) -> None:
        self._trie, self._tokens, self._precision = trie, tokens, precision
        self._local, self._bounds, self._budget = local, bounds, budget

    def _rounding(self, terms: int, size: Array, width: int) -> Array:
        """The error of `width` sums of so many products, whose magnitudes make this length."""
        underflow = math.sqrt(width) * 2 * (terms + 1) * self._precision.underflow
        return self._precision.sum_error(terms, size) + underflow

    def _bounds_of(self, key: object, linear: Callable[[], Affine]) -> Bounds:
        if key not in self._bounds:
            self._budget.check()
            self._bounds[key] = Bounds.of(linear())
        return self._bounds[key]

    def lookup(self, op: Lookup[Affine]) -> Vectors:
        parts, sizes = [], []
        for table, rows in op.choices(self._tokens):
            used = np.pad(table.weight[: rows.max() + 1].T, ((0, 0), (0, 1)))  # the row -1 is 0
            parts.append(used.take(rows, axis=1))
            sizes.append(Vectors(used, np.zeros(())).size[rows])
        middle = sum(parts[1:], parts[0])
        return Vectors(middle, self._rounding(len(parts), np.sum(sizes, 0), len(middle)))

    def project(self, op: Project[Affine], x: Vectors) -> Vectors:
        linear = op.linear
        middle, rounding, spectral = self._affine(linear, x, len(x.middle) + 1)
        error = spectral * x.error
        if isinstance(x, Gained):
            both = self._bounds_of(op, lambda: Affine(linear.weight * x.gain, linear.bias))
            error = upward(both.spectral + FLOAT64.gamma(2) * both.frobenius) * x.before
            error += spectral * x.after
        return Vectors(middle, upward(error + rounding))

    def rows(self, op: Project[Affine], x: Vectors) -> Ball:
        """As `project`, by node, with a radius for each row. One row stretches less than all."""
        weight, bias = op.linear
        lengths = Vectors(weight.T, np.zeros(())).size
        error = np.outer(x.error, lengths)
        if isinstance(x, Gained):
            gained = Vectors((weight * x.gain).T, np.zeros(())).size
            error = np.outer(x.before, gained) + np.outer(x.after, lengths)
        error += self._rounding(len(x.middle) + 1, np.outer(x.size, lengths) + np.abs(bias), 1)
        return Ball(x.middle.T @ weight.T + bias, upward(error))

    def _affine(self, linear: Affine, x: Vectors, terms: int) -> tuple[Array, Array, Array]:
        """The middle, its rounding, and by how much the map can stretch an error."""
        self._budget.check()
        spectral, frobenius, bias = self._bounds_of(id(linear), lambda: linear)
        middle = linear.weight @ x.middle
        middle += linear.bias[:, None]
        return middle, self._rounding(terms, frobenius * x.size + bias, len(middle)), spectral

    def sum(self, op: Sum[Affine], stream: Vectors, parts: Sequence[Vectors]) -> Vectors:
        """The parts' errors add up, and are also one long vector under all the maps at once."""
        terms, middle, apart = op.terms(), stream.middle, np.zeros_like(stream.error)
        error = stream.error + self._rounding(terms, stream.size, len(middle))
        for linear, x in zip(op.maps, parts, strict=True):
            added, rounding, spectral = self._affine(linear, x, terms)
            middle = np.add(added, middle, out=added)
            error, apart = error + rounding, apart + spectral * x.error
        if len(parts) > 1:
            joint = self._bounds_of(
                op, lambda: Affine(np.hstack([m.weight for m in op.maps]), np.zeros(0))
            )
            together = joint.spectral * np.sqrt(_squares(np.array([x.error for x in parts])))
            apart = np.minimum(apart, together + FLOAT64.underflow)
        return Vectors(middle, upward(error + apart))

    def multiply(self, op: Multiply, left: Vectors, right: Vectors) -> Vectors:
        """An error in one factor is stretched by at most the greatest entry of the other."""
        one, other = (np.abs(x.middle).max(axis=0, initial=0) + x.error for x in (left, right))
        error = one * right.error + other * left.error
        error += self._rounding(2, one * right.size, len(left.middle))
        return Vectors(left.middle * right.middle, upward(error))

    def activate(self, op: Activate, x: Vectors) -> Vectors:
        activation, error, width = ACTIVATIONS[op.activation], x.error, len(x.middle)
        if activation.curvature:
            size = x.size + math.sqrt(width) * (activation.error_floor + self._precision.unit)
            error = activation.slope[0][2] * error + self._precision.activation_error(
                activation, size
            )
        return Vectors(activation(x.middle), upward(error))

    def rotate(self, op: Rotate, x: Vectors) -> Vectors:
        """A rotation stretches nothing."""
        width = len(x.middle)
        cosines, sines = balls.turns(op, self._tokens.place, width, self._precision)
        middle = x.middle * cosines.middle.T + x.middle[op.planes(width)[1]] * sines.middle.T
        turned = 2 * cosines.radius.max(axis=1) * x.size
        return Vectors(
            middle, upward(x.error + turned + self._rounding(2, 2 * x.size + turned, width))
        )

    def normalise(self, op: Normalise[Affine], x: Vectors) -> Vectors:
        """Centring stretches nothing, and c / σ by at most 1 / σ. It is at most √width long."""
        width, (gain, bias) = len(x.middle), op.gain
        root, mean = math.sqrt(width), x.middle.sum(axis=0) * (op.kind == "layer") / width
        middle = x.middle - mean
        squares = _squares(middle)
        # No point between a column and a vector that it stands for has a lesser σ than `least`.
        moved = upward(x.error + 2 * FLOAT64.sum_error(width + 4, x.size))
        nearest = np.maximum(np.sqrt(squares) * (1 - FLOAT64.gamma(width + 4)) - moved, 0)
        least = np.sqrt(nearest**2 / width + op.eps) * (1 - FLOAT64.gamma(6))
        offset = upward((np.abs(mean) + moved / root) / least)
        rounding = self._precision.quotient_error(op, np.ones(()), offset, least)
        before = upward(x.error / least + root * rounding)
        greatest = np.abs(gain).max()
        after = self._precision.gain_error(
            greatest * root * (1 + rounding) + longest(bias[:, None])
        )
        after += self._rounding(6, np.zeros(()), width)
        middle *= 1 / np.sqrt(squares / width + op.eps)
        middle *= gain[:, None]
        middle += bias[:, None]
        return Gained(middle, upward(greatest * before + after), gain, before, after)

    def attend(self, op: Attend, queries: Vectors, keys: Vectors, values: Vectors) -> Vectors:
        trie, rule, precision = self._trie, op.rule, self._precision
        bias, scale = trie.bias(rule.mask, rule.slope), abs(rule.scale)
        scores = np.empty(bias.shape)
        asking = self._tiled(rule.scale * queries.middle)
        np.matmul(self._by_key(keys.middle).swapaxes(1, 2), asking, out=scores.swapaxes(0, 1))
        scores += bias
        # By query: how far rounding, and how far all errors, may move any of its scores.
        key, key_error = (self._greatest_by_tile(each) for each in (keys.size, keys.error))
        sizes, biases = queries.size * key, np.array(abs(rule.slope) * len(bias))
        rounding = precision.score_error(rule, len(queries.middle), sizes, biases)
        rounding += precision.weight_error(len(bias), 2 * (scale * sizes + biases + rounding))
        drift = upward(scale * (queries.error * key + queries.size * key_error) + rounding)
        if rule.tie is not None:
            return self._argmax(scores, drift, values, rule.tie)

        scores -= np.maximum(scores.max(axis=0), -FLOAT64.largest)  # the mask may leave nothing
        np.exp(scores, out=scores)
        totals = np.maximum(scores.sum(axis=0), 0.5).ravel()  # about 1 or more, or an empty sum

        def means(columns: Array) -> Array:
            sums = np.empty(columns.shape)
            np.matmul(self._by_key(columns), scores.swapaxes(0, 1), out=self._tiled(sums))
            sums /= totals
            return sums

        # Scores that are each off by at most d move the weights by at most d in total.
        fetched, greatest = means(values.middle), self._greatest_by_tile(values.size)
        error = np.minimum(drift, 2) * greatest + self._greatest_by_tile(values.error) + 0 * drift
        if self._local:
            # When the scores move by δ, the mean moves by the covariance of the values and δ, which
            # is at most the product of their deviations, under some weights that lie on the way.
            scalars = np.array([values.squares, keys.squares, values.error, keys.error**2])
            value_square, key_square, value_error, key_error = means(scalars)
            of_keys = _deviation(key_square, means(keys.middle), len(bias))
            of_scores = scale * (queries.error * of_keys + queries.size * np.sqrt(key_error))
            moved = _deviation(value_square, fetched, len(bias)) * (of_scores + rounding)
            # No weight grows by more than this on the way. One that underflowed stays negligible.
            growth = np.exp(2 * drift) * (1 + FLOAT64.gamma(len(bias) + 256))
            local = growth * (moved + value_error + FLOAT64.underflow * greatest)
            error = np.where(drift < 64, np.minimum(local, error), error)
        error += self._rounding(precision.mean_roundings(len(bias)), greatest, len(fetched))
        return Vectors(fetched, upward(error))

    def _argmax(self, scores: Array, drift: Array, values: Vectors, tie: str) -> Vectors:
        """Any key within twice the drift of the best may win, so the error covers all their values.

        Trained models tie where two positions hold the same vector, and then that costs nothing.
        """
        trie = self._trie
        close = (scores.max(axis=0) - scores <= 2 * upward(trie.tiled(drift))) & (scores > -np.inf)
        fetched = values.middle[:, trie.preferred(close, tie)] * close.any(axis=0).ravel()
        key, tile, query = np.nonzero(close)
        rival, node = trie.keys[tile, key], tile * trie.tile + query
        apart = Vectors(values.middle[:, rival] - fetched[:, node], values.error[rival])
        error = 0 * drift  # which is NaN where a score has no bound
        np.maximum.at(error, node, apart.size)
        return Vectors(fetched, error)

    def _greatest_by_tile(self, numbers: Array) -> Array:
        """By node: the greatest number of any key of its tile."""
        result: Array = numbers[self._trie.keys.T].max(axis=0).repeat(self._trie.tile)
        return result

    def _tiled(self, columns: Array) -> Array:
        """A view by tile, coordinate and query."""
        tiles = columns.reshape(len(columns), len(self._trie.keys), self._trie.tile)
        return tiles.swapaxes(0, 1)

    def _by_key(self, columns: Array) -> Array:
        """By tile, coordinate and key."""
        return columns.take(self._trie.keys, axis=1).swapaxes(0, 1)


def _deviation(mean_square: Array, mean: Array, count: int) -> Array:
    """The root of a variance, with room for the cancellation, from means of so many vectors."""
    room = 4 * FLOAT64.gamma(count + len(mean) + 4) * mean_square + FLOAT64.underflow
    result: Array = np.sqrt(mean_square - _squares(mean) + room)
    return result
