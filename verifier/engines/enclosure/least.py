"""Finds the first wrong word in alphabetical order, among those of the shortest wrong length."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from starfree.engines.enclosure.replay import Letters, Replayer
from starfree.engines.enclosure.search import Search
from starfree.models.rounding import Precision
from starfree.questions.expectation import OUTSIDE, Expectation
from starfree.runtime.budget import Budget


def smaller_counterexamples(
    expectation: Expectation,
    replayer: Replayer,
    word: Letters,
    precision: Precision,
    budget: Budget,
) -> Iterator[tuple[Letters, bool]]:
    """Yield ever smaller counterexamples of the same length, and whether each is the least.

    The letters are settled from the left. The stretch that is asked about at once is halved when
    it holds a lesser word and doubled when it does not, so few searches are needed either way.
    """
    settled, stretch = 0, len(word)
    while settled < len(word):
        end = min(settled + stretch, len(word))
        lesser = _leaving_downward(expectation, word, settled, end)
        search = Search(lesser, replayer, len(word) - 1, len(word), precision, budget)
        search.run()
        if search.word is not None:
            word, stretch = search.word, max(1, stretch // 2)
            yield word, False
        elif search.safe < len(word):
            return
        else:
            settled, stretch = end, stretch * 2
    yield word, True


def _leaving_downward(expectation: Expectation, word: Letters, start: int, end: int) -> Expectation:
    """The expectation of just the words that first differ from this one by a lesser letter, at an
    index from `start` up to `end`. Its state k < `end` stands after the first k letters."""
    shifted = np.where(expectation.successor == OUTSIDE, OUTSIDE, expectation.successor + end)
    along = np.full((end, len(expectation.letters)), OUTSIDE)
    state = 0
    for index, letter in enumerate(word[:end]):
        if index >= start:
            along[index, :letter] = shifted[state, :letter]
        if index + 1 < end:
            along[index, letter] = index + 1
        state = expectation.successor[state, letter]
    free = np.zeros((end, len(expectation.outcomes)), np.int8)
    successor, wanted = np.vstack([along, shifted]), np.vstack([free, expectation.wanted])
    return replace(expectation, successor=successor, wanted=wanted)
