"""What the nodes of a trie start as, in the form that each forward pass takes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.evaluation.interned import Table
from starfree.engines.evaluation.normwise import Vectors, longest
from starfree.engines.evaluation.trie import Trie
from starfree.models.domains.balls import Ball
from starfree.models.domains.exact import Exact
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, Precision
from starfree.models.transformer import RowOf, Transformer
from starfree.runtime.budget import Budget


class Embedding:
    """A node starts as one part for its letter, and one for its position."""

    def __init__(self, model: Transformer, letters: Sequence[Letter], budget: Budget) -> None:
        self._model, layout = model, model.layout
        self._terms = 1 + len(layout.positions) + len(layout.props)
        markers = [Letter("BOS", ())] * layout.bos + [Letter("EOS", ())] * layout.eos
        self._by_letter, placed = [], set(model.position_rows(1))
        for symbol, props in [*letters, *markers]:
            budget.tick()
            self._by_letter.append([r for r in model.summands(symbol, 1, props) if r not in placed])

    def with_markers(self, words: Array) -> Array:
        """The markers are the last letters, and are counted from the end."""
        bos, eos = int(self._model.layout.bos), int(self._model.layout.eos)
        return np.pad(words, ((0, 0), (bos, eos)), constant_values=(-1 - eos, -1))

    def vectors(self, trie: Trie) -> Vectors:
        (own, own_size, which), (placed, placed_size, depth) = self._sums(trie)
        size = longest(own_size.T) + longest(placed_size.T)
        middle = own.T.take(which, axis=1) + placed.T.take(depth, axis=1)
        return Vectors(middle, FLOAT64.sum_error(self._terms, size), size)

    def ball(self, trie: Trie, precision: Precision) -> Ball:
        (own, own_size, which), (placed, placed_size, depth) = self._sums(trie)
        error = precision.sum_error(self._terms, own_size[which] + placed_size[depth])
        return Ball(own[which] + placed[depth], error)

    def tables(self, trie: Trie, exact: Exact) -> list[Table]:
        """The two parts."""
        return [Table.of_sums(exact, *part) for part in self._parts(trie)]

    def _parts(self, trie: Trie) -> list[tuple[list[list[RowOf]], Array]]:
        """For each part: some lists of rows, and which of them each node has."""
        letters, which = np.unique(trie.letter, return_inverse=True)
        first = 1 - self._model.layout.bos
        placed = [list(self._model.position_rows(first + k)) for k in range(trie.depth.max() + 1)]
        return [([self._by_letter[k] for k in letters.tolist()], which), (placed, trie.depth)]

    def _sums(self, trie: Trie) -> list[tuple[Array, Array, Array]]:
        """As `_parts`, with the sum of each list, and the sum of its magnitudes."""
        tensors, parts = self._model.tensors, []
        for lists, which in self._parts(trie):
            sums, sizes = np.zeros((2, len(lists), tensors["embedding.weight"].shape[1]))
            for k, rows in enumerate(lists):
                for name, row in rows:
                    sums[k] += tensors[name][row]
                    sizes[k] += np.abs(tensors[name][row])
            parts.append((sums, sizes, which))
        return parts
