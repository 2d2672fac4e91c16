"""Which prefixes share a node of the trellis. Finer nodes make tighter enclosures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from starfree.models.graph import Array

# It is called for each position in order, with the previous node, the letter and the new state of
# each cell, and numbers the cells' new nodes from 0. Any answer is sound that keeps states apart.
Partition: TypeAlias = Callable[[int, Array, Array, Array], Array]


def by_letters(last: int = 0, watched: Sequence[int] = ()) -> Partition:
    """Prefixes share a node if they have the same state, end in the same `last` letters, and have
    the same of the `watched` letters somewhere."""
    endings, seen = np.zeros((1, last), np.int64), np.zeros((1, len(watched)), np.int64)

    def partition(position: int, parents: Array, letters: Array, states: Array) -> Array:
        nonlocal endings, seen
        occur = seen[parents] | (letters[:, None] == np.array(watched))
        longer = np.column_stack([endings[parents], letters, occur, states])
        distinct, groups = np.unique(longer[:, 1:], axis=0, return_inverse=True)
        endings, seen = distinct[:, :last], distinct[:, last:-1]
        return groups.ravel()

    return partition
