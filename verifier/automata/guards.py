"""The edges of a DFA with their guards: the sets of letters on which they are taken.

With n propositions there are 2^n letters, so a guard is a BDD, and letters are never listed.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from typing import TypeAlias

from starfree.automata.dfa import Dfa
from starfree.runtime.budget import Budget

NO_LETTER, ANY_LETTER = ~0, ~1  # the leaves of a guard

TrueTracks: TypeAlias = tuple[int, ...]  # the tracks that are true


class Guards:
    """A DFA's diagrams, and guards that share nodes with them. A guard's leaves are `NO_LETTER` and
    `ANY_LETTER`.
    """

    def __init__(self, dfa: Dfa, budget: Budget) -> None:
        self.tracks = dfa.tracks
        self.budget = budget
        self.nodes, self.roots, outputs = dfa.automaton.parts()
        self.accepts = list(map(bool, outputs))
        self._index = {node: ref for ref, node in enumerate(self.nodes)}
        self._edges: dict[int, dict[int, int]] = {}
        self._negations = {NO_LETTER: ANY_LETTER, ANY_LETTER: NO_LETTER}

    def node(self, track: int, low: int, high: int) -> int:
        if low == high:
            return low
        ref = self._index.setdefault((track, low, high), len(self.nodes))
        if ref == len(self.nodes):
            self.nodes.append((track, low, high))
        return ref

    def below(self, root: int, known: Container[int] = ()) -> list[int]:
        """The refs that can be reached without passing a known one, children first."""
        seen, stack = set(), [root]
        while stack:
            self.budget.tick()
            ref = stack.pop()
            if ref not in seen and ref not in known:
                seen.add(ref)
                stack += self.nodes[ref][1:] if ref >= 0 else ()
        return sorted(seen)

    def mapped(self, root: int, images: dict[int, int], leaf: Callable[[int], int] = int) -> int:
        """The diagram with some refs, and then its other leaves, replaced. `images` is extended."""
        for ref in self.below(root, images):
            if ref < 0:
                images[ref] = leaf(ref)
            else:
                track, low, high = self.nodes[ref]
                images[ref] = self.node(track, images[low], images[high])
        return images[root]

    def negation(self, guard: int) -> int:
        return self.mapped(guard, self._negations)

    def leaving(self, state: int, states: Container[int]) -> int:
        """The letters that lead from a state to none of these."""
        return self.mapped(
            self.roots[state], {}, lambda leaf: NO_LETTER if ~leaf in states else ANY_LETTER
        )

    def successors(self, state: int) -> list[int]:
        return [~ref for ref in reversed(self.below(self.roots[state])) if ref < 0]

    def edges(self, state: int) -> dict[int, int]:
        """The guard of each successor."""
        root = self.roots[state]
        for ref in () if root in self._edges else self.below(root, self._edges):
            if ref < 0:
                self._edges[ref] = {~ref: ANY_LETTER}
                continue
            self.budget.check()
            track, low, high = self.nodes[ref]
            lows, highs = self._edges[low], self._edges[high]
            self._edges[ref] = {
                target: self.node(track, lows.get(target, NO_LETTER), highs.get(target, NO_LETTER))
                for target in lows | highs
            }
        return self._edges[root]

    def classes(
        self, refs: Iterable[int], seen: set[tuple[int, ...]] | None = None
    ) -> dict[tuple[int, ...], TrueTracks]:
        """One letter for each tuple of leaves that a letter can reach in these diagrams.

        Calls that share `seen` skip the tuples that an earlier one found.
        """
        nodes, found = self.nodes, {}
        seen = set() if seen is None else seen
        stack: list[tuple[tuple[int, ...], TrueTracks]] = [(tuple(refs), ())]
        while stack:
            here, letter = stack.pop()
            if here in seen:
                continue
            self.budget.check()
            seen.add(here)
            track = min((nodes[ref][0] for ref in here if ref >= 0), default=None)
            if track is None:
                found[here] = letter
                continue
            for side, spelled in ((2, (*letter, track)), (1, letter)):
                step = (nodes[r][side] if r >= 0 and nodes[r][0] == track else r for r in here)
                stack.append((tuple(step), spelled))
        return found

    def moves(self, states: Iterable[int]) -> dict[tuple[int, ...], TrueTracks]:
        """Where one letter can take these states together, with such a letter."""
        classes = self.classes(self.roots[state] for state in states)
        return {tuple(~leaf for leaf in leaves): letter for leaves, letter in classes.items()}

    def follow(self, state: int, word: Iterable[TrueTracks]) -> int:
        """The state that a word leads to."""
        for letter in word:
            self.budget.tick()
            ref = self.roots[state]
            while ref >= 0:
                track, low, high = self.nodes[ref]
                ref = high if track in letter else low
            state = ~ref
        return state

    def by_symbol(self, guard: int) -> dict[int, list[str]]:
        """Guards that test only propositions, each with the symbols that it goes with."""
        groups: dict[int, list[str]] = {}
        for symbol, ref in self.tracks.cofactors(self.nodes, guard).items():
            self.budget.tick()
            if ref != NO_LETTER:
                groups.setdefault(ref, []).append(symbol)
        return groups
