"""Leaves that follow a prefix sum, and the paths of their lattice, against enumeration."""

from itertools import product
from random import Random

import numpy as np
import pytest
from enclosure_trials import containment_trial
from helpers import seeded
from softmax_models import HAZARDS

from starfree.engines.enclosure import _lattice, sums
from starfree.engines.enclosure.trellis import Trellis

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
