"""Shares one core between listing the words in order and searching among longer ones."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

from starfree.runtime.budget import Budget


class Turns:
    """It also keeps the *grace*: the time that is still spent once no proof is possible."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._settings = budget, budget.configuration.evaluation
        self._credit = -self._settings.alone  # the seconds that the search is owed
        self._grace: Budget | None = None

    @contextmanager
    def next(self, search_share: float, can_search: bool) -> Iterator[bool]:
        """Whether this turn, which lasts as long as the block, is the search's."""
        searches = can_search and self._settings.search and self._credit > 0
        began = time.monotonic()
        yield searches
        self._credit += (time.monotonic() - began) * (search_share - searches)

    def begin_grace(self) -> None:
        limits = self._settings.grace_share, self._settings.grace_seconds
        self._grace = self._grace or self._budget.share(*limits)

    def remaining(self) -> float:
        return (self._grace or self._budget).remaining()

    @property
    def grace_is_over(self) -> bool:
        return self._grace is not None and not self._grace.remaining()
