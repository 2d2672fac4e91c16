"""Words as matrices of letters, and what runs an input on them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.languages.spec import Spec
from starfree.models.graph import Array
from starfree.questions.claim import Outcome
from starfree.runtime.budget import Budget

_TINY = np.finfo(np.float64).tiny


class Batch(NamedTuple):
    """Some prefixes of equally long words. Case k is `words[rows[k], : lengths[k]]`."""

    words: Array  # by word and position: an index into the problem's letters
    rows: Array  # ascending
    lengths: Array

    @staticmethod
    def whole(words: Array) -> Batch:
        return Batch(words, np.arange(len(words)), np.full(len(words), words.shape[1]))

    @staticmethod
    def prefixes(words: Array, shortest: int) -> Batch:
        """Those of at least this length. If the words are sorted, each comes only once."""
        rows, columns = np.nonzero(branches(words)[:, shortest - 1 :])
        return Batch(words, rows, columns + shortest)

    def only(self, cases: Array) -> Batch:
        """The cases of a mask, without the words that they do not need."""
        if cases.all():
            return self
        used, rows = np.unique(self.rows[cases], return_inverse=True)
        lengths = self.lengths[cases]
        return Batch(self.words[used, : lengths.max(initial=1)], rows, lengths)

    def case(self, k: int) -> list[int]:
        letters: list[int] = self.words[self.rows[k], : self.lengths[k]].tolist()
        return letters


def branches(words: Array) -> Array:
    """By word and position: whether the prefix that ends here differs from the previous word's."""
    differs = np.ones(words.shape, bool)
    np.logical_or.accumulate(words[1:] != words[:-1], axis=1, out=differs[1:])
    return differs


class Request(NamedTuple):
    """These outcomes of an input, where it is read. With none, whether it accepts."""

    outcomes: Sequence[Outcome] = ()
    everywhere: bool = False  # at each position of the word instead

    def named(self, model: Spec) -> Sequence[Outcome]:
        """A model accepts by its first output."""
        return self.outcomes or [Outcome(model.output_names[0])]


class Outputs(NamedTuple):
    """What an input answers on the cases of a batch."""

    logits: Array  # by case, and position and outcome: above 0 if it holds, and below 0 if not
    sure: Array  # by case: whether the signs are certain, and not only an estimate


def signed(holds: Array, logits: Array) -> Array:
    """The size of each logit, with the sign that `holds` gives. None is 0, infinite or NaN."""
    sizes = np.maximum(np.abs(np.nan_to_num(logits)), _TINY)
    result: Array = np.where(holds, sizes, -sizes)
    return result


class Runner(ABC):
    """Runs one input on batches."""

    shares_prefixes = False  # whether one run of a word answers for its prefixes too
    portable = True  # whether another process may use it

    @abstractmethod
    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        """`careful` marks the cases that a proof rests on. For the rest an estimate will do."""
