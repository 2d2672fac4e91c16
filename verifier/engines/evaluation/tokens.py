"""From words as matrices of letters to what the graph reads at the nodes of their trie."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from starfree.automata.explicit import Letter
from starfree.engines.evaluation.trie import Trie
from starfree.models.graph import Array, Tokens
from starfree.models.transformer import Transformer


class Tokeniser:
    """The markers are its last letters, and are counted from the end."""

    def __init__(self, model: Transformer, letters: Sequence[Letter]) -> None:
        self._bos, self._eos = int(model.layout.bos), int(model.layout.eos)
        self._by_letter = model.letter_tokens(letters)

    def with_markers(self, words: Array) -> Array:
        return np.pad(words, ((0, 0), (self._bos, self._eos)), constant_values=(-1 - self._eos, -1))

    def at_nodes(self, trie: Trie) -> Tokens:
        rows, _, props = self._by_letter
        return Tokens(rows[trie.letter], trie.depth, props[trie.letter])
