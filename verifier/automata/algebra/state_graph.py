"""The graph of a minimal DFA and that of its pairs of states, on which the classes are tested.

The monoid can be exponentially larger. The classes speak of its idempotents, and an idempotent that
fixes two states is a cycle through that pair.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from operator import add
from typing import TypeAlias

from starfree.automata.algebra.patterns import Pattern, Repeat, Separation
from starfree.automata.dfa import Dfa
from starfree.automata.explicit import ExplicitDfa, Letter, letters_of
from starfree.automata.graphs import strong_components
from starfree.automata.guards import Guards
from starfree.core.caching import cached_property
from starfree.runtime.budget import Budget

Pair: TypeAlias = tuple[int, int]

_BYTES_PER_PAIR, _BYTES_PER_EDGE = 400, 40  # while the components of the pairs are found


class StateGraph:
    """A complete minimal DFA that starts in state 0. `rows` has the next state by letter."""

    def __init__(self, rows: Sequence[Sequence[int]], accepts: Sequence[bool], budget: Budget):
        self.rows, self.accepts, self.budget = rows, accepts, budget
        self.letters = range(len(rows[0]))
        # The strongly connected components, each before those that it leads to.
        self.components = strong_components([0], lambda state: set(rows[state]), budget)
        self.component = {s: k for k, states in enumerate(self.components) for s in states}
        self._cycles: dict[Pair, list[list[Pair]]] = {}

    @staticmethod
    def of(dfa: Dfa, budget: Budget) -> tuple[StateGraph, list[Letter]]:
        """Letters that do the same share a column. The list has the least letter of each."""
        guards = Guards(dfa, budget)
        moves = guards.moves(range(dfa.states))
        word = dfa.tracks.word(moves.values())
        graph = StateGraph(list(zip(*moves, strict=True)), guards.accepts, budget)
        return graph, list(map(Letter, word.symbols, word.props))

    @staticmethod
    def listed(dfa: Dfa, budget: Budget) -> tuple[StateGraph, list[list[Letter]]]:
        """As `of`, with all the letters of each column."""
        letters = letters_of(dfa.tracks.signature, budget)
        table, columns = ExplicitDfa.of(dfa, letters, budget), dict[tuple[int, ...], list[Letter]]()
        for letter, column in zip(letters, zip(*table.rows, strict=True), strict=True):
            columns.setdefault(column, []).append(letter)
        accepts = [state in table.final for state in range(dfa.states)]
        return StateGraph(list(zip(*columns, strict=True)), accepts, budget), list(columns.values())

    @cached_property
    def neutral(self) -> list[int]:
        """The letters that change no state."""
        return [a for a in self.letters if all(row[a] == s for s, row in enumerate(self.rows))]

    @cached_property
    def tier(self) -> tuple[StateGraph, list[int]]:
        """The DFA without its neutral letters, which is still minimal, and the letters it keeps."""
        kept = sorted(set(self.letters).difference(self.neutral))
        rows = [[row[a] for a in kept] for row in self.rows]
        return StateGraph(rows, self.accepts, self.budget), kept

    def is_sink(self, state: int) -> bool:
        return all(target == state for target in self.rows[state])

    @cached_property
    def _reached(self) -> list[int]:
        """For each component, those that it leads to and itself, as bits."""
        self.budget.check(len(self.components) ** 2 // 8)
        reached = [1 << k for k in range(len(self.components))]
        for k in reversed(range(len(reached))):
            self.budget.tick()
            for other in {self.component[t] for s in self.components[k] for t in self.rows[s]}:
                reached[k] |= reached[other]
        return reached

    def reaches(self, state: int, target: int) -> bool:
        return bool(self._reached[self.component[state]] >> self.component[target] & 1)

    @cached_property
    def looping(self) -> list[int]:
        """The components that have a cycle."""
        numbered = enumerate(self.components)
        return [k for k, (s, *others) in numbered if others or s in self.rows[s]]

    def cycles(self, one: int, other: int) -> list[list[Pair]]:
        """The pairs of states from two components that some word fixes, by their own components."""
        if (one, other) not in self._cycles:
            self._cycles[one, other] = self._find_cycles(one, other)
        return self._cycles[one, other]

    def _find_cycles(self, one: int, other: int) -> list[list[Pair]]:
        firsts, seconds, size = self.components[one], self.components[other], len(self.rows)
        self.budget.tick()
        if len(firsts) == len(seconds) == 1:
            pair = firsts[0], seconds[0]
            return [[pair]] if pair in self.steps(pair) else []
        each = _BYTES_PER_PAIR + _BYTES_PER_EDGE * len(self.letters)
        self.budget.check(len(firsts) * len(seconds) * each)

        def inner(state: int, weight: int) -> list[int]:
            """A pair is a number of two digits, and negative if it has left its components."""
            own = self.component[state]
            return [
                t * weight if self.component[t] == own else -size * size for t in self.rows[state]
            ]

        high, low = {p: inner(p, size) for p in firsts}, {q: inner(q, 1) for q in seconds}

        def onward(pair: int) -> list[int]:
            targets = sorted(set(map(add, high[pair // size], low[pair % size])))
            return targets[bisect_left(targets, 0) :]

        pairs = (p * size + q for p in firsts for q in seconds)
        found = strong_components(pairs, onward, self.budget)
        cyclic = (part for part in found if len(part) > 1 or part[0] in onward(part[0]))
        return [[divmod(pair, size) for pair in part] for part in cyclic]

    def twins(self) -> Iterator[list[Pair]]:
        """Cycles through pairs of different states of one component.

        Some cycles of single letters come first. They often settle a question, and are cheap.
        """
        for letter in self.letters:
            self.budget.check()
            image = [row[letter] for row in self.rows]
            first: dict[int, int] = {}  # of each component, among the states on the letter's cycles
            for q in sorted(set(stable_power(image))):
                if (p := first.setdefault(self.component[q], q)) != q:
                    cycle = [(p, image[p]) if image[p] != p else (p, q)]
                    while (step := (image[cycle[-1][0]], image[cycle[-1][1]])) != cycle[0]:
                        cycle.append(step)
                    yield cycle
                    break
        for k in self.looping:
            yield from (cycle for cycle in self.cycles(k, k) if cycle[0][0] != cycle[0][1])

    def distinct_cycles(self) -> Iterator[list[Pair]]:
        """The `twins`, and then the cycles through a component and a later one."""
        yield from self.twins()
        for one, other in combinations(self.looping, 2):
            yield from self.cycles(one, other)

    def steps(self, pair: Pair) -> list[Pair]:
        """Where each letter takes both states."""
        return list(zip(self.rows[pair[0]], self.rows[pair[1]], strict=True))

    def search(
        self,
        starts: Iterable[Pair],
        is_goal: Callable[[Pair], bool],
        goes_on: Callable[[Pair], bool] = lambda _: True,
    ) -> tuple[Pair, list[int]] | None:
        """A start, and a shortest word that takes it to a goal through pairs that go on."""
        parents: dict[Pair, Pair | None] = dict.fromkeys(starts)
        queue = list(parents)
        for pair in queue:
            self.budget.tick()
            if is_goal(pair):
                word = []
                while parent := parents[pair]:
                    word.append(self.steps(parent).index(pair))
                    pair = parent
                return pair, word[::-1]
            if goes_on(pair):
                fresh = [t for t in dict.fromkeys(self.steps(pair)) if t not in parents]
                parents.update(dict.fromkeys(fresh, pair))
                queue += fresh
        return None

    def word_to(self, start: Pair, is_goal: Callable[[Pair], bool]) -> list[int]:
        """A shortest word to a goal that is known to be within reach."""
        found = self.search([start], is_goal)
        assert found is not None
        return found[1]

    def path(self, state: int, target: int) -> list[int]:
        return self.word_to((state, state), (target, target).__eq__)

    def loop(self, pair: Pair) -> Repeat:
        """Copies of a shortest word that fixes a pair on a cycle."""
        word = self.word_to(pair, lambda last: pair in self.steps(last))
        last = self.follow(pair[0], word), self.follow(pair[1], word)
        return Repeat([*word, self.steps(last).index(pair)])

    def follow(self, state: int, word: Iterable[int]) -> int:
        for letter in word:
            state = self.rows[state][letter]
        return state

    def settle(self, state: int, pattern: Pattern) -> tuple[int, int]:
        """The state that a pattern leads to for every large n, and the least such n."""
        least = 1
        for part in pattern:
            if not isinstance(part, Repeat):
                state = self.rows[state][part]
                continue
            for copies in range(len(self.rows)):
                self.budget.tick()
                before, (state, inner) = state, self.settle(state, part.body)
                least = max(least, copies, inner)
                if state == before:
                    break
        return state, least

    def separation(self, state: int, one: Pattern, other: Pattern) -> Separation:
        """Two patterns that lead from a state to different ones, with a prefix and a suffix."""
        (p, m), (q, n) = self.settle(state, one), self.settle(state, other)
        suffix = self.word_to((p, q), lambda at: self.accepts[at[0]] != self.accepts[at[1]])
        if not self.accepts[self.follow(p, suffix)]:
            one, other = other, one
        prefix = self.path(0, state)
        return Separation([[*prefix, *one, *suffix]], [*prefix, *other, *suffix], max(m, n))


def stable_power(image: list[int]) -> list[int]:
    """A power of a map on the states that takes each one onto a cycle."""
    for _ in range(len(image).bit_length()):
        image = [image[state] for state in image]
    return image
