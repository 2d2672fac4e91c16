"""Counts the words of each length that a DFA accepts, and draws from them uniformly.

The work is done on the DFA's decision diagrams, so that propositions are never enumerated.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, compress
from operator import lshift
from random import Random

from starfree.automata.dfa import Dfa
from starfree.automata.explicit import Letter, reaching
from starfree.runtime.budget import Budget

_BITS_PER_STATE = 2**22  # for the mantissas of its counts, over all lengths
_LEAST_PRECISION = 60  # bits. An attempt fails with about the length over 2 to this power.
_KEPT_LENGTHS = 2048  # whose weights one draw leaves for the next


class WordGraph:
    """A DFA's transitions, arranged for following, counting and drawing words."""

    def __init__(self, dfa: Dfa, budget: Budget) -> None:
        self.dfa = dfa
        self.final = frozenset(dfa.accepting)
        self.budget = budget
        self.edges = []  # by state and symbol: a diagram over the propositions
        for state in range(dfa.states):
            budget.tick()
            self.edges.append(dfa.successors(state))

    def states_along(self, word: Sequence[Letter]) -> list[int]:
        """The state after each prefix, starting with the empty one."""
        states = [0]
        for symbol, props in word:
            self.budget.tick()
            true = {self.dfa.tracks.of_prop[prop] for prop in props}
            states.append(self.dfa.leaf(self.edges[states[-1]][symbol], true))
        return states

    def continuations(self) -> list[tuple[str, ...]]:
        """For each state, the symbols after which a word can still be accepted, and then `EOS` if
        the state accepts. The DFA has no propositions."""
        rows = [[~leaf for leaf in edges.values()] for edges in self.edges]
        viable = reaching(rows, self.final, self.budget)
        return [
            (*(s for s, leaf in edges.items() if ~leaf in viable), *["EOS"] * (state in self.final))
            for state, edges in enumerate(self.edges)
        ]

    def counts(self, goals: Collection[int]) -> Iterator[list[int]]:
        """For the lengths 0, 1, 2 and so on: how many words lead from each state to a goal."""
        counts = [int(state in goals) for state in range(self.dfa.states)]
        while True:
            yield counts
            counts = self.step(counts)

    def step(self, counts: Sequence[int]) -> list[int]:
        """The counts for one more letter."""
        nodes, first_prop = self.dfa.nodes, self.dfa.tracks.first_prop
        # A leaf is `~state`, so the leaves stand at the end of the list, in reverse.
        weights = [0] * len(nodes) + [n << len(self.dfa.tracks.props) for n in reversed(counts)]
        for ref, (track, low, high) in enumerate(nodes):
            self.budget.tick()
            if track >= first_prop:  # each branch is taken for half of the values
                weights[ref] = (weights[low] + weights[high]) // 2
        self.budget.tick()
        return [sum(weights[ref] for ref in edges.values()) for edges in self.edges]


class UniformWords:
    """Draws words of up to `longest` letters that lead to a goal, all of one length alike.

    Exact counts would take memory quadratic in the length, so long ones are rounded up. A state
    then has a little more weight than its edges, and a draw that falls on the surplus starts again.
    So each attempt gives each word with the same probability: one over the first state's weight.
    """

    def __init__(self, graph: WordGraph, goals: Collection[int], longest: int) -> None:
        self._graph = graph
        # By length and then state, a count is its mantissa, shifted left by its exponent. That is
        # in units of the length, which are those of the one before, shifted left by its scale.
        self._mantissas: list[int] = []
        self._exponents, self._scales = array("q"), array("q")
        self._known = lru_cache(_KEPT_LENGTHS)(lambda _: dict[int, int]())
        precision = max(_LEAST_PRECISION, _BITS_PER_STATE // (longest + 1))
        counts = next(graph.counts(goals))
        for _ in range(longest):
            counts = graph.step(self._store(counts, precision))
        self._store(counts, precision)
        self.lengths = {k for k in range(longest + 1) if self._count(k, 0)}

    def _store(self, counts: Sequence[int], precision: int) -> list[int]:
        """Keep the counts of the next length, and give them as they are kept."""
        dropped = [max(0, n.bit_length() - precision) for n in counts]
        scale = min(compress(dropped, counts), default=0)
        mantissas = [-(-n >> bits) for n, bits in zip(counts, dropped, strict=True)]
        exponents = [max(0, bits - scale) for bits in dropped]
        self._mantissas += mantissas
        self._exponents.extend(exponents)
        self._scales.append(scale)
        return list(map(lshift, mantissas, exponents))

    def _count(self, length: int, state: int) -> int:
        place = length * self._graph.dfa.states + state
        return self._mantissas[place] << self._exponents[place]

    def _weights(self, length: int, refs: Sequence[int]) -> list[int]:
        """For each ref, the sum of its target's count over all values of the propositions."""
        dfa, known, stack = self._graph.dfa, self._known(length), list(refs)
        while stack:
            if (ref := stack.pop()) in known:
                continue
            if ref < 0:
                known[ref] = self._count(length, ~ref) << len(dfa.tracks.props)
            elif missing := [k for k in dfa.nodes[ref][1:] if k not in known]:
                self._graph.budget.tick()
                stack += [ref, *missing]
            else:
                known[ref] = sum(known[k] for k in dfa.nodes[ref][1:]) // 2
        return [known[ref] for ref in refs]

    def draw(self, length: int, random: Random) -> list[Letter]:
        """The length must be one of `lengths`."""
        while (word := self._attempt(length, random)) is None:
            pass
        return word

    def _attempt(self, length: int, random: Random) -> list[Letter] | None:
        graph, state, word = self._graph, 0, []
        nodes, tracks = graph.dfa.nodes, graph.dfa.tracks
        for left in reversed(range(length)):
            graph.budget.tick()
            symbols, refs = list(graph.edges[state]), list(graph.edges[state].values())
            weights = self._weights(left, refs)
            surplus = (self._count(left + 1, state) << self._scales[left + 1]) - sum(weights)
            if (edge := choose([*weights, surplus], random)) == len(weights):
                return None
            # A proposition that the diagram does not test keeps its coin toss.
            ref, truth = refs[edge], {k: random.getrandbits(1) for k in tracks.of_prop.values()}
            while ref >= 0:
                track, *branches = nodes[ref]
                truth[track] = choose(self._weights(left, branches), random)
                ref = branches[truth[track]]
            props = tuple(p for p in tracks.signature.props if truth[tracks.of_prop[p]])
            word.append(Letter(symbols[edge], props))
            state = ~ref
        return word


def choose(weights: Sequence[int], random: Random) -> int:
    """An index, in proportion to its weight. `Random.choices` would round these to floats."""
    ends = list(accumulate(weights))
    return bisect_right(ends, random.randrange(ends[-1]))
