"""Splits the words of a cell in two, by what they do at one position."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched
from starfree.engines.enclosure.trellis import Trellis
from starfree.models.domains.forms.form import Form
from starfree.models.graph import Array

_DOMINANT = 0.25  # the share of the weight from which one position is worth a split by itself


class Side(NamedTuple):
    """The longest side of the heads' boxes at a cell."""

    ends: Array  # two rows of cells: where the paths to its two ends are in different slots
    weights: Array  # roughly how much each of those counts on its path

    @staticmethod
    def longest(x: Form, fetched: Sequence[Fetched], row: int) -> Side:
        """In a result of `Layer.attend`."""
        if not fetched:
            return Side(np.zeros((2, 0), np.int64), np.zeros((2, 0)))
        sides = np.nan_to_num(np.linalg.norm(x.generators[:, row], axis=1))
        head = max(fetched, key=lambda each: sides[each.symbols].max())
        axis, count = sides[head.symbols].argmax(), head.axes.shape[1]
        ends = head.paths[row, [axis, count + axis]]
        slots = head.view.head.slots.of[ends.clip(0)]
        weights = head.view.weights[row, slots] * (ends >= 0)
        weights /= weights.sum(axis=1, keepdims=True) + 1e-100
        return Side(*(each[:, slots[0] != slots[1]] for each in (ends, weights)))

    @property
    def has_dominant_position(self) -> bool:
        weights = self.weights.sum(0)
        return bool(len(weights) and weights.max() >= _DOMINANT * weights.sum())


def branches(trellis: Trellis, usable: Array, side: Side) -> tuple[Array, Array]:
    """Two parts of a row of `Trellis.paths_of` that has several paths. Each path is in one.

    It aims to halve the longest side of the enclosure, by parting the paths to its two ends.
    """
    position, label = trellis.position[: len(usable)], np.arange(len(usable))
    if side.ends.size:
        weights, telling = side.weights.sum(0), trellis.letter  # what the halves differ in
        place = weights.argmax()
        if not side.has_dominant_position:
            place = np.searchsorted(weights.cumsum(), weights.sum() / 2).clip(max=len(weights) - 1)
            telling = trellis.target
        chosen, other = side.ends[np.argsort(-side.weights[:, place]), place]
        label = telling[label] if telling[chosen] != telling[other] else label
    else:
        choices = np.bincount(position, usable)[position]
        chosen = np.flatnonzero(usable & (choices > 1))[0]
    here, alike = position == position[chosen], label == label[chosen]
    return usable & (alike | ~here), usable & ~(alike & here)
