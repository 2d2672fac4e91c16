"""What a minimal DFA counts.

A *counter* is a word that permutes some states in a cycle. A language is star-free when its DFA has
none (Schützenberger; McNaughton and Papert). It is in AC⁰ when, for some modulus, no counter's
length is a multiple of it (Barrington, Compton, Straubing and Thérien). A counter lies within one
strongly connected component, so each is searched by itself, with its own classes of letters.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from starfree.automata.algebra.cascade import OUTSIDE, Cascade, Permutation
from starfree.automata.graphs import reachable, shortest_path, strong_components
from starfree.automata.guards import Guards, TrueTracks
from starfree.core.caching import cached_property


class CounterWord(NamedTuple):
    """A word, `loop`, that takes each state of the cycle to the next.

    A `filler` is a word of the same length that moves none of them. If there is one, the position
    does not tell how far the cycle has turned, so the language is not even in AC⁰.
    """

    cycle: list[int]
    loop: list[TrueTracks]
    filler: list[TrueTracks] | None = None


class Components:
    """The strongly connected components of a DFA, each before those that it leads to."""

    def __init__(self, guards: Guards) -> None:
        self.guards = guards
        self._successors = list(map(guards.successors, range(len(guards.roots))))
        found = strong_components([0], self._successors.__getitem__, guards.budget)
        self._all = [Component(self, states) for states in found]
        self._of = {state: component for component in self._all for state in component.states}
        self._arrivals: dict[int, dict[Component, set[tuple[int, int]]]] = {}

    def __iter__(self) -> Iterator[Component]:
        return iter(self._all)

    def arrivals(self, modulus: int) -> dict[Component, set[tuple[int, int]]]:
        """The states at which a run can enter each component, with its length by the modulus."""

        def onward(pair: tuple[int, int]) -> list[tuple[int, int]]:
            return [(target, (pair[1] + 1) % modulus) for target in self._successors[pair[0]]]

        if modulus not in self._arrivals:
            found = self._arrivals[modulus] = {self._all[0]: {(0, 0)}}
            for (state, _), targets in reachable([(0, 0)], onward, self.guards.budget).items():
                for target, phase in targets:
                    if self._of[target] is not self._of[state]:
                        found.setdefault(self._of[target], set()).add((target, phase))
        return self._arrivals[modulus]


class Component:
    """One strongly connected component, and the search for its counters."""

    def __init__(self, whole: Components, states: list[int]) -> None:
        self.states = states
        self.modulus = 1  # the least one that the counters so far allow
        self._whole = whole
        self._guards = whole.guards

    @cached_property
    def _classes(self) -> dict[tuple[int, ...], TrueTracks]:
        """The letters, told apart only by what they do within the component."""
        guards, own = self._guards, set(self.states)
        images: dict[int, int] = {}
        return guards.classes(
            guards.mapped(
                guards.roots[s], images, lambda leaf: leaf if ~leaf in own else ~len(guards.roots)
            )
            for s in self.states
        )

    @cached_property
    def maps(self) -> list[dict[int, int]]:
        """For each class of letters, where it takes the states that it keeps in the component."""
        outside = ~len(self._guards.roots)
        return [
            {s: ~leaf for s, leaf in zip(self.states, leaves, strict=True) if leaf != outside}
            for leaves in self._classes
        ]

    def cascade(self) -> Cascade:
        arrivals = self._whole.arrivals(self.modulus)[self]
        return Cascade(self.maps, arrivals, self.modulus, self._guards.budget)

    def counters(self) -> Iterator[CounterWord]:
        """Raise the modulus until no counter is left, or the last one has a filler."""
        while len(self.states) > 1 and (found := self._of_one_letter() or self._of_cascade()):
            yield CounterWord(found.cycle, self._spelled(found.word))
            if unavoidable := self._outgrow(found):
                yield unavoidable
                return

    def _of_one_letter(self) -> Permutation | None:
        """A shortest cycle of a letter. Most DFAs have one, and a huge cascade."""
        cycles = []
        for letter, row in enumerate(self.maps if self.modulus == 1 else ()):
            self._guards.budget.check()
            seen: set[int] = set()
            for start in row:
                state, walk = start, []
                while state in row and state not in seen:
                    seen.add(state)
                    walk.append(state)
                    state = row[state]
                if state in walk[:-1]:
                    cycles.append(Permutation(cycle=walk[walk.index(state) :], word=[letter]))
        return min(cycles, key=lambda found: len(found.cycle), default=None)

    def _of_cascade(self) -> Permutation | None:
        cascade = self.cascade()
        for _ in cascade.levels():
            pass
        return cascade.counter

    def _spelled(self, word: list[int]) -> list[TrueTracks]:
        letters = list(self._classes.values())
        return [letters[number] for number in word]

    def _outgrow(self, counter: Permutation) -> CounterWord | None:
        """Raise the modulus past a counter, or show that no modulus would do.

        A power v of the word has a prime period p. Let m be the least power of p that does not
        divide its length. Every modulus that m does not divide leaves some power of v a counter. If
        a word z fixes the cycle and m does not divide its length, then a power of z is as long as a
        power of v that is still a counter.
        """
        period = len(counter.cycle)
        prime = next(p for p in range(2, period + 1) if period % p == 0)
        loop, cycle = counter.word * (period // prime), tuple(counter.cycle[:: period // prime])
        needed = prime
        while len(loop) % needed == 0:
            needed *= prime

        def onward(
            at: tuple[tuple[int, ...], int],
        ) -> Iterator[tuple[tuple[tuple[int, ...], int], int]]:
            for letter, row in enumerate(self.maps):
                moved = tuple(row.get(state, OUTSIDE) for state in at[0])
                if OUTSIDE not in moved and len(set(moved)) == len(moved):
                    yield (moved, (at[1] + 1) % needed), letter

        def fixes(states: tuple[int, ...]) -> list[int] | None:
            return shortest_path(
                (states, 0), onward, lambda at: at[0] == states and at[1] > 0, self._guards.budget
            )

        fixing = fixes(cycle[:1]) and fixes(cycle)  # one state is quicker, and often settles it
        if not fixing:
            self.modulus = math.lcm(self.modulus, needed)
            return None
        length = math.lcm(len(loop), len(fixing))
        turns = length // len(loop)
        return CounterWord(
            [cycle[k * turns % prime] for k in range(prime)],
            self._spelled(loop) * turns,
            self._spelled(fixing) * (length // len(fixing)),
        )
