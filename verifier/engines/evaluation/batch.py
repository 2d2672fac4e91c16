"""Words as matrices of letters, and what runs an input on them."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from starfree.core.configuration.evaluation import EvaluationSettings
from starfree.languages.spec import Spec
from starfree.models.graph import Array
from starfree.questions.claim import Outcome
from starfree.questions.margins import Margins
from starfree.runtime.budget import Budget

_NEAR_TIE = 1e-4  # of their size: rival logits this close may change places in another batch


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


class BatchSize:
    """How many positions to run at once. It follows the time that the batches take."""

    def __init__(self, settings: EvaluationSettings, inputs: Sequence[Spec]) -> None:
        self._settings, self.positions = settings, settings.first_batch
        # Fewer positions would not pay for reading a large model's weights. But a black box cannot
        # be interrupted, and may be slow on each word.
        has_black_box = any(spec.is_model and not spec.has_weights for spec in inputs)
        self._fewest = 1 if has_black_box else self.positions

    def follow(self, seconds: float, fewest: int = 1) -> None:
        """The last batch took so long."""
        share = seconds / self._settings.batch_seconds
        wanted = int(self.positions * (2 if share < 0.5 else 0.5 if share > 1 else 1))
        self.positions = min(max(wanted, fewest, self._fewest), self._settings.batch)


class Request(NamedTuple):
    """These outcomes of an input, where it is read. With none, whether it accepts."""

    outcomes: Sequence[Outcome] = ()
    everywhere: bool = False  # at each position of the word instead
    at_last_symbol: bool = False  # or there, whatever the markers are

    def named(self, model: Spec) -> Sequence[Outcome]:
        """A model accepts by its first output."""
        return self.outcomes or [Outcome(model.output_names[0])]


class Outputs(NamedTuple):
    """What an input answers on the cases of a batch."""

    logits: Array  # by case, and position and outcome: above 0 if it holds, and below 0 if not
    sure: Array  # by case: whether the signs are certain, and not only an estimate


class Scores(NamedTuple):
    """How the cases of a batch meet what is wanted of them."""

    margin: Array  # by case: how far the outputs are on the right side; below 0 if it is wrong
    sure: Array  # by case: whether that sign is certain


class TooSlow(Exception):
    """A runner's slow passes have used up its `patience`."""


class Runner(ABC):
    """Runs one input on batches."""

    shares_prefixes = False  # whether one run of a word answers for its prefixes too
    portable = True  # whether another process may use it
    patience = math.inf  # the seconds by which slow passes may outlast all the quick ones

    @abstractmethod
    def run(self, batch: Batch, careful: Array, budget: Budget) -> Outputs:
        """`careful` marks the cases that a proof rests on. For the rest an estimate will do."""

    def score(
        self, batch: Batch, margins: Margins, wanted: Array, careful: Array, budget: Budget
    ) -> Scores:
        """`wanted` is by case and requested outcome."""
        logits, sure = self.run(batch, careful, budget)
        room = _NEAR_TIE * (1 + np.abs(logits).clip(max=1e3)) * margins.in_contest
        margin, clear = margins.least(wanted, logits, room, ">0")
        return Scores(margin, sure & clear)
