"""Runs a transformer on a batch: first fast, and then with more care where a sign is still open."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.evaluation.batch import Batch, Outputs, Request, Runner, signed
from starfree.engines.evaluation.entrywise import TrieBalls
from starfree.engines.evaluation.exact_batch import ExactBatch
from starfree.engines.evaluation.normwise import Bounds, Normwise
from starfree.engines.evaluation.tokens import Tokeniser
from starfree.engines.evaluation.trie import Trie
from starfree.models.float32 import out_of_range
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT32, FLOAT64, upward
from starfree.models.transformer import Transformer
from starfree.questions.claim import Outcome
from starfree.runtime.budget import Budget


class TransformerRunner(Runner):
    """With `float32`, a sign is sure only if every float32 evaluation has it too."""

    def __init__(
        self,
        model: Transformer,
        letters: Sequence[Letter],
        request: Request,
        float32: bool,
        budget: Budget,
    ) -> None:
        self.shares_prefixes = model.layout.causal and not (model.layout.eos or request.everywhere)
        self._model, self._float32 = model, float32
        self._outcomes, self._everywhere = request.named(model), request.everywhere
        self._rows = model.layout.output_rows
        self._in_range = not (float32 and out_of_range(model))
        self._tokeniser = Tokeniser(model, letters)
        self._bounds: dict[int, Bounds] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bounds": {}}  # identities mean nothing in another process

    @np.errstate(all="ignore")
    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        if self._float32 and careful.all():
            return self._closely(batch, budget)
        trie, read = self._trie(batch, budget)
        tokens = self._tokeniser.at_nodes(trie)
        end = self._model.graph.run(Normwise(trie, tokens, self._bounds, budget))
        logits, sure = self._outputs(end.middle, np.full((len(end.middle), 1), end.error), read)
        sure &= not self._float32 and budget.configuration.evaluation.trust_normwise
        if (unsettled := careful & ~sure).any():
            logits[unsettled], sure[unsettled] = self._closely(batch.only(unsettled), budget)
        return Outputs(logits, sure)

    def _closely(self, batch: Batch, budget: Budget) -> Outputs:
        trie, read = self._trie(batch, budget)
        if self._model.has_dfa and not self._float32:
            return self._exactly(trie, read, budget)
        precision = FLOAT32 if self._float32 else FLOAT64
        tokens = self._tokeniser.at_nodes(trie)
        end = self._model.graph.run(TrieBalls(trie, tokens, precision, budget))
        logits, sure = self._outputs(*end.transposed, read)
        return Outputs(logits, sure & self._in_range)

    def _exactly(self, trie: Trie, read: Array, budget: Budget) -> Outputs:
        exact, columns = self._model.exact(budget), []
        end = exact.graph.run(ExactBatch(trie, self._tokeniser.at_nodes(trie), budget))
        for outcome in self._outcomes:
            rows = np.array(
                [end.columns.get(k, [0] * end.size) for k in self._rows[outcome.name]], object
            )
            if outcome.value is None:
                columns.append(rows[0] >= exact.least_true)
            else:  # the first of equal rows wins
                columns.append(self._own(outcome)[rows.argmax(axis=0)])
        holds = np.column_stack(columns)[end.which[read]].reshape(len(read), -1)
        return Outputs(np.where(holds, 1.0, -1.0), np.ones(len(read), bool))

    def _trie(self, batch: Batch, budget: Budget) -> tuple[Trie, Array]:
        """With the nodes that are read, by case and position."""
        layout = self._model.layout
        words = self._tokeniser.with_markers(batch.words)
        tile = max(budget.configuration.evaluation.tile, words.shape[1] // 4)
        trie = Trie(words, layout.causal, tile)
        budget.check(8 * trie.offset.nbytes)
        if self._everywhere:
            return trie, trie.node[batch.rows, layout.bos : words.shape[1] - layout.eos]
        at = 0 if layout.at == "first" else batch.lengths + layout.bos + layout.eos - 1
        return trie, trie.node[batch.rows, at, None]

    def _outputs(self, middle: Array, radius: Array, read: Array) -> Outputs:
        """From the read-out and its error, by row and node."""
        leads, errors = zip(*(self._lead(t, middle, radius) for t in self._outcomes), strict=True)
        logits = np.array(leads)
        sure = (np.abs(logits) > np.array(errors)).all(axis=0)[read].all(axis=1)
        logits = signed(logits > 0, logits).T[read]
        return Outputs(logits.reshape(len(read), -1), sure)

    def _lead(self, outcome: Outcome, middle: Array, radius: Array) -> tuple[Array, Array]:
        """A logit and its error. That of a value is its row's lead over the other values' rows."""
        rows = self._rows[outcome.name]
        if outcome.value is None:
            return middle[rows.start], radius[rows.start]
        own = self._own(outcome)
        ours, others = (middle[rows][mask].max(axis=0, initial=-np.inf) for mask in (own, ~own))
        return ours - others, upward(2 * radius[rows].max(axis=0))

    def _own(self, outcome: Outcome) -> Array:
        """Which row of a categorical output is that of the outcome's value, if any."""
        return np.array([v == outcome.value for v in self._model.layout.categories[outcome.name]])
