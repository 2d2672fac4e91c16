"""How the enumeration plans its stages, at a speed that is given and not measured."""

from types import SimpleNamespace

import numpy as np
import pytest

from starfree.engines.evaluation.counts import Counts
from starfree.engines.evaluation.covering import Findings, Stage, WrongWord
from starfree.engines.evaluation.enumeration import Enumeration
from starfree.runtime.budget import Budget

SECONDS, RATE = 1000, 2**10  # so one core covers 2^20 positions: the binary tree of depth 19
LEAST, USUAL, MOST = Budget().configuration.evaluation.search_shares


@pytest.fixture
def begun():
    """It has cleared length 15, and runs a stage on one of two cores."""
    counts, budget = Counts(np.zeros((1, 2), int), np.ones(1, bool)), Budget()
    budget.remaining = lambda: SECONDS
    checker = SimpleNamespace(counts=counts, scorer=SimpleNamespace(shares_prefixes=True))
    helpers = SimpleNamespace(processes=1, most_processes=2, forget=lambda: None)
    enumeration = Enumeration(checker, helpers, Findings(), 100, budget)
    enumeration.depth, enumeration._rate = 15, RATE
    enumeration.review(SECONDS)
    enumeration._begin(*enumeration._plan())
    return enumeration


def test_the_search_keeps_half_a_core_and_a_new_core_deepens_the_stage(begun):
    assert (begun.review(SECONDS), begun._stage) == (USUAL, Stage(16, 17))
    begun._helpers.processes = 2
    begun.review(SECONDS)
    assert (begun._stage, begun.end_in_reach) == (Stage(16, 19), False)


def test_the_search_makes_way_for_a_late_stage_and_a_hopeless_one_is_cut_back(begun):
    assert (begun.review(SECONDS / 4), begun._stage) == (LEAST, Stage(16, 17))
    begun.review(SECONDS / 20)
    assert (begun._stage, begun.review(SECONDS / 20)) == (Stage(16, 16), MOST)


@pytest.mark.parametrize(("length", "in_reach"), [(20, True), (22, False)])
def test_all_cores_count_towards_the_length_before_a_failure(length, in_reach, begun):
    begun._found.failure = WrongWord([0] * length, None)
    begun.review(SECONDS)
    assert (begun.end_in_reach, begun._stage.longest) == (in_reach, 19 if in_reach else 17)
    assert begun.review(SECONDS) == (LEAST if in_reach else USUAL)
