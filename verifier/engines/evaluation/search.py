"""Looks for a counterexample among words that are too long to list. It never proves anything.

Three kinds of round take turns. One tries fresh `Proposals` at each length in order, since a model
may be wrong at one length only. One tries them at random lengths, up to a horizon that recedes. One
follows the margin: it mutates the words that came nearest to failing. Those are kept for each state
and each range of lengths, as in MAP-Elites, so that one false lead does not crowd out the others.
"""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from random import Random

import numpy as np

from starfree.engines.evaluation.covering import Checker, Findings
from starfree.engines.evaluation.proposals import Proposals
from starfree.engines.evaluation.scoring import Scored
from starfree.engines.evaluation.shrinking import shrink
from starfree.models.blackbox.function import CannotRun
from starfree.runtime.budget import Budget

_log = logging.getLogger(__name__)

_FIRST_HORIZON = 64  # letters beyond the covered length. It recedes by one every few rounds.
_ROUNDS_PER_LETTER = 3
_NEAR = 256  # with no more lengths than these there is no horizon
_LEAP = 16  # one round in so many ignores the horizon
_TOURNAMENT = 4  # words, of which the one with the least margin is mutated


class Search:
    """The same seed gives the same words, but for how far the enumeration has come."""

    def __init__(
        self, checker: Checker, found: Findings, limit: float, seed: int, budget: Budget
    ) -> None:
        self._checker, self._found, self._budget = checker, found, budget
        self._scorer, self._settings = checker.scorer, budget.configuration.evaluation
        self._random = Random(seed)
        self._proposals = Proposals(self._scorer, self._random, budget)
        self._ceiling = int(min(limit, self._settings.longest))
        self._elite: dict[tuple[int, int], tuple[float, list[int]]] = {}  # margins and words
        self._rounds = self._swept = 0
        self.words = self.longest = 0  # that were tried

    def lengths(self, depth: int) -> range:
        """Those that are worth a try, when the words up to `depth` are covered."""
        failure = self._found.failure
        return range(depth + 1, min(self._ceiling + 1, len(failure.letters) if failure else 2**62))

    def step(self, depth: int) -> None:
        """One round, at one of the `lengths`."""
        self._rounds += 1
        lengths = self.lengths(depth)
        if len(lengths) > _NEAR and self._rounds % _LEAP:
            lengths = lengths[: _FIRST_HORIZON + self._rounds // _ROUNDS_PER_LETTER]
        length, propose, positions = self._plan(lengths)
        length = next(filter(self._proposals.has_words, range(length, lengths.stop)), 0)
        if not length:
            self._swept = 0
            return
        words = {tuple(propose(length)) for _ in range(max(1, positions // length))}
        try:
            margins = self._scorer.margins(np.array(sorted(words)), depth + 1, 0, self._budget)
        except CannotRun as error:
            _log.debug("the search stays below length %d: %s", length, error.message)
            self._ceiling = length - 1
            return
        self.words, self.longest = self.words + len(words), max(self.longest, length)
        self._remember(margins)
        if len(failing := np.flatnonzero(margins.margin < 0)):
            shortest = failing[margins.batch.lengths[failing].argmin()]
            self._confirm(margins.batch.case(shortest), depth)

    def _plan(self, lengths: range) -> tuple[int, Callable[[int], list[int]], int]:
        """The length of the next round, what makes its words, and the size of the batch."""
        random, fresh = self._random, self._proposals.fresh
        positions = min(self._settings.search_batch, self._checker.batch_size.positions)
        kind = self._rounds % 3
        if kind == 0 and self._elite:
            rivals = random.choices(list(self._elite.values()), k=_TOURNAMENT)
            _, parent = min(rivals)
            factor = random.choice((1, 1, 2 ** random.uniform(-0.5, 1)))
            length = round(len(parent) * factor) + random.choice((0, 0, -1, 1, 2))
            mutated = partial(self._proposals.mutated, parent)
            return min(max(length, lengths.start), lengths[-1]), mutated, positions
        if kind == 1 and not self._scorer.shares_prefixes:  # or else a word tries every length
            self._swept = self._swept + 1 if self._swept + 1 in lengths else lengths.start
            # A long length gets only a few words, so their answers are not left to chance.
            return self._swept, partial(fresh, steered=True), positions // 2
        ratio = lengths[-1] / lengths.start
        longest = self._scorer.shares_prefixes and kind == 1
        return round(lengths.start * ratio ** (1 if longest else random.random())), fresh, positions

    def _remember(self, margins: Scored) -> None:
        batch, states, margin, _ = margins
        scales = (2 * np.log2(batch.lengths)).astype(np.int64)
        order = np.argsort(margin)
        niches = (states * 64 + scales)[order]
        for case in order[np.unique(niches, return_index=True)[1]]:
            niche = int(states[case]), int(scales[case])
            if margin[case] <= self._elite.get(niche, (np.inf,))[0]:
                self._elite[niche] = float(margin[case]), batch.case(case)

    def _confirm(self, word: list[int], depth: int) -> None:
        """An estimate may be wrong about a margin near 0, so only the plain evaluators count."""
        _log.debug("the search finds a failure of length %d", len(word))
        word = shrink(self._scorer, word, depth + 1, self._random, self._budget)
        self._found.merge(self._checker.settle(word, False, self._budget))
