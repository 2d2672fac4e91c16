"""Counts the words of each length that a DFA accepts, and draws from them uniformly.

The work is done on the DFA's decision diagrams, so that propositions are never enumerated.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, islice
from random import Random

from starfree.automata.dfa import Dfa
from starfree.automata.explicit import Letter, reaching
from starfree.runtime.budget import Budget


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
            weights, counts = self.weights(counts), []
            for edges in self.edges:
                self.budget.tick()
                counts.append(sum(weights[ref] for ref in edges.values()))

    def weights(self, counts: Sequence[int]) -> list[int]:
        """For each ref, the sum of its target's count over all values of the propositions.

        A leaf is `~state`, so the leaves stand at the end of the list, in reverse.
        """
        nodes, first_prop = self.dfa.nodes, self.dfa.tracks.first_prop
        weights = [0] * len(nodes) + [n << len(self.dfa.tracks.props) for n in reversed(counts)]
        for ref, (track, low, high) in enumerate(nodes):
            self.budget.tick()
            if track >= first_prop:  # each branch is taken for half of the values
                weights[ref] = (weights[low] + weights[high]) // 2
        return weights


class UniformWords:
    """Draws words of up to `longest` letters that lead to a goal, all of one length alike."""

    def __init__(self, graph: WordGraph, goals: Collection[int], longest: int) -> None:
        self._graph = graph
        counts = list(islice(graph.counts(goals), longest + 1))
        self.lengths = {length for length, row in enumerate(counts) if row[0]}
        self._weights = [graph.weights(row) for row in counts[:-1]]

    def draw(self, length: int, random: Random) -> list[Letter]:
        """The length must be one of `lengths`."""
        graph, state, word = self._graph, 0, []
        nodes, tracks = graph.dfa.nodes, graph.dfa.tracks
        for left in reversed(range(length)):
            graph.budget.tick()
            weights, edges = self._weights[left], list(graph.edges[state].items())
            symbol, ref = edges[choose([weights[ref] for _, ref in edges], random)]
            # A proposition that the diagram does not test keeps its coin toss.
            truth = {track: random.getrandbits(1) for track in tracks.of_prop.values()}
            while ref >= 0:
                track, *branches = nodes[ref]
                truth[track] = choose([weights[branch] for branch in branches], random)
                ref = branches[truth[track]]
            props = tuple(p for p in tracks.signature.props if truth[tracks.of_prop[p]])
            word.append(Letter(symbol, props))
            state = ~ref
        return word


def choose(weights: Sequence[int], random: Random) -> int:
    """An index, in proportion to its weight. `Random.choices` would round these to floats."""
    ends = list(accumulate(weights))
    return bisect_right(ends, random.randrange(ends[-1]))
