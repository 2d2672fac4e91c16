"""Runs a softmax transformer on one word in Arb's matrices, at any precision.

An error bound grows by a large factor in each layer, so from about four trained layers on, float64
leaves even large logits open. This is far faster than `reals`, but it cannot see an exact tie.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx

from starfree.core.words import Word
from starfree.models.domains.arithmetic import activated
from starfree.models.domains.floats import embedding_rows
from starfree.models.graph import Affine, Array, Head, Interpreter, Norm
from starfree.models.logits import Logits
from starfree.models.rounding import FLOAT64, upward
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget

_Stream: TypeAlias = Any  # an `arb_mat`, positions × width
_ENTRY_BYTES = 256  # of a ball in a matrix, in a list, and in a product


def matrix_logits(model: Transformer, word: Word, bits: int, budget: Budget) -> Logits:
    """Every head of the model is softmax."""
    machine, summands = _Matrices(budget), embedding_rows(model, word)
    with ctx.workprec(bits):
        x = [[sum(map(arb, column)) for column in rows.T.tolist()] for rows in summands]
        outputs = machine.run(model.network, arb_mat(x)).tolist()
        middle = np.array([[float(y.mid()) for y in row] for row in outputs])
        radius = np.array([[float(y.rad()) for y in row] for row in outputs])
    return Logits(middle, upward(radius + FLOAT64.sum_error(2, abs(middle))), machine.attention)


def _matrix(rows: Sequence[Sequence[Any]], width: int) -> Any:
    return arb_mat(len(rows), width, [entry for row in rows for entry in row])


class _Matrices(Interpreter[Affine, _Stream]):
    """Products are Arb's own. The other steps go entry by entry."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.attention: dict[str, Array] = {}

    def affine(self, linear: Affine, x: _Stream) -> _Stream:
        count, width = x.nrows(), len(linear.bias)
        self._budget.check(_ENTRY_BYTES * (linear.weight.size + count * width))
        bias = _matrix([[1]] * count, 1) * _matrix([linear.bias.tolist()], width)
        return x * _matrix(linear.weight.T.tolist(), width) + bias

    def add(self, skip: int, x: _Stream, parts: Sequence[_Stream]) -> _Stream:
        return sum(parts, x)

    def activate(self, activation: str, x: _Stream) -> _Stream:
        rows = []
        for vector in x.tolist():
            self._budget.check()
            rows.append([activated(activation, entry) for entry in vector])
        return _matrix(rows, x.ncols())

    def normalise(self, norm: Norm[Affine], x: _Stream) -> _Stream:
        width, rows = x.ncols(), []
        gains = list(zip(*(map(arb, part.tolist()) for part in norm.gain), strict=True))
        for vector in x.tolist():
            self._budget.check()
            mean = sum(vector) / width if norm.kind == "layer" else 0
            centred = [entry - mean for entry in vector]
            factor = (sum(c * c for c in centred) / width + arb(norm.eps)).rsqrt()
            rows.append([c * factor * w + b for c, (w, b) in zip(centred, gains, strict=True)])
        return _matrix(rows, width)

    def attend(
        self, head: Head[Affine], queries: _Stream, keys: _Stream, values: _Stream
    ) -> _Stream:
        count, rule, rows, chosen = keys.nrows(), head.rule, [], []
        self._budget.check(2 * _ENTRY_BYTES * count**2)
        products, j = queries * arb(rule.scale) * keys.transpose(), np.arange(count)
        biases = [arb(rule.slope) * distance for distance in range(count)]
        for i in range(count):
            self._budget.check()
            allowed = np.flatnonzero(rule.allows(i, j)).tolist()
            scores = {k: products[i, k] - biases[abs(i - k)] for k in reversed(allowed)}
            chosen.append(max(scores, key=lambda k: float(scores[k]), default=-1))
            weights = {k: score.exp() for k, score in scores.items()}  # Arb cannot overflow
            total = sum(weights.values())
            rows.append([weights[k] / total if k in weights else 0 for k in range(count)])
        self.attention[head.name] = np.array(chosen)
        return _matrix(rows, count) * values
