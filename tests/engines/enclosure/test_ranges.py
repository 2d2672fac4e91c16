"""The compiled ranges against plain runs on points of a box."""

from random import Random
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from enclosure_trials import of_family
from helpers import seeded
from softmax_models import HAZARDS, random_model

from starfree.core.errors import Undecided
from starfree.engines.enclosure import ranges as module
from starfree.engines.enclosure.layers import stages
from starfree.engines.enclosure.ranges import Ranges, polygon
from starfree.models.activations import ACTIVATIONS
from starfree.models.domains.floats import Floats
from starfree.models.domains.forms.form import Form, Symbols
from starfree.models.graph import Tokens, run
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.runtime.budget import Budget


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_polygon_is_near_its_activation(name):
    (knots, values, slopes), distance = polygon(name)
    x = (np.random.default_rng(0).normal(size=(20_000, 1)) * [1, 4, 30, 1000]).ravel()
    k = (np.searchsorted(knots, x) - 1).clip(0)
    error = np.abs(values[k] + slopes[k] * (x - knots[k]) - ACTIVATIONS[name](x))
    assert error.max() <= distance < 2e-4


def last_steps(rng, hazard, precision, cut=None):
    """Ranges of a model's last steps, boxes of many sizes, and the results on points of each.

    `cut` may move the values of the symbols.
    """
    model = of_family(rng, random_model(rng, "ab", hazard), "causal")
    random, width = (
        np.random.default_rng(rng.getrandbits(64)),
        model.graph.embedding.embedding.weight.shape[1],
    )
    graph, dtype = (
        (model.graph, float) if precision is FLOAT64 else (model.float32_graph, np.float32)
    )
    centre, count = random.normal(size=(12, width)), rng.choice([1, 2, 3, 10])
    generators = random.normal(size=(count, 12, width)) * 10 ** random.uniform(
        -3, 0, (count, 12, 1)
    )
    generators *= np.logspace(-7, 0.5, 12)[:, None]
    symbols = random.normal(size=(300, count)).clip(-1, 1)
    symbols = cut(symbols) if cut else symbols
    exact = centre[:, None] + symbols @ generators.swapaxes(0, 1)
    points = exact.astype(dtype)
    slack = np.abs(points - exact).max(1) + 1e-15 * np.abs(exact).max(1)
    floats = Floats(Tokens(None, None, None), Budget())
    (results,) = run([graph.result], floats, {stages(graph)[-1].mixing.result: points})
    start = stages(model.graph)[-1].mixing.result
    ranges = Ranges(start, width, [model.graph.result], precision)
    return ranges, Form(centre, generators, slack, Symbols(count)), results.astype(float)


@seeded(4)
@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("precision", [FLOAT64, FLOAT32], ids=lambda each: each.name)
def test_a_box_holds_every_result(rng, hazard, precision):
    with np.errstate(all="ignore"):
        ranges, x, results = last_steps(rng, hazard, precision)
        (y,) = ranges.boxes(x, rng.choice([1, 2, 64]), Budget())
        axes = y.generators.transpose(1, 2, 0)
        reach = np.abs(axes.swapaxes(1, 2) @ axes).sum(1) + (y.slack[:, None] @ np.abs(axes))[:, 0]
        assert not (np.abs((results - y.centre[:, None]) @ axes) > reach[:, None]).any()


@seeded(12)
def test_only_true_signs_are_shown_and_most_of_those(rng):
    with np.errstate(all="ignore"):
        ranges, x, results = last_steps(rng, "none", FLOAT64)
        sums = np.sign(results[:, :1, :1]) * np.eye(1, results.shape[2])
        no_cuts = np.zeros((len(sums), 0, 1))
        shown = ranges.positive(x, no_cuts, sums, np.ones((len(sums), 1), bool), 256, Budget())
    holds = (results @ sums.swapaxes(1, 2) > 0).all(axis=(1, 2))
    assert not (shown & ~holds).any()
    assert shown[:4].all()


def signs_within_cuts(rng):
    """By box: whether its sign is shown without the cuts, and with them, and holds within them."""
    random, cuts = np.random.default_rng(rng.getrandbits(64)), []

    def cut(symbols):
        for normal in random.normal(size=(rng.randint(1, 3), symbols.shape[1])):
            floor = np.quantile(symbols @ normal, 0.4)
            cuts.append([floor - 1e-12, *normal])
            symbols = symbols[symbols @ normal >= floor]
        return symbols

    with np.errstate(all="ignore"):
        ranges, x, results = last_steps(rng, "none", FLOAT64, cut)
        sums = np.sign(results[:, :1, :1]) * np.eye(1, results.shape[2])
        all_cuts, asked = np.tile(cuts, (len(sums), 1, 1)), np.ones((len(sums), 1), bool)
        shown = [
            ranges.positive(x, c, sums, asked, 256, Budget()) for c in (0 * all_cuts, all_cuts)
        ]
    return *shown, (results @ sums.swapaxes(1, 2) > 0).all(axis=(1, 2))


def test_cuts_show_more_signs_and_only_true_ones():
    uncut, cut, holds = np.hstack([signs_within_cuts(Random(seed)) for seed in range(150)])
    assert not (cut & ~holds).any()
    assert cut.sum() > uncut.sum()


def test_a_limit_stops_the_kernel_in_the_midst_of_one_box(monkeypatch):
    monkeypatch.setattr(module, "_WORK", 0)
    ranges, x, _ = last_steps(Random(0), "none", FLOAT64)
    unbounded = x.rows(slice(1)).widened(np.inf)  # so that all pieces are used up
    budget = SimpleNamespace(check=Mock(side_effect=[*[None] * 10, Undecided("a limit")]))
    sums, asked = np.ones((1, 1, 1)), np.ones((1, 1), bool)
    with pytest.raises(Undecided, match="a limit"):
        ranges.positive(unbounded, np.zeros((1, 0, 1)), sums, asked, 256, budget)
