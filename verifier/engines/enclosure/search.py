"""Closes the lengths of a range in order, with ever more effort, until a word is wrong.

A cell is *closed* when the outputs are shown to be right on every word that is read there. With
one layer of heads, an open cell is split by branch and bound on its words, which ends at single
words at the latest. With more layers, or a mean after one, the enclosures of the earlier cells are
what is too coarse. So those that lose most margin are split (`leaves`), or the whole trellis is
refined or, if its words are whole, cut into parts.
"""

from __future__ import annotations

import heapq
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress, count, islice
from typing import NamedTuple

import numpy as np

from starfree.core.errors import InternalError
from starfree.engines.enclosure.batches import for_each
from starfree.engines.enclosure.branching import branches
from starfree.engines.enclosure.counts import ignores_order, open_counts
from starfree.engines.enclosure.groups import closed_in_groups
from starfree.engines.enclosure.layers import Layer, enclose, stages
from starfree.engines.enclosure.leaves import Leaves
from starfree.engines.enclosure.partitions import by_letters
from starfree.engines.enclosure.replay import Letters, Replayer
from starfree.engines.enclosure.signs import OpenCell, ReadOut
from starfree.engines.enclosure.trellis import Kind, Trellis, unroll
from starfree.models.graph import Array
from starfree.models.rounding import Precision
from starfree.models.transformer import Transformer
from starfree.questions.expectation import Expectation
from starfree.questions.logits import row_of
from starfree.questions.margins import Margins
from starfree.runtime.budget import Budget

_log = logging.getLogger(__name__)

# What it costs to enclose any trellis, one piece of a cell, and one leaf, in pairs of cells.
_OVERHEAD, _PIECE, _LEAF = 20_000, 100, 1000
_RARELY_HELPS = 4  # so a trellis that remembers letters gets so many times less work


class Effort(NamedTuple):
    """How finely one pass over the lengths looks."""

    pieces: int = 1  # in which a box may go through a layer, in the compiled kernel
    memory: int = 0  # how many last letters the prefixes of one node have in common
    branchings: float = 0  # of open cells, in each trellis
    parts: int = 0  # into which a trellis of whole words may be cut, each enclosed anew
    patience: float = 0  # with `Leaves`: the least work that may go into one length
    may_sum: bool = False  # whether those follow a prefix sum, if one fits


@dataclass(order=True)
class _Task:
    """The words that are read at a cell and keep to the allowed cells. Short ones come first."""

    length: int
    depth: int  # negative, so that a branch is followed to its end
    cell: int = field(compare=False)
    allowed: Array | None = field(compare=False, default=None)


def _tasks(trellis: Trellis) -> list[_Task]:
    cells = np.flatnonzero(trellis.asked).tolist()
    return sorted(_Task(int(trellis.length[cell]), 0, cell) for cell in cells)


