"""The error bounds hold: against Arb, against float32 itself, and at the corners of wide balls."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx
from helpers import seeded
from small_models import loaded

from starfree.fuzz.inputs.real_models import random_real_model
from starfree.models.domains import balls, zonotopes
from starfree.models.domains.balls import Ball
from starfree.models.domains.floats import BallInterpreter, embedding_rows
from starfree.models.domains.matrices import matrix_logits
from starfree.models.domains.reals import real_logits
from starfree.models.float32 import float32_logits
from starfree.models.graph import Affine, Interpreter, Norm
from starfree.models.rounding import FLOAT32, FLOAT64, erf, gelu, gelu_error
from starfree.runtime.budget import Budget

POINTS = np.concatenate([np.linspace(-9, 9, 601), -np.geomspace(1e-9, 80, 200)])


def worst_error(name, found, x):
    """Relative for exp and the roots, and absolute for tanh and erf."""
    with ctx.workprec(120):
        pairs = [(arb(y), getattr(arb(at), name)()) for y, at in zip(found, x, strict=True)]
        return max(
            float(abs(y - true) / (1 if name in ("tanh", "erf") else true)) for y, true in pairs
        )


@pytest.mark.parametrize("precision", [FLOAT32, FLOAT64], ids=lambda p: p.name)
@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("name", ["exp", "sqrt", "rsqrt", "tanh", "erf"])
def test_the_elementary_functions_are_as_accurate_as_stated(name, library, precision):
    x = (abs(POINTS) + 1e-12 if "sqrt" in name else POINTS).astype(precision.name)
    if library == "torch":
        torch = pytest.importorskip("torch")
        found = getattr(torch, name)(torch.from_numpy(x))
    else:
        own = {"erf": erf, "rsqrt": lambda x: 1 / np.sqrt(x)}
        found = (own.get(name) or getattr(np, name))(x)
    assert worst_error(name, found.tolist(), x.tolist()) < precision.function_error / 2


@pytest.mark.parametrize("activation", ["gelu", "gelu_tanh"])
def test_gelu_is_within_its_bound(activation):
    bounds = gelu_error(abs(POINTS), FLOAT64)
    with ctx.workprec(120):
        for x, y, bound in zip(map(arb, POINTS), gelu(activation, POINTS), bounds, strict=True):
            inner = (2 / arb.pi()).sqrt() * (x + 0.044715 * x * x * x)
            step = (x / arb(2).sqrt()).erf() if activation == "gelu" else inner.tanh()
            assert abs(x / 2 * (1 + step) - float(y)) <= float(bound)


def model_and_word(rng):
    sample = random_real_model(rng, ("ab", ""), causal=rng.random() < 0.5)
    model = loaded(sample)
    return sample, model, model.word(rng.choices("ab", k=rng.randint(1, 7)))


@seeded(25)
def test_float64_balls_hold_the_real_logits(rng):
    sample, model, word = model_and_word(rng)
    fast, true = (
        BallInterpreter(Budget()).logits(model, word),
        real_logits(model, word, 256, Budget()),
    )
    plain = sample.forward([(symbol, ()) for symbol in word.symbols])[0]
    assert np.allclose(true.middle.astype(float), plain, 1e-6, 1e-6)
    for middle, radius, real, rest in zip(*(a.flat for a in (*fast[:2], *true[:2])), strict=True):
        assert not abs(Fraction(middle) - real) + rest > radius


@seeded(15)
def test_matrices_hold_the_real_logits_and_are_far_sharper_than_float64(rng):
    _, model, word = model_and_word(rng)
    while not all(head.softmax for head in model.layout.heads):
        _, model, word = model_and_word(rng)
    true = real_logits(model, word, 256, Budget())
    for bits in (20, 160):
        found = matrix_logits(model, word, bits, Budget())
        for middle, radius, real, rest in zip(
            *(a.flat for a in (*found[:2], *true[:2])), strict=True
        ):
            assert not (
                radius < math.inf and abs(Fraction(middle) - real) > Fraction(radius) + rest
            )
    assert (found.radius < 1e-15 * (1 + abs(found.middle))).all()


class Shuffled(Interpreter):
    """float32, one operation at a time, with the terms of each sum in a random order."""

    def __init__(self, rng):
        self.order = np.random.default_rng(rng.getrandbits(32))
        self.one_pass = rng.random() < 0.5

    def total(self, terms):
        assert terms.dtype == np.float32
        return self.order.permuted(terms, axis=-1).cumsum(-1)[..., -1]

    def affine(self, linear, x):
        weight = np.column_stack(linear).astype(np.float32)
        return self.total(np.pad(x, ((0, 0), (0, 1)), constant_values=1)[:, None] * weight)

    def add(self, skip, x, parts):
        return self.total(np.stack([x, *parts], -1))

    def activate(self, activation, x):
        if activation == "gelu":
            return x / 2 * (1 + erf(x * math.sqrt(0.5)).astype(np.float32))
        inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
        return np.maximum(x, 0) if activation == "relu" else x / 2 * (1 + np.tanh(inner))

    def normalise(self, norm, x):
        def mean(values):
            return self.total(values)[:, None] / x.shape[1]

        centre = mean(x) * (norm.kind == "layer")
        variance = mean(x * x) - centre**2 if self.one_pass else mean((x - centre) ** 2)
        weight, bias = (part.astype(np.float32) for part in norm.gain)
        return (x - centre) / np.sqrt(variance + norm.eps) * weight + bias

    def attend(self, head, queries, keys, values):
        j, rule = np.arange(len(keys)), head.rule
        scores = self.total(queries[:, None] * keys) * rule.scale
        scores -= abs(j[:, None] - j).astype(np.float32) * rule.slope
        scores[~rule.allows(j[:, None], j)] = -np.inf
        weights = np.exp(scores - scores.max(1, keepdims=True, initial=-1e38))
        return self.total(weights[:, None] * values.T) / np.maximum(self.total(weights), 1)[:, None]


def test_the_float32_bounds_hold_every_order_of_summation():
    rng, shares = random.Random(0), []
    for _ in range(60):
        _, model, word = model_and_word(rng)
        x = np.array([rows.astype(np.float32).sum(0) for rows in embedding_rows(model, word)])
        found = [Shuffled(rng).run(model.network, x) for _ in range(3)]
        found.append(BallInterpreter(Budget()).logits(model, word).middle)
        wide = BallInterpreter(Budget(), FLOAT32).logits(model, word)
        for bound in (wide, float32_logits(model, word, Budget())):
            shares.append(np.nan_to_num(abs(np.array(found) - bound.middle) / bound.radius).max())
    assert max(shares) <= 1
    assert np.median(shares[1::2]) > max(1e-3, 2 * np.median(shares[::2]))  # zonotopes are tighter


@seeded(10)
@pytest.mark.parametrize("step", ["relu", "gelu", "gelu_tanh", "layer", "rms", "softmax"])
def test_a_step_holds_its_result_all_over_a_wide_ball(rng, step):
    draw = np.random.default_rng(rng.getrandbits(32))
    x = Ball(
        draw.normal(0, 2, (40, 3)), draw.random((40, 3)) * 10.0 ** draw.integers(-4, 1, (40, 1))
    )
    norm, allowed = (
        Norm("", step, 0.01, Affine(*draw.normal(size=(2, 3)))),
        draw.random((40, 3)) < 0.8,
    )

    @np.errstate(all="ignore")
    def apply(module, value):
        if step == "softmax":
            return balls.softmax(value, allowed)
        return (
            module.normalise(norm, value)
            if step in ("layer", "rms")
            else module.activate(step, value)
        )

    bounds = [apply(balls, x)]
    bounds += [apply(zonotopes, zonotopes.Zonotope(*x).tracked()).ball] if step != "softmax" else []
    for _ in range(20):
        inside = x.middle + x.radius * draw.uniform(-2, 2, (40, 3)).clip(-1, 1)
        found = apply(balls, balls.point(inside))
        for middle, radius in bounds:
            assert not (abs(found.middle - middle) > radius + found.radius + 1e-14).any()
            assert np.isfinite(radius).mean() > 0.7
