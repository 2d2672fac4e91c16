"""Closes many cells at once, where the question has many states for one position and letter.

In the first layer those cells share their stream and their query. If they also want the same
answer, one enclosure over all their words will do for them, unless its margins are too narrow.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from starfree.engines.enclosure.layers import Layer
from starfree.engines.enclosure.signs import ReadOut
from starfree.runtime.budget import Budget


def closed_in_groups(
    layer: Layer, read_out: ReadOut, cells: Sequence[int], budget: Budget
) -> set[int]:
    """Some of these cells of a causal trellis, which have the wanted signs on all their words."""
    trellis, closed, size = layer.trellis, set[int](), layer.batch_size(budget)
    pending = list(_groups(layer, cells, budget.configuration.enclosure.group_growth))
    while pending := [group for group in pending if len(group) > 1]:
        batch, pending = pending[:size], pending[size:]
        members, starts = np.concatenate(batch), np.cumsum([0, *map(len, batch[:-1])])
        usable = np.logical_or.reduceat(trellis.paths_of(members), starts)
        found = read_out.open_cells(layer, members[starts], usable, budget)
        still_open = {cell.row for cell in found}
        for row, group in enumerate(batch):
            if row not in still_open:
                closed.update(group)
            elif len(group) > 3:
                pending += group[: len(group) // 2], group[len(group) // 2 :]
    return closed


def _groups(layer: Layer, cells: Sequence[int], growth: int) -> Iterator[list[int]]:
    """Runs of a slot's cells that want the same. They are short next to a change of the answer.

    Cells are in the order of their least words, so for one count the neighbours are alike, and the
    margins are narrowest at that change.
    """
    by_slot = defaultdict(list)
    for cell in sorted(cells):
        by_slot[layer.slots.of[cell]].append(cell)
    for own in by_slot.values():
        for _, alike in groupby(own, lambda cell: bytes(layer.trellis.wanted[cell])):
            run, length = list(alike), 1
            cuts = {0, len(run)}
            while length < len(run):
                cuts.update([length] if run[0] != own[0] else [])
                cuts.update([len(run) - length] if run[-1] != own[-1] else [])
                length *= max(2, growth)
            yield from (run[start:stop] for start, stop in pairwise(sorted(cuts)))
