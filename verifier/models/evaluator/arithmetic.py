"""Real numbers that are exact fractions where they can be, and otherwise balls of Arb.

Balls cannot show that two numbers are equal, and hard attention lives on ties. So a step that is
repeated on the same arguments gives the very same `Real`, and a `Real` minus itself is exactly 0.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from fractions import Fraction
from operator import mul
from typing import Any

from flint import arb, fmpq

from starfree.models.activations import ACTIVATIONS, Primitives

_LEAST = arb(2) ** -20_000  # Arb has numbers so small that no memory holds them as fractions


class Real:
    """A number, which is compared by identity."""

    __slots__ = ("exact", "value")

    def __init__(self, value: fmpq | arb) -> None:
        self.value: Any = value
        self.exact = isinstance(value, fmpq)

    @property
    def middle(self) -> Any:
        return self.value if self.exact else self.value.mid()

    def as_fractions(self) -> tuple[Fraction, Fraction] | None:
        """The midpoint and a radius, or None if nothing is known of the number."""
        if self.exact:
            return _fraction(self.value), Fraction(0)
        middle, radius = self.value.mid(), self.value.rad()
        if not abs(middle) + radius < 1 / _LEAST:
            return None
        if abs(middle) < _LEAST:
            middle, radius = arb(0), (radius + _LEAST).upper()
        return _fraction(middle.fmpq()), _fraction(max(radius, _LEAST).fmpq())


def _fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


class Arithmetic:
    """Makes `Real`s at Arb's present precision, and remembers them."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Real] = {}
        self.zero, self.one = self.constant(0), self.constant(1)

    def constant(self, number: float | Fraction) -> Real:
        return self._exact(fmpq(*number.as_integer_ratio()))

    def _exact(self, value: fmpq) -> Real:
        return self._known.setdefault((int(value.p), int(value.q)), Real(value))

    def _step(self, key: Hashable, compute: Callable[[], arb]) -> Real:
        if key not in self._known:
            self._known[key] = Real(compute())
        return self._known[key]

    def dot(self, pairs: Iterable[tuple[Real, Real]]) -> Real:
        """The sum of the products. Equal balls are collected first, so that they can cancel."""
        constant, factors = fmpq(0), dict[Real, fmpq]()
        for a, b in pairs:
            if a.exact and b.exact:
                constant += a.value * b.value
                continue
            factor, ball = (a, b) if a.exact else (b, a) if b.exact else (self.one, self._mul(a, b))
            factors[ball] = factors.get(ball, 0) + factor.value
        terms = {ball: factor for ball, factor in factors.items() if factor != 0}
        if not terms:
            return self._exact(constant)
        if constant == 0 and list(terms.values()) == [1]:
            return next(iter(terms))
        key = self._exact(constant), frozenset((b, self._exact(f)) for b, f in terms.items())
        return self._step(key, lambda: sum((b.value * f for b, f in terms.items()), arb(constant)))

    def _mul(self, a: Real, b: Real) -> Real:
        return self._step((mul, frozenset((a, b))), lambda: a.value * b.value)

    def times(self, a: Real, b: Real) -> Real:
        return self.dot([(a, b)])

    def total(self, terms: Iterable[Real]) -> Real:
        return self.dot((self.one, term) for term in terms)

    def minus(self, a: Real, b: Real) -> Real:
        return self.dot([(self.one, a), (self.constant(-1), b)])

    def inverse(self, x: Real) -> Real:
        """That of 0 is a ball that says nothing."""
        if x.exact and x is not self.zero:
            return self._exact(1 / x.value)
        return self._step(("inverse", x), lambda: 1 / arb(x.value))

    def sqrt(self, x: Real) -> Real:
        if x.exact and all(part.is_square() for part in (x.value.p, x.value.q)):
            return self._exact(fmpq(x.value.p.isqrt(), x.value.q.isqrt()))
        return self._step(("sqrt", x), lambda: arb(x.value).sqrt())

    def exp(self, x: Real) -> Real:
        return self.one if x is self.zero else self._step(("exp", x), lambda: arb(x.value).exp())

    def turn(self, angle: Real) -> tuple[Real, Real]:
        """The cosine and the sine."""
        if angle is self.zero:
            return self.one, self.zero
        ball = arb(angle.value)
        return self._step(("cos", angle), ball.cos), self._step(("sin", angle), ball.sin)

    def either(self, options: Iterable[Real]) -> Real:
        """A ball that holds each. It is new, since two such need not be the same number."""
        first, *others = dict.fromkeys(options)
        hull = arb(first.value)
        for other in others:
            hull = hull.union(arb(other.value))
        return Real(hull) if others else first

    def activate(self, activation: str, x: Real) -> Real:
        if x is self.zero or (activation == "relu" and x.value >= 0):
            return x
        if activation == "relu" and x.value <= 0:
            return self.zero
        return self._step(
            (activation, x), lambda: ACTIVATIONS[activation].formula(arb(x.value), primitives())
        )


def primitives() -> Primitives:
    """For balls at Arb's present precision. None of them cancels for a negative argument."""
    root_of_2 = arb(2).sqrt()
    return Primitives(
        relu=lambda x: x if x >= 0 else arb(0) if x <= 0 else x.union(arb(0)),
        sigmoid=lambda x: 1 / (1 + (-x).exp()),
        tanh=lambda x: x.tanh(),
        normal_cdf=lambda x: (-x / root_of_2).erfc() / 2,
        root_of_2_over_pi=(2 / arb.pi()).sqrt(),
    )
