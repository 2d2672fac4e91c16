"""The ways to bound a transformer's result on a trie, from the quickest to the tightest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from starfree.engines.evaluation.normwise import Bounds, Normwise
from starfree.engines.evaluation.trie import Trie
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.ellipsoids import Ellipsoids, entries_per_position
from starfree.models.domains.entrywise import Entrywise
from starfree.models.graph import Tokens, run
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget

_ENTRIES_AT_ONCE = 2**20  # of one ellipsoid value, unless a single word needs more


class Way(NamedTuple):
    """`bound` gives middles and radii by row and node, best for a trie of at most `nodes`."""

    bound: Callable[[Trie, Tokens, Budget], Ball]
    nodes: float = np.inf


class Bounder:
    """Its bounds hold the real result and, with `float32`, that of every float32 run."""

    def __init__(self, model: Transformer, float32: bool) -> None:
        self._model, self._precision = model, FLOAT32 if float32 else FLOAT64
        self._bounds: dict[object, Bounds] = {}
        # In float64, most models have digits enough to spare for the crudest bound.
        self._local = float32

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bounds": {}}  # identities mean nothing in another process

    def quickest(self, trie: Trie, tokens: Tokens, budget: Budget) -> Ball:
        domain = Normwise(trie, tokens, self._precision, self._local, self._bounds, budget)
        graph = self._model.graph
        logits = domain.rows(graph.logits, *run(graph.logits.inputs, domain))
        if graph.result is not graph.logits:  # comparing logits rounds nothing in the model
            logits = balls.affine(graph.result.linear, logits)
        return logits.transposed

    def closer(self, length: int, budget: Budget) -> Iterator[Way]:
        """For words that `quickest` has left open. Once it is asked, that takes more care too."""
        if not self._local:
            self._local = True
            yield Way(self.quickest)
        yield Way(self._in_balls)
        entries, settings = entries_per_position(self._model.graph), budget.configuration.evaluator
        if entries * length <= settings.ellipsoid_entries:
            yield Way(self._in_ellipsoids, _ENTRIES_AT_ONCE // entries)

    def _in_balls(self, trie: Trie, tokens: Tokens, budget: Budget) -> Ball:
        """They see exact ties, and suit sparse weights."""
        return self._model.graph.run(Entrywise(tokens, budget, self._precision, trie)).transposed

    def _in_ellipsoids(self, trie: Trie, tokens: Tokens, budget: Budget) -> Ball:
        domain = Ellipsoids(Entrywise(tokens, budget, self._precision, trie))
        return self._model.graph.run(domain).ball.transposed
