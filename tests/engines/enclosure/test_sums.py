"""Leaves that follow a prefix sum, and the paths of their lattice, against enumeration."""

import tracemalloc
from itertools import product
from random import Random
from unittest.mock import Mock

import numpy as np
import pytest
from enclosure_trials import containment_trial
from helpers import seeded
from leaf_trials import averaging_model, leaf_trial
from softmax_models import HAZARDS

from starfree.automata.explicit import Letter
from starfree.engines.enclosure import _lattice, sums
from starfree.engines.enclosure.layers import enclose, stages
from starfree.engines.enclosure.leaves import Leaves
from starfree.engines.enclosure.partitions import by_letters
from starfree.engines.enclosure.trellis import Trellis, unroll
from starfree.models.rounding import FLOAT64
from starfree.questions.claim import Outcome
from starfree.questions.expectation import Expectation
from starfree.runtime.budget import Budget

LENGTH, PARTS = 7, 3


@seeded(5)
@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("family", ["format 2", "causal"])
def test_every_word_has_a_path_of_leaves_that_hold_it(rng, hazard, family):
    containment_trial(rng, hazard, family, by_sum=True)


def narrower_bundles(self, parts, original=sums.SumRegions._bundles):
    bundles = original(self, parts)
    return bundles - (bundles[:, 2:] > 2) * np.array([0, 0, 1])


def lower_tops(self, cells, terms, original=sums.SumRegions._enclosed):
    box, tops = original(self, cells, terms)
    return box, tops - 0.05


def constant_weights(layer, cells, budget, original=sums._Terms.of):
    terms = original(layer, cells, budget)
    return terms._replace(errors=0 * terms.errors)


def lower_means(*given, original=_lattice.lower_means):
    original(*given)
    *_, tolerances, bounds, _ = given
    bounds -= 10 * tolerances


@pytest.mark.parametrize(
    ("owner", "name", "bug"),
    [
        (sums.SumRegions, "_bundles", narrower_bundles),
        (sums.SumRegions, "_enclosed", lower_tops),
        (sums._Terms, "of", constant_weights),
        (_lattice, "lower_means", lower_means),
    ],
)
def test_a_planted_bug_is_caught(owner, name, bug, monkeypatch):
    monkeypatch.setattr(owner, name, bug)
    with pytest.raises(AssertionError):
        [containment_trial(Random(seed), "none", by_sum=True) for seed in range(200)]


@seeded(10)
def test_a_mean_is_bounded_by_the_best_word_and_not_by_the_best_leaves(rng):
    """Each cell of the words over two letters is cut into leaves by the sum before it."""
    random = np.random.default_rng(rng.getrandbits(64))
    position, letter = np.divmod(np.arange(2 * LENGTH), 2)
    steps = random.integers(-4, 5, len(position))
    plain = Trellis(position, letter, 0 * letter, position, position + 1, letter[:, None])
    whole, points = plain.summing(steps).lattice
    cells, bundles = [], []
    for cell, (source, target, count) in enumerate(whole):
        for part in np.array_split(np.arange(count), min(PARTS, count)):
            cells.append(cell)
            bundles.append([source + part[0], target + part[0], len(part)])
    cells, bundles = np.array(cells), np.array(bundles)
    weights, values = random.uniform(0.2, 3, len(cells)), random.normal(size=len(cells))

    means = {}  # by the last leaf
    for word in product((0, 1), repeat=LENGTH):
        point, path = 0, []
        for cell in 2 * np.arange(LENGTH) + word:
            offsets = point - bundles[:, 0]
            (leaf,) = np.flatnonzero((cells == cell) & (offsets >= 0) & (offsets < bundles[:, 2]))
            point, path = bundles[leaf, 1] + offsets[leaf], [*path, leaf]
        means.setdefault(leaf, {})[tuple(path)] = weights[path] @ values[path] / weights[path].sum()

    leaves = plain.select(cells)
    for last, by_path in means.items():
        usable = leaves.paths_of(np.array([last])).view(np.uint8)
        _lattice.connect(bundles, points, usable)
        assert set(np.flatnonzero(usable)) == {leaf for path in by_path for leaf in path}
        bounds, paths = np.array([[values.max()]]), np.full((1, 1, LENGTH), -1, np.int32)
        given = weights[None], weights[None], values[None, :, None], np.array([[1e-6]])
        _lattice.lower_means(bundles, points, usable, np.arange(len(cells)), *given, bounds, paths)
        assert 0 <= bounds.item() - max(by_path.values()) < 1e-5
        assert by_path[tuple(paths[0, 0, ::-1])] == pytest.approx(bounds.item(), abs=1e-5)


@pytest.mark.parametrize(
    ("seed", "verdict"), [(4, "proved"), (21, "proved"), (23, "refuted"), (29, "refuted")]
)
def test_the_leaves_tell_a_barely_wrong_word_from_a_barely_right_one(seed, verdict, monkeypatch):
    monkeypatch.setattr(sums, "SumRegions", regions := Mock(wraps=sums.SumRegions))
    assert leaf_trial(Random(seed), 8) == verdict
    assert regions.called


@pytest.fixture
def first_layer(configure):
    """Of an averaging model on a trellis of some 250 cells, and the stage that follows it."""
    configure({"enclosure.missed_by_sum": 1e9})
    model, budget = averaging_model(Random(0), "ab", 64, "format 2"), Budget()
    letters, successor = (Letter("a", ()), Letter("b", ())), np.array([[0, 1], [1, 0]])
    expectation = Expectation(model, letters, successor, (Outcome("Y"),), np.ones((2, 1), np.int8))
    trellis = unroll(expectation, model.layout, 64, by_letters(), budget)
    with np.errstate(all="ignore"):
        yield next(enclose(expectation, trellis, FLOAT64, 1, budget)), stages(model.graph)[1]


def test_the_budget_is_asked_for_the_memory_that_a_sum_takes(first_layer, monkeypatch):
    (layer, following), budget, asked = first_layer, Budget(), []
    monkeypatch.setattr(budget, "check", lambda extra=0: asked.append(extra))
    tracemalloc.start()
    try:
        assert sums.sum_regions(layer, following.ranges(layer), budget)
        assert tracemalloc.get_traced_memory()[1] < 2 * max(asked)
    finally:
        tracemalloc.stop()


def test_the_boxes_of_many_parts_are_made_a_few_at_a_time(first_layer, configure, monkeypatch):
    configure({"enclosure.missed_by_sum": 1e9, "enclosure.batch_entries": 1000})
    original, sizes = Leaves._box, []

    def box(self, parts):
        sizes.append((x := original(self, parts)).generators.size)
        return x

    monkeypatch.setattr(Leaves, "_box", box)
    Leaves(*first_layer, may_sum=True, budget=Budget())
    assert max(sizes) < 1100 < sum(sizes)
