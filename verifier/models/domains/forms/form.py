"""Affine arithmetic (Comba and Stolfi) on batches of vectors, with every rounding accounted for.

A form stands for `centre + Σ ε[k] · generators[k] ± slack`. Each *noise symbol* ε[k] is an unknown
number in [-1, 1] that all forms of one `Symbols` share, so differences cancel. The slack is an
error of its own in each entry. Each operation keeps this invariant: for any values of the symbols
at which the operands hold their true vectors, the result holds the true result, for some values
of the symbols that the operation adds. A bound that is infinite or NaN says that nothing is known,
not even that there is a result, and no later step may make it finite again. So callers run under
`np.errstate(all="ignore")` and test with `>` and `<`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from starfree.core.caching import cached_property
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, Precision, upward


@dataclass
class Symbols:
    """How many noise symbols a family of forms has, so that a new one is never an old one."""

    count: int = 0
    # If the symbols cannot take all their values together: from generators to a bound on
    # |Σ ε[k] · generators[k]| at the values that they can take.
    reach: Callable[[Array], Array] | None = None


@dataclass(frozen=True, eq=False)
class Form:
    """One affine form for each row of a batch. Each row has its own values of the symbols."""

    centre: Array  # batch × width
    generators: Array  # symbols × batch × width; those of later symbols are 0
    slack: Array  # batch × width
    symbols: Symbols
    known_span: Array | None = None  # a bound on `span`, which saves a pass over the generators
    reach: Array | None = None  # what `Symbols.reach` says of the generators, if it was asked

    @cached_property
    def span(self) -> Array:
        """At least the sum of the generators' absolute values."""
        return (
            upward(np.abs(self.generators).sum(0)) if self.known_span is None else self.known_span
        )

    @cached_property
    def radius(self) -> Array:
        """Over all values of the symbols, as bounds on rounding need it."""
        return upward(self.span + self.slack)

    @cached_property
    def spread(self) -> Array:
        """How far the true vector can be from the centre. It may be less than the radius."""
        if self.reach is None:
            return self.radius
        return upward(np.where(self.reach < self.span, self.reach, self.span) + self.slack)

    @cached_property
    def magnitude(self) -> Array:
        return upward(np.abs(self.centre) + self.radius)

    @property
    def low(self) -> Array:
        return below(self.centre - self.spread)

    @property
    def high(self) -> Array:
        return above(self.centre + self.spread)

    def rows(self, chosen: Array | slice) -> Form:
        """Some rows, as a new family."""
        parts = self.centre[chosen], self.generators[:, chosen], self.slack[chosen]
        return Form(*parts, Symbols(len(self.generators)))

    def widened(self, error: Array) -> Form:
        return replace(self, slack=upward(self.slack + error), known_span=self.span)

    def narrowed(self) -> Form:
        """The same form, with the least `spread` that its symbols allow."""
        if self.reach is not None or self.symbols.reach is None:
            return self
        return replace(self, known_span=self.span, reach=self.symbols.reach(self.generators))

    def leading(self, count: int) -> Form:
        """With all but the first so many generators in the slack."""
        slack = upward(self.slack + np.abs(self.generators[count:]).sum(0))
        return Form(self.centre, self.generators[:count], slack, self.symbols)

    def named(self) -> Form:
        """The same set with a symbol for each entry's slack, which can then cancel."""
        return self.with_symbols(self.slack.T[:, :, None] * np.eye(self.slack.shape[1])[:, None])

    def with_symbols(self, generators: Array, slack: Array | None = None) -> Form:
        """Add a new symbol for each generator, and replace the slack (by default with 0)."""
        joined = np.zeros((self.symbols.count + len(generators), *self.centre.shape))
        joined[: len(self.generators)], joined[self.symbols.count :] = self.generators, generators
        self.symbols.count = len(joined)
        slack = np.zeros_like(self.slack) if slack is None else slack
        return Form(self.centre, joined, slack, self.symbols)

    def times(self, factor: Array) -> Form:
        """The product with constants, entry by entry. A form of width 1 is broadcast."""
        size = np.abs(factor)
        error = FLOAT64.sum_error(1, self.magnitude * size)
        parts = self.centre * factor, self.generators * factor, upward(self.slack * size + error)
        reach = None if self.reach is None else upward(self.reach * size + error)
        return Form(*parts, self.symbols, upward(self.span * size + error), reach)

    def plus(self, constant: Array) -> Form:
        centre = self.centre + constant
        slack = upward(self.slack + FLOAT64.sum_error(1, np.abs(centre)))
        return replace(self, centre=centre, slack=slack, known_span=self.span)

    def mapped(self, weight: Array, name_slack: bool = False) -> Form:
        """`weight @ x`. With `name_slack`, each entry's slack becomes a symbol on the way."""
        sizes = np.abs(weight).T
        error = FLOAT64.sum_error(len(sizes), self.magnitude @ sizes)
        count, batch, width = self.generators.shape
        generators = (self.generators.reshape(-1, width) @ weight.T).reshape(
            count, batch, len(weight)
        )
        result = Form(self.centre @ weight.T, generators, error, self.symbols)
        if name_slack:
            return result.with_symbols(self.slack.T[:, :, None] * weight.T[:, None], error)
        return result.widened(self.slack @ sizes)

    def mapped_by_row(self, weights: Array) -> Form:
        """`weights[b] @ x` in each row b."""
        sizes = np.abs(weights)
        error = FLOAT64.sum_error(sizes.shape[2], by_row(sizes, self.magnitude))
        generators = (self.generators.swapaxes(0, 1) @ weights.swapaxes(1, 2)).swapaxes(0, 1)
        slack = upward(by_row(sizes, self.slack) + error)
        return Form(by_row(weights, self.centre), generators, slack, self.symbols)

    def columns(self, chosen: Sequence[int]) -> Form:
        parts = self.centre, self.generators, self.slack
        centre, generators, slack = (part[..., chosen] for part in parts)
        return Form(centre, generators, slack, self.symbols)

    def entries(self, rows: Array, columns: Array) -> Form:
        """Some rows, each with its own row of `columns`, as a new family."""
        parts = self.centre, self.generators, self.slack
        centre, generators, slack = (part[..., rows[:, None], columns] for part in parts)
        return Form(centre, generators, slack, Symbols(len(generators)))

    def restricted(self, middle: Array, half: Array) -> Form:
        """The part where ε[k] is within `half[k]` of `middle[k]`, inside [-1, 1], by row.

        Each symbol then ranges over its part as it did over the whole.
        """
        centre = self.centre + np.einsum("kb,kbw->bw", middle, self.generators)
        error = FLOAT64.sum_error(len(middle) + 2, self.magnitude)
        generators = self.generators * half[:, :, None]
        return Form(centre, generators, upward(self.slack + error), Symbols(len(middle)))

    def unless(self, replaced: Array, low: Array, high: Array) -> Form:
        """This form, but a plain interval in the entries that are `replaced`."""
        if not replaced.any():
            return self
        middle, half = midpoint(low, high)
        centre, slack = (
            np.where(replaced, middle, self.centre),
            np.where(replaced, half, self.slack),
        )
        generators = np.where(replaced, 0, self.generators)
        return Form(centre, generators, slack, self.symbols, reach=self.reach)


