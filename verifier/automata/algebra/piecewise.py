"""The classes that see in which order letters occur, and not which are neighbours.

Each test gives None for a member of its class, and else words that show why it is none.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

from starfree.automata.algebra.patterns import Repeat, Separation
from starfree.automata.algebra.state_graph import Pair, StateGraph
from starfree.automata.graphs import shortest_path


def r_trivial(graph: StateGraph) -> Separation | None:
    """The only cycles are self-loops (Brzozowski and Fich)."""
    states = next((states for states in graph.components if len(states) > 1), None)
    return round_trip(graph, states[0], states[1]) if states else None


def round_trip(graph: StateGraph, state: int, other: int) -> Separation:
    """(xy)ⁿ and (xy)ⁿx, where x leads to the other state of the component, and y leads back."""
    there = graph.path(state, other)
    rounds = Repeat([*there, *graph.path(other, state)])
    return graph.separation(state, [rounds], [rounds, *there])


def piecewise_testable(graph: StateGraph) -> Separation | None:
    """Also, any two letters lead from a state to only one that both fix (Klíma and Polák)."""
    if found := r_trivial(graph):
        return found
    for a, b in combinations(graph.letters, 2):
        graph.budget.check()
        end: dict[int, int] = {}
        for (state,) in reversed(graph.components):
            row = graph.rows[state]
            ends = {end[target] for target in (row[a], row[b]) if target != state}
            if len(ends) > 1:
                return graph.separation(state, [Repeat([a, b])], [b, Repeat([a, b])])
            end[state] = ends.pop() if ends else state
    return None


def strictly_piecewise(graph: StateGraph) -> Separation | None:
    """Deleting a letter from an accepted word leaves an accepted one (Rogers and others)."""
    edges = ((target, state) for state, row in enumerate(graph.rows) for target in row)
    found = graph.search(edges, lambda at: graph.accepts[at[0]] and not graph.accepts[at[1]])
    if found is None:
        return None
    (target, state), suffix = found
    prefix, deleted = graph.path(0, state), graph.rows[state].index(target)
    return Separation([[*prefix, deleted, *suffix]], [*prefix, *suffix], 1)


def fo2(graph: StateGraph) -> Separation | None:
    """No word that fixes two states has all the letters of one that leads between them.

    That is the identity zⁿxzⁿ = zⁿzⁿ of the variety DA (Thérien and Wilke). What holds of one pair
    holds of all those on its cycles.
    """
    for cycle in graph.distinct_cycles():
        p, q = pair = cycle[0]
        if not graph.reaches(p, q):
            continue
        inside, taken_at = set(cycle), dict[int, Pair]()
        for source in cycle:
            graph.budget.tick()
            taken_at |= {a: source for a, to in enumerate(graph.steps(source)) if to in inside}
        between = shortest_path(p, partial(_edges, graph, taken_at), q.__eq__, graph.budget)
        if between is None:
            continue
        loop: list[int] = []
        for letter in between:
            if letter not in loop:
                source = taken_at[letter]
                back = graph.word_to(graph.steps(source)[letter], pair.__eq__)
                loop += [*graph.word_to(pair, source.__eq__), letter, *back]
        z = Repeat(loop)
        return graph.separation(p, [z, z], [z, *between, z])
    return None


def _edges(graph: StateGraph, letters: dict[int, Pair], state: int) -> Iterator[tuple[int, int]]:
    return ((graph.rows[state][letter], letter) for letter in letters)
