"""The automaton of a question, unrolled along the positions of a word.

Every word that the question asks about is a path from the root. An edge is called a *cell*: it
stands for one position of all the words whose paths go through it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from starfree.core.caching import cached_property
from starfree.engines.enclosure import _paths
from starfree.engines.enclosure.partitions import Partition
from starfree.models.format.layout import Layout
from starfree.models.graph import Array
from starfree.questions.expectation import OUTSIDE, Expectation
from starfree.runtime.budget import Budget

BOS, EOS = -1, -2  # in place of a letter
# A length, the state before a cell and its letter. It names the same words in every trellis.
Kind: TypeAlias = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Trellis:
    """Arrays with an entry for each cell, in the order of the positions. Node 0 is the root."""

    position: Array  # BOS is at 0, and the first symbol at 1
    letter: Array  # an index into the expectation's letters, or a marker
    state: Array  # of the expectation, before the cell
    source: Array
    target: Array
    wanted: Array  # by cell and output, as in the expectation, where the model is read at the cell

    def __len__(self) -> int:
        return len(self.position)

    @cached_property
    def nodes(self) -> int:
        return int(self.target.max(initial=0)) + 1

    @cached_property
    def length(self) -> Array:
        """Of the words that end with each cell."""
        result: Array = self.position - (self.letter == EOS)
        return result

    @cached_property
    def kinds(self) -> list[Kind]:
        return list(zip(*(c.tolist() for c in (self.length, self.state, self.letter)), strict=True))

    def select(self, cells: Array) -> Trellis:
        """These cells, which must be in order. One that is given twice becomes parallel edges."""
        columns = self.position, self.letter, self.state, self.source, self.target, self.wanted
        return Trellis(*(column[cells] for column in columns))

    def asking(self, asked: Array) -> Trellis:
        """The cells on the way to those that are `asked`. Nothing is wanted of the others."""
        wanted = self.wanted * asked[:, None]
        needed, reached = np.count_nonzero(wanted, axis=1) > 0, np.zeros(self.nodes, bool)
        for cells in reversed(list(self.by_position())):
            needed[cells] |= reached[self.target[cells]]
            reached[self.source[cells][needed[cells]]] = True
        return replace(self, wanted=wanted).select(np.flatnonzero(needed))

    def by_position(self) -> Iterator[slice]:
        edges = [0, *(np.flatnonzero(np.diff(self.position)) + 1).tolist(), len(self)]
        return map(slice, edges, edges[1:])

    def leading_to(self, cells: Array, allowed: Array | None = None) -> Array:
        """For each of these cells, a row that marks the cells of all paths that end with it.

        `allowed` has a row for each too, and narrows the paths. Rows stop at the last given cell.
        """
        size = int(cells.max()) + 1
        usable = np.ones((len(cells), size), bool) if allowed is None else allowed[:, :size].copy()
        _paths.connect(self.source, self.target, self.nodes, cells, usable.view(np.uint8))
        return usable

    def some_path(self, usable: Array) -> Array:
        """A path through a row of `leading_to`."""
        cells = np.flatnonzero(usable)
        entering = dict(zip(self.target[cells].tolist(), cells.tolist(), strict=True))
        path = [cells[-1]]
        while node := self.source[path[-1]]:
            path.append(entering[node])
        return np.array(path)

    def only_path(self, usable: Array) -> Array | None:
        """A path through a row of `leading_to`, if all of them spell the same word."""
        cells = np.flatnonzero(usable)
        steps, changes = np.diff(self.position[cells]) != 0, np.diff(self.letter[cells]) != 0
        return None if (changes & ~steps).any() else cells[np.append(True, steps)]

    def spelling(self, path: Array) -> tuple[int, ...]:
        """The letters of the word along a path, whose cells may be in any order, or -1."""
        letters = self.letter[np.sort(path[path >= 0])]
        return tuple(letters[letters >= 0].tolist())


def unroll(
    expectation: Expectation, layout: Layout, longest: int, partition: Partition, budget: Budget
) -> Trellis:
    """The trellis of the non-empty words of up to `longest` symbols."""
    nothing = np.zeros((1, len(expectation.outcomes)), np.int8)
    columns: list[tuple[Array, ...]] = []
    read_at_eos = layout.eos and expectation.positions is None

    def append(position: int, *parts: Array | int, wanted: Array) -> None:
        arrays = np.broadcast_arrays(position, *parts)
        columns.append((*arrays, np.broadcast_to(wanted, (len(arrays[0]), nothing.shape[1]))))

    append(0, np.full(int(layout.bos), BOS), 0, 0, 1, wanted=nothing)
    nodes, states, count = np.array([int(layout.bos)]), np.array([0]), 2
    for position in range(1, longest + 1):
        budget.check(64 * len(states) * len(expectation.letters))
        parents, letters = np.nonzero(expectation.successor[states] != OUTSIDE)
        if not len(parents):
            break
        reached = expectation.successor[states[parents], letters]
        groups = partition(position, parents, letters, reached)
        wanted = nothing if read_at_eos else expectation.wanted[reached]
        append(position, letters, states[parents], nodes[parents], count + groups, wanted=wanted)
        states = np.empty(groups.max() + 1, np.int64)
        states[groups] = reached
        assert (states[groups] == reached).all()
        nodes, count = count + np.arange(len(states)), count + len(states)
        if read_at_eos:
            ends = nodes + len(nodes)
            append(position + 1, EOS, states, nodes, ends, wanted=expectation.wanted[states])
            count += len(nodes)
    return Trellis(*map(np.concatenate, zip(*columns, strict=True)))
