"""The passes that bound a transformer's result on a trie, from the quickest to the tightest."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from starfree.engines.evaluation.normwise.domain import Normwise
from starfree.engines.evaluation.normwise.local import LocalNormwise
from starfree.engines.evaluation.trie import Trie
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.careful import CarefulPass, careful_passes
from starfree.models.domains.entrywise import Entrywise
from starfree.models.graph import Tokens, run
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget


class TriePass(NamedTuple):
    """`bound` gives middles and radii by row and node, best for a trie of at most `nodes`."""

    bound: Callable[[Trie, Tokens, Budget], Ball]
    nodes: float = np.inf
    is_slow: bool = False


class Bounder:
    """Its bounds hold the real result and, with `float32`, that of every float32 run."""

    def __init__(self, model: Transformer, float32: bool) -> None:
        self._model, self._precision = model, FLOAT32 if float32 else FLOAT64
        self._facts: dict[Hashable, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_facts": {}}  # identities mean nothing in another process

    def passes(self, length: int, budget: Budget) -> Iterator[TriePass]:
        """For words of this length. Each is for the words that the one before has left open."""
        for domain in Normwise, LocalNormwise:
            yield TriePass(partial(self._normwise, domain))
        for careful in careful_passes(self._model.graph, length, budget):
            yield TriePass(partial(self._entrywise, careful), careful.positions, is_slow=True)

    def _normwise(self, kind: type[Normwise], trie: Trie, tokens: Tokens, budget: Budget) -> Ball:
        domain, graph = kind(trie, tokens, self._precision, self._facts, budget), self._model.graph
        logits = domain.rows(graph.logits, *run(graph.logits.inputs, domain))
        if graph.result is not graph.logits:  # comparing logits rounds nothing in the model
            logits = balls.affine(graph.result.linear, logits)
        return logits.transposed

    def _entrywise(self, careful: CarefulPass, trie: Trie, tokens: Tokens, budget: Budget) -> Ball:
        return careful.run(Entrywise(tokens, budget, self._precision, trie)).transposed
