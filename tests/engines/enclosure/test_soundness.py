"""The engine against enumeration on random models, and bugs that those trials must catch."""

import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from enclosure_trials import FAMILIES, containment_trial, verdict_trial
from helpers import seeded
from softmax_models import HAZARDS

from starfree.core.errors import InternalError
from starfree.engines.enclosure import (
    attention,
    branching,
    counts,
    joint,
    least,
    leaves,
    pieces,
    ranges,
    regions,
    search,
    trellis,
)
from starfree.models.domains import balls
from starfree.models.domains.forms import form, norms
from starfree.models.rounding import FLOAT64, Precision


@seeded(4)
@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_activation_lies_in_its_enclosure(rng, hazard, family):
    containment_trial(rng, hazard, family)


@seeded(8)
@pytest.mark.parametrize("family", FAMILIES)
def test_the_verdict_agrees_with_enumeration(rng, family):
    verdict_trial(rng, timeout=2, family=family)


def test_the_trials_have_both_verdicts():
    outcomes = [verdict_trial(Random(seed), "none") for seed in range(6)]
    assert {"proved", "refuted"} <= set(outcomes)


def changed(owner, name, change):
    """A bug: `change` is applied to the result of a function, wherever it was imported."""

    def plant(monkeypatch):
        original = getattr(owner, name)
        modules = [m for n, m in sys.modules.items() if n.startswith("starfree.")]
        for holder in [owner, *modules]:
            if getattr(holder, name, None) is original:
                monkeypatch.setattr(holder, name, lambda *given: change(original(*given)))

    return plant


def no_float32_sums(monkeypatch):
    original = Precision.sum_error
    monkeypatch.setattr(Precision, "sum_error", lambda _, *given: original(FLOAT64, *given))


def missing_path(monkeypatch):
    original = trellis.Trellis.paths_of

    def paths_of(self, cells, allowed=None):
        whole = original(self, cells, allowed)
        fewer = original(self, cells, whole & (np.arange(whole.shape[1]) != 3))
        return np.where(fewer.any(axis=1, keepdims=True), fewer, whole)

    monkeypatch.setattr(trellis.Trellis, "paths_of", paths_of)


def within(module, name, change):
    """A bug as by `changed`, but only where this module calls the function."""

    def plant(monkeypatch):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given: change(original(*given)))

    return plant


def queries_pass_for_closed(monkeypatch):
    original = leaves.Leaves.split

    def split(self, on_paths, own):
        original(self, on_paths, own)
        self.is_open &= self._leads_on

    monkeypatch.setattr(leaves.Leaves, "split", split)


def zero(bound):
    return 0 * bound


IN_BOUNDS = {
    "no second-order term in a norm": changed(norms, "_length", zero),
    "no product of a query's and a key's errors": changed(attention, "_bilinear", zero),
    "no float32 error in sums": no_float32_sums,
    "no rounding error in sums": changed(Precision, "sum_error", zero),
    "a radius rounded inward": changed(form, "midpoint", lambda p: (p[0], p[1] * (1 - 1e-8))),
    "a missing path": missing_path,
    "too short a reach": changed(joint, "_largest", lambda bound: 0.9 * bound),
    "weights that always add up alike": changed(
        joint._Weights, "of", lambda w: w._replace(least=w.most)
    ),
    "too great a joint gain": changed(joint, "joint_gain", lambda p: (1.1 * p[0], p[1])),
    "too short a range of a leaf": within(leaves, "midpoint", lambda p: (p[0], 0.9 * p[1])),
    "a leaf's words are lost": within(
        regions, "exceeding", lambda cells: cells & (np.arange(cells.shape[1]) != 3)
    ),
    "a leaf's half is lost": changed(
        leaves.Leaves, "_halved", lambda parts: parts.rows(np.arange(len(parts.cell)) & ~1)
    ),
    "too short a range from the kernel": changed(
        ranges.Ranges, "_tops", lambda both: (both[0] - 0.01 * np.abs(both[0]), both[1])
    ),
}
IN_SEARCH = {
    "a lost branch": changed(branching, "branches", lambda both: both[:1]),
    "a lost half": changed(pieces.Pieces, "bisected", lambda p: p.select(slice(None, None, 2))),
    "too high a bound over the words": changed(
        attention.Fetched, "least", lambda x: x._replace(bounds=x.bounds * (1 - 1e-3) + 1e-3)
    ),
    "new leaves pass for closed ones": queries_pass_for_closed,
    "lesser words left out": changed(
        least, "_leaving_downward", lambda e: type(e)(**{**vars(e), "wanted": 0 * e.wanted})
    ),
}
# Seeds that are known to catch a bug, to save the time of the trials before them.
FIRST_SEED = {
    "no product of a query's and a key's errors": 138,
    "a lost branch": 19,
    "a lost half": 9,
    "lesser words left out": 23,
    "new leaves pass for closed ones": 24,
    "a leaf's words are lost": 68,
}


@pytest.mark.parametrize("bug", [*IN_BOUNDS, *IN_SEARCH])
def test_a_planted_bug_is_caught(bug, monkeypatch):
    def trials():
        for seed in range(FIRST_SEED.get(bug, 0), 1000):
            (containment_trial if bug in IN_BOUNDS else verdict_trial)(Random(seed))

    (IN_BOUNDS | IN_SEARCH)[bug](monkeypatch)
    with pytest.raises((AssertionError, InternalError)):
        trials()


def only_earlier_cells(monkeypatch):
    original = attention.View.__init__

    def view(self, head, cells, usable, seen, low, high, by_query):
        earlier = np.arange(seen.shape[1]) <= head.slots.of[cells, None]
        original(self, head, cells, usable, seen & earlier, low, high, by_query)

    monkeypatch.setattr(attention.View, "__init__", view)


def one_copy_too_few(monkeypatch):
    original = counts._Repeated
    monkeypatch.setattr(counts, "_Repeated", lambda repeats: original(repeats - (repeats > 1)))


def lost_part(monkeypatch):
    original = search.Search._close_by_parts
    changed(branching, "branches", lambda both: (both[0], both[0]))(monkeypatch)
    monkeypatch.setattr(search.Search, "_close", lambda self, whole, *_: original(self, whole, 99))


no_slack = changed(form, "multiply", lambda x: replace(x, slack=0 * x.slack))
one_answer = changed(trellis.Trellis, "whole_words", lambda parts: list(parts)[:1])


@pytest.mark.parametrize(
    ("plant", "trial", "family", "first_seed"),
    [
        (only_earlier_cells, containment_trial, "bidirectional", 0),
        (no_slack, containment_trial, "causal", 0),
        (changed(balls, "turns", lambda both: both[::-1]), containment_trial, "causal", 0),
        (one_answer, verdict_trial, "bidirectional", 68),
        (one_copy_too_few, verdict_trial, "orderless", 0),
        (lost_part, verdict_trial, "bidirectional", 9),
    ],
)
def test_a_planted_bug_in_a_newer_bound_is_caught(plant, trial, family, first_seed, monkeypatch):
    plant(monkeypatch)
    with pytest.raises((AssertionError, InternalError)):
        [trial(Random(seed), family=family) for seed in range(first_seed, 1000)]
