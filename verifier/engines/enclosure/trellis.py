"""The automaton of a question, unrolled along the positions of a word.

Every word that the question asks about is a path from the root. An edge is called a *cell*: it
stands for one position of all the words whose paths go through it.

In a causal model a cell depends only on the path up to it, so one trellis serves all lengths. A
model that looks ahead gets a trellis of *whole words* for each length and each wanted answer.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from starfree.core.caching import cached_property
from starfree.engines.enclosure import _lattice, _paths
from starfree.engines.enclosure.partitions import Partition
from starfree.models.format.layout import Layout
from starfree.models.graph import Array
from starfree.questions.expectation import OUTSIDE, Expectation
from starfree.runtime.budget import Budget

BOS, EOS = -1, -2  # in place of a letter
# A length, the state before a cell, its letter and what is wanted there. It names the same words
# in every trellis.
Kind: TypeAlias = tuple[int, int, int, bytes]


class Lattice(NamedTuple):
    """The nodes of a trellis, split by the sum of some whole numbers along the prefix.

    A prefix is at the *point* of its node and its sum, and a cell is a *bundle* of edges, one for
    each sum before it. Where parallel cells each have only a part of one bundle, a path cannot take
    whichever it likes at every position, since its sum moves by small steps.
    """

    bundles: Array  # by cell: the first edge's source and target, and how many follow in step
    points: int


@dataclass(frozen=True, eq=False)
class Trellis:
    """Arrays with an entry for each cell, in the order of the positions. Node 0 is the root."""

    position: Array  # BOS is at 0, and the first symbol at 1
    letter: Array  # an index into the expectation's letters, or a marker
    state: Array  # of the expectation, before the cell
    source: Array
    target: Array
    wanted: Array  # by cell and output, as in the expectation, where the model is read at the cell
    whole: int | None = None  # the length of all its words, if they are whole and end in one node
    lattice: Lattice | None = None  # whose paths are then the only ones

    def __len__(self) -> int:
        return len(self.position)

    @cached_property
    def nodes(self) -> int:
        return int(self.target.max(initial=0)) + 1

    @cached_property
    def length(self) -> Array:
        """Of the words that are read at each cell."""
        result: Array = self.position - (self.letter == EOS)
        return result if self.whole is None else np.full(len(self), self.whole)

    @property
    def asked(self) -> Array:
        """By cell: whether anything is wanted there."""
        return np.asarray(self.wanted.any(axis=1))

    @property
    def places(self) -> Array:
        """Of the cells in the model's sequence. Every path starts at the first position."""
        result: Array = self.position - self.position[0]
        return result

    @cached_property
    def kinds(self) -> list[Kind]:
        numbers = (column.tolist() for column in (self.length, self.state, self.letter))
        return list(zip(*numbers, map(bytes, self.wanted), strict=True))

    def select(self, cells: Array) -> Trellis:
        """These cells, which must be in order. One that is given twice becomes parallel edges."""
        columns = self.position, self.letter, self.state, self.source, self.target, self.wanted
        position, letter, state, source, target, wanted = (column[cells] for column in columns)
        lattice = self.lattice and self.lattice._replace(bundles=self.lattice.bundles[cells])
        return Trellis(position, letter, state, source, target, wanted, self.whole, lattice)

    def summing(self, steps: Array) -> Trellis:
        """The same words, with the lattice of these whole numbers by cell."""
        assert self.whole is None
        least, most = np.full((2, self.nodes), [[np.inf], [-np.inf]])
        least[0] = most[0] = 0
        for cells in self.by_position():
            sources, targets = self.source[cells], self.target[cells]
            np.minimum.at(least, targets, least[sources] + steps[cells])
            np.maximum.at(most, targets, most[sources] + steps[cells])
        counts = np.maximum(most - least + 1, 0)
        first = counts.cumsum() - counts  # each node's point for its least sum
        into = first[self.target] + least[self.source] + steps - least[self.target]
        bundles = np.column_stack([first[self.source], into, counts[self.source]])
        return replace(self, lattice=Lattice(bundles.astype(np.int64), int(counts.sum())))

    def asking(self, asked: Array) -> Trellis:
        """The cells on the way to those that are `asked`. Nothing is wanted of the others."""
        wanted = self.wanted * asked[:, None]
        if self.whole is not None:
            return replace(self, wanted=wanted).select(np.arange(len(self) * wanted.any()))
        needed, reached = np.count_nonzero(wanted, axis=1) > 0, np.zeros(self.nodes, bool)
        for cells in reversed(list(self.by_position())):
            needed[cells] |= reached[self.target[cells]]
            reached[self.source[cells][needed[cells]]] = True
        return replace(self, wanted=wanted).select(np.flatnonzero(needed))

    def whole_words(self, length: int, read_first: bool) -> Iterator[Trellis]:
        """The words of this length, apart by what is wanted of them."""
        ends = (self.length == length) & self.asked
        for answer in np.unique(self.wanted[ends], axis=0):
            part = self.asking(ends & (self.wanted == answer).all(axis=1))
            first, last = (part.position == part.position[k] for k in (0, -1))
            target = np.where(last, part.target[-1], part.target)
            wanted = answer * (first if read_first else last)[:, None]
            yield replace(part, target=target, wanted=wanted, whole=length)

    def by_position(self) -> Iterator[slice]:
        edges = [0, *(np.flatnonzero(np.diff(self.position)) + 1).tolist(), len(self)]
        return map(slice, edges, edges[1:])

    def paths_of(self, cells: Array, allowed: Array | None = None) -> Array:
        """For each of these cells, a row that marks the cells of all paths that it depends on.

        Those end with it or, with whole words, go through it. `allowed` has a row for each too, and
        narrows the paths. Rows stop where no path goes further.
        """
        lasts = cells if self.whole is None else np.full(len(cells), len(self) - 1)
        size, ends = int(lasts.max()) + 1, self.target[lasts]
        usable = np.ones((len(cells), size), bool) if allowed is None else allowed[:, :size].copy()
        graph = self.source, self.target, self.position, self.nodes
        _paths.connect(*graph, cells, ends, usable.view(np.uint8))
        if self.lattice:
            _lattice.connect(*self.lattice, usable.view(np.uint8))
        return usable

    def padded(self, rows: Sequence[Array | None]) -> Array:
        """Rows of `allowed` cells, of any lengths, as one array. None allows all."""
        allowed = np.ones((len(rows), len(self)), bool)
        for row, own in zip(allowed, rows, strict=True):
            if own is not None:
                row[: len(own)] = own
        return allowed

    def some_path(self, usable: Array) -> Array:
        """A path through a row of `paths_of`."""
        cells = np.flatnonzero(usable)
        entering = dict(zip(self.target[cells].tolist(), cells.tolist(), strict=True))
        path = [cells[-1]]
        while node := self.source[path[-1]]:
            path.append(entering[node])
        return np.array(path)

    def only_path(self, usable: Array) -> Array | None:
        """A path through a row of `paths_of`, if all of them spell the same word."""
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
    place, letter, state, source, target, wanted = map(np.concatenate, zip(*columns, strict=True))
    return Trellis(place, letter, state, source, target, wanted)
