"""The forward pass on given words, with an ellipsoid around each vector for its rounding errors.

A ball forgets that the errors of a vector's entries have common causes, and a bound on their length
forgets their direction. An ellipsoid goes exactly through each linear step, so it grows about as
the model's own Jacobian does. It costs as many plain passes as the model is wide.

The *shape* of an ellipsoid is the matrix Q for which a·error ≤ sqrt(aᵀQa) in each direction a.
Shapes and axes are themselves computed in float64. Their relative errors are far below `_FUZZ`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from starfree.core.caching import cached_property
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.forms.activations import linearised
from starfree.models.domains.forms.form import above, below
from starfree.models.domains.tiles import Tiles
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
)
from starfree.models.rounding import FLOAT64, upward

_FUZZ = 2.0**-30


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """`middle + ε @ axes ± slack` at each position, for some vector ε of length at most 1."""

    middle: Array  # positions × width
    axes: Array  # positions × axes × width
    slack: Array  # positions × width
    family: object = field(default_factory=object)  # those of one family have the same ε

    @cached_property
    def ball(self) -> Ball:
        reach = np.sqrt(np.einsum("pkw,pkw->pw", self.axes, self.axes) + FLOAT64.underflow**2)
        return Ball(self.middle, upward(reach + self.slack))

    @property
    def shape(self) -> Array:
        return _joined([_gram(self.axes)], self.slack)

    def times(self, factor: Array) -> tuple[Array, Array]:
        """The axes and the slack of the error times a factor, entry by entry."""
        slack = np.abs(factor) * (self.slack + _FUZZ * self.ball.radius)
        return self.axes * factor[..., None, :], slack


def _boxed(x: Ball) -> Ellipsoid:
    return Ellipsoid(x.middle, np.zeros((len(x.middle), 0, x.middle.shape[1])), x.radius)


def _gram(axes: Array) -> Array:
    result: Array = axes.swapaxes(-1, -2) @ axes
    return result


def _trace(shapes: Array) -> Array:
    result: Array = np.einsum("...ii->...", shapes)
    return result


def _add_to_diagonal(shapes: Array, entries: Array) -> None:
    np.einsum("...ii->...i", shapes)[...] += entries


def _joined(shapes: Sequence[Array], box: Array) -> Array:
    """A shape that holds the sum of one error from each shape, and one from the box.

    For any positive weights t, (Σ sqrt(q))² ≤ Σ t · Σ q/t. A box is a sum of segments.
    """
    tiny = FLOAT64.underflow
    weights = [np.sqrt(np.abs(_trace(shape)))[..., None, None] + tiny for shape in shapes]
    result = sum(
        (s / t for s, t in zip(shapes[1:], weights[1:], strict=True)), shapes[0] / weights[0]
    )
    diagonal = box * box.sum(-1, keepdims=True)
    own = np.sqrt(diagonal.sum(-1, keepdims=True)) + tiny
    _add_to_diagonal(result, diagonal / own)
    result *= sum(weights, own[..., None])
    _add_to_diagonal(result, _FUZZ * _trace(result)[..., None] + tiny**2)
    return result


def _around(middle: Array, shapes: Sequence[Array], box: Array) -> Ellipsoid:
    """With the error of `_joined`, in a new family that has as many axes as coordinates."""
    shape = _joined(shapes, box)
    unknown = ~(_trace(shape) < FLOAT64.largest)
    shape[unknown] = np.eye(middle.shape[1])
    slack = np.where(unknown[:, None], np.inf, np.zeros_like(middle))
    return Ellipsoid(middle, np.linalg.cholesky(shape).swapaxes(1, 2), slack)


def _mapped(axes: Array, weight: Array) -> Array:
    count, number, width = axes.shape
    result: Array = axes.reshape(count * number, width) @ weight.T
    return result.reshape(count, number, len(weight))


class Ellipsoids(Domain[Affine, Ellipsoid]):
    """A value holds the real result and all results in the precision of `words`.

    That domain of balls has the tokens and the tiling, and does hard attention.
    """

    def __init__(self, words: Entrywise) -> None:
        self._words, self._precision, self._budget = words, words.precision, words.budget

    def apply(self, op: Operation, inputs: Sequence[Ellipsoid]) -> Ellipsoid:
        self._budget.check(8 * sum(x.axes.nbytes for x in inputs))
        x = super().apply(op, inputs)
        if isinstance(op, Lookup | Sum) or op.name == "output":
            error = x.ball.radius.max(initial=0) / np.abs(x.middle).max(initial=FLOAT64.underflow)
            self._words.errors[op.name] = float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))
        return x

    def lookup(self, op: Lookup[Affine]) -> Ellipsoid:
        x = _boxed(self._words.lookup(op))
        return _around(x.middle, [_gram(x.axes)], x.slack)

    def project(self, op: Project[Affine], x: Ellipsoid) -> Ellipsoid:
        middle, error = self._affine(op.linear, x, 0)
        slack = upward(x.slack @ np.abs(op.linear.weight).T + error)
        return Ellipsoid(middle, _mapped(x.axes, op.linear.weight), slack, x.family)

    def _affine(self, linear: Affine, x: Ellipsoid, terms: int) -> Ball:
        """The middle, and the rounding. The magnitude has the axes, so theirs is covered too."""
        error = self._precision.affine_error(linear, x.ball.magnitude, terms)
        return Ball(x.middle @ linear.weight.T + linear.bias, error)

    def sum(self, op: Sum[Affine], stream: Ellipsoid, parts: Sequence[Ellipsoid]) -> Ellipsoid:
        terms, middle, shapes = op.terms(), stream.middle, [_gram(stream.axes)]
        box = stream.slack + self._precision.sum_error(terms, stream.ball.magnitude)
        for linear, x in zip(op.maps, parts, strict=True):
            added, error = self._affine(linear, x, terms)
            middle, box = middle + added, box + error
            shapes.append(_gram(_mapped(x.axes, linear.weight)))
            if x.slack.any():
                sides = np.sqrt(upward(x.slack * x.slack.sum(1, keepdims=True)))
                shapes.append(_gram(sides[:, :, None] * linear.weight.T))
        return _around(middle, shapes, upward(box))

    def multiply(self, op: Multiply, left: Ellipsoid, right: Ellipsoid) -> Ellipsoid:
        if left.family is not right.family:
            return _boxed(balls.multiply(left.ball, right.ball, self._precision))
        axes, slack = map(np.add, left.times(right.middle), right.times(left.middle))
        slack += left.ball.radius * right.ball.radius
        slack += self._precision.sum_error(2, left.ball.magnitude * right.ball.magnitude)
        return Ellipsoid(left.middle * right.middle, axes, upward(slack), left.family)

    def activate(self, op: Activate, x: Ellipsoid) -> Ellipsoid:
        low, high = below(x.middle - x.ball.radius), above(x.middle + x.ball.radius)
        slope, offset, error = linearised(op.activation, low, high, self._precision, points=2)
        axes, slack = x.times(slope)
        slack += error + FLOAT64.sum_error(2, np.abs(slope * x.middle) + np.abs(offset))
        return Ellipsoid(slope * x.middle + offset, axes, upward(slack), x.family)

    def rotate(self, op: Rotate, x: Ellipsoid) -> Ellipsoid:
        width, precision = x.middle.shape[1], self._precision
        cosines, sines = balls.turns(op, self._words.tokens.place, width, precision)
        k = op.planes(width)[1]
        partners = Ellipsoid(x.middle[:, k], x.axes[:, :, k], x.slack[:, k])
        axes, slack = map(np.add, x.times(cosines.middle), partners.times(sines.middle))
        sizes = x.ball.magnitude + partners.ball.magnitude
        slack += sizes * cosines.radius + precision.sum_error(2, sizes * (1 + cosines.radius))
        middle = x.middle * cosines.middle + partners.middle * sines.middle
        return Ellipsoid(middle, axes, upward(slack), x.family)

    def normalise(self, op: Normalise[Affine], x: Ellipsoid) -> Ellipsoid:
        """By Taylor's theorem. c / σ is √width · y / |y| for y = (c, sqrt(width · eps)), and the
        second derivative of y / |y| is at most 1.16 / |y|²."""
        width, centres = x.middle.shape[1], op.kind == "layer"
        mean = balls.mean(x.middle) * centres
        axes = x.axes - balls.mean(x.axes) if centres else x.axes
        deviation = np.sqrt(balls.mean((x.middle - mean) ** 2) + op.eps)
        unit = (x.middle - mean) / deviation
        axes = (axes - (axes @ unit[:, :, None]) * (unit / width)[:, None]) / deviation[:, None]
        # Root mean squares: of the error, and of its part that the axes do not follow.
        moved, loose = (upward(np.sqrt(balls.mean(e**2))) for e in (x.ball.radius, x.slack))
        fuzz = _FUZZ * (
            1 + np.abs(mean) / deviation
        )  # the relative error of `unit` and `deviation`
        least = deviation * (1 - fuzz) - moved - FLOAT64.underflow
        least = np.where(least > 0, least, np.nan)
        rest = math.sqrt(width) * (0.58 * (moved / least) ** 2 + (loose + 4 * fuzz * moved) / least)
        offset = upward((np.abs(mean) + moved) * centres / least + fuzz)
        ratios = upward(np.abs(unit) + fuzz + 2 * math.sqrt(width) * moved / least)
        gain, bias = op.gain
        shapes = [_gram(axes * gain), upward(rest**2)[:, :, None] * np.diag(gain**2)]
        return _around(
            unit * gain + bias, shapes, self._precision.norm_error(op, ratios, offset, least)
        )

    def attend(
        self, op: Attend, queries: Ellipsoid, keys: Ellipsoid, values: Ellipsoid
    ) -> Ellipsoid:
        if not op.rule.softmax:
            return _boxed(self._words.attend(op, queries.ball, keys.ball, values.ball))
        head = _Head(op, queries, keys, values, self._words)
        parts = map(head.fetched, self._words.tiling.tiles(op.rule, self._budget))
        middle, moved, mixed, box = (
            np.concatenate(
                [each.reshape(len(each) * each.shape[1], *each.shape[2:]) for each in part]
            )
            for part in zip(*parts, strict=True)
        )
        return _around(middle, [moved, mixed], box)


class _Head:
    """When the scores move by δ, a mean of v moves by the covariance of v and δ, under weights that
    lie on the way. By Cauchy and Schwarz, that is at most the product of their deviations."""

    def __init__(
        self, op: Attend, queries: Ellipsoid, keys: Ellipsoid, values: Ellipsoid, words: Entrywise
    ) -> None:
        self._rule, self._precision, self._budget = op.rule, words.precision, words.budget
        self._balls = queries.ball, keys.ball, values.ball
        self._shapes = queries.shape, keys.shape, values.shape

    def fetched(self, tiles: Tiles) -> tuple[Array, Array, Array, Array]:
        """By tile and query: the middle, the shapes of what the scores' and the values' errors
        come to, and a box for the rounding."""
        rule, precision, allowed = self._rule, self._precision, tiles.allowed
        places = tiles.queries, tiles.keys, tiles.keys
        self._budget.check(32 * tiles.keys.size * max(shape[0].size for shape in self._shapes))
        queries, keys, values = (x.taken(k) for x, k in zip(self._balls, places, strict=True))
        query_shapes, key_shapes, value_shapes = map(np.take, self._shapes, places, [0] * 3)

        scores = tiles.scores(rule, queries, keys, precision)
        gaps = scores.middle - np.max(
            scores.middle, -1, keepdims=True, where=allowed, initial=-np.inf
        )
        reach = np.max(scores.radius, -1, keepdims=True, where=allowed, initial=0)
        count = tiles.positions
        rounding = precision.weight_error(count, np.abs(gaps) + 2 * reach)
        weights = np.exp(gaps, where=allowed, out=np.zeros(gaps.shape))
        weights /= np.maximum(weights.sum(-1, keepdims=True), 0.5)  # about 1 or more, or empty
        # No weight on the way is above these, by Jensen's inequality.
        drift = np.where(allowed, scores.radius + rounding, 0)
        growth = np.exp(upward(drift + (weights * drift).sum(-1, keepdims=True)) + _FUZZ)
        most = np.minimum((weights + FLOAT64.underflow) * growth, allowed) + 0 * drift

        def weighted(shapes: Array) -> Array:
            total: Array = most @ shapes.reshape(*shapes.shape[:2], -1)
            return total.reshape(*most.shape[:2], *shapes.shape[2:])

        def scatter(vectors: Array) -> Array:
            """Σ most · (v - m)(v - m)ᵀ about the mean m, which is at least any covariance."""
            centre, mass = weights @ vectors, most.sum(-1, keepdims=True)
            result = weighted(vectors[..., :, None] * vectors[..., None, :])
            size = _trace(result)[..., None] + mass * (centre**2).sum(-1, keepdims=True)
            cross = centre[..., :, None] * (most @ vectors - mass / 2 * centre)[..., None, :]
            result -= cross + cross.swapaxes(-1, -2)
            _add_to_diagonal(result, 8 * FLOAT64.gamma(allowed.shape[-1] + 8) * size)
            return result

        by_query = np.einsum("tqij,tqij->tq", query_shapes, scatter(keys.middle))
        by_key = np.einsum("tqi,tqij,tqj->tq", queries.middle, weighted(key_shapes), queries.middle)
        # What is left of δ: the rounding of the greatest such vectors, and the errors' product.
        asking, offered = balls.point(queries.magnitude), balls.point(keys.magnitude)
        rest = tiles.scores(rule, asking, offered, precision).radius + rounding
        rest += abs(rule.scale) * queries.radius @ keys.transposed.radius
        deviation = abs(rule.scale) * (np.sqrt(by_query) + np.sqrt(by_key))
        deviation += np.sqrt((most * np.where(allowed, rest, 0) ** 2).sum(-1))
        moved = upward(deviation**2)[..., None, None] * scatter(values.middle)
        box = precision.sum_error(precision.mean_roundings(count), most @ values.magnitude)
        return weights @ values.middle, moved, weighted(value_shapes), box
