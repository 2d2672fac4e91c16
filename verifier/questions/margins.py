"""What is wanted of a model's outcomes, as margins of their logits.

Each outcome has a column of logits. A Boolean one holds if its logit is above 0, and in some models
at 0 too. The values of a categorical output are rivals in a *contest*, which the greatest logit
wins, and the first in a tie.

`wanted` has a row for each case: 1 for an outcome that is right, -1 for one that is wrong, and 0
for one that is free. So a contest may have several right winners, and then it takes only one of
them to beat all the wrong ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from starfree.models.graph import Array
from starfree.models.rounding import upward
from starfree.questions.claim import Outcome

_TINY = np.finfo(np.float64).tiny
_WEIGHT_STEPS = 2**10  # so that the weights of a mixture add up to exactly 1


def signed(holds: Array, logits: Array) -> Array:
    """The size of each logit, with the sign that `holds` gives. None is 0, infinite or NaN."""
    sizes = np.maximum(np.abs(np.nan_to_num(logits)), _TINY)
    result: Array = np.where(holds, sizes, -sizes)
    return result


class Margins:
    """For these outcomes, in which the values of one output are neighbours."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._boolean = np.flatnonzero([outcome.value is None for outcome in outcomes])
        valued = [k for k, outcome in enumerate(outcomes) if outcome.value is not None]
        groups = (list(group) for _, group in groupby(valued, lambda k: outcomes[k].name))
        self.in_contest = np.array([outcome.value is not None for outcome in outcomes], bool)
        self._contests = [slice(group[0], group[-1] + 1) for group in groups]

    @np.errstate(all="ignore")
    def least(
        self, wanted: Array, logits: Array, radius: Array | float, accept: str
    ) -> tuple[Array, Array]:
        """By case: the least margin, which is below 0 just if the case is wrong, and whether that
        is so however each logit moves within its radius.

        `accept` is as in a model's layout. It decides a Boolean logit that is exactly 0.
        """
        each = self._each(wanted, logits, np.broadcast_to(radius, logits.shape), accept)
        margins, errors = map(np.hstack, zip(*each, strict=True))
        sure = (margins > errors).all(axis=1) | (margins < -errors).any(axis=1)
        return margins.min(axis=1), np.asarray(sure)

    def _each(
        self, wanted: Array, logits: Array, radius: Array, accept: str
    ) -> Iterator[tuple[Array, Array]]:
        """Margins by case, with their errors. One that nothing is wanted of is infinite."""
        signs, own = wanted[:, self._boolean], logits[:, self._boolean]
        errors = np.where(np.isnan(own), np.inf, radius[:, self._boolean])
        holds = own > 0 if accept == ">0" else own >= 0
        yield np.where(signs, signs * signed(holds, own), np.inf), np.where(signs, errors, 0)
        for contest in self._contests:
            signs, own = wanted[:, contest], logits[:, contest]
            right, wrong = (np.where(signs == s, own, -np.inf).max(axis=1) for s in (1, -1))
            wins = np.take_along_axis(signs, own.argmax(axis=1)[:, None], axis=1) > 0
            errors = upward(2 * radius[:, contest].max(axis=1, keepdims=True))
            errors[np.isnan(own).any(axis=1)] = np.inf
            asked = (signs < 0).any(axis=1, keepdims=True)
            yield (
                np.where(asked, signed(wins, (right - wrong)[:, None]), np.inf),
                np.where(asked, errors, 0),
            )

    def are_met(self, wanted: Array, logits: Array, least_true: int) -> Array:
        """By case, for exact logits. A Boolean outcome holds from `least_true` on."""
        signs = wanted[:, self._boolean]
        met: Array = ((signs == 0) | ((logits[:, self._boolean] >= least_true) == (signs > 0))).all(
            1
        )
        for contest in self._contests:
            winners = logits[:, contest].argmax(axis=1)[:, None]
            met &= np.take_along_axis(wanted[:, contest], winners, axis=1)[:, 0] >= 0
        return met

    def needs_estimates(self, wanted: Array) -> bool:
        """Whether `linear` has a choice to make."""
        return any(((wanted[:, c] > 0).sum(axis=1) > 1).any() for c in self._contests)

    def linear(self, wanted: Array, estimates: Array) -> tuple[Array, Array]:
        """Coefficients by case, margin and outcome, and which of those margins are asked for.

        A case is right if all that are asked for are above 0. In a contest, each wrong value is set
        against a mixture of the right ones, which is never above the best of them. Any mixture is
        sound, so the `estimates` of the logits, which choose it, need not be.
        """
        coefficients: Array = wanted[:, :, None] * np.eye(wanted.shape[1])
        asked = wanted != 0
        for contest in self._contests:
            right = wanted[:, contest] > 0
            asked[:, contest] &= ~right
            coefficients[:, contest, contest] += _mixture(right, estimates[:, contest])[:, None]
            coefficients[~right.any(axis=1), contest] = 0  # nothing is right, so nothing is shown
        return coefficients, asked


@np.errstate(all="ignore")
def _mixture(right: Array, estimates: Array) -> Array:
    """Weights of the right values. Those near the best count too, since they may take turns to
    lead, but so little that most of the best one's lead over the wrong values is kept."""
    scores = np.clip(np.nan_to_num(estimates), -1e30, 1e30)
    own, others = (np.where(mask, scores, -1e31) for mask in (right, ~right))
    best = own.max(axis=1, keepdims=True)
    lead = np.maximum(best - others.max(axis=1, keepdims=True), 1e-30)
    weights = (
        np.exp((own - best) / lead * 2 * np.log2(1 + right.sum(axis=1, keepdims=True))) * right
    )
    steps = np.floor(np.nan_to_num(weights / weights.sum(axis=1, keepdims=True)) * _WEIGHT_STEPS)
    steps[np.arange(len(steps)), own.argmax(axis=1)] += _WEIGHT_STEPS - steps.sum(axis=1)
    result: Array = steps * right / _WEIGHT_STEPS
    return result
