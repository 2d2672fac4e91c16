"""Puts single words to the judge, which shares no bound with the enclosures."""

from __future__ import annotations

from typing import TypeAlias

from starfree.questions.claim import Claim
from starfree.questions.expectation import Expectation
from starfree.questions.judge import Failure, Ruling, judge
from starfree.runtime.budget import Budget

Letters: TypeAlias = tuple[int, ...]  # a word, as indices into the expectation's letters


class Replayer:
    """Says whether the claim holds on a word, and keeps what shows that it does not."""

    def __init__(self, claim: Claim, expectation: Expectation, budget: Budget) -> None:
        self._claim, self._expectation, self._budget = claim, expectation, budget
        self.failures: dict[Letters, Failure] = {}

    def replay(self, letters: Letters, thoroughly: bool) -> Ruling:
        """Only with `thoroughly` does a clean ruling count as a proof for the word."""
        word = self._expectation.word(letters)
        ruling = judge(self._claim, word, self._budget)
        if ruling.failure:
            self.failures[letters] = ruling.failure
        return ruling
