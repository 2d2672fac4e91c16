"""Bisection of enclosures. The error of a line through a smooth function falls with the square of
the width, so the pieces of a box go through a layer far more tightly than the box does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from starfree.models.domains.forms.form import Form
from starfree.models.graph import Array

MOST_BISECTIONS = 40  # of one piece. Its ends then have so few digits that they are exact.


@dataclass(frozen=True)
class Pieces:
    """Parts of the rows of a form: in each, ε[k] is within `half[k]` of `middle[k]`."""

    row: Array
    middle: Array  # symbols × pieces
    half: Array

    @staticmethod
    def whole(x: Form) -> Pieces:
        shape = x.generators.shape[:2]
        return Pieces(np.arange(shape[1]), np.zeros(shape), np.ones(shape))

    def select(self, chosen: Array | slice) -> Pieces:
        return Pieces(self.row[chosen], self.middle[:, chosen], self.half[:, chosen])

    def batches(self, size: int) -> list[Pieces]:
        """Runs of about so many pieces. Those of one row, which are adjacent, stay together."""
        starts = np.unique(np.searchsorted(self.row, self.row[::size])).tolist()
        return [self.select(part) for part in map(slice, starts, [*starts[1:], None])]

    def of(self, x: Form, reach: Callable[[Pieces, Array], Array] | None = None) -> Form:
        result = x.rows(self.row).restricted(self.middle, self.half)
        result.symbols.reach = None if reach is None else partial(reach, self)
        return result

    def sides(self, x: Form) -> Array:
        """Their lengths, by symbol and piece."""
        result: Array = np.linalg.norm(x.generators, axis=2)[:, self.row] * self.half
        return result

    def bisected(self, x: Form) -> Pieces:
        """Halve each piece of the form along its longest side. Its halves are adjacent."""
        symbols = self.sides(x).argmax(0)
        step = (np.arange(len(self.half))[:, None] == symbols) * self.half / 2
        middle = np.stack([self.middle - step, self.middle + step], 2).reshape(len(step), -1)
        return Pieces(self.row.repeat(2), middle, (self.half - step).repeat(2, axis=1))
