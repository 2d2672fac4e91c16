"""Any DFA to an expression with stars: Kleene's theorem, by eliminating one state after another.

The next state to go is the one that adds the least text (the weights of Delgado and Morais).
"""

from __future__ import annotations

import heapq
from collections import defaultdict

from starfree.automata.rows import SymbolDfa
from starfree.languages.re.builder import ExpressionBuilder
from starfree.languages.re.expression import STAR
from starfree.languages.terms import FALSE

_START, _END = -1, -2
_HEAVY = 2**60  # where lengths stop being counted


def eliminate_states(rows: SymbolDfa, builder: ExpressionBuilder) -> int:
    graph = _Graph(builder)
    graph.connect(_START, 0, builder.epsilon, 0)
    for state, row in enumerate(rows.next):
        symbols: dict[int, list[str]] = defaultdict(list)
        for letter, target in zip(rows.letters, row, strict=True):
            symbols[target] += letter
        for target, group in symbols.items():
            graph.connect(state, target, builder.one_of(group), 1)
        if state in rows.final:
            graph.connect(state, _END, builder.epsilon, 0)
    weights = {state: graph.weight(state) for state in range(len(rows.next))}
    heap = sorted((weight, -state) for state, weight in weights.items())
    while heap:
        weight, state = heapq.heappop(heap)
        if weights.get(-state) == weight:
            del weights[-state]
            for neighbour in graph.eliminate(-state) & weights.keys():
                weights[neighbour] = graph.weight(neighbour)
                heapq.heappush(heap, (weights[neighbour], -neighbour))
    return graph.edges[_START].get(_END, (FALSE, 0))[0]


class _Graph:
    """An automaton whose edges are labelled with expressions, and with their rough lengths."""

    def __init__(self, builder: ExpressionBuilder) -> None:
        self.builder = builder
        self.edges: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)  # term and length
        self.sources: dict[int, set[int]] = defaultdict(set)  # but for the state itself

    def connect(self, source: int, target: int, term: int, length: int) -> None:
        self.builder.budget.tick()
        old, old_length = self.edges[source].get(target, (FALSE, 0))
        self.edges[source][target] = self.builder.any([old, term]), min(old_length + length, _HEAVY)
        if source != target:
            self.sources[target].add(source)

    def weight(self, state: int) -> int:
        """How much longer the labels would get if this state were eliminated."""
        into = [self.edges[source][state][1] for source in self.sources[state]]
        out = [length for target, (_, length) in self.edges[state].items() if target != state]
        loop = self.edges[state].get(state, (FALSE, 0))[1]
        paths = len(into) * len(out)
        return sum(into) * (len(out) - 1) + sum(out) * (len(into) - 1) + loop * (paths - 1)

    def eliminate(self, state: int) -> set[int]:
        """Join each edge into the state with each edge out of it. The result is its neighbours."""
        out, sources = self.edges.pop(state), self.sources.pop(state)
        loop, loop_length = out.pop(state, (FALSE, 0))
        stay = self.builder.repeat(loop, *STAR)
        for target in out:
            self.sources[target].remove(state)
        for source in sorted(sources):
            head, head_length = self.edges[source].pop(state)
            for target, (tail, tail_length) in out.items():
                length = head_length + loop_length + tail_length
                self.connect(source, target, self.builder.cat(head, stay, tail), length)
        return sources.union(out)
