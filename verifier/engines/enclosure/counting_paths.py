"""Counts words that are surely right, and words that are surely wrong, without listing them.

The words that are read at a cell are its paths. All are right if the cell is closed, and all are
wrong if it is closed for the opposite answer. Any other cell is split, the largest first.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from starfree.engines.enclosure.branching import branches
from starfree.engines.enclosure.layers import Layer, enclose
from starfree.engines.enclosure.partitions import by_letters
from starfree.engines.enclosure.signs import ReadOut
from starfree.engines.enclosure.trellis import Trellis, unroll
from starfree.models.graph import Array
from starfree.models.rounding import Precision
from starfree.models.transformer import Transformer
from starfree.questions.expectation import Expectation
from starfree.questions.logits import row_of
from starfree.questions.margins import Margins
from starfree.questions.positions import Letters
from starfree.runtime.budget import Budget


@dataclass(order=True)
class _Part:
    """The words that are read at a cell and keep to the usable cells."""

    rank: float  # minus their share of the words of their length
    words: int = field(compare=False)
    cell: int = field(compare=False)
    usable: Array = field(compare=False)


class PathCounter:
    """`totals` has the number of words of each length that is to be counted.

    `look_wrong` picks from some words those that seem to fail. It only says what to try to show.
    """

    def __init__(
        self,
        expectation: Expectation,
        totals: Mapping[int, int],
        look_wrong: Callable[[Sequence[Letters]], set[Letters]],
        budget: Budget,
    ) -> None:
        model = expectation.model
        assert isinstance(model, Transformer)
        assert expectation.positions is None
        self._expectation, self._layout, self._budget = expectation, model.layout, budget
        self._totals, self._look_wrong = totals, look_wrong
        rows = [row_of(model, outcome) for outcome in expectation.outcomes]
        self._read_out = ReadOut(model.graph, rows, margins := Margins(expectation.outcomes))
        # One Boolean outcome is enough to make a word wrong. A contest is lost as a whole.
        in_contest = margins.in_contest.any()
        self._ways_to_fail = [margins.in_contest] if in_contest else np.eye(len(rows), dtype=bool)

    def settled(self, memory: int, precision: Precision) -> Iterator[tuple[int, int, bool]]:
        """Disjoint sets of words, each as its length, its size, and whether they are wrong.

        The prefixes of one node have `memory` last letters in common.
        """
        layout, budget, lengths = self._layout, self._budget, sorted(self._totals)
        trellis = unroll(self._expectation, layout, lengths[-1], by_letters(memory), budget)
        if layout.causal and not self._expectation.reads_first:
            trellises = [trellis.asking(np.isin(trellis.length, lengths))]
        else:
            read_first = self._expectation.reads_first or layout.mean
            trellises = [each for n in lengths for each in trellis.whole_words(n, read_first)]
        for done, each in enumerate(filter(len, trellises)):
            turn = budget.share(1 / (len(trellises) - done))
            # Without bisection there are no parallel edges, so each word is one path.
            *_, layer = enclose(self._expectation, each, precision, 0, budget)
            yield from self._split(layer, turn)

    def _split(self, layer: Layer, turn: Budget) -> Iterator[tuple[int, int, bool]]:
        trellis, budget = layer.trellis, self._budget
        size, asked = layer.batch_size(budget), np.flatnonzero(trellis.asked)
        parts: list[_Part] = []
        for start in range(0, len(asked), size):
            self._push(parts, trellis, asked[start : start + size], None)
        while parts:
            batch = [heapq.heappop(parts) for _ in range(min(size, len(parts)))]
            cells = np.array([part.cell for part in batch])
            usable = trellis.paths_of(cells, np.array([part.usable for part in batch]))
            words = [trellis.spelling(trellis.some_path(row)) for row in usable]
            suspects = self._look_wrong(words)
            wrong = np.array([word in suspects for word in words])
            found = self._read_out.open_cells(layer, cells, usable, budget)
            hints = {cell.row: cell for cell in found}
            failing = self._surely_wrong(layer, cells, usable, wrong)
            halves: list[tuple[int, Array]] = []
            for row, part in enumerate(batch):
                if row not in hints or failing[row]:
                    yield int(trellis.length[part.cell]), part.words, bool(failing[row])
                elif part.words > 1:
                    both = branches(trellis, usable[row], hints[row].side)
                    halves += ((part.cell, half) for half in both)
            if not turn.remaining():
                return
            if halves:
                self._push(parts, trellis, *map(np.array, zip(*halves, strict=True)))

    def _surely_wrong(self, layer: Layer, cells: Array, usable: Array, tried: Array) -> Array:
        """Which of the `tried` rows are closed for an answer that is wrong."""
        shown = np.zeros(len(cells), bool)
        for outcomes in self._ways_to_fail:
            opposite = replace(layer.trellis, wanted=-layer.trellis.wanted * outcomes)
            if len(rows := np.flatnonzero(tried & ~shown & opposite.wanted[cells].any(axis=1))):
                paths = opposite.paths_of(cells[rows], usable[rows])
                turned = replace(layer, trellis=opposite)
                still_open = self._read_out.open_cells(turned, cells[rows], paths, self._budget)
                shown[np.delete(rows, [cell.row for cell in still_open])] = True
        return shown

    def _push(
        self, parts: list[_Part], trellis: Trellis, cells: Array, allowed: Array | None
    ) -> None:
        self._budget.check()
        usable = trellis.paths_of(cells, allowed)
        usable = np.pad(usable, ((0, 0), (0, len(trellis) - usable.shape[1])))
        paths = np.zeros((trellis.nodes, len(cells)), object)  # by node and row, of any size
        paths[0] = 1
        for step in trellis.by_position():
            np.add.at(paths, trellis.target[step], paths[trellis.source[step]] * usable[:, step].T)
        ends = trellis.target[cells if trellis.whole is None else np.full(len(cells), -1)]
        for row, cell in enumerate(cells.tolist()):
            if words := paths[ends[row], row]:
                share = words / self._totals[int(trellis.length[cell])]
                heapq.heappush(parts, _Part(-share, words, cell, usable[row]))
