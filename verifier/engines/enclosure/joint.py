"""Bounds that hold because a word is one path, for all axes and all heads at once.

A box lets each of its symbols choose a path of its own. With many axes, most of it is then far from
every word. But a head's mean is a sum along the path over the sum Z of its weights. Once Z is
bounded, any combination of the heads' symbols is bounded by one longest path.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.attention import Fetched, Least, View
from starfree.engines.enclosure.pieces import Pieces
from starfree.models.domains.forms.form import midpoint
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, upward

_ROUNDING = FLOAT64.gamma(2**22)  # of a term, in sums over the axes, the heads and a path


class _Weights(NamedTuple):
    """Bounds on each slot's weight, by row and slot, and on their sum Z along a path, by row."""

    light: Array
    heavy: Array
    least: Array
    most: Array

    @staticmethod
    def of(view: View) -> _Weights:
        top = np.max(view.high, axis=1, keepdims=True, where=view.seen, initial=-np.inf)
        light, heavy = (
            np.where(view.seen, np.maximum(np.exp(scores - top) + tiny, 0), 0)[:, :, None]
            for scores, tiny in ((view.low, -FLOAT64.underflow), (view.high, FLOAT64.underflow))
        )
        least, most = view.extreme_sums(light)[0], view.extreme_sums(heavy)[1]
        unknown = 0 * (light + heavy).sum(1)  # NaN if a score has no bound
        return _Weights(light, heavy, least * (1 - _ROUNDING) + unknown, upward(most) + unknown)


def exceeding(view: View, values: Array, floors: Array) -> Array:
    """By row and cell: whether, for each of the `floors`, a path through it may have a mean that
    is not below that. `values` is a result of `View.tops`.

    On such a path Σ weight · (value - floor) is not negative.
    """
    light, heavy, *_ = _Weights.of(view)
    gaps = values - floors[:, None]
    gains = np.maximum(light * gaps, heavy * gaps) + _ROUNDING * heavy * np.abs(gaps)
    gains = np.where(np.abs(gains) < 1e100, gains + FLOAT64.underflow, 1e200)
    return view.on_gaining_paths(gains)


def joint_gain(heads: Sequence[Least]) -> tuple[Array, Array]:
    """By how much every path exceeds the sum of the heads' own bounds, and a path near to that.

    A head exceeds its own by Σ weight · gap / Z, which is not negative, and so at least that sum
    over the greatest Z.
    """
    view, losses = heads[0].view, np.zeros(heads[0].gaps.shape)
    for head in heads:
        light, heavy, _, most = _Weights.of(head.view)
        error = _ROUNDING * heavy * np.abs(head.gaps) + FLOAT64.underflow
        losses += (error - np.minimum(light * head.gaps, heavy * head.gaps)) / most[:, None]
    # A sum is so many times a mean with equal weights, which the kernel needs a little unsure.
    used = view.head.slots.used(view.usable)
    unsure = np.full(used.shape, _ROUNDING)
    means, paths = replace(view, seen=used, low=-unsure, high=unsure).greatest_means(losses)
    cells = view.extreme_sums(np.ones((*used.shape, 1)))[0]
    return np.fmax(-means * cells * (1 - _ROUNDING), 0), paths


class _Steps(NamedTuple):
    """On each path, a head's symbols times Z are within `error` of the sum of `steps`."""

    head: Fetched
    steps: Array  # rows × slots × symbols
    error: Array  # rows × symbols
    weights: _Weights

    @staticmethod
    def of(head: Fetched) -> _Steps:
        view, across = head.view, head.axes.swapaxes(1, 2)
        weights, values = _Weights.of(view), view.values
        light, heavy, middle, half = *weights[:2], head.middle[:, None], head.half[:, None]
        offsets = values.centre @ across - middle
        loose = (values.radius + _ROUNDING * values.magnitude) @ np.abs(across)
        errors = (heavy - light + _ROUNDING * heavy) * np.abs(offsets) + heavy * loose
        errors = (errors + FLOAT64.underflow) / half
        error = upward(view.extreme_sums(errors)[1]) + 0 * errors.sum(1)
        return _Steps(head, heavy * offsets / half, error, weights)


class Reach:
    """`Symbols.reach` for the boxes of a layer's heads."""

    def __init__(self, fetched: Sequence[Fetched]) -> None:
        self._heads = [_Steps.of(head) for head in fetched]

    def __call__(self, pieces: Pieces, generators: Array) -> Array:
        """The lesser of two bounds: each head along its own path, and all along one.

        For the latter, S / Z = S / m + (S / Z)(1 - Z / m), where m is the middle of Z's range.
        A symbol that was bisected keeps its whole range.
        """
        rows, sizes = pieces.row, np.abs(generators)
        apart, left_out = np.zeros((2, *generators.shape[1:]))
        together = np.zeros((len(rows), self._heads[0].steps.shape[1], generators.shape[2]))
        for head, steps, error, weights in self._heads:
            view, whole = head.view.rows(rows), pieces.half[head.symbols, :, None] == 1
            own = (generators[head.symbols] * whole).swapaxes(0, 1)
            middle, half = midpoint(weights.least[rows], weights.most[rows])
            terms = (steps[rows] / middle[:, None]) @ own
            sizes[head.symbols] *= ~whole
            own = np.abs(own)
            loose = ((error[rows, None] @ own)[:, 0] + FLOAT64.underflow) / middle
            bound = (_largest(view, terms) + loose) * middle / weights.least[rows]
            bound = upward(np.fmin(bound, own.sum(1)))
            apart, left_out = apart + bound, left_out + loose + bound * half / middle
            together += terms
        if len(self._heads) > 1:
            apart = np.fmin(apart, _largest(view, together) + left_out)
        return upward(apart + sizes.sum(0))


def _largest(view: View, terms: Array) -> Array:
    """The greatest absolute value of a computed sum along a path."""
    low, high = view.extreme_sums(terms)
    result: Array = np.maximum(np.abs(low), np.abs(high))
    return result
