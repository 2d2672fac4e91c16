"""Cells that are closed together, as a counting program has many for each position and letter."""

import pytest
from enclosure_trials import Lead, verdict_trial
from helpers import seeded, sources_from

from starfree.core.errors import InternalError
from starfree.engines.enclosure import groups


@seeded(4)
def test_a_verdict_against_a_counting_program_is_that_of_enumeration(rng):
    verdict_trial(rng, "none", kind=Lead)


def test_a_group_that_leaves_out_the_words_of_a_member_is_caught(monkeypatch):
    class FirstOnly:
        """`logical_or`, but it keeps only the first row of each group."""

        reduceat = staticmethod(lambda rows, starts: rows[starts])

    class Numpy:
        concatenate, cumsum, logical_or = groups.np.concatenate, groups.np.cumsum, FirstOnly

    monkeypatch.setattr(groups, "np", Numpy)
    with pytest.raises((AssertionError, InternalError)):
        all(verdict_trial(rng, "none", kind=Lead) for rng in sources_from(6, 300))
