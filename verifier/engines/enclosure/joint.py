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
from starfree.models.domains.forms.form import Form, below, midpoint
from starfree.models.graph import Array
from starfree.models.rounding import FLOAT64, upward

ROUNDING = FLOAT64.gamma(2**22)  # of a term, in sums over the axes, the heads and a path


class _Weights(NamedTuple):
    """Bounds on each slot's weight, by row and slot, and on their sum Z along a path, by row."""

    light: Array
    heavy: Array
    least: Array
    most: Array

    @staticmethod
    def of(view: View) -> _Weights:
        light, heavy = (each[:, :, None] for each in view.weight_bounds)
        least, most = view.extreme_sums(light)[0], view.extreme_sums(heavy)[1]
        unknown = 0 * (light + heavy).sum(1)  # NaN if a score has no bound
        return _Weights(light, heavy, least * (1 - ROUNDING) + unknown, upward(most) + unknown)


def exceeding(view: View, values: Array, floors: Array) -> Array:
    """By row and cell: whether, for each of the `floors`, a path through it may have a mean that
    is not below that. `values` is a result of `View.tops`.

    On such a path Σ weight · (value - floor) is not negative.
    """
    light, heavy, *_ = _Weights.of(view)
    gaps = values - floors[:, None]
    gains = np.maximum(light * gaps, heavy * gaps) + ROUNDING * heavy * np.abs(gaps)
    gains = np.where(np.abs(gains) < 1e100, gains + FLOAT64.underflow, 1e200)
    return view.on_gaining_paths(gains)


def least_over_words(
    margins: Form, pieces: Pieces, fetched: Sequence[Fetched]
) -> tuple[Array, list[Array]]:
    """Lower bounds on the margins of the words in each piece, and paths near to each.

    Most of a box is far from every word. A head's part of a margin is linear in its symbols, so
    its least value over the words can be found as the sides of the box were. That ignores where
    the piece ends, so it is also tried for just those symbols that were never bisected.
    """
    outputs, heads, all_gains = margins.centre.shape[1], [], []
    bisected = (pieces.half < 1).any()
    for head in fetched:
        own = margins.generators[head.symbols].transpose(1, 2, 0)  # pieces × outputs × symbols
        middle, half = (part[head.symbols].T[:, None] for part in (pieces.middle, pieces.half))
        # A symbol of the piece is (ε - middle) / half, and `half` is a power of two.
        coefficients = np.concatenate([own / half, own * (half == 1)], axis=1) if bisected else own
        heads.append(head.least(pieces.row, coefficients))
        least = heads[-1].bounds
        # What this gains over the box, where each of these symbols may be -1 or 1.
        gains = least + (np.abs(coefficients) * half - coefficients * middle).sum(2)
        sizes = np.abs(least) + 2 * np.abs(coefficients).sum(2)
        all_gains.append(below(gains - FLOAT64.sum_error(own.shape[2] + 4, sizes)))

    def better(gains: Array) -> Array:
        result: Array = np.fmax(np.fmax(gains[:, :outputs], gains[:, -outputs:]), 0)
        return result

    low, paths = margins.low, [head.paths[:, :outputs] for head in heads]
    for gains in all_gains:
        low = below(low + better(gains))
    if len(heads) > 1:
        gain, path = joint_gain(heads)
        for gains in all_gains:
            gain = below(gain + gains)
        low, paths = np.maximum(low, below(margins.low + better(gain))), [path[:, :outputs], *paths]
    return low, paths


def joint_gain(heads: Sequence[Least]) -> tuple[Array, Array]:
    """By how much every path exceeds the sum of the heads' own bounds, and a path near to that.

    A head exceeds its own by Σ weight · gap / Z, which is not negative, and so at least that sum
    over the greatest Z.
    """
    view, losses = heads[0].view, np.zeros(heads[0].gaps.shape)
    for head in heads:
        light, heavy, _, most = _Weights.of(head.view)
        error = ROUNDING * heavy * np.abs(head.gaps) + FLOAT64.underflow
        losses += (error - np.minimum(light * head.gaps, heavy * head.gaps)) / most[:, None]
    # A sum is so many times a mean with equal weights, which the kernel needs a little unsure.
    used = view.head.slots.used(view.usable)
    unsure = np.full(used.shape, ROUNDING)
    means, paths = replace(view, seen=used, low=-unsure, high=unsure).greatest_means(losses)
    cells = view.extreme_sums(np.ones((*used.shape, 1)))[0]
    return np.fmax(-means * cells * (1 - ROUNDING), 0), paths


class Steps(NamedTuple):
    """On each path, a head's symbols times Z are within `error` of the sum of `steps`."""

    head: Fetched
    steps: Array  # rows × slots × symbols
    error: Array  # rows × symbols
    weights: _Weights

    @staticmethod
    def of(head: Fetched) -> Steps:
        view, across = head.view, head.axes.swapaxes(1, 2)
        weights, values = _Weights.of(view), view.values
        light, heavy, middle, half = *weights[:2], head.middle[:, None], head.half[:, None]
        offsets = values.centre @ across - middle
        loose = (values.radius + ROUNDING * values.magnitude) @ np.abs(across)
        errors = (heavy - light + ROUNDING * heavy) * np.abs(offsets) + heavy * loose
        errors = (errors + FLOAT64.underflow) / half
        error = upward(view.extreme_sums(errors)[1]) + 0 * errors.sum(1)
        return Steps(head, heavy * offsets / half, error, weights)


class Reach:
    """`Symbols.reach` for the boxes of a layer's heads."""

    def __init__(self, fetched: Sequence[Fetched]) -> None:
        self._heads = [Steps.of(head) for head in fetched]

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