class Search:
    """Looks for the shortest wrong word of more than `safe` and at most `longest` symbols."""

    def __init__(
        self,
        expectation: Expectation,
        replayer: Replayer,
        safe: int,
        longest: float,
        precision: Precision,
        budget: Budget,
        progress: Callable[[Search], None] = lambda search: None,
    ) -> None:
        self.safe = safe  # no word of at most this length is wrong
        self.word: Letters | None = None  # the shortest wrong one so far
        self.doubt: tuple[int, str] | None = None  # a length that cannot be closed, and why
        model = expectation.model
        assert isinstance(model, Transformer)
        self._expectation, self._model, self._longest = expectation, model, longest
        self._precision, self._budget, self._progress = precision, budget, progress
        self._settings = budget.configuration.enclosure
        self._replayer = replayer
        rows = [row_of(model, outcome) for outcome in expectation.outcomes]
        self._read_out = ReadOut(model.graph, rows, Margins(expectation.outcomes))
        self._whole = expectation.reads_first or not model.layout.causal
        self._read_first = expectation.reads_first or model.layout.mean  # a mean is anywhere
        self._closed: set[Kind] = set()
        self._tried: set[Letters] = set()
        self._work = 0  # pairs of cells, as a measure of time that is the same in every run

    @property
    def goal(self) -> float:
        """The greatest length that may still be closed."""
        return min(self._longest, self.doubt[0] - 1 if self.doubt else math.inf)

    def run(self) -> None:
        """Return when `safe` has reached `goal`."""
        efforts = self._efforts()
        if len(self._model.graph.mixings) <= 1:  # one pass mostly suffices, and is the quickest way
            self._pass(next(efforts), scouting=True)
        if self.safe < self.goal and ignores_order(self._model):
            self._by_counts()
        if len(self._model.graph.mixings) > 1:
            self._pass(next(efforts), scouting=True)
        while self.safe < self.goal:
            self._pass(next(efforts), scouting=False)

    def _efforts(self) -> Iterator[Effort]:
        if len(self._model.graph.mixings) <= 1:
            yield Effort(branchings=self._settings.first_branchings)
            while True:
                yield Effort(branchings=math.inf)
        yield Effort()
        # Which kind of refinement a model needs is not known, so they share the work.
        pieces, patience = self._settings.pieces, self._settings.patience
        ways = [
            (Effort(pieces, patience=patience * 4**k, may_sum=k % 2 == 0) for k in count()),
            (Effort(pieces, k) for k in count(1)),
        ]
        if self._whole:
            ways.append(Effort(parts=4**k) for k in count(2))
        spent = [0.0] * len(ways)
        while True:
            way, before = spent.index(min(spent)), self._work
            yield next(ways[way])
            spent[way] += (self._work - before + 1) * (_RARELY_HELPS if way == 1 else 1)

    def _by_counts(self) -> None:
        """Close lengths for as long as the counts are few enough to list."""
        budget = self._budget
        for length, suspects in open_counts(self._expectation, self.safe, self._precision, budget):
            if length > self.goal or not all(self._is_right(w, thoroughly=True) for w in suspects):
                return
            self._advance(length - 1, length)

    def _pass(self, effort: Effort, scouting: bool) -> None:
        """Go through windows of lengths until one stays open.

        When `scouting`, go on beyond it for a while, since longer cells may propose a wrong word.
        """
        settings, start = self._settings, self.safe
        while start == self.safe or (scouting and start < settings.scouted_length):
            limit = self._longest if scouting else self.goal
            if start >= limit:
                return
            # Leaves are refined only when they are reached, and a new window has to begin anew.
            least = settings.refined_window if effort.patience else settings.first_window
            end = int(min(limit, max(start + least, start * settings.growth)))
            self._window(start, end, effort, scouting)
            _log.debug("lengths %d to %d with %s: safe to %d", start + 1, end, effort, self.safe)
            start = end

    def _window(self, start: int, end: int, effort: Effort, scouting: bool) -> None:
        trellis = self._unrolled(end, effort)
        if self._longest == math.inf and trellis.length.max(initial=0) < end:
            self._longest = end  # the question is about finitely many words
        if not self._whole:
            self._close(
                trellis.asking(trellis.length > start),
                end,
                effort,
                scouting,
                partial(self._advance, start),
            )
            return
        for length in range(start + 1, end + 1):
            # Beyond an open length, scouting only looks at the longest words of each window.
            if length <= self._longest and (
                length == self.safe + 1 or (scouting and length == end)
            ):
                closed = [
                    self._close_by_parts(each, effort.parts)
                    if effort.parts
                    else self._close(each, length, effort, scouting, lambda _: None)
                    for each in trellis.whole_words(length, self._read_first)
                ]
                if all(closed):
                    self._advance(length - 1, length)

    def _unrolled(self, end: int, effort: Effort) -> Trellis:
        """For leaves, its nodes also tell which of the dominant letters have occurred."""
        expectation, layout, budget = self._expectation, self._model.layout, self._budget
        trellis = plain = unroll(expectation, layout, end, by_letters(effort.memory), budget)
        if effort.patience and len(plain) and not self._whole:
            layers = enclose(expectation, plain, self._precision, 0, budget)
            watched: list[int] = []
            for letter in next(each for each in layers if each.heads).dominant_letters(budget):
                partition = by_letters(effort.memory, [*watched, letter])
                finer = unroll(expectation, layout, end, partition, budget)
                if len(finer) <= self._settings.watching * len(plain):
                    trellis, watched = finer, [*watched, letter]
        return trellis

    def _unclosed(self, trellis: Trellis) -> Trellis:
        return trellis.asking(np.array([kind not in self._closed for kind in trellis.kinds], bool))

    def _close_by_parts(self, whole: Trellis, most: int) -> bool:
        """Branch and bound on whole words, with all layers enclosed anew for each branch."""
        pending = [trellis] if len(trellis := self._unclosed(whole)) else []
        for _ in range(most):
            if not pending:
                break
            *_, layer = enclose(self._expectation, pending.pop(), self._precision, 0, self._budget)
            trellis = layer.trellis
            self._work += len(trellis) * (len(trellis) + _PIECE) + _OVERHEAD
            for task, usable, hints in self._still_open(layer, _tasks(trellis)):
                if hints is None or task.length > self.goal:
                    return False
                own = trellis.asking(np.arange(len(trellis)) == task.cell)
                halves = np.array(branches(trellis, usable, hints.side))
                pending += (
                    own.select(np.flatnonzero(half))
                    for half in trellis.paths_of(np.full(2, task.cell), halves)
                )
        if not pending:
            self._closed.update(whole.kinds)
        return not pending

    def _close(
        self,
        trellis: Trellis,
        end: int,
        effort: Effort,
        scouting: bool,
        advance: Callable[[int], None],
    ) -> bool:
        """Whether all its cells get closed. `advance` is told up to which length they are."""
        budget = self._budget
        if not len(trellis := self._unclosed(trellis)):
            advance(end)
            return True
        layers = enclose(self._expectation, trellis, self._precision, effort.pieces, budget)
        if effort.patience:
            *earlier, last = stages(self._model.graph)
            *_, before = islice(layers, len(earlier))
            leaves = Leaves(before, last, effort.may_sum, budget)
            if all_closed := self._close_by_leaves(leaves, trellis, end, effort, advance):
                self._closed.update(compress(trellis.kinds, trellis.asked))
            return all_closed
        *_, layer = layers
        self._work += len(layer.trellis) ** 2 + len(trellis) * (
            _LEAF if effort.pieces > 1 else _PIECE
        )
        trellis, branchings = layer.trellis, effort.branchings
        tasks = _tasks(trellis)
        kinds = {trellis.kinds[task.cell] for task in tasks}
        if not self._whole and len(tasks) > self._settings.many_cells * len(layer.slots.first):
            closed = closed_in_groups(layer, self._read_out, [task.cell for task in tasks], budget)
            tasks = [task for task in tasks if task.cell not in closed]
            advance(tasks[0].length - 1 if tasks else end)
        given_up: list[_Task] = []
        while tasks and tasks[0].length <= (self._longest if scouting else self.goal):
            size = min(len(tasks), 2 * layer.batch_size(budget), self._settings.batch)
            batch = [heapq.heappop(tasks) for _ in range(size)]
            # Beyond an open length, deep enclosures are mostly too coarse for bisection to help.
            hasty = scouting and not effort.branchings and batch[0].length > self.safe + 2
            for task, usable, hints in self._still_open(
                layer, batch, bisect=not hasty, by_cuts=effort.pieces > 1
            ):
                if branchings > 0 and task.length <= self.goal and hints is not None:
                    branchings -= 1
                    for allowed in branches(trellis, usable, hints.side):
                        heapq.heappush(
                            tasks, _Task(task.length, task.depth - 1, task.cell, allowed)
                        )
                else:
                    given_up.append(task)
            first_open = min((task.length for task in [*tasks[:1], *given_up]), default=end + 1)
            advance(first_open - 1)
            if not scouting and any(task.length <= self.goal for task in given_up):
                break
        still_open = {trellis.kinds[task.cell] for task in [*tasks, *given_up]}
        self._closed |= kinds - still_open
        return not still_open

    def _close_by_leaves(
        self,
        leaves: Leaves,
        trellis: Trellis,
        end: int,
        effort: Effort,
        advance: Callable[[int], None],
    ) -> bool:
        """As `_close`. It gives up when much of its work has gone into one length."""
        began, batch = self._work, self._settings.batch
        self._work += len(trellis) ** 2 + _OVERHEAD
        shortest, deadline, tries = 0, math.inf, 0
        while True:
            made = leaves.made
            while (start := leaves.cells) < len(trellis) and leaves.is_open.sum() < batch:
                # Cells come in as they are needed, with all others of their length.
                length = trellis.length[min(start + batch // 4, len(trellis)) - 1]
                leaves.extend(np.flatnonzero(trellis.length <= length)[-1] + 1)
            layer, lengths, is_open = leaves.layer, leaves.layer.trellis.length, leaves.is_open
            later = trellis.length[leaves.cells :].min(initial=end + 1)
            if (first := int(lengths[is_open].min(initial=later))) > shortest:
                patience = max(effort.patience, (self._work - began) / 2)
                shortest, deadline, tries = first, self._work + patience, 0
                advance(shortest - 1)
            if shortest > min(end, self.goal) or self._work > deadline:
                return not is_open.any() and leaves.cells == len(trellis)
            # A length that stays open may have a wrong word, and then no later one matters.
            is_stuck = (tries := tries + 1) > self._settings.tries
            cells = np.flatnonzero(is_open & (lengths <= (shortest if is_stuck else self.goal)))
            cells, found, bisect = cells[:batch], [], tries > 2 * self._settings.tries
            tasks = [_Task(int(lengths[k]), 0, k, leaves.allowed(k)) for k in cells.tolist()]
            is_open[cells] = False
            # Most of these are open for being coarse, so few words are worth a look.
            for task, _, hints in self._still_open(layer, tasks, 1, bisect, by_cuts=True):
                is_open[task.cell] = True
                found += [(task.cell, hints)] if hints else []
            last = len(is_open) - 1 if self._whole else int(cells[-1])
            leaves.refine(found)
            self._work += len(cells) * (last + _LEAF) + (leaves.made - made) * _LEAF + _OVERHEAD

    def _still_open(
        self,
        layer: Layer,
        batch: list[_Task],
        proposals: float = math.inf,
        bisect: bool = True,
        by_cuts: bool = False,
    ) -> Iterator[tuple[_Task, Array, OpenCell | None]]:
        """The tasks that are not closed, each with its usable cells and, if it has several words,
        with hints. The most suspect words of at most so many are replayed on the way."""
        trellis = layer.trellis

        def bounded(tasks: list[_Task]) -> list[tuple[_Task, Array, OpenCell]]:
            cells = np.array([task.cell for task in tasks])
            usable = trellis.paths_of(cells, trellis.padded([task.allowed for task in tasks]))
            if not len(rows := np.flatnonzero(usable.any(axis=1))):
                return []  # a leaf can turn out to have no word
            given = cells[rows], usable[rows], self._budget, bisect, by_cuts
            found = self._read_out.open_cells(layer, *given)
            return [(tasks[rows[cell.row]], usable[rows[cell.row]], cell) for cell in found]

        last = -1 if self._whole else max(task.cell for task in batch)
        size = layer.batch_size(self._budget, last)
        found = for_each(bounded, [batch[k : k + size] for k in range(0, len(batch), size)])
        for rank, (task, row, cell) in enumerate(
            sorted(chain(*found), key=lambda f: f[2].estimate)
        ):
            if task.length > self._longest:
                yield task, row, None
            elif (path := trellis.only_path(row)) is not None:
                if not self._is_right(trellis.spelling(path), thoroughly=True):
                    yield task, row, None
            else:
                if rank < min(self._settings.proposals, proposals):
                    paths = cell.suspects or [trellis.some_path(row)]
                    for letters in {trellis.spelling(path) for path in paths} - self._tried:
                        self._is_right(letters, thoroughly=False)
                yield task, row, cell

    def _is_right(self, letters: Letters, thoroughly: bool) -> bool:
        self._tried.add(letters)
        wrong, doubt = self._replayer.replay(letters, thoroughly)
        if wrong and len(wrong) <= self.safe:
            raise InternalError(f"a closed cell has the word {self._expectation.word(wrong)}")
        if wrong and len(wrong) <= self._longest:
            self.word, self._longest = wrong, len(wrong) - 1
            self._progress(self)
        if doubt and len(letters) <= self.goal:
            self.doubt = len(letters), doubt
        return not wrong and not doubt

    def _advance(self, start: int, safe: int) -> None:
        """Note that the lengths after `start` are closed up to `safe`."""
        if start <= self.safe < safe:
            if self.word is not None and len(self.word) <= safe:
                raise InternalError(f"the cell of {self._expectation.word(self.word)} was closed")
            self.safe = safe
            self._progress(self)