def constant(centre: Array, slack: Array, symbols: Symbols | None = None) -> Form:
    return Form(centre, np.zeros((0, *centre.shape)), slack, symbols or Symbols())


def add(parts: Sequence[Form], precision: Precision = FLOAT64, terms: int = 0) -> Form:
    """The sum. If the parts are sums themselves, `terms` counts all that float32 may mix."""
    first = parts[0]
    assert all(part.symbols is first.symbols for part in parts)
    generators = np.zeros((max(len(part.generators) for part in parts), *first.centre.shape))
    centre, slack, magnitude = np.zeros((3, *first.centre.shape))
    for part in parts:
        generators[: len(part.generators)] += part.generators
        centre += part.centre
        slack += part.slack
        magnitude += part.magnitude
    error = precision.sum_error(max(len(parts), terms), magnitude)
    return Form(centre, generators, upward(slack + error), first.symbols)


def multiply(left: Form, right: Form, precision: Precision = FLOAT64) -> Form:
    """The product, entry by entry: (a + δa)(b + δb) = a · (b + δb) + b · δa + δa · δb.

    The last term is at most the product of the spreads, or that of the radii, of which each ε[k]²
    only ranges over [0, 1].
    """
    shared = min(len(left.generators), len(right.generators))
    squares = left.generators[:shared] * right.generators[:shared]
    deviation = replace(left, centre=np.zeros_like(left.centre))
    linear = add([right.times(left.centre), deviation.times(right.centre)])
    radii, sizes = left.radius * right.radius, left.magnitude * right.magnitude
    error = FLOAT64.sum_error(shared + 4, 2 * radii) + precision.sum_error(2, sizes)
    spreads, rest = left.spread * right.spread, radii - np.abs(squares).sum(0) / 2
    shift = np.where(spreads < rest, 0, squares.sum(0) / 2)
    return linear.plus(shift).widened(np.minimum(spreads, rest) + error)


def stacked(forms: Sequence[Form]) -> Form:
    """The rows of several forms that have equally many generators, as a new family."""
    generators = np.concatenate([form.generators for form in forms], axis=1)
    centre, slack = np.vstack([f.centre for f in forms]), np.vstack([f.slack for f in forms])
    return Form(centre, generators, slack, Symbols(len(generators)))


def total(values: Array) -> Array:
    result: Array = values.sum(-1, keepdims=True)
    return result


def by_row(matrices: Array, vectors: Array) -> Array:
    """`matrices[b] @ vectors[b]` for each b."""
    result: Array = (matrices @ vectors[..., None])[..., 0]
    return result


def above(value: Array) -> Array:
    """At least the exact result of the one rounded operation that gave `value`."""
    result: Array = value + (np.abs(value) * 2.0**-51 + FLOAT64.underflow)
    return result


def below(value: Array) -> Array:
    """At most the exact result of the one rounded operation that gave `value`."""
    return -above(-value)


def midpoint(low: Array, high: Array) -> tuple[Array, Array]:
    """The middle and a positive radius of an interval that holds the given one."""
    middle = (low + high) / 2
    return middle, above(np.maximum(high - middle, middle - low))
