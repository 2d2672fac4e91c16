"""Runs a transformer on one word at any precision. It is slow, and only for close calls."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from flint import arb, ctx

from starfree.models.evaluator.arithmetic import Arithmetic, Real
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

_Stream: TypeAlias = list[list[Real]]  # positions × width


def real_logits(wanted: Operation, tokens: Tokens, bits: int, budget: Budget) -> Logits:
    with ctx.workprec(bits):  # another thread may change it: balls then widen, and still hold
        machine = _Reals(tokens, budget)
        (outputs,) = run([wanted], machine)
        found = [[y.as_fractions() for y in row] for row in outputs]
    # A number of which nothing is known gets a ball around 0 that reaches past all the others.
    reach = 1 + sum(abs(ball[0]) + ball[1] for row in found for ball in row if ball)
    bounds = np.array([[ball or (0, reach) for ball in row] for row in found], object)
    labels = np.array([[id(y) for y in row] for row in outputs])
    return Logits(bounds[..., 0], bounds[..., 1], machine.attention, machine.open_heads, labels)


class _Reals(TermwiseDomain[Affine, _Stream]):
    def __init__(self, tokens: Tokens, budget: Budget) -> None:
        self.tokens, self.budget = tokens, budget
        self.numbers = Arithmetic()
        self.attention: dict[str, Array] = {}
        self.open_heads: list[str] = []

    def constants(self, vector: Array) -> list[Real]:
        return [self.numbers.constant(number) for number in vector.tolist()]

    def summed(self, vectors: Sequence[Sequence[Real]]) -> list[Real]:
        self.budget.check()
        return [self.numbers.total(column) for column in zip(*vectors, strict=True)]

    def lookup(self, op: Lookup[Affine]) -> _Stream:
        first, *others = (list(map(self.constants, rows)) for rows in op.summands(self.tokens))
        return self.add(1, first, others)

    def affine(self, linear: Affine, x: _Stream) -> _Stream:
        numbers = self.numbers
        result: _Stream = [[] for _ in x]
        for row, bias in zip(linear.weight, self.constants(linear.bias), strict=True):
            used = np.flatnonzero(row).tolist()
            weights = list(zip(self.constants(row[used]), used, strict=True))
            for vector, image in zip(x, result, strict=True):
                self.budget.tick()
                terms = [(weight, vector[k]) for weight, k in weights]
                image.append(numbers.dot([*terms, (bias, numbers.one)]))
        return result

    def add(self, skip: int, x: _Stream, parts: Sequence[_Stream]) -> _Stream:
        return [self.summed(vectors) for vectors in zip(x, *parts, strict=True)]

    def multiply(self, op: Multiply, left: _Stream, right: _Stream) -> _Stream:
        return [list(map(self.numbers.times, a, b)) for a, b in zip(left, right, strict=True)]

    def activate(self, op: Activate, x: _Stream) -> _Stream:
        return [[self.numbers.activate(op.activation, entry) for entry in vector] for vector in x]

    def rotate(self, op: Rotate, x: _Stream) -> _Stream:
        numbers, planes = self.numbers, list(zip(*op.planes(len(x[0])), strict=True))

        def turned(place: int, vector: list[Real], k: int) -> Real:
            frequency, partner = planes[k]
            cosine, sine = numbers.turn(numbers.constant(place * Fraction(frequency)))
            return numbers.dot([(cosine, vector[k]), (sine, vector[partner])])

        return [[turned(p, vector, k) for k in range(len(vector))] for p, vector in enumerate(x)]

    def normalise(self, op: Normalise[Affine], x: _Stream) -> _Stream:
        numbers, result = self.numbers, []
        weights, biases = map(self.constants, op.gain)
        share, eps = numbers.constant(Fraction(1, len(weights))), numbers.constant(op.eps)
        for vector in x:
            self.budget.check()
            mean = numbers.dot((share, entry) for entry in vector if op.kind == "layer")
            centred = [numbers.minus(entry, mean) for entry in vector]
            variance = numbers.times(share, numbers.dot((c, c) for c in centred))
            if (square := numbers.total([variance, eps])).value > 0:
                factor = numbers.inverse(numbers.sqrt(square))
                scaled = [numbers.times(c, factor) for c in centred]
            else:  # with eps = 0, the norm of a vector without spread is not defined
                scaled = [Real(arb.nan()) for _ in centred]
            pairs = zip(weights, scaled, biases, strict=True)
            result.append([numbers.dot([(w, s), (b, numbers.one)]) for w, s, b in pairs])
        return result

    def attend(self, op: Attend, queries: _Stream, keys: _Stream, values: _Stream) -> _Stream:
        numbers, rule, fetched, chosen = self.numbers, op.rule, [], []
        scale, slope = numbers.constant(rule.scale), numbers.constant(rule.slope)
        order = sorted(range(len(keys)), reverse=rule.tie != "leftmost")  # the first wins a tie
        for i, query in enumerate(queries):
            scores = {}
            for j in (j for j in order if rule.allows(i, j)):
                self.budget.tick()
                product = numbers.dot(zip(query, keys[j], strict=True))
                scores[j] = numbers.dot([(scale, product), (slope, numbers.constant(-abs(i - j)))])
            chosen.append(best := max(scores, key=lambda j: scores[j].middle, default=-1))
            gaps = {j: numbers.minus(score, scores[best]) for j, score in scores.items()}
            if not scores:
                fetched.append([numbers.zero] * len(values[0]))
            elif rule.softmax:
                fetched.append(self._mean(gaps, values))
            else:
                fetched.append(self._hard(op.name, gaps, values))
        self.attention[op.name] = np.array(chosen)
        return fetched

    def _mean(self, gaps: dict[int, Real], values: _Stream) -> list[Real]:
        numbers = self.numbers
        weights = [numbers.exp(gap) for gap in gaps.values()]
        factor = numbers.inverse(numbers.total(weights))
        return [
            column[0]  # a mean of equal values is that value
            if len(set(column)) == 1
            else numbers.times(factor, numbers.dot(zip(weights, column, strict=True)))
            for column in zip(*(values[j] for j in gaps), strict=True)
        ]

    def _hard(self, name: str, gaps: dict[int, Real], values: _Stream) -> list[Real]:
        """Of positions with the very same score, only the first can win."""
        firsts = {gap: j for j, gap in reversed(gaps.items())}
        rivals = [values[j] for gap, j in firsts.items() if not gap.value < 0]
        if len(rivals) > 1 and name not in self.open_heads:
            self.open_heads.append(name)
        return [self.numbers.either(column) for column in zip(*rivals, strict=True)]
