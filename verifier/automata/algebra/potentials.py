"""Whether C-RASP defines a language (Yang and others, arXiv 2608.13433).

A count that can drift without bound tells nothing in the end, so within a strongly connected
component only those help whose every cycle sums to 0. Such a count is a *potential*: a number for
each state, which an edge changes by an amount that depends only on its letter and on the block of
its source. A block is a set of states that the earlier counts do not tell apart. The language is
definable exactly if the potentials split every component into single states.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from starfree.automata.algebra.patterns import Separation
from starfree.automata.algebra.piecewise import round_trip
from starfree.automata.algebra.state_graph import Pair, StateGraph

Combination: TypeAlias = dict[
    int, int | Fraction
]  # the coefficients of free variables, none of them 0


class Split(NamedTuple):
    potentials: dict[int, Combination]  # all of them: each choice of the variables gives one
    earlier: dict[int, int]  # the number of each state's block before the split
    blocks: list[list[int]]  # after the split


def crasp(graph: StateGraph) -> Separation | None:
    """None if the language is definable, and else words for two states that stay in one block."""
    for states in graph.components:
        blocks = [states]
        for split in splits(graph, states):
            blocks = split.blocks
        if block := next((block for block in blocks if len(block) > 1), None):
            return round_trip(graph, block[0], block[1])
    return None


def splits(graph: StateGraph, states: list[int]) -> Iterator[Split]:
    """The rounds in which a component is split."""
    blocks = [states]
    while len(blocks) < len(states):
        potentials = _solved(graph, states, _equations(graph, blocks))
        parts = defaultdict(list)
        earlier = {state: number for number, block in enumerate(blocks) for state in block}
        for state in states:
            parts[earlier[state], frozenset(potentials[state].items())].append(state)
        if len(parts) == len(blocks):
            return
        yield Split(potentials, earlier, blocks := list(parts.values()))


def _equations(graph: StateGraph, blocks: list[list[int]]) -> list[Mapping[int, int]]:
    """Sums of potentials that must be 0. The short ones come first, which keeps forms sparse."""
    rows, own = graph.rows, graph.component[blocks[0][0]]
    alike: set[tuple[Pair, Pair]] = set()  # edges that must change the potential by one amount
    for block in (block for block in blocks if len(block) > 1):
        for a in graph.letters:
            graph.budget.tick()
            edges = sorted((rows[s][a], s) for s in block if graph.component[rows[s][a]] == own)
            alike.update(pairwise(edges))
    equations: list[Mapping[int, int]] = []
    for (target, source), (other_target, other_source) in alike:
        graph.budget.tick()
        terms = Counter((target, other_source))
        terms.subtract((source, other_target))
        equations.append({state: sign for state, sign in terms.items() if sign})
    return sorted(equations, key=len)


def _solved(
    graph: StateGraph, states: list[int], equations: list[Mapping[int, int]]
) -> dict[int, Combination]:
    """Gaussian elimination, in exact arithmetic. The first state has the potential 0."""
    forms: dict[int, Combination] = {state: {state: 1} for state in states}
    forms[states[0]] = {}
    users = {state: {state} for state in states[1:]}  # the forms that may have each variable
    for equation in equations:
        graph.budget.tick()
        total: Combination = {}
        for state, sign in equation.items():
            _add(total, sign, forms[state])
        if not total:
            continue
        pivot = min(total, key=lambda variable: (abs(total[variable]), len(users[variable])))
        inverse = total[pivot] if abs(total[pivot]) == 1 else 1 / Fraction(total[pivot])
        changed = {state for state in users[pivot] if pivot in forms[state]}
        for state in changed:
            graph.budget.tick()
            _add(forms[state], -forms[state][pivot] * inverse, total)
        for variable in total:
            users[variable] |= changed
    return forms


def _add(form: Combination, factor: int | Fraction, other: Combination) -> None:
    for variable, coefficient in other.items():
        if total := form.get(variable, 0) + factor * coefficient:
            form[variable] = total
        else:
            del form[variable]
