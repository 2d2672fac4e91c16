"""Words that bring out what a language depends on: short ones, pumped ones, and near misses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, count, permutations, product
from random import Random
from typing import TypeAlias

from starfree.automata.algebra.state_graph import Pair, StateGraph

Letters: TypeAlias = tuple[int, ...]

_PAIRED = 100  # states of a component whose pairs are looked at
_TRIES = 12  # changes to a word, in the search for near misses


class TellingWords:
    """The same DFA always gives the same words."""

    def __init__(self, graph: StateGraph) -> None:
        self._graph, self._rng = graph, Random(0)
        self._path = cache(graph.path)
        # A walk that could go elsewhere takes no step into a sink, where nothing more happens.
        sinks = set(filter(graph.is_sink, range(len(graph.rows))))
        self._cyclic = [c for k in graph.looping if (c := graph.components[k])[0] not in sinks]
        self._final = [state for state, accepts in enumerate(graph.accepts) if accepts]
        self._open = [[a for a in graph.letters if row[a] not in sinks] for row in graph.rows]

    def verdict(self, word: Letters) -> bool:
        return self._graph.accepts[self._graph.follow(0, word)]

    def short(self) -> Iterator[Letters]:
        """All non-empty words, in order."""
        for length in count(1):
            yield from product(self._graph.letters, repeat=length)

    def pumped(self, nesting: int, copies: int) -> Letters:
        """A walk with loops inside loops, so many deep, each taken up to so many times."""
        word = self._walk(0, nesting, copies)
        return (*word, *self._ending(self._graph.follow(0, word)))

    def padded(self, nesting: int, copies: int) -> tuple[Letters, range]:
        """A pumped loop with so many copies on either side, and where in the word it stands."""
        graph, rng = self._graph, self._rng
        now = state = rng.choice(rng.choice(self._cyclic)) if self._cyclic else 0
        loop, spacer, pieces = list[int](), list[int](), rng.choice((1, 2, 4, 8))
        if nesting <= 1 and (twins := self._twins(graph.component[state])):
            cycle = rng.choice(twins)
            pair = rng.choice(cycle)
            now, state, spacer, pieces = pair[0], pair[0], self._spacer(pair, set(cycle)), 24
        for _ in range(pieces):
            piece = self._walk(now, 1, 1) + spacer if spacer else self._walk(now, nesting, copies)
            if graph.reaches(after := graph.follow(now, piece), state):
                loop, now = loop + piece, after
        loop += self._path(now, state) + spacer
        before = (*self._path(0, state), *loop * copies)
        middle = range(len(before), len(before) + len(loop) + 1)
        return (*before, *loop * (copies + 1), *self._ending(state)), middle

    def _twins(self, component: int) -> list[list[Pair]]:
        """The cycles on which two states of a small component stay apart."""
        small = len(self._graph.components[component]) <= _PAIRED
        cycles = self._graph.cycles(component, component) if small else []
        return [cycle for cycle in cycles if cycle[0][0] != cycle[0][1]]

    def _spacer(self, pair: Pair, cycle: set[Pair]) -> list[int]:
        """A word that fixes both states, and so hides from its neighbours which one holds."""
        word, now = list[int](), pair
        for _ in range(self._rng.randint(2, 10)):
            steps = self._graph.steps(now)
            word.append(self._rng.choice([a for a, step in enumerate(steps) if step in cycle]))
            now = steps[word[-1]]
        return word + self._graph.word_to(now, pair.__eq__)

    def _ending(self, state: int) -> list[int]:
        """Mostly a way to acceptance, as few words are accepted by chance."""
        ends = [final for final in self._final if self._graph.reaches(state, final)]
        return (
            self._path(state, self._rng.choice(ends)) if ends and self._rng.random() < 0.75 else []
        )

    def _walk(self, state: int, nesting: int, copies: int) -> list[int]:
        graph, rng, word = self._graph, self._rng, list[int]()
        if not nesting:
            return [rng.choice(self._open[state] or graph.letters)]
        for _ in range(rng.randint(1, 4)):
            piece = self._walk(state, rng.choice((0, nesting - 1, nesting - 1)), copies)
            after = graph.follow(state, piece)
            if graph.component[after] == graph.component[state] and rng.random() < 0.6:
                piece, after = (piece + self._path(after, state)) * rng.randint(1, copies), state
            word += piece
            state = after
        return word

    def near_misses(self, word: Letters, places: range) -> Iterator[Letters]:
        """Non-empty words with the other verdict, which differ from it at one of the places."""
        rng, verdict = self._rng, self.verdict(word)
        for _ in range(_TRIES):
            self._graph.budget.tick()
            start = rng.choice(places)
            factor = word[start : start + rng.choice((1, 1, 2, 3, 4, 6))]
            letter = (rng.choice(self._graph.letters),)
            middle = rng.choice(
                [(), factor * 2, factor[::-1], letter + factor, letter + factor[1:]]
            )
            changed = word[:start] + middle + word[start + len(factor) :]
            if changed and self.verdict(changed) != verdict:
                yield changed

    def splices(self, word: Letters, places: range, looks: Sequence[int]) -> Iterator[Letters]:
        """As `near_misses`, by joining two places that look alike and have different states."""
        rows, alike = self._graph.rows, defaultdict[Letters, dict[int, int]](dict)
        states = list(accumulate(word, lambda state, letter: rows[state][letter], initial=0))
        for place in places:
            alike[tuple(looks[max(place - 1, 0) : place + 1])][states[place]] = place
        joints = [joint for found in alike.values() for joint in permutations(found.values(), 2)]
        for end, start in self._rng.sample(joints, min(len(joints), _TRIES)):
            changed = word[:end] + word[start:]
            if changed and self.verdict(changed) != self._graph.accepts[states[-1]]:
                yield changed
