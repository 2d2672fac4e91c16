"""Which states of a DFA accept only words that another state accepts."""

from __future__ import annotations

from starfree.automata.dfa import Dfa
from starfree.runtime.budget import Budget


def inclusions(dfa: Dfa, budget: Budget) -> bytes:
    """Byte `states * p + q` is 1 if q is another state than p, and accepts all that p accepts.

    The DFA reads no propositions. A word that p accepts and q rejects is followed backwards.
    """
    states, accepting = range(dfa.states), set(dfa.accepting)
    sources = []  # letter, then state -> the states that lead to it
    for column in set(zip(*(dfa.successors(state).values() for state in states), strict=True)):
        sources.append([list[int]() for _ in states])
        for state, leaf in enumerate(column):
            sources[-1][~leaf].append(state)
    stack = [(p, q) for p in accepting for q in states if q not in accepting]
    parted = set(stack)
    while stack:
        p, q = stack.pop()
        for before in sources:
            budget.tick()
            found = {(a, b) for a in before[p] for b in before[q]} - parted
            parted |= found
            stack += found
    return bytes(p != q and (p, q) not in parted for p in states for q in states)
