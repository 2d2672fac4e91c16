"""Splits the words of an open cell in two, by what they do at one position."""

from __future__ import annotations

import numpy as np

from starfree.engines.enclosure.signs import OpenCell
from starfree.engines.enclosure.trellis import Trellis
from starfree.models.graph import Array

_DOMINANT = 0.25  # the share of the weight from which one position is worth a split by itself


def branches(trellis: Trellis, usable: Array, cell: OpenCell) -> tuple[Array, Array]:
    """Two parts of a row of `Trellis.paths_of` that has several paths. Each path is in one.

    It aims to halve the longest side of the enclosure, by parting the paths to its two ends.
    """
    position = trellis.position[: len(usable)]
    one, other = cell.ends[:, cell.ends[0] != cell.ends[1]]
    by_node = False
    if len(one):
        weights = cell.weights[one] + cell.weights[other]
        place = weights.argmax()
        if not weights[place] >= _DOMINANT * weights.sum():
            place = np.searchsorted(weights.cumsum(), weights.sum() / 2).clip(max=len(one) - 1)
            by_node = trellis.target[one[place]] != trellis.target[other[place]]
        chosen = one[place]
    else:
        choices = np.bincount(position, usable)[position]
        chosen = np.flatnonzero(usable & (choices > 1))[0]
    if by_node:
        inside = trellis.target[: len(usable)] == trellis.target[chosen]
    else:
        inside = np.arange(len(usable)) == chosen
    return usable & (inside | (position != position[chosen])), usable & ~inside
