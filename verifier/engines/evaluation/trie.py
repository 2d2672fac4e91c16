"""The positions of a batch as the nodes of a tree of prefixes, cut into tiles for attention.

In a causal model, what a position computes depends only on the prefix that ends there. So words
share the nodes of their common prefix, and all nodes pass through a layer at once.

Nodes are numbered in preorder, and a *tile* is a run of consecutive nodes. Every ancestor of a node
is then in its own tile, or is an ancestor of the tile's first node. So one short list of keys
serves a whole tile, and its attention is a small dense product under a mask.

A model that looks ahead shares nothing, and each word is a tile.
"""

from __future__ import annotations

import numpy as np

from starfree.engines.evaluation.batch import branches
from starfree.languages.brasp.program import MASKS
from starfree.languages.transformer.network import Array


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

        queries = np.arange(len(row)).reshape(-1, self.tile)
        self.keys: Array = queries  # by tile and key
        self._same_word: Array = np.True_
        if causal:
            first = queries[:, :1]
            self.keys = np.hstack([self.node[row[first[:, 0]], :-1], queries])
            listed = self.keys < first  # the others among them come again, as the tile's own
            listed[:, length - 1 :] = True
            # A node lies on the words from its own row up to the next that branches off by then.
            starts = np.where(new, np.arange(count)[:, None], count)
            ends = np.vstack([np.minimum.accumulate(starts[:0:-1])[::-1], [count] * length])
            end = np.where(listed, ends[row, depth][self.keys], 0)
            self._same_word = (_by_key(self.keys) <= queries) & (row[queries] < _by_key(end))
        self.offset: Array = _by_key(depth[self.keys]) - depth[queries]  # j - i
        self._biases: dict[tuple[str, float], Array] = {}

    def allowed(self, mask: str) -> Array:
        """Whether the query may attend to the key."""
        before, here, after = MASKS[mask]
        least = -np.inf if before else 1 - here
        most = np.inf if after else here - 1
        allowed: Array = self._same_word & (self.offset >= least) & (self.offset <= most)
        return allowed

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
        merit = np.where(candidates, self.offset if tie == "rightmost" else -self.offset, -(2**62))
        return np.take_along_axis(self.keys, merit.argmax(axis=0), axis=1).ravel()


def _by_key(values: Array) -> Array:
    """From an array by tile and key to one that broadcasts against the queries."""
    return np.ascontiguousarray(values.T)[:, :, None]
