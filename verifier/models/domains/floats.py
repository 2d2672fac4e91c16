"""The forward pass in plain floats, as a model's owner runs it. It has no error bound."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from starfree.models.activations import ACTIVATIONS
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
from starfree.runtime.budget import Budget


class Floats(TermwiseDomain[Affine, Array]):
    """A value is positions × width, or has an axis before those for equally long words.

    It computes in the type of the graph's weights, such as that of `Transformer.float32_graph`.
    """

    def __init__(self, tokens: Tokens, budget: Budget) -> None:
        self._tokens, self._budget = tokens, budget
        self.attention: dict[str, Array] = {}  # the index that each attends to most, or -1
        self.weights: dict[str, Array] | None = None  # if set, it gets those of each softmax head

    def lookup(self, op: Lookup[Affine]) -> Array:
        first, *others = op.summands(self._tokens)
        return self.add(1, first, others)

    def affine(self, linear: Affine, x: Array) -> Array:
        self._budget.check(x.nbytes // max(x.shape[-1], 1) * len(linear.bias))
        *batch, width = x.shape
        result: Array = x.reshape(np.prod(batch), width) @ linear.weight.T
        result += linear.bias
        return result.reshape(*batch, len(linear.bias))

    def add(self, skip: int, x: Array, parts: Sequence[Array]) -> Array:
        return sum(parts, x)

    def multiply(self, op: Multiply, left: Array, right: Array) -> Array:
        result: Array = left * right
        return result

    def activate(self, op: Activate, x: Array) -> Array:
        return ACTIVATIONS[op.activation](x)

    def normalise(self, op: Normalise[Affine], x: Array) -> Array:
        if op.kind == "layer":
            x = x - x.mean(-1, keepdims=True)
        result: Array = x / np.sqrt((x * x).mean(-1, keepdims=True) + op.eps)
        result *= op.gain.weight
        result += op.gain.bias
        return result

    def rotate(self, op: Rotate, x: Array) -> Array:
        frequencies, partners = op.planes(x.shape[-1])
        angles = np.arange(x.shape[-2], dtype=x.dtype)[:, None] * np.array(frequencies, x.dtype)
        result: Array = x * np.cos(angles) + x[..., partners] * np.sin(angles)
        return result

    def attend(self, op: Attend, queries: Array, keys: Array, values: Array) -> Array:
        rule, j = op.rule, np.arange(keys.shape[-2])
        self._budget.check(2 * keys.nbytes // max(keys.shape[-1], 1) * len(j))
        allowed = rule.allows(j[:, None], j)
        scores = queries @ keys.swapaxes(-1, -2)
        scores *= rule.scale
        scores += np.where(allowed, -rule.slope * abs(j[:, None] - j), -np.inf).astype(keys.dtype)
        chosen = self.attention[op.name] = greatest(scores, allowed, rule.tie)
        fetched: Any = np.take_along_axis(values, chosen[..., None], -2)
        if rule.softmax:
            scores -= np.take_along_axis(scores, chosen[..., None], -1)
            weights = np.exp(scores, out=scores)
            total = weights.sum(-1, keepdims=True)
            fetched = weights @ values / total
            if self.weights is not None:
                self.weights[op.name] = np.nan_to_num(weights / total)
        return np.where(chosen[..., None] >= 0, fetched, 0)


def greatest(masked: Array, allowed: Array, tie: str | None) -> Array:
    """For each row, the index of the greatest score, or -1 if none is allowed.

    The others are minus infinity. The last wins a tie by default.
    """
    last = masked.shape[-1] - 1
    chosen = masked.argmax(-1) if tie == "leftmost" else last - masked[..., ::-1].argmax(-1)
    return np.where(allowed.any(-1), chosen, -1)
