"""Runs a transformer on one word in float64, with a proved bound on the error of each number."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.core.words import Word
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.graph import Affine, Array, Block, Head, Interpreter, Norm
from starfree.models.logits import Logits
from starfree.models.rounding import FLOAT64, Precision, upward
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget


class Joined(NamedTuple):
    """The last maps of a block, which may be summed with its skip connection in any order."""

    maps: Sequence[Affine] = ()
    terms: int = 0  # of all of them, in one entry of the sum

    @staticmethod
    def of(block: Block[Affine]) -> Joined:
        maps = [block.ffn.down] if block.ffn else [head.out for head in block.heads]
        return Joined(maps, sum(linear.weight.shape[1] + 1 for linear in maps))

    def among(self, linear: Affine) -> int:
        """How many other terms this map's own may be mixed with."""
        return self.terms if any(linear is other for other in self.maps) else 0


class BallInterpreter(Interpreter[Affine, Ball]):
    """A value is positions × width. It holds the real result, and all results in `precision`."""

    def __init__(self, budget: Budget, precision: Precision = FLOAT64) -> None:
        self.budget = budget
        self.precision = precision
        self.attention: dict[str, Array] = {}
        self.open_heads: list[str] = []
        self._joined = Joined()

    @np.errstate(all="ignore")
    def logits(self, model: Transformer, word: Word) -> Logits:
        x = self.embed(embedding_rows(model, word))
        return Logits(*self.run(model.network, x), self.attention, self.open_heads)

    def embed(self, summands: Sequence[Array]) -> Ball:
        """The sum of each position's rows."""
        magnitude = np.array([np.abs(rows).sum(0) for rows in summands])
        error = self.precision.sum_error(max(map(len, summands)), magnitude)
        return Ball(np.array([rows.sum(0) for rows in summands]), error)

    def block(self, block: Block[Affine], x: Ball) -> Ball:
        self._joined = Joined.of(block)
        return super().block(block, x)

    def affine(self, linear: Affine, x: Ball) -> Ball:
        self.budget.check(64 * len(x.middle) * len(linear.weight))
        return balls.affine(linear, x, self.precision, self._joined.among(linear))

    def add(self, skip: int, x: Ball, parts: Sequence[Ball]) -> Ball:
        return balls.add([x, *parts], self.precision, self._joined.terms)

    def activate(self, activation: str, x: Ball) -> Ball:
        return balls.activate(activation, x, self.precision)

    def normalise(self, norm: Norm[Affine], x: Ball) -> Ball:
        return balls.normalise(norm, x, self.precision)

    def attend(self, head: Head[Affine], queries: Ball, keys: Ball, values: Ball) -> Ball:
        """A few queries at a time, so that memory grows with the length and not its square."""
        j, parts = np.arange(len(keys.middle)), []
        count = max(1, self.budget.configuration.evaluator.scores_at_once // len(j))
        for start in range(0, len(j), count):
            self.budget.check()
            i = j[start : start + count]
            allowed = head.rule.allows(i[:, None], j)
            asked, distances = Ball(queries.middle[i], queries.radius[i]), abs(i[:, None] - j)
            scores = balls.scores(head.rule, asked, keys, distances, self.precision)
            chosen = greatest(scores.middle, allowed, head.rule.tie)
            if head.rule.softmax:
                weights = balls.softmax(scores, allowed, self.precision)
                fetched = balls.weighted_mean(weights, values, self.precision)
            else:
                fetched = self._hard(head, scores, allowed, chosen, values)
            parts.append((*fetched, chosen))
        middle, radius, self.attention[head.name] = map(np.concatenate, zip(*parts, strict=True))
        return Ball(middle, radius)

    def _hard(
        self, head: Head[Affine], scores: Ball, allowed: Array, chosen: Array, values: Ball
    ) -> Ball:
        """The chosen value, widened to hold that of every position that may score as much."""
        found = chosen[:, None] >= 0
        middle, radius = (np.where(found, part[chosen], 0) for part in values)
        best = np.arange(len(chosen))[:, None], chosen[:, None]
        beaten = scores.middle[best] - scores.middle > upward(scores.radius[best] + scores.radius)
        if any(not (m.weight.any() or m.bias.any()) for m in (head.query, head.key)):
            beaten |= np.isfinite(scores.radius)  # every score is exactly 0, in any arithmetic
        rivals = allowed & ~beaten
        for i in np.flatnonzero(rivals.sum(1) > 1):
            reach = np.abs(values.middle[rivals[i]] - middle[i]) + values.radius[rivals[i]]
            radius[i] = np.maximum(radius[i], upward(reach.max(0)))
            if head.name not in self.open_heads:
                self.open_heads.append(head.name)
        return Ball(middle, radius)


def embedding_rows(model: Transformer, word: Word) -> list[Array]:
    """For each position, the rows whose sum it starts as."""
    rows = ([model.tensors[name][k] for name, k in at] for at in model.word_summands(word))
    return [np.array(summands, np.float64) for summands in rows]


def greatest(scores: Array, allowed: Array, tie: str | None) -> Array:
    """For each row, the allowed index of greatest score, or -1. The last wins a tie by default."""
    masked = np.where(allowed, np.nan_to_num(scores), -np.inf)
    last = masked.shape[1] - 1
    chosen = masked.argmax(1) if tie == "leftmost" else last - masked[:, ::-1].argmax(1)
    return np.where(allowed.any(1), chosen, -1)
