"""The error bounds hold: against float32 itself, and at the corners of wide balls."""

import random

import numpy as np
import pytest
from flint import arb, ctx
from helpers import seeded
from shuffled_float32 import Shuffled
from softmax_models import random_model, with_newer_operations

from starfree.engines.evaluation.bounds import Bounder
from starfree.engines.evaluation.trie import Trie
from starfree.models.activations import ACTIVATIONS, erf
from starfree.models.domains import balls
from starfree.models.domains.balls import Ball
from starfree.models.domains.floats import Floats
from starfree.models.graph import Affine, Normalise, Rotate
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.runtime.budget import Budget

POINTS = np.concatenate([np.linspace(-9, 9, 601), -np.geomspace(1e-9, 80, 200)])


def worst_error(name, found, x):
    """Relative for exp and the roots, and absolute for the others."""
    with ctx.workprec(120):
        pairs = [(arb(y), getattr(arb(at), name)()) for y, at in zip(found, x, strict=True)]
        return max(
            float(abs(y - true) / (true if name in ("exp", "sqrt", "rsqrt") else 1))
            for y, true in pairs
        )


@pytest.mark.parametrize("precision", [FLOAT32, FLOAT64], ids=lambda p: p.name)
@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("name", ["exp", "sqrt", "rsqrt", "tanh", "erf", "sin", "cos"])
def test_the_elementary_functions_are_as_accurate_as_stated(name, library, precision):
    x = (abs(POINTS) + 1e-12 if "sqrt" in name else POINTS).astype(precision.name)
    if library == "torch":
        torch = pytest.importorskip("torch")
        found = getattr(torch, name)(torch.from_numpy(x))
    else:
        own = {"erf": erf, "rsqrt": lambda x: 1 / np.sqrt(x)}
        found = (own.get(name) or getattr(np, name))(x)
    assert worst_error(name, found.tolist(), x.tolist()) < precision.function_error / 2


@np.errstate(all="ignore")
def test_the_float32_bounds_hold_every_order_of_summation():
    rng, shares = random.Random(0), []
    for _ in range(60):
        model = with_newer_operations(rng, random_model(rng, "ab"), causal=False)
        word = model.word(rng.choices("ab", k=rng.randint(1, 7)))
        tokens = model.tokens(word)
        found = [model.float32_graph.run(Shuffled(tokens, rng)) for _ in range(3)]
        found.append(model.graph.run(Floats(tokens, Budget())))
        trie = Trie(tokens.row[None], model.layout.causal, 1)
        passes = Bounder(model, float32=True).passes(len(tokens.row), Budget())
        bounds = (each.bound(trie, tokens, Budget()).transposed for each in passes)
        shares.append([np.nan_to_num(abs(np.array(found) - m) / r).max() for m, r in bounds])
    assert np.max(shares) <= 1
    plain, local, entrywise, ellipsoids = np.median(shares, axis=0)
    assert local > 1.5 * plain
    assert ellipsoids > max(1e-3, 1.5 * entrywise)


@seeded(10)
@pytest.mark.parametrize("step", [*ACTIVATIONS, "layer", "rms", "softmax", "rotate", "multiply"])
def test_a_step_holds_its_result_all_over_a_wide_ball(rng, step):
    draw = np.random.default_rng(rng.getrandbits(32))
    x = Ball(
        draw.normal(0, 2, (40, 3)), draw.random((40, 3)) * 10.0 ** draw.integers(-4, 1, (40, 1))
    )
    norm = Normalise("", (), step, 0.01, Affine(*draw.normal(size=(2, 3))))
    allowed = draw.random((40, 3)) < 0.8

    @np.errstate(all="ignore")
    def apply(value):
        if step in ACTIVATIONS:
            return balls.activate(step, value)
        if step == "rotate":
            return balls.rotate(Rotate("", (), (0.7,)), value, np.arange(40))
        if step == "multiply":
            return balls.multiply(value, Ball(*(part[::-1] for part in value)))
        return (
            balls.softmax(value, allowed, 3) if step == "softmax" else balls.normalise(norm, value)
        )

    middle, radius = apply(x)
    assert np.isfinite(radius).mean() > 0.7
    for _ in range(20):
        found = apply(balls.point(x.middle + x.radius * draw.uniform(-2, 2, (40, 3)).clip(-1, 1)))
        assert not (abs(found.middle - middle) > radius + found.radius + 1e-14).any()
