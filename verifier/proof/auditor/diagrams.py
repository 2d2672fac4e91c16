"""DFAs whose transitions are decision diagrams, and the walk through several of them together.

A *track* is a bit at each position of a word. A *ref* is the number of an inner node, which tests a
track, or a negative number `~state`, which is a leaf. Tracks grow along every path. A Boolean
function is a diagram with the leaves NO and YES.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import getitem
from typing import Any, NamedTuple

from starfree.runtime.budget import Budget
from starfree.runtime.trampoline import Steps, finish

NO, YES, DEAD = ~0, ~1, ~1
LEAF: Any = math.inf  # in place of a track: it comes after all of them


class Nodes(dict[int, tuple[int, int, int]]):
    """For each ref, its track and the refs for 0 and for 1."""

    def __missing__(self, leaf: int) -> tuple[int, int, int]:
        self[leaf] = LEAF, leaf, leaf
        return self[leaf]


class Dfa(NamedTuple):
    """State 0 is the initial one. `roots` has the diagram of each state's transitions."""

    nodes: Nodes
    roots: Sequence[int]
    accepts: Sequence[bool]


class Diagrams:
    """Builds the small automata that the auditor needs of its own."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self.nodes = budget, Nodes()
        self._refs: dict[tuple[int, int, int], int] = {}
        self._chosen: dict[tuple[int, int, int], int] = {}

    def node(self, track: int, low: int = NO, high: int = YES) -> int:
        if low == high:
            return low
        ref = self._refs.setdefault((track, low, high), len(self._refs))
        self.nodes[ref] = track, low, high
        return ref

    def choose(self, test: int, then: int, otherwise: int) -> int:
        return finish(self._choose((test, then, otherwise)), self.budget)

    def _choose(self, refs: tuple[int, int, int]) -> Steps[int]:
        if refs[0] < 0 or refs[1] == refs[2]:
            return refs[1] if refs[0] == YES else refs[2]
        if refs not in self._chosen:
            track, low, high = split([self.nodes] * 3, refs)
            low, high = (yield self._choose(low)), (yield self._choose(high))
            self._chosen[refs] = self.node(track, low, high)
        return self._chosen[refs]

    def dfa(
        self, tests: Sequence[int], step: Callable[..., Hashable], accepts: Callable[[Any], bool]
    ) -> Dfa:
        """It starts in the state 0. `step` takes a state and the tests' values to the next.

        The states "yes" and "no" are never left. The leaf of "no" is DEAD.
        """
        states: list[Hashable] = [0, "no"]
        numbers = {state: k for k, state in enumerate(states)}

        def diagram(state: Hashable, *values: bool) -> int:
            if len(values) < len(tests):
                then, otherwise = diagram(state, *values, True), diagram(state, *values, False)
                return self.choose(tests[len(values)], then, otherwise)
            target = state if state in ("yes", "no") else step(state, *values)
            if numbers.setdefault(target, len(states)) == len(states):
                states.append(target)
            return ~numbers[target]

        roots = [diagram(state) for state in states]  # which grow
        return Dfa(self.nodes, roots, [s == "yes" or (s != "no" and accepts(s)) for s in states])


def split(stores: Sequence[Nodes], refs: Sequence[int]) -> tuple[int, Any, Any]:
    """The first track that one of the diagrams tests, and what they all come to for 0 and for 1."""
    nodes = list(map(getitem, stores, refs))
    track, low, high = min(nodes)[0], list(refs), list(refs)
    for k, node in enumerate(nodes):
        if node[0] == track:
            _, low[k], high[k] = node
    return track, tuple(low), tuple(high)


def together(
    dfas: Sequence[Dfa], budget: Budget, *conditions: Dfa
) -> Iterator[tuple[int, list[bool]]]:
    """For each tuple of states that non-empty words reach: the least length, and the verdicts.

    Only the words count that all the conditions accept. Those come from `Diagrams.dfa`.
    """
    count, dfas = len(dfas), [*dfas, *conditions]
    stores, length = [dfa.nodes for dfa in dfas], 0
    level, seen = [tuple(dfa.roots[0] for dfa in dfas)], set[tuple[int, ...]]()
    while level:
        stack, level, length = level, [], length + 1
        while stack:
            if (refs := stack.pop()) in seen or DEAD in refs[count:]:
                continue
            budget.tick()
            seen.add(refs)
            if max(refs) >= 0:
                stack += split(stores, refs)[1:]
            else:
                verdicts = [dfa.accepts[~leaf] for dfa, leaf in zip(dfas, refs, strict=True)]
                if all(verdicts[count:]):
                    yield length, verdicts[:count]
                level.append(tuple(dfa.roots[~leaf] for dfa, leaf in zip(dfas, refs, strict=True)))


def agrees_with_nfa(
    dfa: Dfa,
    nodes: Nodes,
    start: int,
    moves: Callable[[int], Sequence[int]],
    accepts: Callable[[int], bool],
    budget: Budget,
) -> bool:
    """Whether the DFA and an NFA accept the same non-empty words, by the subset construction.

    `moves` gives the diagrams, in `nodes`, of the ways in which a state of the NFA reads a letter.
    """
    stack, seen = [(dfa.roots[0], *moves(start))], set[tuple[int, frozenset[int]]]()
    while stack:
        own, *others = stack.pop()
        if (key := (own, frozenset(others))) in seen:
            continue
        budget.tick()
        seen.add(key)
        if max(refs := (own, *key[1])) >= 0:
            stack += split([dfa.nodes] + [nodes] * len(key[1]), refs)[1:]
        elif dfa.accepts[~own] != any(accepts(~leaf) for leaf in key[1]):
            return False
        else:
            stack.append((dfa.roots[~own], *(ref for leaf in key[1] for ref in moves(~leaf))))
    return True
