"""The normwise pass, with the Lipschitz constants that hold at each position.

A feed-forward block stretches an error by the norm of its Jacobian, and a softmax by how far its
values lie from their mean. Both are several times less than the weights alone would allow.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from starfree.engines.evaluation.normwise.domain import Normwise, Softmax
from starfree.engines.evaluation.normwise.vectors import (
    Gained,
    Norms,
    QuadraticForm,
    Vectors,
    lengths,
    longest,
    squared_lengths,
)
from starfree.models.activations import ACTIVATIONS, Activation
from starfree.models.domains import balls
from starfree.models.graph import Activate, Affine, Array, Multiply, Project
from starfree.models.rounding import FLOAT32, FLOAT64, upward

# A difference quotient stands for an activation's slope. Its step is short near a kink, and else
# long enough for the quotients within `_TABLED` of 0 to be kept in a table.
_KINK_STEP, _STEP, _TABLED = 2.0**-16, 2.0**-10, 16
_MOST_UNITS = 4096  # of a block whose Jacobian is used: that takes the square of this in memory
_MOST_DRIFT = 64  # of a score, so that a weight that has underflowed stays negligible


class Linear(NamedTuple):
    """The error `slopes * (matrix @ ε)`, for a vector ε of at most this length.

    After a norm with the result y of width n, ε has also been through `I - y yᵀ / n`: a norm does
    not pass on a change of length. `image` is then `matrix @ y / √n`.
    """

    slopes: Array  # by entry and node, or one number
    source: Project[Affine]
    gain: Array
    length: Array  # by node
    image: Vectors | None = None

    def times(self, factor: Array) -> Linear:
        return self._replace(slopes=self.slopes * factor if self.slopes.ndim else factor)

    @property
    def matrix(self) -> Array:
        result: Array = self.source.linear.weight * self.gain
        return result


@dataclass(frozen=True, eq=False)
class Traced(Vectors):
    """Its error is also known to be the sum of the `parts`, and of a vector within `rest`."""

    parts: tuple[Linear, ...]
    rest: Array


class LocalNormwise(Normwise):
    def _affine(self, linear: Affine, x: Vectors, terms: int) -> tuple[Array, Array]:
        middle, rounding = super()._affine(linear, x, terms)
        spectral, _, bias = self._norms(linear)
        absolute = self._fact((id(linear), "abs"), lambda: Norms.of(Affine(*map(np.abs, linear))))
        result = lengths(middle) + spectral * x.error + rounding
        error = self._precision.cancelling_sum_error(
            terms, absolute.spectral * x.size + bias, result
        )
        return middle, error + self._rounding(terms, np.zeros(()), len(middle))

    def project(self, op: Project[Affine], x: Vectors) -> Vectors:
        middle, rounding = self._affine(op.linear, x, len(x.middle) + 1)
        error, one = upward(self._projected(op, x) + rounding), np.ones(())
        if not isinstance(x, Gained):
            return Traced(middle, error, (Linear(one, op, one, x.error),), rounding)

        # The norm's own rounding is mostly a factor on y, and a shift along the vector of ones.
        root = math.sqrt(len(x.middle))
        of_ones, of_bias = self._fact((op, "images"), lambda: _images(op.linear, x.norm.gain))
        shift, own, factor = self._precision.quotient_errors(x.norm, one, x.offset, x.least)
        stretch, image = self._stretch_with_gain(op, x), middle - of_bias.middle
        rounding += factor * (lengths(image) + error + of_bias.error)
        rounding += (1 + factor) * (shift * of_ones.size + stretch * root * own)
        rounding += self._norms(op.linear).spectral * x.after
        # The second derivative of the norm is at most 1.16 / (σ² √width): see `Ellipsoids`.
        length = upward((1 + factor) * x.given / x.least)
        curved = stretch * 0.58 * length**2 / root
        image *= 1 / root
        image_error = upward(2 * (rounding + of_bias.error) / root)
        part = Linear(one, op, x.gain, length, Vectors(image, image_error))
        error = np.minimum(error, upward(stretch * length + rounding))
        return Traced(middle, error, (part,), upward(rounding + curved))

    def activate(self, op: Activate, x: Vectors) -> Vectors:
        result, activation = super().activate(op, x), ACTIVATIONS[op.activation]
        if not isinstance(x, Traced):
            return result
        steepest, slopes = activation.slope[0][2], self._slopes(activation, x.middle)
        rest = steepest * x.rest + self._off_the_line(activation, x)
        rest += self._activation_rounding(activation, x)
        parts = tuple(part.times(slopes) for part in x.parts)
        return Traced(result.middle, result.error, parts, upward(rest))

    def _slopes(self, activation: Activation, z: Array) -> Array:
        """Each is the mean slope over a step that has the entry in it, up to rounding."""
        if not activation.curvature:
            return _quotients(activation, z, _KINK_STEP)
        table = self._fact(
            activation, lambda: _quotients(activation, np.arange(-_TABLED, _TABLED, _STEP), _STEP)
        )
        places = z + _TABLED
        places *= 1 / _STEP
        slopes: Array = table.take(places.astype(np.intp), mode="clip")
        if not 0 <= places.min(initial=0) <= places.max(initial=0) < len(table):
            outside = (places < 0) | (places >= len(table))
            slopes[outside] = _quotients(activation, z[outside], _STEP)
        return slopes

    def _off_the_line(self, activation: Activation, x: Traced) -> Array:
        """The length of f(z + δ) - f(z) - slopes * δ, for the middle z and its error δ."""
        steepest, reach = activation.slope[0][2], self._greatest_entry_error(x)
        size = np.sqrt(x.squares) + 1 + activation.error_floor
        step = _STEP if activation.curvature else _KINK_STEP
        slope_error = 4 * FLOAT64.activation_error(activation, size) / step
        if activation.curvature:
            # The mean slopes from z to z + δ, and over the step, are both near the slope at z.
            slope_error += activation.curvature[0][2] * (reach + step) / 2
            return upward(slope_error * x.error)
        # The function is linear, so a unit leaves its line only by as far as it passes a kink.
        nearest = np.min([np.abs(x.middle - kink) for kink in activation.kinks], axis=0)
        passed = lengths(np.maximum(reach + 2 * step - nearest, 0))
        return upward(slope_error * x.error + 2 * steepest * np.minimum(passed, x.error))

    def _greatest_entry_error(self, x: Traced) -> Array:
        """By node. An entry is stretched by its own row, and not by the whole matrix."""
        error = x.rest
        for part in x.parts:
            row = self._fact((part.source, "row"), lambda: longest(part.matrix.T))  # noqa: B023
            error = error + np.abs(np.atleast_2d(part.slopes)).max(axis=0) * row * part.length
        return np.minimum(upward(error), x.error)

    def multiply(self, op: Multiply, left: Vectors, right: Vectors) -> Vectors:
        """Each factor is the slope of the other's error."""
        result = super().multiply(op, left, right)
        if not (isinstance(left, Traced) and isinstance(right, Traced)):
            return result
        one, other = (np.abs(x.middle).max(axis=0, initial=0) for x in (left, right))
        rest = one * right.rest + other * left.rest + self._greatest_entry_error(right) * left.error
        rest += self._rounding(2, (one + left.error) * right.size, len(left.middle))
        parts = (
            *(part.times(right.middle) for part in left.parts),
            *(part.times(left.middle) for part in right.parts),
        )
        return Traced(result.middle, result.error, parts, upward(rest))

    def _carried(self, linear: Affine, x: Vectors) -> Array:
        error = super()._carried(linear, x)
        if not isinstance(x, Traced) or len(x.middle) > _MOST_UNITS:
            return error
        local = self._norms(linear).spectral * x.rest
        for part in x.parts:
            local += self._jacobian_norm(linear, part) * part.length
        return upward(np.minimum(error, local))

    def _jacobian_norm(self, linear: Affine, part: Linear) -> Array:
        """By node, for the slopes d: the Frobenius norm of A · diag(d) · B.

        Its square is dᵀHd, where H is the product of AᵀA and BBᵀ, entry by entry. What a
        norm takes out of ε lowers that by at least the squared length of A · diag(d) · image.
        """

        def quadratic_form() -> QuadraticForm:
            outer, inner = linear.weight, part.matrix
            self._budget.check(24 * len(inner) ** 2)
            form: Array = (outer.T @ outer) * (inner @ inner.T)
            # An entry of it is off by little, compared with the two on the diagonal beside it.
            roundings = len(outer) + inner.shape[1] + 16
            form[np.diag_indices(len(form))] += FLOAT64.sum_error(roundings, 2 * form.trace())
            return QuadraticForm(form)

        squared = self._fact((id(linear), part.source), quadratic_form).at_most(part.slopes)
        if part.image is not None:
            squared -= self._least_square(linear, part.slopes, part.image)
        return upward(np.sqrt(squared))

    def _least_square(self, linear: Affine, slopes: Array, x: Vectors) -> Array:
        """A lower bound on the squared length of `linear.weight @ (slopes * x)`, from float32.

        The 2⁻⁴⁰ on each factor covers an entry of the other that underflows.
        """
        spectral, frobenius, _ = self._norms(linear)
        weight = self._fact((id(linear), "float32"), lambda: linear.weight.astype(np.float32))
        x = Vectors(slopes * x.middle, np.maximum(slopes.max(0), -slopes.min(0)) * x.error)
        magnitude = (frobenius + 2.0**-40) * (x.size + 2.0**-40)
        error = spectral * x.error + FLOAT32.sum_error(len(slopes) + 2, magnitude)
        image = (weight @ x.middle.astype(np.float32)).astype(np.float64)
        below = 1 - FLOAT64.gamma(len(weight) + 8)
        length = np.sqrt(squared_lengths(image)) * below - upward(error)
        result: Array = np.maximum(length, 0) ** 2 * below
        return result

    def _mean_error(self, head: Softmax) -> Array:
        """Let each score move by δ, besides what all of a query's scores share. Then the mean m of
        the values v, under the weights w, moves by Σ w (exp(δ) - 1) (v - m) / Σ w exp(δ).

        The queries' error counts with the distance of each key from the mean key. That part of δ
        has the mean 0, and the divisor is at least exp(Σ w δ), by Jensen's inequality.
        """
        queries, keys, values, scale, weights, fetched, rounding, drift = head
        tiled, fuzz = self._trie.tiled, FLOAT64.gamma(len(weights) + 256)
        key_errors, value_errors = (x.error[self._trie.keys.T, None] for x in (keys, values))
        rounding = rounding + fuzz * (1 + drift)  # which now has that of our own weights

        growth = self._distances(keys, self._means(keys.middle, weights))
        growth *= tiled(upward(scale * queries.error))
        growth += key_errors * tiled(upward(scale * queries.size))
        growth += tiled(rounding)
        np.exp(growth, out=growth)
        growth *= weights
        mixed = (growth * value_errors).sum(axis=0).ravel()
        growth -= weights
        moved = np.einsum("ktq,ktq->tq", growth, self._distances(values, fetched)).ravel()

        (mean_key_error,) = self._means(keys.error[None], weights)
        gain = np.exp(upward(scale * queries.size * mean_key_error) + rounding)
        error = gain * moved + np.minimum(gain * mixed, self._greatest_by_tile(values.error))
        error += FLOAT64.underflow * self._greatest_by_tile(values.size)
        crude = super()._mean_error(head)
        return np.where(drift < _MOST_DRIFT, np.minimum(error, crude), crude)

    def _distances(self, x: Vectors, means: Array) -> Array:
        """By key, tile and query: at least how far the key's column is from the query's mean, both
        as it was computed and as it truly is."""
        squares = self._products(x.middle, -2 * means)
        roundings = len(squares) + len(means) + 4
        room = FLOAT64.sum_error(roundings, 16 * self._greatest_by_tile(x.squares))
        squares += x.squares[self._trie.keys.T, None]
        squares += self._trie.tiled(squared_lengths(means) + room)
        return np.sqrt(squares, out=squares)


def _quotients(activation: Activation, starts: Array, step: float) -> Array:
    slopes, steepest = activation(starts + step), activation.slope[0][2]
    slopes -= activation(starts)
    slopes *= 1 / step
    return np.clip(slopes, -steepest, steepest, out=slopes)


def _images(linear: Affine, gain: Affine) -> tuple[Vectors, Vectors]:
    """Under a norm's gain and then the map: the image of a change by ones, and the image of 0."""
    of_ones = balls.affine(Affine(linear.weight, 0 * linear.bias), balls.point(gain.weight))
    of_bias = balls.affine(linear, balls.point(gain.bias))
    one, other = (Vectors(m[:, None], longest(r[:, None])) for m, r in (of_ones, of_bias))
    return one, other
