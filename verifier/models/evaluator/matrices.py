"""Runs a transformer on one word in Arb's matrices, at any precision.

This is far faster than `reals`, but it cannot see an exact tie.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from operator import mul
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, ctx

from starfree.models.activations import ACTIVATIONS
from starfree.models.evaluator.arithmetic import primitives
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Lookup,
    Multiply,
    Normalise,
    Operation,
    Rotate,
    TermwiseDomain,
    Tokens,
    run,
)
from starfree.models.logits import Logits
from starfree.runtime.budget import Budget

_Stream: TypeAlias = Any  # an `arb_mat`, positions × width
_ENTRY_BYTES = 256  # of a ball in a matrix, in a list, and in a product
_WEIGHTS_AT_ONCE = 2**16  # in one product, so that a large map needs little memory


def matrix_logits(wanted: Operation, tokens: Tokens, bits: int, budget: Budget) -> Logits:
    machine = _Matrices(tokens, budget)
    with ctx.workprec(bits):
        outputs = run([wanted], machine)[0].tolist()
        middle = np.array([[float(y.mid()) for y in row] for row in outputs])
        radius = np.array([[float(y.rad()) for y in row] for row in outputs])
    # Each conversion is off by at most one unit in the last place. `Logits` wants room for more.
    radius = 2 * radius + 4 * np.spacing(np.abs(middle))
    return Logits(middle, radius, machine.attention, machine.open_heads)


def _matrix(rows: Sequence[Iterable[Any]], width: int) -> Any:
    return arb_mat(len(rows), width, list(chain.from_iterable(rows)))


class _Matrices(TermwiseDomain[Affine, _Stream]):
    """Products are Arb's own. The other steps go entry by entry."""

    def __init__(self, tokens: Tokens, budget: Budget) -> None:
        self._tokens, self._budget = tokens, budget
        self.attention: dict[str, Array] = {}
        self.open_heads: list[str] = []

    def _vectors(self, x: _Stream) -> Iterable[list[Any]]:
        for vector in x.tolist():
            self._budget.check()
            yield vector

    def lookup(self, op: Lookup[Affine]) -> _Stream:
        first, *others = (_matrix(r.tolist(), r.shape[1]) for r in op.summands(self._tokens))
        return self.add(1, first, others)

    def affine(self, linear: Affine, x: _Stream) -> _Stream:
        count, size = x.nrows(), max(1, _WEIGHTS_AT_ONCE // (x.ncols() + 1))
        ones, parts = _matrix([[1]] * count, 1), []
        for start in range(0, len(linear.bias) or 1, size):
            weight, bias = (part[start : start + size] for part in linear)
            self._budget.check(_ENTRY_BYTES * (weight.size + count * len(linear.bias)))
            product = x * _matrix(weight.T.tolist(), len(bias))
            parts.append(product + ones * _matrix([bias.tolist()], len(bias)))
        if len(parts) == 1:
            return parts[0]
        rows = zip(*(part.tolist() for part in parts), strict=True)
        return _matrix([chain.from_iterable(row) for row in rows], len(linear.bias))

    def add(self, skip: int, x: _Stream, parts: Sequence[_Stream]) -> _Stream:
        return sum(parts, x)

    def multiply(self, op: Multiply, left: _Stream, right: _Stream) -> _Stream:
        pairs = zip(self._vectors(left), right.tolist(), strict=True)
        return _matrix([list(map(mul, a, b)) for a, b in pairs], left.ncols())

    def activate(self, op: Activate, x: _Stream) -> _Stream:
        formula, use = ACTIVATIONS[op.activation].formula, primitives()
        rows = [[formula(entry, use) for entry in vector] for vector in self._vectors(x)]
        return _matrix(rows, x.ncols())

    def normalise(self, op: Normalise[Affine], x: _Stream) -> _Stream:
        width, rows = x.ncols(), []
        gains = list(zip(*(map(arb, part.tolist()) for part in op.gain), strict=True))
        for vector in self._vectors(x):
            mean = sum(vector) / width if op.kind == "layer" else 0
            centred = [entry - mean for entry in vector]
            factor = (sum(c * c for c in centred) / width + arb(op.eps)).rsqrt()
            rows.append([c * factor * w + b for c, (w, b) in zip(centred, gains, strict=True)])
        return _matrix(rows, width)

    def rotate(self, op: Rotate, x: _Stream) -> _Stream:
        (frequencies, partners), rows = op.planes(x.ncols()), []
        for place, vector in enumerate(self._vectors(x)):
            turns = ((arb(frequency) * place).sin_cos() for frequency in frequencies)
            entries = zip(vector, partners, turns, strict=True)
            rows.append([own * cos + vector[k] * sin for own, k, (sin, cos) in entries])
        return _matrix(rows, x.ncols())

    def attend(self, op: Attend, queries: _Stream, keys: _Stream, values: _Stream) -> _Stream:
        count, rule, rows, chosen = keys.nrows(), op.rule, [], []
        self._budget.check(2 * _ENTRY_BYTES * count**2)
        products, j = queries * arb(rule.scale) * keys.transpose(), np.arange(count)
        biases = [arb(rule.slope) * distance for distance in range(count)]
        for i in range(count):
            self._budget.check()
            allowed = np.flatnonzero(rule.allows(i, j)).tolist()
            order = allowed if rule.tie == "leftmost" else reversed(allowed)  # the first wins a tie
            scores = {k: products[i, k] - biases[abs(i - k)] for k in order}
            chosen.append(best := max(scores, key=lambda k: scores[k].mid(), default=-1))
            weights = self._softmax(scores) if rule.softmax else self._argmax(op, scores, best)
            rows.append([weights.get(k, 0) for k in range(count)])
        self.attention[op.name] = np.array(chosen)
        return _matrix(rows, count) * values

    def _softmax(self, scores: dict[int, Any]) -> dict[int, Any]:
        weights = {k: score.exp() for k, score in scores.items()}  # Arb cannot overflow
        total = sum(weights.values())
        return {k: weight / total for k, weight in weights.items()}

    def _argmax(self, op: Attend, scores: dict[int, Any], best: int) -> dict[int, Any]:
        """Where the winner is open, each rival's weight is anything from 0 to 1."""
        rivals = [k for k in scores if k == best or not scores[k] <= scores[best]]
        # A position that would win a tie is beaten only by a greater score.
        earlier = takewhile(lambda k: k != best, scores)
        rivals += (k for k in earlier if not scores[k] < scores[best])
        if len(rivals) <= 1:
            return dict.fromkeys(rivals, 1)
        if op.name not in self.open_heads:
            self.open_heads.append(op.name)
        defined = all(scores[k].is_finite() for k in rivals)
        return dict.fromkeys(rivals, arb(0.5, 0.5) if defined else arb.nan())
