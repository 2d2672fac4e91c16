"""The elementary steps against python-flint's ball arithmetic, which is exact to 200 bits here."""

import math
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from helpers import seeded

from starfree.engines.enclosure import activations, norms
from starfree.engines.enclosure.boxes import reduced
from starfree.engines.enclosure.forms import Form, Symbols, add
from starfree.engines.enclosure.norms import normalise
from starfree.models.graph import Affine, Norm
from starfree.models.rounding import FLOAT32, FLOAT64

flint = pytest.importorskip("flint")
arb = flint.arb
exactly = np.frompyfunc(lambda number: arb(float(number)), 1, 1)
GELUS = ["gelu", "gelu_tanh"]


@pytest.fixture(autouse=True)
def _precise(monkeypatch):
    monkeypatch.setattr(flint.ctx, "prec", 200)
    with np.errstate(all="ignore"):
        yield


def activation(name, x):
    """Of a ball or of a power series."""
    if name == "relu":
        return x.max(0)
    if name == "gelu":
        return x / 2 * (1 + (x / arb(2).sqrt()).erf())
    z = (2 / arb.pi()).sqrt() * (x + arb("0.044715") * x * x * x)
    return x / (1 + (-2 * z).exp())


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
    require_holds(x.dot(other), symbols, (vectors * exactly(other)).sum(1, keepdims=True))
    require_holds(add([x, x.times(other)]), symbols, vectors + vectors * exactly(other))
    require_holds(reduced(x, 2), symbols[:0], vectors)


@seeded(30)
@pytest.mark.parametrize("name", ["relu", *GELUS])
def test_activations(rng, name):
    x, symbols, vectors, _ = random_form(rng, width=12)
    results = np.frompyfunc(lambda each: activation(name, each), 1, 1)(vectors)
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
    normalised = normalise(Norm("norm", kind, eps, gain), x, FLOAT64)
    require_holds(normalised.deviation, symbols, deviation)
    require_holds(normalised.mapped(linear), symbols, results)


@seeded(20)
def test_a_layer_norm_in_float32(rng):
    """Far from 0, where the variance suffers from cancellation, with both usual formulas."""
    random, width = np.random.default_rng(rng.getrandbits(64)), rng.choice([2, 5, 16])
    x = random.normal(rng.choice([0, 3, 30, 300]), 1, (20, width)).astype(np.float32)
    gain, eps = Affine(np.ones(width), np.zeros(width)), 1e-5
    point = Form(x.astype(float), np.zeros((0, *x.shape)), np.zeros(x.shape), Symbols())
    normalised = normalise(Norm("norm", "layer", eps, gain), point, FLOAT32)
    form = normalised.mapped(Affine(np.eye(width), np.zeros(width)))
    mean = x.mean(1, keepdims=True)
    for variance in ((x - mean) ** 2).mean(1), (x**2).mean(1) - mean[:, 0] ** 2:
        result = (x - mean) / np.sqrt(variance[:, None] + eps)
        assert not (np.abs(result - form.centre) > form.radius).any()


@pytest.mark.parametrize(
    ("owner", "name", "replacement", "trial"),
    [
        (activations, "CURVATURE", 0, lambda rng: test_activations(rng, "gelu")),
        (activations, "DIP", 0, lambda rng: test_activations(rng, "gelu_tanh")),
        (norms, "_rounding", lambda _, x, *__: 0 * x.centre, test_a_layer_norm_in_float32),
    ],
)
def test_a_dropped_error_term_is_caught(owner, name, replacement, trial, monkeypatch):
    monkeypatch.setattr(owner, name, replacement)
    with pytest.raises(AssertionError):
        [trial(Random(seed)) for seed in range(100)]


@pytest.mark.parametrize("name", GELUS)
def test_the_facts_about_gelu(name):
    """On balls that cover [0, 12]. GELU - ReLU is even, and beyond 12 it dies away steadily."""
    for low, high in pairwise(np.linspace(0, 12, 3001).tolist()):
        ball = arb(low).union(arb(high))
        middle = arb(ball.mid())
        at_middle = activation(name, flint.arb_series([middle, 1], prec=4)).coeffs()
        over_ball = activation(name, flint.arb_series([ball, 1], prec=4)).coeffs()
        curvature = 2 * at_middle[2] + 6 * over_ball[3] * (ball - middle)
        far = high >= activations.BEND
        assert abs(curvature) < (activations.FAR_CURVATURE if far else activations.CURVATURE)
        dip = -activation(name, -ball)
        assert dip < (
            activations.STRAIGHT_ERROR if high > activations.STRAIGHT else activations.DIP
        )


@seeded(3)
def test_the_exp_of_the_c_library_is_as_accurate_as_assumed(rng):
    for x in (rng.uniform(-660, 200) for _ in range(300)):
        assert abs(arb(math.exp(x)) / arb(x).exp() - 1) < FLOAT64.function_error
