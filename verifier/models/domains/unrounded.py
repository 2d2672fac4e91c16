"""Recognises the blocks that float32 computes exactly, so that ties of small integers stay ties."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.models.domains.exact import binary_places
from starfree.models.domains.floats import greatest
from starfree.models.graph import Affine, Array, Head, Interpreter, Norm
from starfree.models.rounding import FLOAT32
from starfree.runtime.budget import Budget

_MOST_PLACES = 100  # with more, a number might be subnormal


class Rounded(Exception):
    """A step that is not known to be exact in float32."""


class Unrounded(Interpreter[Affine, Array]):
    """Runs a block whose every partial sum is a float32, in any order, or raises `Rounded`.

    That is so if all terms are multiples of one power of two, and add up to fewer than 2²⁴ of it.
    """

    def __init__(self, parts: int, budget: Budget) -> None:
        self._parts = parts  # how many results of steps may be added up
        self._budget = budget
        self._places = 0
        self._magnitude = 0.0

    def note(self, places: int, magnitudes: Array) -> None:
        self._places = max(self._places, places)
        self._magnitude = max(self._magnitude, float(magnitudes.max(initial=0)))
        room = 2.0 ** (FLOAT32.digits - self._places)
        if self._places > _MOST_PLACES or not self._parts * self._magnitude < room:
            raise Rounded

    def affine(self, linear: Affine, x: Array) -> Array:
        places = max(binary_places(x) + binary_places(linear.weight), binary_places(linear.bias))
        self.note(places, np.abs(x) @ np.abs(linear.weight).T + np.abs(linear.bias))
        result: Array = x @ linear.weight.T + linear.bias
        return result

    def add(self, skip: int, x: Array, parts: Sequence[Array]) -> Array:
        self.note(binary_places(x), np.abs(x))
        return sum(parts, x)

    def attend(self, head: Head[Affine], queries: Array, keys: Array, values: Array) -> Array:
        if head.rule.softmax:
            raise Rounded
        self._budget.check(32 * len(keys) ** 2)
        places = binary_places(queries) + binary_places(keys)
        Unrounded(1, self._budget).note(places, np.abs(queries) @ np.abs(keys).T)
        j = np.arange(len(keys))
        chosen = greatest(queries @ keys.T, head.rule.allows(j[:, None], j), head.rule.tie)
        return np.where(chosen[:, None] >= 0, values[chosen], 0)

    def activate(self, activation: str, x: Array) -> Array:
        if activation != "relu":
            raise Rounded
        result: Array = np.maximum(x, 0)
        return result

    def normalise(self, norm: Norm[Affine], x: Array) -> Array:
        raise Rounded
