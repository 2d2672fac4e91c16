"""The steps on affine forms against Arb, which is exact to 200 bits here."""

import math
from random import Random

import numpy as np
import pytest
from helpers import seeded

from starfree.engines.enclosure.boxes import hull
from starfree.models.activations import ACTIVATIONS
from starfree.models.domains import balls
from starfree.models.domains.forms import Forms, activations, form
from starfree.models.domains.forms.form import Form, Symbols, add
from starfree.models.domains.forms.norms import normalise
from starfree.models.evaluator.arithmetic import primitives
from starfree.models.graph import Affine, Normalise, Rotate, Tokens
from starfree.models.rounding import FLOAT32, FLOAT64, Precision

flint = pytest.importorskip("flint")
arb = flint.arb
exactly = np.frompyfunc(lambda number: arb(float(number)), 1, 1)


@pytest.fixture(autouse=True)
def _precise(monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", 200)
    with np.errstate(all="ignore"):
        yield


def random_form(rng, width=4, batch=3):
    """A form, and values of its symbols with the exact vectors that it then stands for."""
    random = np.random.default_rng(rng.getrandbits(64))
    size = rng.choice([1, 1, 1, 5, 1e-9, 1e9, 1e-200])
    spread = size * rng.choice([0, 1e-16, 1e-8, 0.01, 0.3, 3])
    count = rng.randint(0, 3)
    centre = random.normal(rng.choice([0, 0, 1]), size, (batch, width))
    generators = random.normal(0, spread, (count, batch, width))
    slack = random.random((batch, width)) * spread * rng.choice([0, 0.1])
    symbols = random.choice([-1, 1, -1, 1, 0, random.uniform(-1, 1)], (count, batch, 1))
    vectors = exactly(centre) + (exactly(symbols) * exactly(generators)).sum(0)
    vectors += exactly(slack * random.choice([-1, 1], slack.shape))
    return Form(centre, generators, slack, Symbols(count)), symbols, vectors, random


def require_holds(form, symbols, vectors):
    """With the old symbols at their values, the new ones and the slack can reach the vectors."""
    old, new = form.generators[: len(symbols)], form.generators[len(symbols) :]
    assert np.isfinite(form.magnitude).all()
    offsets = vectors - exactly(form.centre) - (exactly(symbols) * exactly(old)).sum(0)
    reach = exactly(form.slack) + exactly(np.abs(new)).sum(0)
    assert not any(abs(a) > b for a, b in zip(offsets.flat, reach.flat, strict=True))
    assert not any(a < b for a, b in zip(vectors.flat, exactly(form.low).flat, strict=True))
    assert not any(a > b for a, b in zip(vectors.flat, exactly(form.high).flat, strict=True))


@seeded(30)
def test_linear_steps(rng):
    x, symbols, vectors, random = random_form(rng)
    weight, other = random.normal(0, 1, (2, 4)), random.normal(0, 1, (3, 4))
    for name_slack in (False, True):
        require_holds(x.mapped(weight, name_slack), symbols, vectors @ exactly(weight.T))
    require_holds(x.times(other), symbols, vectors * exactly(other))
    require_holds(x.plus(other), symbols, vectors + exactly(other))
    require_holds(
        x.mapped_by_row(other[:, None]), symbols, (vectors * exactly(other)).sum(1, keepdims=True)
    )
    require_holds(add([x, x.times(other)]), symbols, vectors + vectors * exactly(other))
    require_holds(x.leading(1), symbols[:1], vectors)
    require_holds(hull(x), symbols[:0], vectors)


@seeded(30)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(rng, name):
    x, symbols, vectors, _ = random_form(rng, width=12)
    results = np.frompyfunc(lambda each: ACTIVATIONS[name].formula(each, primitives()), 1, 1)(
        vectors
    )
    require_holds(activations.activate(name, x, FLOAT64), symbols, results)


@seeded(40)
@pytest.mark.parametrize("kind", ["layer", "rms"])
def test_norms(rng, kind):
    width = rng.choice([1, 3, 4])
    x, symbols, vectors, random = random_form(rng, width)
    gain = Affine(*random.normal(0, 1, (2, width)))
    linear = Affine(random.normal(0, 1, (2, width)), random.normal(0, 1, 2))
    eps = rng.choice([1e-5, 1e-30, 1.0])
    centred = vectors - vectors.sum(1, keepdims=True) / width if kind == "layer" else vectors
    deviation = np.array([[((row * row).sum() / width + eps).sqrt()] for row in centred])
    results = centred / deviation * exactly(gain.weight) + exactly(gain.bias)
    results = results @ exactly(linear.weight.T) + exactly(linear.bias)
    normalised = normalise(Normalise("norm", (), kind, eps, gain), x, FLOAT64)
    require_holds(normalised.deviation, symbols, deviation)
    require_holds(normalised.mapped(linear), symbols, results)


@seeded(20)
def test_a_layer_norm_in_float32(rng):
    """Far from 0, where the variance suffers from cancellation, with both usual formulas."""
    random, width = np.random.default_rng(rng.getrandbits(64)), rng.choice([2, 5, 16])
    x = random.normal(rng.choice([0, 3, 30, 300]), 1, (20, width)).astype(np.float32)
    gain, eps = Affine(np.ones(width), np.zeros(width)), 1e-5
    point = Form(x.astype(float), np.zeros((0, *x.shape)), np.zeros(x.shape), Symbols())
    normalised = normalise(Normalise("norm", (), "layer", eps, gain), point, FLOAT32)
    form = normalised.mapped(Affine(np.eye(width), np.zeros(width)))
    mean = x.mean(1, keepdims=True)
    for variance in ((x - mean) ** 2).mean(1), (x**2).mean(1) - mean[:, 0] ** 2:
        result = (x - mean) / np.sqrt(variance[:, None] + eps)
        assert not (np.abs(result - form.centre) > form.radius).any()


@seeded(30)
def test_products(rng):
    x, symbols, vectors, _ = random_form(rng, width=12)
    for one, other in ([range(6), range(6, 12)], [range(6), range(6)]):
        product = form.multiply(x.columns(one), x.columns(other))
        require_holds(product, symbols, vectors[:, one] * vectors[:, other])


@seeded(20)
def test_rotations(rng):
    x, symbols, vectors, random = random_form(rng, width=5)
    op, places = Rotate("", (), (rng.choice([1, 0.3]), 1e-3)), random.integers(0, 500, 3)
    angles = exactly(places[:, None]) * exactly(np.array(op.frequencies))
    cos, sin = (np.frompyfunc(function, 1, 1)(angles) for function in (arb.cos, arb.sin))
    one, other, rest = np.split(vectors, [2, 4], 1)
    turned = np.hstack([one * cos - other * sin, other * cos + one * sin, rest])
    require_holds(Forms(FLOAT64, Tokens(None, places, None)).rotate(op, x), symbols, turned)


@seeded(10)
def test_rotary_tables_as_float32_computes_them(rng):
    base, width = rng.choice([1e2, 1e4, 5e5, 1e6]), rng.choice([2, 6, 10, 64, 80])
    op = Rotate("", (), tuple(base ** (-k / width) for k in range(0, width, 2)))
    frequencies = 1 / np.float32(base) ** (np.arange(0, width, 2, dtype=np.float32) / width)
    angles = np.arange(300, dtype=np.float32)[:, None] * frequencies
    bounds = balls.turns(op, np.arange(300), width, FLOAT32)
    for (middle, radius), table in zip(bounds, (np.cos(angles), np.sin(angles)), strict=True):
        assert (abs(middle[:, width // 2 :] - table) <= radius[:, width // 2 :]).all()


def without(name, fact):
    flat = ((-math.inf, math.inf, 0),)
    return lambda patch: patch.setitem(
        ACTIVATIONS, name, ACTIVATIONS[name]._replace(**{fact: flat})
    )


def replaced(owner, name, replacement):
    return lambda patch: patch.setattr(owner, name, replacement)


def first_order(left, right):
    deviation = left.plus(-left.centre)
    return add([right.times(left.centre), deviation.times(right.centre)])


def without_angle_error(precision, _, angles):
    return 0 * angles + precision.function_error


@pytest.mark.parametrize(
    ("plant", "trial"),
    [
        (without("gelu", "curvature"), lambda rng: test_activations(rng, "gelu")),
        (without("gelu_tanh", "under"), lambda rng: test_activations(rng, "gelu_tanh")),
        (without("tanh", "over"), lambda rng: test_activations(rng, "tanh")),
        (replaced(Precision, "norm_error", lambda *a: 0 * a[2]), test_a_layer_norm_in_float32),
        (replaced(form, "multiply", first_order), test_products),
        (replaced(Precision, "turn_error", lambda *a: 0 * a[2]), test_rotations),
        (
            replaced(Precision, "turn_error", without_angle_error),
            test_rotary_tables_as_float32_computes_them,
        ),
    ],
)
def test_a_dropped_error_term_is_caught(plant, trial, monkeypatch):
    plant(monkeypatch)
    with pytest.raises(AssertionError):
        [trial(Random(seed)) for seed in range(100)]


@seeded(3)
def test_the_exp_of_the_c_library_is_as_accurate_as_assumed(rng):
    for x in (rng.uniform(-660, 200) for _ in range(300)):
        assert abs(arb(math.exp(x)) / arb(x).exp() - 1) < FLOAT64.function_error
