"""The careful forward pass on a trie: a ball for each entry of each vector.

It is many times slower than `normwise`, but it sees that a saturated softmax hardly moves, and it
can cover float32. All but the attention is as for a single word.
"""

from __future__ import annotations

import numpy as np

from starfree.engines.evaluation.trie import Trie
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.floats import BallInterpreter, greatest
from starfree.models.graph import Affine, Array, Head
from starfree.models.rounding import Precision
from starfree.runtime.budget import Budget


class Entrywise(BallInterpreter):
    """A value is nodes × width."""

    def __init__(self, trie: Trie, precision: Precision, budget: Budget) -> None:
        super().__init__(budget, precision)
        self._trie = trie

    def attend(self, head: Head[Affine], queries: Ball, keys: Ball, values: Ball) -> Ball:
        trie, rule, precision = self._trie, head.rule, self.precision
        self.budget.check(16 * trie.offset.nbytes)
        queries = Ball(*map(trie.tiled, queries))
        keys, values = _taken(keys, trie.keys), _taken(values, trie.keys)
        allowed, offset = (np.moveaxis(a, 0, -1) for a in (trie.allowed(rule.mask), trie.offset))
        scores = balls.scores(rule, queries, keys, np.abs(offset), precision)
        if rule.softmax:
            weights = balls.softmax(scores, allowed, precision)
            fetched = balls.weighted_mean(weights, values, precision)
        else:
            tiles = []
            for tile, mask in enumerate(allowed):  # its keys are in the order of their positions
                self.budget.tick()
                chosen = greatest(scores.middle[tile], mask, rule.tie)
                tiles.append(
                    self._hard(head, _taken(scores, tile), mask, chosen, _taken(values, tile))
                )
            fetched = Ball(*map(np.stack, zip(*tiles, strict=True)))
        return Ball(*(part.reshape(len(trie.depth), -1) for part in fetched))


def _taken(ball: Ball, index: Array | int) -> Ball:
    return Ball(ball.middle[index], ball.radius[index])
