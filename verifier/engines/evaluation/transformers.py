"""Runs a transformer on a batch: first fast, and then with more care where a sign is still open."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.evaluation.batch import Batch, Outputs, Runner, signed
from starfree.engines.evaluation.entrywise import Entrywise
from starfree.engines.evaluation.interned import Interned, Table
from starfree.engines.evaluation.normwise import Bounds, Normwise, Vectors, longest
from starfree.engines.evaluation.trie import Trie
from starfree.languages.transformer.balls import Ball
from starfree.languages.transformer.float32 import out_of_range
from starfree.languages.transformer.model import RowOf, Transformer
from starfree.languages.transformer.network import Array
from starfree.languages.transformer.rounding import FLOAT32, FLOAT64, Precision
from starfree.runtime.budget import Budget


class TransformerRunner(Runner):
    """With `float32`, a sign is sure only if every float32 evaluation has it too."""

    def __init__(
        self,
        model: Transformer,
        letters: Sequence[Letter],
        outputs: Sequence[int],
        float32: bool,
        budget: Budget,
    ) -> None:
        layout = model.layout
        self.shares_prefixes = layout.causal and not layout.eos
        self._model, self._float32 = model, float32
        self._in_range = not (float32 and out_of_range(model))
        self._rows = [layout.output_rows[model.output_names[k]].start for k in outputs]
        # The markers are the last letters: EOS is -1 if it is there, and BOS is before it.
        markers = [Letter("BOS", ())] * layout.bos + [Letter("EOS", ())] * layout.eos
        self._by_letter, placed = [], set(model.position_rows(1))
        for symbol, props in [*letters, *markers]:
            budget.tick()
            self._by_letter.append([r for r in model.summands(symbol, 1, props) if r not in placed])
        self._terms = 1 + len(layout.positions) + len(layout.props)  # that a position starts as
        self._bounds: dict[int, Bounds] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bounds": {}}  # identities mean nothing in another process

    @np.errstate(all="ignore")
    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        if self._float32 and careful.all():
            return self._closely(batch, budget)
        logits, sure = self._normwise(batch, budget)
        sure &= not self._float32 and budget.configuration.evaluation.trust_normwise
        if (unsettled := careful & ~sure).any():
            logits[unsettled], sure[unsettled] = self._closely(batch.only(unsettled), budget)
        return Outputs(logits, sure)

    def _normwise(self, batch: Batch, budget: Budget) -> Outputs:
        trie, read = self._trie(batch, budget)
        (letters, which), (places, depth) = self._summands(trie)
        (own, own_size), (placed, placed_size) = self._sums(letters), self._sums(places)
        size = longest(own_size.T) + longest(placed_size.T)
        start = own.T.take(which, axis=1) + placed.T.take(depth, axis=1)
        vectors = Vectors(start, FLOAT64.sum_error(self._terms, size), size)
        end = Normwise(trie, self._bounds, budget).run(self._model.network, vectors)
        return _outputs(end.middle[self._rows].take(read, axis=1).T, end.error)

    def _closely(self, batch: Batch, budget: Budget) -> Outputs:
        trie, read = self._trie(batch, budget)
        if self._model.translatable and not self._float32:
            return self._exactly(trie, read, budget)
        precision = FLOAT32 if self._float32 else FLOAT64
        start = self._embed(trie, precision)
        end = Entrywise(trie, precision, budget).run(self._model.network, start)
        logits, sure = _outputs(*(part[read][:, self._rows] for part in end))
        return Outputs(logits, sure & self._in_range)

    def _exactly(self, trie: Trie, read: Array, budget: Budget) -> Outputs:
        exact, machine = self._model.exact(budget), Interned(trie, budget)
        own, placed = (Table.of_sums(exact, *part) for part in self._summands(trie))
        end = machine.run(exact.network, machine.add(1, own, [placed]))
        values = [end.columns.get(row, np.zeros(end.size, object)) for row in self._rows]
        holds = np.column_stack(values) >= exact.least_true
        return Outputs(np.where(holds[end.which[read]], 1.0, -1.0), np.ones(len(read), bool))

    def _trie(self, batch: Batch, budget: Budget) -> tuple[Trie, Array]:
        """With the node at which each case is read."""
        layout = self._model.layout
        bos, eos = int(layout.bos), int(layout.eos)
        words = np.pad(batch.words, ((0, 0), (bos, eos)), constant_values=(-1 - eos, -1))
        tile = max(budget.configuration.evaluation.tile, words.shape[1] // 4)
        trie = Trie(words, layout.causal, tile)
        budget.check(4 * trie.offset.nbytes)
        at = 0 if layout.at == "first" else batch.lengths + bos + eos - 1
        return trie, trie.node[batch.rows, at]

    def _summands(self, trie: Trie) -> list[tuple[list[list[RowOf]], Array]]:
        """For the letters and for the positions: lists of rows, and which one each node has."""
        model, first = self._model, 1 - self._model.layout.bos
        letters, which = np.unique(trie.letter, return_inverse=True)
        places = range(first, first + int(trie.depth.max()) + 1)
        placed = [list(model.position_rows(i)) for i in places]
        return [([self._by_letter[k] for k in letters.tolist()], which), (placed, trie.depth)]

    def _embed(self, trie: Trie, precision: Precision) -> Ball:
        own, placed = (self._sums(rows).take(which, 1) for rows, which in self._summands(trie))
        middle, size = own + placed
        return Ball(middle, precision.sum_error(self._terms, size))

    def _sums(self, lists: list[list[RowOf]]) -> Array:
        """For each list, the sum of its rows; and then the same for their magnitudes."""
        tensors = self._model.tensors
        sums = np.zeros((2, len(lists), tensors["embedding.weight"].shape[1]))
        for k, rows in enumerate(lists):
            for name, row in rows:
                sums[0, k] += tensors[name][row]
                sums[1, k] += np.abs(tensors[name][row])
        return sums


def _outputs(logits: Array, error: Array) -> Outputs:
    return Outputs(signed(logits > 0, logits), (np.abs(logits) > error).all(axis=1))
