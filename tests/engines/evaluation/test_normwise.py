"""The local bounds of the normwise pass, against the worst disturbance that can be found.

Rounding is too small to show a wrong constant or a dropped term, and a random disturbance is far
from the worst. So the input of one block is moved along the gradient of its result.
"""

import math
import operator
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from helpers import seeded

from starfree.engines.evaluation.normwise import local, vectors
from starfree.engines.evaluation.normwise.local import LocalNormwise
from starfree.engines.evaluation.normwise.vectors import Vectors
from starfree.engines.evaluation.trie import Trie
from starfree.models.activations import ACTIVATIONS
from starfree.models.domains.floats import Floats
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import (
    Activate,
    Affine,
    Attend,
    Multiply,
    Normalise,
    Operation,
    Project,
    Sum,
    run,
)
from starfree.models.rounding import FLOAT32, FLOAT64, Precision
from starfree.runtime.budget import Budget

INPUT, ZERO = Operation("input", ()), Operation("zero", ())


def linear(draw, rows, columns):
    return Affine(draw.normal(size=(rows, columns)), draw.normal(size=rows))


def normed(draw, width):
    gain, eps = Affine(*draw.normal(size=(2, width))), draw.choice([1e-5, 0.3])
    return Normalise("norm", (INPUT,), draw.choice(["layer", "rms"]), eps, gain)


def feed_forward(draw, width):
    read, units = normed(draw, width) if draw.random() < 0.7 else INPUT, draw.integers(1, 4)
    up, gate = (Project("up", (read,), linear(draw, units, width)) for _ in range(2))
    hidden = Activate("units", (gate,), draw.choice(list(ACTIVATIONS)))
    if draw.random() < 0.3:
        hidden = Multiply("gated", (hidden, up))
    return Sum("block", (ZERO, hidden), (linear(draw, width, units),))


def head(draw, width):
    """Some of its maps are constant, so that each term of the bound is at times the only one."""
    maps = [linear(draw, 1, width) for _ in range(3)]
    maps = [Affine(weight * draw.choice([0, 0.01, 1, 1]), bias) for weight, bias in maps]
    rule = HeadLayout("j<=i", None, scale=draw.choice([-1, 0.3, 2]))
    return Attend("head", tuple(Project("map", (INPUT,), each) for each in maps), rule)


def worst_move(op, x, radii, draw):
    """The greatest change of the last position's result, with each input within its radius."""

    def results(moves):
        known = {INPUT: x + moves, ZERO: 0 * moves}
        return run([op], Floats(None, Budget()), known)[0][:, -1]

    def on_spheres(moves):
        return moves * (radii / (np.linalg.norm(moves, axis=-1) + 1e-300))[..., None]

    middle, moves = results(0 * x[None]), on_spheres(draw.normal(size=(30, *x.shape)))
    probes = 1e-7 * np.eye(x.size).reshape(x.size, *x.shape)
    worst = 0
    for _ in range(3):
        distances = np.linalg.norm(results(moves) - middle, axis=1)
        worst, best = max(worst, distances.max()), moves[distances.argmax()]
        gradient = np.linalg.norm(results(best + probes) - middle, axis=1) - distances.max()
        moves = on_spheres(np.array([1, -1])[:, None, None] * gradient.reshape(x.shape))
    return worst


@cache
def trial(block, seed):
    draw = np.random.default_rng(seed)
    width, length = draw.integers(1, 4), 1 if block is feed_forward else draw.integers(2, 4)
    op, x = block(draw, width), draw.normal(size=(length, width))
    radii = 10 ** draw.uniform(-3, 0.3) * draw.choice([0.01, 1, 1], length)
    return op, x, radii, worst_move(op, x, radii, draw)


@np.errstate(all="ignore")
def share_of_the_bound(block, seed):
    op, x, radii, worst = trial(block, seed)
    domain = LocalNormwise(Trie(np.zeros((1, len(x)), int), True, 1), None, FLOAT64, {}, Budget())
    known = {INPUT: Vectors(x.T, radii), ZERO: Vectors(0 * x.T, 0 * radii)}
    return np.nan_to_num(worst / (run([op], domain, known)[0].error[-1] + 1e-13))


@seeded(2)
@pytest.mark.parametrize("block", [feed_forward, head])
def test_a_block_s_bound_is_met_and_never_passed(rng, block):
    shares = [share_of_the_bound(block, rng.getrandbits(32)) for _ in range(150)]
    assert 0.97 < max(shares) <= 1


@pytest.mark.parametrize(
    ("block", "name", "factor"),
    [
        (feed_forward, "_off_the_line", 0.3),
        (feed_forward, "_greatest_entry_error", 0.3),
        (feed_forward, "_jacobian_norm", 0.95),
        (head, "_distances", 0.9),
        (head, "_mean_error", 0.95),
    ],
)
def test_a_planted_slip_is_caught(block, name, factor, monkeypatch):
    original = getattr(LocalNormwise, name)
    monkeypatch.setattr(LocalNormwise, name, lambda *given: factor * original(*given))
    assert any(share_of_the_bound(block, seed) > 1 for seed in range(2000))


