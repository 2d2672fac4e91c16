"""Runs a transformer on one word at any precision. It is slow, and only for close calls."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from flint import arb, ctx

from starfree.core.words import Word
from starfree.models.domains.arithmetic import Arithmetic, Real
from starfree.models.graph import Affine, Array, Head, Interpreter, Norm
from starfree.models.logits import Logits
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget

_Stream: TypeAlias = list[list[Real]]  # positions × width


def real_logits(model: Transformer, word: Word, bits: int, budget: Budget) -> Logits:
    with ctx.workprec(bits):  # another thread may change it: balls then widen, and still hold
        machine = _Reals(budget)
        x = [
            machine.summed([machine.constants(model.tensors[name][k]) for name, k in rows])
            for rows in model.word_summands(word)
        ]
        outputs = machine.run(model.network, x)
        found = [[y.as_fractions() for y in row] for row in outputs]
    # A number of which nothing is known gets a ball around 0 that reaches past all the others.
    reach = 1 + sum(abs(ball[0]) + ball[1] for row in found for ball in row if ball)
    bounds = np.array([[ball or (0, reach) for ball in row] for row in found], object)
    labels = np.array([[id(y) for y in row] for row in outputs])
    return Logits(bounds[..., 0], bounds[..., 1], machine.attention, machine.open_heads, labels)


class _Reals(Interpreter[Affine, _Stream]):
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.numbers = Arithmetic()
        self.attention: dict[str, Array] = {}
        self.open_heads: list[str] = []

    def constants(self, vector: Array) -> list[Real]:
        return [self.numbers.constant(number) for number in vector.tolist()]

    def summed(self, vectors: Sequence[Sequence[Real]]) -> list[Real]:
        self.budget.check()
        return [self.numbers.total(column) for column in zip(*vectors, strict=True)]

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

    def activate(self, activation: str, x: _Stream) -> _Stream:
        return [[self.numbers.activate(activation, entry) for entry in vector] for vector in x]

    def normalise(self, norm: Norm[Affine], x: _Stream) -> _Stream:
        numbers, result = self.numbers, []
        weights, biases = map(self.constants, norm.gain)
        share, eps = numbers.constant(Fraction(1, len(weights))), numbers.constant(norm.eps)
        for vector in x:
            self.budget.check()
            mean = numbers.dot((share, entry) for entry in vector if norm.kind == "layer")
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

    def attend(
        self, head: Head[Affine], queries: _Stream, keys: _Stream, values: _Stream
    ) -> _Stream:
        numbers, rule, fetched, chosen = self.numbers, head.rule, [], []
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
                fetched.append([numbers.zero] * len(head.value.weight))
            elif rule.softmax:
                fetched.append(self._mean(gaps, values))
            else:
                fetched.append(self._hard(head.name, gaps, values))
        self.attention[head.name] = np.array(chosen)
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
