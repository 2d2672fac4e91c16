"""The normwise pass, with Lipschitz constants that hold at every position."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from starfree.engines.evaluation.normwise.vectors import (
    Gained,
    Norms,
    Vectors,
    lengths,
    longest,
    squared_lengths,
)
from starfree.engines.evaluation.trie import Trie
from starfree.models.activations import ACTIVATIONS, Activation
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

_Fact = TypeVar("_Fact")


class Softmax(NamedTuple):
    """A softmax head, as it was computed on the middles of its inputs."""

    queries: Vectors
    keys: Vectors
    values: Vectors
    scale: float  # the size of the factor on the scores
    weights: Array  # by key, tile and query
    fetched: Array
    rounding: Array  # by node: how far rounding may move any of its scores
    drift: Array  # the same for all errors


class Normwise(Domain[Affine, Vectors]):
    """The errors cover every run in the precision.

    `facts` keeps what is computed from the weights alone, and outlives the batch.
    """

    def __init__(
        self,
        trie: Trie,
        tokens: Tokens,
        precision: Precision,
        facts: dict[Hashable, Any],
        budget: Budget,
    ) -> None:
        self._trie, self._tokens, self._precision = trie, tokens, precision
        self._facts, self._budget = facts, budget

    def _rounding(self, terms: int, size: Array, width: int) -> Array:
        """The error of `width` sums of so many products, whose magnitudes make this length."""
        underflow = math.sqrt(width) * 2 * (terms + 1) * self._precision.underflow
        return self._precision.sum_error(terms, size) + underflow

    def _fact(self, key: Hashable, compute: Callable[[], _Fact]) -> _Fact:
        if key not in self._facts:
            self._budget.check()
            self._facts[key] = compute()
        fact: _Fact = self._facts[key]
        return fact

    def _norms(self, linear: Affine) -> Norms:
        return self._fact(id(linear), lambda: Norms.of(linear))

    def lookup(self, op: Lookup[Affine]) -> Vectors:
        parts, sizes = [], []
        for table, rows in op.choices(self._tokens):
            used = np.pad(table.weight[: rows.max() + 1].T, ((0, 0), (0, 1)))  # the row -1 is 0
            parts.append(used.take(rows, axis=1))
            sizes.append(lengths(used)[rows])
        middle = sum(parts[1:], parts[0])
        return Vectors(middle, self._rounding(len(parts), np.sum(sizes, 0), len(middle)))

    def project(self, op: Project[Affine], x: Vectors) -> Vectors:
        middle, rounding = self._affine(op.linear, x, len(x.middle) + 1)
        return Vectors(middle, upward(self._projected(op, x) + rounding))

    def _projected(self, op: Project[Affine], x: Vectors) -> Array:
        """What the error of x comes to after the map."""
        spectral = self._norms(op.linear).spectral
        if isinstance(x, Gained):
            return upward(self._stretch_with_gain(op, x) * x.before + spectral * x.after)
        return upward(spectral * x.error)

    def _stretch_with_gain(self, op: Project[Affine], x: Gained) -> Array:
        both = self._fact(op, lambda: Norms.of(Affine(op.linear.weight * x.gain, op.linear.bias)))
        return upward(both.spectral + FLOAT64.gamma(2) * both.frobenius)

    def rows(self, op: Project[Affine], x: Vectors) -> Ball:
        """As `project`, by node, with a radius for each row. One row stretches less than all."""
        weight, bias = op.linear
        stretch = lengths(weight.T)
        error = np.outer(x.error, stretch)
        if isinstance(x, Gained):
            error = np.outer(x.before, lengths((weight * x.gain).T)) + np.outer(x.after, stretch)
        error += self._rounding(len(x.middle) + 1, np.outer(x.size, stretch) + np.abs(bias), 1)
        return Ball(x.middle.T @ weight.T + bias, upward(error))

    def _affine(self, linear: Affine, x: Vectors, terms: int) -> tuple[Array, Array]:
        """The middle, and its rounding."""
        self._budget.check()
        _, frobenius, bias = self._norms(linear)
        middle = linear.weight @ x.middle
        middle += linear.bias[:, None]
        return middle, self._rounding(terms, frobenius * x.size + bias, len(middle))

    def _carried(self, linear: Affine, x: Vectors) -> Array:
        """What the error of x comes to after the map."""
        result: Array = self._norms(linear).spectral * x.error
        return result

    def sum(self, op: Sum[Affine], stream: Vectors, parts: Sequence[Vectors]) -> Vectors:
        """The parts' errors add up, and are also one long vector under all the maps at once."""
        terms, middle, apart = op.terms(), stream.middle, np.zeros_like(stream.error)
        error = stream.error + self._rounding(terms, stream.size, len(middle))
        for linear, x in zip(op.maps, parts, strict=True):
            added, rounding = self._affine(linear, x, terms)
            middle = np.add(added, middle, out=added)
            error, apart = error + rounding, apart + self._carried(linear, x)
        if len(parts) > 1:
            weights = [linear.weight for linear in op.maps]
            joint = self._fact(op, lambda: Norms.of(Affine(np.hstack(weights), np.zeros(0))))
            apart = np.minimum(apart, joint.spectral * lengths(np.array([x.error for x in parts])))
        return Vectors(middle, upward(error + apart))

    def multiply(self, op: Multiply, left: Vectors, right: Vectors) -> Vectors:
        """An error in one factor is stretched by at most the greatest entry of the other."""
        one, other = (np.abs(x.middle).max(axis=0, initial=0) + x.error for x in (left, right))
        error = one * right.error + other * left.error
        error += self._rounding(2, one * right.size, len(left.middle))
        return Vectors(left.middle * right.middle, upward(error))

    def activate(self, op: Activate, x: Vectors) -> Vectors:
        activation = ACTIVATIONS[op.activation]
        error = activation.slope[0][2] * x.error + self._activation_rounding(activation, x)
        return Vectors(activation(x.middle), upward(error))

    def _activation_rounding(self, activation: Activation, x: Vectors) -> Array | float:
        if not activation.curvature:
            return 0
        floor = math.sqrt(len(x.middle)) * (activation.error_floor + self._precision.unit)
        return self._precision.activation_error(activation, x.size + floor)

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
        squares = squared_lengths(middle)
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
        error = upward(greatest * before + after)
        return Gained(middle, error, op, before, after, x.error, offset, least)

    def attend(self, op: Attend, queries: Vectors, keys: Vectors, values: Vectors) -> Vectors:
        trie, rule, precision = self._trie, op.rule, self._precision
        bias, scale = trie.bias(rule.mask, rule.slope), abs(rule.scale)
        scores = self._products(keys.middle, rule.scale * queries.middle)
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
        scores *= 1 / np.maximum(scores.sum(axis=0), 0.5)  # about 1 or more, or an empty sum
        fetched = self._means(values.middle, scores)
        head = Softmax(queries, keys, values, scale, scores, fetched, rounding, drift)
        greatest = self._greatest_by_tile(values.size)
        error = self._rounding(precision.mean_roundings(len(bias)), greatest, len(fetched))
        return Vectors(fetched, upward(error + self._mean_error(head)))

    def _mean_error(self, head: Softmax) -> Array:
        """Scores that are each off by at most d move the weights by at most d in total."""
        moved = np.minimum(head.drift, 2) * self._greatest_by_tile(head.values.size)
        return upward(moved + self._greatest_by_tile(head.values.error) + 0 * head.drift)

    def _means(self, columns: Array, weights: Array) -> Array:
        means = np.empty(columns.shape)
        np.matmul(self._by_key(columns), weights.swapaxes(0, 1), out=self._tiled(means))
        return means

    def _products(self, keys: Array, queries: Array) -> Array:
        """By key, tile and query: the inner product of their columns."""
        products = np.empty(self._trie.offset.shape)
        by_key = self._by_key(keys).swapaxes(1, 2)
        np.matmul(by_key, self._tiled(queries), out=products.swapaxes(0, 1))
        return products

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