@seeded(30)
@np.errstate(all="ignore")
def test_a_projection_covers_each_error_that_a_norm_may_make(rng):
    draw, width = np.random.default_rng(rng.getrandbits(32)), 40
    norm, x = normed(draw, width), draw.normal(draw.choice([0, 3]), 1, (width, 1))
    weight = draw.choice([np.ones((width, 1)), x], axis=0).T / norm.gain.weight
    op = Project("map", (norm,), Affine(weight, np.zeros(1)))
    # Only the norm rounds, and by much, so that nothing else can hide a missing term.
    errors = 1e-3 * draw.choice([0, 1], 3)
    exact = Precision("", 53, FLOAT64.unit, 0, FLOAT64.largest, 0, math.inf)
    object.__setattr__(exact, "quotient_errors", lambda *_: tuple(errors))
    domain = LocalNormwise(None, None, exact, {}, Budget())
    (found,) = run([op], domain, {INPUT: Vectors(x, np.zeros(1))})
    centred = x[:, 0] - x.mean() * (norm.kind == "layer")
    y = centred / np.sqrt((centred**2).mean() + norm.eps)
    for signs in draw.choice([-1, 1], (8, 3)):
        shift, own, factor = signs * errors
        rounded = (y + shift + own * np.sign(weight[0] * norm.gain.weight)) * (1 + factor)
        result = weight @ (rounded * norm.gain.weight + norm.gain.bias)
        assert abs(result - found.middle[:, 0]) <= found.error


@pytest.mark.parametrize("count", [2, 9, 300])
def test_the_worst_order_of_a_cancelling_sum_is_within_its_bound(count):
    """After the 1 each small term is lost, and only then does the -1 cancel it."""
    terms = np.float32([1, *[0.99 * 2.0**-24] * count, -1])
    error = abs(math.fsum(terms) - np.cumsum(terms)[-1])
    magnitude, result = np.array(math.fsum(abs(terms))), np.array(math.fsum(terms))
    bound = FLOAT32.cancelling_sum_error(len(terms), magnitude, result)
    assert 0.97 * count / (count + 6) * bound < error <= bound


def exact_form(matrix, d):
    d = np.array([*map(Fraction, d)])
    return d @ np.vectorize(Fraction)(matrix) @ d


@seeded(40)
@np.errstate(all="ignore")
def test_a_quadratic_form_in_float32_is_above_the_exact_one_and_near_it(rng, monkeypatch):
    """The first column is nearly in the kernel, so that its terms cancel."""
    monkeypatch.setattr(vectors, "_ROWS", rng.choice([1, 5, 128]))
    draw, size = np.random.default_rng(rng.getrandbits(32)), rng.randint(2, 12)
    factor = draw.normal(size=(size - 1, size)) * 10.0 ** draw.choice([0, 0, 0, -25], size)
    matrix = factor.T @ factor * rng.choice([1, -1, 1e-300, 1e300])
    columns = np.c_[np.linalg.svd(factor)[2][-1], draw.normal(size=(size, 3))]
    columns *= [1, 1, 10.0 ** rng.randint(-50, 0), 10.0 ** rng.randint(0, 50)]
    bounds = vectors.QuadraticForm(matrix).at_most(columns)
    assert all(exact_form(matrix, d) <= b for d, b in zip(columns.T, bounds.tolist(), strict=True))
    room = 1e-3 * abs(matrix).max() * (columns[:, 1] ** 2).sum() + 1e-24
    assert bounds[1] <= exact_form(matrix, columns[:, 1]) + room


@seeded(20)
@np.errstate(all="ignore")
def test_a_length_from_float32_is_below_the_exact_one(rng):
    draw, size = np.random.default_rng(rng.getrandbits(32)), rng.choice([1, 2, 40])
    weight = draw.normal(size=(1, size)) * 10.0 ** rng.choice([0, 0, -44, 30])
    slopes, x = draw.normal(size=(2, size, 12))
    x *= 10.0 ** draw.choice([0, 0, -44, 30], 12)
    domain = LocalNormwise(None, None, FLOAT64, {}, Budget())
    found = domain._least_square(Affine(weight, np.zeros(1)), slopes, Vectors(x, np.zeros(12)))
    w, d, v = map(np.vectorize(Fraction), (weight, slopes, x))
    exact = (w @ (d * v))[0] ** 2
    assert not any(map(operator.gt, found.tolist(), exact))
    usual = (exact > 1e-2) & (exact < 1e4) & (1e-9 < abs(weight).max() < 9)
    assert (found[usual] > 0.99 * exact[usual]).all()


@pytest.mark.parametrize("name", [name for name, each in ACTIVATIONS.items() if each.curvature])
@np.errstate(all="ignore")
def test_a_slope_is_within_half_a_step_s_curvature_in_the_table_and_beyond(name, monkeypatch):
    monkeypatch.setattr(local, "_TABLED", 1)
    activation, z = ACTIVATIONS[name], np.r_[np.linspace(-3, 3, 5001), -1, 1, -1.0001, 1e30, np.nan]
    slopes = LocalNormwise(None, None, FLOAT64, {}, Budget())._slopes(activation, z)[:-2]
    true = (activation(z + 1e-6) - activation(z - 1e-6))[:-2] / 2e-6
    assert 0.9 < abs(slopes - true).max() / (activation.curvature[0][2] * local._STEP / 2) <= 1
