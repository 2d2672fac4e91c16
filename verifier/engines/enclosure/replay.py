"""Puts single words to the judge, which shares no bound with the enclosures."""

from __future__ import annotations

from dataclasses import replace

from starfree.questions.claim import Claim
from starfree.questions.expectation import Expectation
from starfree.questions.judge import Failure, Way, judge
from starfree.questions.positions import Letters as Letters
from starfree.runtime.budget import Budget


class Replayer:
    """Says whether the model meets the expectation on a word, and keeps what shows it does not."""

    def __init__(self, claim: Claim, expectation: Expectation, budget: Budget) -> None:
        self._claim, self._expectation, self._budget = claim, expectation, budget
        self._over_reals = replace(claim, arithmetic="real")
        self.failures: dict[Letters, Failure] = {}

    def replay(self, letters: Letters, thoroughly: bool) -> tuple[Letters | None, str | None]:
        """A wrong prefix of the word, or else why the word is not known to be right, or neither.

        Only with `thoroughly` is float32 looked at, and only then does neither prove anything.
        """
        claim, positions = (
            self._claim if thoroughly else self._over_reals,
            self._expectation.positions,
        )
        doubts = []
        for completed in positions.completions(letters) if positions else [letters]:
            failure, doubt = judge(
                claim, self._expectation.word(completed), self._budget, Way.QUICK
            )
            end = failure.counterexample.position if failure and positions else len(letters)
            if failure and end is not None and end <= len(letters):
                self.failures[letters[:end]] = failure
                return letters[:end], None
            doubts.append(doubt)
        return None, next(filter(None, doubts), None)
