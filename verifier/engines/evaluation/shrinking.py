"""Makes a counterexample shorter and more regular, by delta debugging in batches."""

from __future__ import annotations

from contextlib import suppress
from itertools import pairwise
from random import Random

import numpy as np

from starfree.engines.evaluation.scoring import Scorer
from starfree.runtime.budget import EXHAUSTED, Budget

_SHARE = 0.5  # of the time that is left
_SMALL_CUTS = 6  # every cut up to this size is tried, since a cycle must go whole
_POSITIONS = 2**13  # in the candidates for one size of cut


def shrink(
    scorer: Scorer, word: list[int], shortest: int, random: Random, budget: Budget
) -> list[int]:
    """A word of at least the length `shortest` whose estimated margin is still below 0."""
    share = budget.share(_SHARE)

    def best(candidates: set[tuple[int, ...]]) -> list[int] | None:
        """The shortest that fails and, of those, the one that fails most."""
        if not candidates:
            return None
        most = max(4, _POSITIONS // len(word))
        words = sorted(random.sample(sorted(candidates), min(most, len(candidates))))
        batch, _, margin, _ = scorer.margins(np.array(words), shortest, 0, share)
        order = np.lexsort((margin, batch.lengths))
        return next((batch.case(case) for case in order if margin[case] < 0), None)

    with suppress(*EXHAUSTED):  # the caller has the rest of the time to confirm it
        previous = None
        while word != previous:
            previous, size = word, len(word) // 2
            while size := min(size, len(word) - shortest):
                starts = range(len(word) - size + 1)
                if shorter := best({(*word[:k], *word[k + size :]) for k in starts}):
                    word = shorter
                else:
                    size = size - 1 if size <= _SMALL_CUTS else max(size // 2, _SMALL_CUTS)
            while simpler := best(_with_fewer_runs(word)):
                word = simpler
    return word


def _with_fewer_runs(word: list[int]) -> set[tuple[int, ...]]:
    """Each run of one letter, overwritten by a neighbouring run's letter."""
    edges = [0, *(k for k in range(1, len(word)) if word[k] != word[k - 1]), len(word)]
    return {
        (*word[:start], *[word[neighbour]] * (end - start), *word[end:])
        for start, end in pairwise(edges)
        for neighbour in (start - 1, end)
        if 0 <= neighbour < len(word)
    }
