"""The positions of a batch as the nodes of a tree of prefixes, cut into tiles for attention.

In a causal model, what a position computes depends only on the prefix that ends there. So words
share the nodes of their common prefix, and all nodes pass through a layer at once.

Nodes are numbered in preorder, and a *tile* is a run of consecutive nodes. Every ancestor of a node
is then in its own tile, or is an ancestor of the tile's first node. So one short list of keys
serves a whole tile, and its attention is a small dense product under a mask.

A model that looks ahead shares nothing, and each word is a tile.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from starfree.engines.evaluation.batch import branches
from starfree.languages.brasp.program import MASKS
from starfree.models.domains.tiles import Tiles
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Array
from starfree.runtime.budget import Budget


class Trie:
    """Arrays over pairs of nodes are indexed by key, tile and query."""

    def __init__(self, words: Array, causal: bool, tile: int) -> None:
        count, length = words.shape
        new = branches(words) if causal else np.ones(words.shape, bool)
        self.tile = tile if causal else length
        numbers = np.cumsum(new).reshape(new.shape) - 1
        self.node: Array = np.maximum.accumulate(numbers * new, axis=0)  # by word and position

        # Copies of the last node fill the last tile. Nothing reads what they compute.
        padding = (0, -(numbers[-1, -1] + 1) % self.tile)
        row, depth = (np.pad(axis, padding, "edge") for axis in np.nonzero(new))
        self.depth: Array = depth  # by node: its position, from 0
        self.letter: Array = words[row, depth]

        self.keys: Array = np.arange(len(row)).reshape(-1, self.tile)  # by tile and key
        self._same_word: Array = np.array(True)
        if causal:
            first = self.keys[:, :1]
            above = self.node[row[first[:, 0]], :-1]
            self.keys = np.hstack([above, self.keys])
            # A node lies on the words from its own row up to the next that branches off by then.
            starts = np.where(new, np.arange(count)[:, None], count)
            ends = np.vstack([np.minimum.accumulate(starts[:0:-1])[::-1], [count] * length])
            end = ends[row, depth][self.keys]
            end[:, : length - 1] *= above < first  # the others come again, as the tile's own
            self._same_word = self._by_query(row) < self._by_key(end)
            self._same_word[length - 1 :] &= np.tri(self.tile, dtype=bool).T[:, None]
        self.offset: Array = self._by_key(depth[self.keys]) - self._by_query(depth)  # j - i
        self._biases: dict[tuple[str, float], Array] = {}

    def allowed(self, mask: str) -> Array:
        """Whether the query may attend to the key."""
        by_sign = zip(MASKS[mask], (np.less, np.equal, np.greater), strict=True)
        allowed = np.ones(self.offset.shape, bool) & self._same_word
        for compare in (compare for allows, compare in by_sign if not allows):
            allowed &= ~compare(self.offset, 0)
        return allowed

    def tiles(self, rule: HeadLayout, budget: Budget) -> Iterator[Tiles]:
        budget.check(16 * self.offset.nbytes)
        pairs = (np.moveaxis(a, 0, -1) for a in (self.allowed(rule.mask), np.abs(self.offset)))
        yield Tiles(self.tiled(np.arange(len(self.depth))), self.keys, *pairs)

    def bias(self, mask: str, slope: float) -> Array:
        """What is added to a score: the distance bias, or minus infinity under the mask."""
        if (mask, slope) not in self._biases:
            distance = -slope * np.abs(self.offset) if slope else 0.0
            self._biases[mask, slope] = np.where(self.allowed(mask), distance, -np.inf)
        return self._biases[mask, slope]

    def tiled(self, values: Array) -> Array:
        """From an array by node to one by tile and query."""
        return values.reshape(-1, self.tile, *values.shape[1:])

    def preferred(self, candidates: Array, tie: str) -> Array:
        """By node: the leftmost or rightmost of its candidate keys. Any node, if it has none."""
        merit = np.where(candidates, self.offset if tie == "rightmost" else -self.offset, -(2**30))
        return np.take_along_axis(self.keys, merit.argmax(axis=0), axis=1).ravel()

    def _by_key(self, values: Array) -> Array:
        """From an array by tile and key. Broadcasting along so short an axis would be slower."""
        return (
            values.T.astype(np.int32).repeat(self.tile, axis=1).reshape(-1, len(values), self.tile)
        )

    def _by_query(self, values: Array) -> Array:
        return self.tiled(values.astype(np.int32))
