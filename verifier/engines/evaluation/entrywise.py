"""The careful forward pass on a trie: a ball for each entry of each vector.

It is many times slower than `normwise`, but it sees that a saturated softmax hardly moves, and it
can cover float32. All but the attention is as for a single word.
"""

from __future__ import annotations

import numpy as np

from starfree.engines.evaluation.trie import Trie
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.floats import greatest
from starfree.models.graph import Array, Attend, Tokens
from starfree.models.rounding import Precision
from starfree.runtime.budget import Budget


class TrieBalls(Entrywise):
    """A value is nodes × width."""

    def __init__(self, trie: Trie, tokens: Tokens, precision: Precision, budget: Budget) -> None:
        super().__init__(tokens, budget, precision)
        self._trie = trie

    def attend(self, op: Attend, queries: Ball, keys: Ball, values: Ball) -> Ball:
        trie, rule, precision = self._trie, op.rule, self.precision
        self.budget.check(16 * trie.offset.nbytes)
        exact = not rule.softmax and self.scores_exactly(op, queries, keys)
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
                masked = np.where(mask, np.nan_to_num(scores.middle[tile]), -np.inf)
                chosen = greatest(masked, mask, rule.tie)
                tiles.append(
                    self.hard(op, _taken(scores, tile), mask, chosen, _taken(values, tile), exact)
                )
            fetched = Ball(*map(np.stack, zip(*tiles, strict=True)))
        return Ball(*(part.reshape(len(trie.depth), -1) for part in fetched))


def _taken(ball: Ball, index: Array | int) -> Ball:
    return Ball(ball.middle[index], ball.radius[index])
