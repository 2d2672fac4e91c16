"""The forward pass on balls: float64, with a proved bound on the error of each number."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.floats import greatest
from starfree.models.domains.tiles import OneWord, Tiling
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

    Sums that have no error are recognised, so that ties of small integers stay ties. The positions
    are those of one word, unless a `tiling` says otherwise.
    """

    def __init__(
        self,
        tokens: Tokens,
        budget: Budget,
        precision: Precision = FLOAT64,
        tiling: Tiling | None = None,
    ) -> None:
        self.tokens, self.budget, self.precision = tokens, budget, precision
        self.tiling = tiling or OneWord(len(tokens.row))
        self.attention: dict[str, Array] = {}  # of one word: the index of the greatest score, or -1
        self.open_heads: list[str] = []
        self.errors: dict[str, float] = {}  # of `Ellipsoids` after each sum, relative to the stream

    def lookup(self, op: Lookup[Affine]) -> Ball:
        rows = np.array(op.summands(self.tokens))
        total = balls.add(list(map(balls.point, rows)), self.precision)
        exact = self.precision.sums_exactly(binary_places(rows), np.abs(rows).sum(0)).all()
        return balls.point(total.middle) if exact else total

    def project(self, op: Project[Affine], x: Ball) -> Ball:
        result = self._affine(op.linear, x, 0)
        return balls.point(result.middle) if self._is_exact([op.linear], [x]) else result

    def sum(self, op: Sum[Affine], stream: Ball, parts: Sequence[Ball]) -> Ball:
        terms = op.terms()
        added = (self._affine(m, x, terms) for m, x in zip(op.maps, parts, strict=True))
        result = balls.add([stream, *added], self.precision, terms)
        return balls.point(result.middle) if self._is_exact(op.maps, parts, stream) else result

    def _affine(self, linear: Affine, x: Ball, terms: int) -> Ball:
        self.budget.check(64 * len(x.middle) * len(linear.weight))
        return balls.affine(linear, x, self.precision, terms)

    def _is_exact(self, maps: Sequence[Affine], parts: Sequence[Ball], *others: Ball) -> bool:
        """Whether the mapped parts and the others have no error, and their sum adds none."""
        if any(x.radius.any() for x in (*parts, *others)):
            return False
        places = [binary_places(x.middle) for x in others]
        sizes = [np.abs(x.middle) for x in others]
        for (weight, bias), (x, _) in zip(maps, parts, strict=True):
            places += [binary_places(x) + binary_places(weight), binary_places(bias)]
            sizes.append(np.abs(x) @ np.abs(weight).T + np.abs(bias))
        return bool(self.precision.sums_exactly(max(places), np.sum(sizes, 0)).all())

    def multiply(self, op: Multiply, left: Ball, right: Ball) -> Ball:
        return balls.multiply(left, right, self.precision)

    def activate(self, op: Activate, x: Ball) -> Ball:
        return balls.activate(op.activation, x, self.precision)

    def normalise(self, op: Normalise[Affine], x: Ball) -> Ball:
        return balls.normalise(op, x, self.precision)

    def rotate(self, op: Rotate, x: Ball) -> Ball:
        return balls.rotate(op, x, self.tokens.place, self.precision)

    def attend(self, op: Attend, queries: Ball, keys: Ball, values: Ball) -> Ball:
        rule, precision, parts = op.rule, self.precision, []
        exact = not rule.softmax and self._scores_exactly(op, queries, keys)
        for tiles in self.tiling.tiles(rule, self.budget):
            allowed, offered = tiles.allowed, values.taken(tiles.keys)
            scores = tiles.scores(
                rule, queries.taken(tiles.queries), keys.taken(tiles.keys), precision
            )
            masked = np.where(allowed, np.nan_to_num(scores.middle), -np.inf)
            chosen = greatest(masked, allowed, rule.tie)
            if rule.softmax:
                weights = balls.softmax(scores, allowed, tiles.positions, precision)
                fetched = balls.matmul(
                    weights, offered, precision, precision.mean_roundings(tiles.positions)
                )
            else:
                rivals = allowed & ~_beaten(scores, chosen, exact)
                fetched = self._hard(op, rivals, chosen, offered)
                # A score without a bound may have overflowed, and then any position may win.
                worst = np.max(scores.radius, -1, keepdims=True, where=allowed, initial=0)
                fetched = Ball(fetched.middle, fetched.radius + 0 * worst)
            parts.append([np.concatenate(part) for part in (*fetched, chosen)])
        middle, radius, self.attention[op.name] = map(np.concatenate, zip(*parts, strict=True))
        return Ball(middle, radius)

    def _scores_exactly(self, op: Attend, queries: Ball, keys: Ball) -> bool:
        """Whether a hard head's scores have no error at all, so that a tie is a tie."""
        if any(map(_is_zero, op.inputs[:2])):
            return True
        if queries.radius.any() or keys.radius.any():
            return False
        places = binary_places(queries.middle) + binary_places(keys.middle)
        sizes = np.abs(queries.middle) @ np.abs(keys.middle).max(0)
        return bool(self.precision.sums_exactly(places, sizes).all())

    def _hard(self, op: Attend, rivals: Array, chosen: Array, values: Ball) -> Ball:
        """The chosen value, widened to hold that of every position that may score as much."""
        index = chosen[..., None]
        middle, radius = (np.where(index >= 0, np.take_along_axis(v, index, 1), 0) for v in values)
        for tile, i in np.argwhere(rivals.sum(-1) > 1).tolist():
            self.budget.tick()
            others = values.taken((tile, rivals[tile, i]))
            reach = np.abs(others.middle - middle[tile, i]) + others.radius
            radius[tile, i] = np.maximum(radius[tile, i], upward(reach.max(0)))
            if op.name not in self.open_heads:
                self.open_heads.append(op.name)
        return Ball(middle, radius)


def _beaten(scores: Ball, chosen: Array, exact: bool) -> Array:
    """The scores that are sure to lose to the chosen one. If they are `exact`, all do."""
    best, error = (np.take_along_axis(part, chosen[..., None], -1) for part in scores)
    beaten: Array = best - scores.middle > upward(error + scores.radius)
    return beaten | exact


def _is_zero(op: Operation) -> bool:
    return isinstance(op, Project) and not (op.linear.weight.any() or op.linear.bias.any())
