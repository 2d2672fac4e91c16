"""Affine arithmetic on given words, where all that is uncertain is float32's rounding."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.models.domains.balls import Ball
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.forms import Forms, Value, as_form
from starfree.models.domains.forms.form import Form, constant
from starfree.models.graph import Activate, Affine, Array, Attend, Lookup, Operation, Project, Sum
from starfree.models.rounding import FLOAT32, binary_places


class RoundingForms(Forms):
    """Each rounding of the stream is a noise symbol, of its own position. `words` does attention.

    Steps that float32 computes exactly are recognised, so that ties of small integers stay ties.
    """

    def __init__(self, words: Entrywise) -> None:
        super().__init__(FLOAT32, words.tokens)
        self._words = words
        self.errors: dict[str, float] = {}  # after each sum, relative to the stream

    def apply(self, op: Operation, inputs: Sequence[Value]) -> Value:
        self._words.budget.check(32 * sum(x.generators.size for x in inputs if isinstance(x, Form)))
        result = super().apply(op, inputs)
        if isinstance(op, Lookup | Sum) or op.name == "output":
            x = as_form(result)
            error = x.radius.max(initial=0) / np.abs(x.centre).max(initial=FLOAT32.underflow)
            self.errors[op.name] = float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))
        return result

    def lookup(self, op: Lookup[Affine]) -> Value:
        rows = np.array(op.summands(self._words.tokens))
        if FLOAT32.sums_exactly(binary_places(rows), np.abs(rows).sum(0)).all():
            return constant(rows.sum(0), np.zeros(rows.shape[1:]))
        return self._tracked(as_form(super().lookup(op)))

    def project(self, op: Project[Affine], x: Value) -> Value:
        return _exact_sum([(op.linear, x)], None) or super().project(op, x)

    def sum(self, op: Sum[Affine], stream: Value, parts: Sequence[Value]) -> Value:
        exact = _exact_sum(list(zip(op.maps, parts, strict=True)), stream)
        return exact or self._tracked(as_form(super().sum(op, stream, parts)))

    def names_slack(self, source: object, linear: Affine, x: Value) -> bool:
        return isinstance(x, Form) and self._fits(x, len(linear.weight))

    def activate(self, op: Activate, x: Value) -> Value:
        own = as_form(x)
        if op.activation == "relu" and not own.radius.any():
            return constant(np.maximum(own.centre, 0), own.radius, own.symbols)
        return super().activate(op, own)

    def attend(self, op: Attend, queries: Value, keys: Value, values: Value) -> Value:
        forms = [as_form(x) for x in (queries, keys, values)]
        fetched = self._words.attend(op, *(Ball(x.centre, x.radius) for x in forms))
        return constant(*fetched, forms[0].symbols)

    def _fits(self, x: Form, width: int) -> bool:
        """Whether there is room to name the slack of x, in a result of this width."""
        count, own = x.centre.shape
        entries = count * (x.symbols.count + own) * width
        return bool(entries <= self._words.budget.configuration.evaluator.generator_entries)

    def _tracked(self, x: Form) -> Form:
        """The stream, which no other value outlives. With too many symbols it starts afresh."""
        widest = 4 * x.centre.shape[1]  # as the hidden units mostly are
        x = x if self._fits(x, widest) else constant(x.centre, x.radius)
        return x.named() if self._fits(x, widest) else x


def _exact_sum(parts: Sequence[tuple[Affine, Value]], stream: Value | None) -> Form | None:
    """The stream plus the mapped parts, if they have no error and float32 adds none."""
    forms = [x for x in (*(x for _, x in parts), stream) if x is not None]
    if not all(isinstance(x, Form) and not x.radius.any() for x in forms):
        return None
    start: Array = np.zeros(1) if stream is None else as_form(stream).centre
    total, magnitude, places = start, np.abs(start), binary_places(start)
    for (weight, bias), x in parts:
        centre = as_form(x).centre
        total = total + centre @ weight.T + bias
        magnitude = magnitude + np.abs(centre) @ np.abs(weight).T + np.abs(bias)
        places = max(places, binary_places(centre) + binary_places(weight), binary_places(bias))
    if not FLOAT32.sums_exactly(places, magnitude).all():
        return None
    return constant(total, np.zeros(total.shape), as_form(forms[0]).symbols)
