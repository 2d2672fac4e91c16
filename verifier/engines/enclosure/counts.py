"""A model without positions, whose output depends only on how often each letter occurs.

Equal letters then hold equal vectors in every layer. So one position stands for each letter, with
the weight of all its copies, and a length has polynomially many cases at any depth.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from starfree.engines.enclosure.replay import Letters
from starfree.models.domains.careful import careful_passes
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.tiles import Tiles
from starfree.models.format.layout import HeadLayout
from starfree.models.graph import Array, Tokens
from starfree.models.rounding import Precision
from starfree.models.transformer import Transformer
from starfree.questions.expectation import OUTSIDE, Expectation
from starfree.questions.logits import row_of
from starfree.questions.margins import Margins
from starfree.runtime.budget import Budget


def ignores_order(model: Transformer) -> bool:
    """Whether exchanging two positions only exchanges their vectors."""
    tables = (table.rows.weight for table in model.graph.embedding.positions)
    return all((rows == rows[0]).all() for rows in tables) and all(
        head.softmax and head.mask == "1" and not (head.slope or head.rotary)
        for head in model.layout.heads
    )


class _Repeated(NamedTuple):
    """A tiling in which each case is a tile, with one position for each letter and marker."""

    repeats: Array  # by case and position

    def tiles(self, rule: HeadLayout, budget: Budget) -> Iterator[Tiles]:
        cases, size = self.repeats.shape
        own = np.arange(cases * size).reshape(cases, size)
        allowed = np.broadcast_to(self.repeats[:, None] > 0, (cases, size, size))
        yield Tiles(own, own, allowed, np.zeros(()), self.repeats)


def open_counts(
    expectation: Expectation, safe: int, precision: Precision, budget: Budget
) -> Iterator[tuple[int, Iterator[Letters]]]:
    """For each length after `safe`: the least word of each case that is not shown to be right.

    A case is a state, a count for each letter, and the position that is read. They come in the
    order of their words. It stops at the first length that has too many.
    """
    model, size = expectation.model, len(expectation.letters)
    assert isinstance(model, Transformer)
    layout, first = model.layout, expectation.reads_first
    reads_marker = layout.bos if first else layout.eos and expectation.positions is None
    states, counts, read = np.zeros(1, int), np.zeros((1, size), int), np.zeros(1, int)
    steps: list[tuple[Array, Array]] = []  # by length: each case's parent and last letter

    def spelling(case: int, length: int) -> Letters:
        letters = []
        for parents, lasts in reversed(steps[:length]):
            letters.append(int(lasts[case]))
            case = parents[case]
        return tuple(reversed(letters))

    for length in count(1):
        budget.check(32 * counts.size * size)
        parents, letters = np.nonzero(expectation.successor[states] != OUTSIDE)
        if not 0 < len(parents) <= budget.configuration.enclosure.counts:
            return
        states = expectation.successor[states[parents], letters]
        counts = counts[parents] + (letters[:, None] == np.arange(size))
        read = read[parents] if first and length > 1 else letters
        if reads_marker or layout.mean:  # the markers follow the letters; a mean is anywhere
            read = np.full(len(letters), size if first and layout.bos else -1)
        kept = np.sort(
            np.unique(np.column_stack([states, read, counts]), axis=0, return_index=True)[1]
        )
        states, counts, read = states[kept], counts[kept], read[kept]
        steps.append((parents[kept], letters[kept]))
        if length > safe:
            cases = np.flatnonzero(expectation.wanted[states].any(axis=1))
            right = _are_right(
                expectation, states[cases], counts[cases], read[cases], precision, budget
            )
            yield length, (spelling(case, length) for case in cases[~right].tolist())


def _are_right(
    expectation: Expectation,
    states: Array,
    counts: Array,
    read: Array,
    precision: Precision,
    budget: Budget,
) -> Array:
    """By case. The bounds hold for any order of summation."""
    model, margins = expectation.model, Margins(expectation.outcomes)
    assert isinstance(model, Transformer)
    repeats = np.pad(counts, ((0, 0), (0, model.layout.bos + model.layout.eos)), constant_values=1)
    letters = repeats.shape[1]
    by_letter = model.letter_tokens(expectation.letters)
    rows, right = [row_of(model, o) for o in expectation.outcomes], np.zeros(len(states), bool)
    for careful in careful_passes(model.graph, letters, budget):
        left, size = np.flatnonzero(~right), max(1, careful.positions // letters)
        for cases in (left[k : k + size] for k in range(0, len(left), size)):
            tokens = Tokens(*(np.concatenate([part] * len(cases)) for part in by_letter))
            found = careful.run(Entrywise(tokens, budget, precision, _Repeated(repeats[cases])))
            at = np.arange(len(cases)) * letters + read[cases] % letters
            wanted, logits = expectation.wanted[states[cases]], found.taken(np.ix_(at, rows))
            least, sure = margins.least(wanted, logits.middle, logits.radius, model.layout.accept)
            right[cases] = sure & (least > 0)
    return right
