"""The operations that act on each position by itself, in affine arithmetic.

A ball forgets that the errors of a vector's entries have common causes, so each dense map widens it
by the sum of the absolute weights. A form keeps them as linear functions of those causes (`form`).
The enclosure engine uses this domain for all words of a length, and has the rule for attention.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from starfree.models.domains import balls
from starfree.models.domains.forms import activations, form, norms
from starfree.models.domains.forms.form import Form, below, by_row
from starfree.models.domains.forms.norms import Normalised
from starfree.models.graph import (
    Activate,
    Affine,
    Array,
    Attend,
    Domain,
    Graph,
    Lookup,
    Multiply,
    Normalise,
    Project,
    Rotate,
    Sum,
    Tokens,
)
from starfree.models.rounding import FLOAT64, Precision, upward

Value: TypeAlias = Form | Normalised


def as_form(x: Value) -> Form:
    return x.form if isinstance(x, Normalised) else x


class Forms(Domain[Affine, Value]):
    """Each result holds the real one and, with `FLOAT32`, every float32 one as well.

    `tokens` has an entry for each row of the batch. Only the embedding and rotations read it.
    """

    description = "affine arithmetic"

    def __init__(self, precision: Precision, tokens: Tokens | None = None) -> None:
        self.precision, self.tokens = precision, tokens

    def lookup(self, op: Lookup[Affine]) -> Value:
        assert self.tokens is not None
        rows = list(map(balls.point, op.summands(self.tokens)))
        return form.constant(*balls.add(rows, self.precision))

    def project(self, op: Project[Affine], x: Value) -> Value:
        return self.affine(op.linear, x)

    def affine(self, linear: Affine, x: Value, terms: int = 0, name_slack: bool = False) -> Form:
        """With `terms` as in `Precision.affine_error`."""
        if isinstance(x, Normalised):
            result = x.mapped(linear)
        else:
            result = x.mapped(linear.weight, name_slack).plus(linear.bias)
        return result.widened(self.precision.affine_error(linear, x.magnitude, terms))

    def sum(self, op: Sum[Affine], stream: Value, parts: Sequence[Value]) -> Value:
        terms, added = op.terms(), []
        for linear, source, x in zip(op.maps, op.inputs[1:], parts, strict=True):
            # A head's box has symbols already. Hidden units get theirs here.
            added.append(self.affine(linear, x, terms, name_slack=not isinstance(source, Attend)))
        return form.add([as_form(stream), *added], self.precision, terms)

    def multiply(self, op: Multiply, left: Value, right: Value) -> Value:
        return form.multiply(as_form(left), as_form(right), self.precision)

    def activate(self, op: Activate, x: Value) -> Value:
        return activations.activate(op.activation, as_form(x), self.precision)

    def normalise(self, op: Normalise[Affine], x: Value) -> Value:
        result = norms.normalise(op, as_form(x), self.precision)
        return result if op.only_projected else result.form

    def rotate(self, op: Rotate, x: Value) -> Value:
        assert self.tokens is not None
        own = as_form(x)
        width = own.centre.shape[1]
        cosines, sines = balls.turns(op, self.tokens.place, width, self.precision)
        parts = []
        for each, factor in ((own, cosines), (own.columns(op.planes(width)[1]), sines)):
            error = self.precision.sum_error(2, each.magnitude * factor.magnitude)
            parts.append(each.times(factor.middle).widened(each.magnitude * factor.radius + error))
        return form.add(parts, self.precision)

    def margins(self, graph: Graph[Affine], x: Value, coefficients: Array) -> Form:
        """A form that is positive only where `coefficients[b] @ result` is, in each row b.

        `x` is the input of `graph.logits`, and `coefficients` is batch × margins × rows. Comparing
        logits rounds nothing, so float32 is charged for the logits and not for their differences.
        After a norm, this is σ times the margin, which needs no division.
        """
        output = graph.logits.linear
        rows = balls.point(np.column_stack(output))
        charged = np.abs(coefficients)
        if graph.result is not graph.logits:
            weight, bias = graph.result.linear
            constants = balls.point(np.pad(bias[:, None], ((0, 0), (output.weight.shape[1], 0))))
            rows = balls.add([balls.matmul(balls.point(weight), rows), constants])
            charged = charged @ np.abs(weight)
        # The margins as maps of (x, 1), with the error of composing them.
        combined, inexact = balls.matmul(balls.point(coefficients), rows)
        weights, offset = combined[..., :-1], combined[..., -1]
        error = by_row(charged, self.precision.affine_error(output, x.magnitude))
        error += by_row(inexact[..., :-1], x.magnitude) + inexact[..., -1]
        if not isinstance(x, Normalised):
            return x.mapped_by_row(weights).plus(offset).widened(error)
        bias = x.norm.gain.bias
        sizes = np.abs(weights) @ np.abs(bias) + np.abs(offset)
        error += by_row(np.abs(weights), x.rounding) + FLOAT64.sum_error(len(bias) + 1, sizes)
        shift = below(weights @ bias + offset - upward(error))
        scaled = x.centred.mapped_by_row(weights * x.norm.gain.weight)
        return form.add([scaled, x.deviation.times(shift)])
