"""Puts single words to the judge, which shares no bound with the enclosures."""

from __future__ import annotations

from dataclasses import replace

from starfree.models.float32 import float32_doubt
from starfree.models.transformer import Transformer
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
            # A failure further on ends the judge's work before it has looked at float32.
            doubts.append(self._float32_doubt(claim, letters) if failure else doubt)
        return None, next(filter(None, doubts), None)

    def _float32_doubt(self, claim: Claim, prefix: Letters) -> str | None:
        """Of a claim about every position. The model is causal, so no completion matters."""
        model, word = self._expectation.model, self._expectation.word(prefix)
        assert isinstance(model, Transformer)
        if not claim.covers_float32(model):
            return None
        names = list(dict.fromkeys(outcome.name for outcome in self._expectation.outcomes))
        return float32_doubt(model, word, self._budget, names, everywhere=True)
