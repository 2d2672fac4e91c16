"""The forward pass on balls: float64, with a proved bound on the error of each number."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.floats import greatest
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Domain,
    Lookup,
    Multiply,
    Normalise,
    Operation,
    Project,
    Rotate,
    Sum,
    Tokens,
)
from starfree.models.rounding import FLOAT64, Precision, binary_places, upward
from starfree.runtime.budget import Budget


class Entrywise(Domain[Affine, Ball]):
    """A value is positions × width. It holds the real result, and all results in `precision`.

    Only `attend` needs the positions to be those of one word.
    """

    def __init__(self, tokens: Tokens, budget: Budget, precision: Precision = FLOAT64) -> None:
        self.tokens, self.budget, self.precision = tokens, budget, precision
        self.attention: dict[str, Array] = {}
        self.open_heads: list[str] = []

    def lookup(self, op: Lookup[Affine]) -> Ball:
        return balls.add(list(map(balls.point, op.summands(self.tokens))), self.precision)

    def project(self, op: Project[Affine], x: Ball) -> Ball:
        return self._affine(op.linear, x, 0)

    def sum(self, op: Sum[Affine], stream: Ball, parts: Sequence[Ball]) -> Ball:
        terms = op.terms()
        added = (self._affine(m, x, terms) for m, x in zip(op.maps, parts, strict=True))
        return balls.add([stream, *added], self.precision, terms)

    def _affine(self, linear: Affine, x: Ball, terms: int) -> Ball:
        self.budget.check(64 * len(x.middle) * len(linear.weight))
        return balls.affine(linear, x, self.precision, terms)

    def multiply(self, op: Multiply, left: Ball, right: Ball) -> Ball:
        return balls.multiply(left, right, self.precision)

    def activate(self, op: Activate, x: Ball) -> Ball:
        return balls.activate(op.activation, x, self.precision)

    def normalise(self, op: Normalise[Affine], x: Ball) -> Ball:
        return balls.normalise(op, x, self.precision)

    def rotate(self, op: Rotate, x: Ball) -> Ball:
        return balls.rotate(op, x, self.tokens.place, self.precision)

    def attend(self, op: Attend, queries: Ball, keys: Ball, values: Ball) -> Ball:
        """A few queries at a time, so that memory grows with the length and not its square."""
        j, parts = np.arange(len(keys.middle)), []
        exact = not op.rule.softmax and self.scores_exactly(op, queries, keys)
        count = max(1, self.budget.configuration.evaluator.scores_at_once // len(j))
        for start in range(0, len(j), count):
            self.budget.check()
            i = j[start : start + count]
            allowed = op.rule.allows(i[:, None], j)
            asked, distances = Ball(queries.middle[i], queries.radius[i]), abs(i[:, None] - j)
            scores = balls.scores(op.rule, asked, keys, distances, self.precision)
            masked = np.where(allowed, np.nan_to_num(scores.middle), -np.inf)
            chosen = greatest(masked, allowed, op.rule.tie)
            if op.rule.softmax:
                weights = balls.softmax(scores, allowed, self.precision)
                fetched = balls.weighted_mean(weights, values, self.precision)
            else:
                fetched = self.hard(op, scores, allowed, chosen, values, exact)
            parts.append((*fetched, chosen))
        middle, radius, self.attention[op.name] = map(np.concatenate, zip(*parts, strict=True))
        return Ball(middle, radius)

    def scores_exactly(self, op: Attend, queries: Ball, keys: Ball) -> bool:
        """Whether a hard head's scores have no error at all, so that a tie is a tie."""
        if any(map(_is_zero, op.inputs[:2])):
            return True
        if queries.radius.any() or keys.radius.any():
            return False
        places = binary_places(queries.middle) + binary_places(keys.middle)
        sizes = np.abs(queries.middle) @ np.abs(keys.middle).max(0)
        return bool(self.precision.sums_exactly(places, sizes).all())

    def hard(
        self, head: Attend, scores: Ball, allowed: Array, chosen: Array, values: Ball, exact: bool
    ) -> Ball:
        """The chosen value, widened to hold that of every position that may score as much."""
        found = chosen[:, None] >= 0
        middle, radius = (np.where(found, part[chosen], 0) for part in values)
        best = np.arange(len(chosen))[:, None], chosen[:, None]
        beaten = scores.middle[best] - scores.middle > upward(scores.radius[best] + scores.radius)
        if exact:
            beaten |= np.isfinite(scores.radius)
        rivals = allowed & ~beaten
        for i in np.flatnonzero(rivals.sum(1) > 1):
            reach = np.abs(values.middle[rivals[i]] - middle[i]) + values.radius[rivals[i]]
            radius[i] = np.maximum(radius[i], upward(reach.max(0)))
            if head.name not in self.open_heads:
                self.open_heads.append(head.name)
        return Ball(middle, radius)


def _is_zero(op: Operation) -> bool:
    return isinstance(op, Project) and not (op.linear.weight.any() or op.linear.bias.any())
