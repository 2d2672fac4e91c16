"""The fast forward pass: float64, with one error bound for each vector.

This is a running error analysis in the Euclidean norm, on the model of `rounding`. Each step
multiplies the error that it is given by a Lipschitz constant, and adds its own rounding. That costs
a few operations a vector, where a radius for each entry would cost more than the pass itself.
An error that is infinite or NaN says that nothing is known.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from starfree.engines.evaluation.trie import Trie
from starfree.languages.transformer import balls
from starfree.languages.transformer.network import Affine, Array, Head, Interpreter, Norm
from starfree.languages.transformer.rounding import FLOAT64, GELU_SLOPE, gelu, gelu_error, upward
from starfree.runtime.budget import Budget

_SQUARINGS = 3  # of a Gram matrix: the bound is then at most the 32nd root of the rank too high


def norms(vectors: Array) -> Array:
    """An upper bound on the length of each row."""
    return upward(np.sqrt(np.einsum("ij,ij->i", vectors, vectors))) + FLOAT64.underflow


@dataclass
class Vectors:
    """A vector for each node. The real one is within the distance `error` of `middle`."""

    middle: Array
    error: Array

    @cached_property
    def size(self) -> Array:
        return norms(self.middle)


class Bounds(NamedTuple):
    """Of one affine map."""

    transposed: Array  # the weight
    spectral: float  # at least the factor by which the weight can stretch a vector
    frobenius: float
    bias: float

    @staticmethod
    def of(linear: Affine) -> Bounds:
        frobenius, bias = (float(norms(part.reshape(1, -1))[0]) for part in linear)
        spectral = frobenius
        if frobenius < FLOAT64.largest and linear.weight.size:
            # The greatest singular value, raised to a power, is at most the Frobenius norm of the
            # same power of the Gram matrix. Scaling by a power of two keeps that in range.
            scale = 2.0 ** math.frexp(frobenius)[1]
            power = balls.point(linear.weight / scale)
            for _ in range(1 + _SQUARINGS):
                power = balls.matmul(power.transposed, power)
            root = norms(power.magnitude.reshape(1, -1)) ** (0.5 ** (1 + _SQUARINGS))
            spectral = float(upward(root * scale)[0])
        return Bounds(np.ascontiguousarray(linear.weight.T), spectral, frobenius, bias)


class Normwise(Interpreter[Affine, Vectors]):
    """`bounds` is a cache that outlives the batch, by the identity of each map."""

    def __init__(self, trie: Trie, bounds: dict[int, Bounds], budget: Budget) -> None:
        self._trie, self._bounds, self._budget = trie, bounds, budget

    def affine(self, linear: Affine, x: Vectors) -> Vectors:
        self._budget.check()
        if id(linear) not in self._bounds:
            self._bounds[id(linear)] = Bounds.of(linear)
        weight, spectral, frobenius, bias = self._bounds[id(linear)]
        middle = x.middle @ weight
        middle += linear.bias
        rounding = FLOAT64.sum_error(len(weight) + 1, frobenius * x.size + bias)
        return Vectors(middle, upward(spectral * x.error + rounding))

    def add(self, skip: int, x: Vectors, parts: Sequence[Vectors]) -> Vectors:
        middle, error, size = skip * x.middle, skip * x.error, skip * x.size
        for part in parts:
            middle += part.middle
            error += part.error
            size += part.size
        return Vectors(middle, upward(error + FLOAT64.sum_error(len(parts) + 1, size)))

    def activate(self, activation: str, x: Vectors) -> Vectors:
        if activation == "relu":
            return Vectors(np.maximum(x.middle, 0), x.error)
        error = upward(GELU_SLOPE * x.error + gelu_error(x.size, FLOAT64))
        return Vectors(gelu(activation, x.middle), error)

    def normalise(self, norm: Norm[Affine], x: Vectors) -> Vectors:
        """Centring stretches nothing, and c / sqrt(mean(c²) + eps) by at most 1 / that root."""
        width = x.middle.shape[1]
        centred, error = x.middle, x.error + FLOAT64.sum_error(2 * width + 4, x.size)
        if norm.kind == "layer":
            centred = centred - (np.einsum("ij->i", centred) / width)[:, None]
        squares = np.einsum("ij,ij->i", centred, centred)
        # No point between the computed vector and the real one is nearer to 0 than this.
        nearest = np.maximum(np.sqrt(squares) * (1 - FLOAT64.gamma(width + 4)) - upward(error), 0)
        error = error / np.sqrt(nearest**2 / width + norm.eps)
        middle = centred * (1 / np.sqrt(squares / width + norm.eps))[:, None]
        middle *= norm.gain.weight
        middle += norm.gain.bias
        gain, bias = np.abs(norm.gain.weight).max(), norms(norm.gain.bias[None])
        size = 2 * gain * math.sqrt(width)  # a normalised vector is no longer than that root
        rounding = FLOAT64.sum_error(width + 8, size + bias) + FLOAT64.function_error * size
        return Vectors(middle, upward(gain * error + rounding))

    def attend(
        self, head: Head[Affine], queries: Vectors, keys: Vectors, values: Vectors
    ) -> Vectors:
        trie, rule = self._trie, head.rule
        bias = trie.bias(rule.mask, rule.slope)
        scores = np.empty_like(bias)
        scaled = trie.tiled(rule.scale * queries.middle).swapaxes(1, 2)
        np.matmul(keys.middle.take(trie.keys, axis=0), scaled, out=scores.swapaxes(0, 1))
        scores += bias
        key_size, key_error = self._greatest(keys.size), self._greatest(keys.error)
        size = abs(rule.scale) * queries.size * key_size + abs(rule.slope) * len(bias)
        drift = queries.error * (key_size + key_error) + queries.size * key_error
        # How far any score of a query may be off, even after the greatest is subtracted.
        drift = abs(rule.scale) * drift + FLOAT64.sum_error(scaled.shape[1] + 8, size)
        if rule.tie is None:
            return self._softmax(scores, drift, values)
        return self._argmax(scores, drift, values, rule.tie)

    def _softmax(self, scores: Array, drift: Array, values: Vectors) -> Vectors:
        """Scores that are each off by at most d move the weights by at most d in total."""
        trie = self._trie
        scores -= np.maximum(scores.max(axis=0), -FLOAT64.largest)  # the mask may leave nothing
        np.exp(scores, out=scores)
        total = np.maximum(scores.sum(axis=0), 0.5)  # about 1 or more, unless it is an empty sum
        fetched = scores.transpose(1, 2, 0) @ values.middle.take(trie.keys, axis=0)
        fetched /= total[:, :, None]
        size = self._greatest(values.size)
        error = self._greatest(values.error) + (drift + 2 * FLOAT64.function_error) * size
        error += FLOAT64.sum_error(2 * len(scores) + 4, size)
        return Vectors(fetched.reshape(len(drift), -1), upward(error))

    def _argmax(self, scores: Array, drift: Array, values: Vectors, tie: str) -> Vectors:
        """Any key within twice the drift of the best may win, so the error covers all their values.

        Trained models tie where two positions hold the same vector, and then that costs nothing.
        """
        trie = self._trie
        best = scores.max(axis=0)
        close = (best - scores <= trie.tiled(upward(2 * drift))) & (scores > -np.inf)
        fetched = values.middle[trie.preferred(close, tie)] * close.any(axis=0).reshape(-1, 1)
        key, tile, query = np.nonzero(close)
        rivals, askers = trie.keys[tile, key], tile * trie.tile + query
        error = np.where(drift < np.inf, 0, np.inf)
        apart = norms(values.middle[rivals] - fetched[askers]) + values.error[rivals]
        np.maximum.at(error, askers, apart)
        return Vectors(fetched, upward(error))

    def _greatest(self, values: Array) -> Array:
        """By node: the greatest value among the keys of its tile."""
        return np.repeat(values.take(self._trie.keys.T).max(axis=0), self._trie.tile)
