"""Proves the facts in each activation's record, in Arb, on balls that cover the line."""

import math
from itertools import pairwise

import numpy as np
import pytest
from flint import arb, arb_series, ctx
from softmax_models import activation as reference

from starfree.models.activations import ACTIVATIONS, Primitives, bound_between
from starfree.models.evaluator.arithmetic import primitives
from starfree.models.rounding import FLOAT32, FLOAT64

# Beyond the ends, each function only comes closer to its outline.
POINTS = np.concatenate([np.arange(-64, -10, 1 / 8), np.arange(-10, 10, 1 / 128)])
POINTS = np.append(POINTS, np.arange(10, 64.1, 1 / 8))
SMOOTH = [name for name, activation in ACTIVATIONS.items() if activation.curvature]


@pytest.fixture(autouse=True)
def _precise(monkeypatch):
    monkeypatch.setattr(ctx, "prec", 200)


def taylor(name, x):
    """The first four coefficients at a ball."""

    def sigmoid(z):
        return 1 / (1 + (-z).exp()) if z.coeffs()[:1] > [0] else 1 - 1 / (1 + z.exp())

    use = Primitives(
        None,
        sigmoid,
        lambda z: 2 * sigmoid(2 * z) - 1,
        lambda z: (1 + (z / arb(2).sqrt()).erf()) / 2,
        (2 / arb.pi()).sqrt(),
    )
    return [*ACTIVATIONS[name].formula(arb_series([x, 1], prec=4), use).coeffs(), *[arb(0)] * 4][:4]


@pytest.mark.parametrize("name", SMOOTH)
def test_the_facts(name):
    record, middles = ACTIVATIONS[name], (POINTS[:-1] + POINTS[1:]) / 2
    facts = record.slope, record.curvature, record.under, record.over
    assert set(record.kinks) <= set(POINTS)
    # A piece that reaches into an interval must hold on all of it.
    inner = [
        np.minimum(*(bound_between(f, end, end) for end in (POINTS[:-1] + 1e-9, POINTS[1:] - 1e-9)))
        for f in facts
    ]
    for (low, high), middle, *bounds in zip(pairwise(POINTS), middles, *inner, strict=True):
        step = arb(0, (high - low) / 2)
        value, slope, half_curvature, _ = taylor(name, arb(middle))
        curvature = 2 * half_curvature + 6 * taylor(name, middle + step)[3] * step
        at_low, at_high = record.outline(np.array([low, high])).tolist()
        drift = slope - (at_high - at_low) / (high - low) + curvature * step
        gap = value - (at_low + at_high) / 2 + drift * step
        steepest, most_bent, under, over = map(float, bounds)
        assert abs(slope + curvature * step) < steepest
        assert abs(curvature) < most_bent
        assert -gap < under
        # That f stays under its outline follows from the formula, x times a number from 0 to 1.
        assert gap < over or (over == 0 and not value > (at_low + at_high) / 2)
        assert not abs(value) > abs(middle)


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("precision", [FLOAT32, FLOAT64], ids=lambda precision: precision.name)
def test_the_usual_formulas_are_within_the_stated_error(name, precision):
    record, use = ACTIVATIONS[name], primitives()
    x = np.append(POINTS[::7], -np.geomspace(1e-9, 80, 200)).astype(precision.name)
    bounds = precision.activation_error(record, abs(x).astype(float)) * bool(record.curvature)
    for found in (record(x), reference(name, x)):
        for at, y, bound in zip(x.tolist(), found.tolist(), bounds.tolist(), strict=True):
            assert abs(record.formula(arb(at), use) - y) <= bound


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_pieces_are_in_order(name):
    for pieces in filter(None, ACTIVATIONS[name][1:5]):
        assert pieces[0][:2] == (-math.inf, math.inf)
        assert [bound for *_, bound in pieces] == sorted((b for *_, b in pieces), reverse=True)
