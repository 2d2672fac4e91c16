"""A DFA to the circuit, with one latch for each state."""

from __future__ import annotations

from collections import defaultdict

from starfree.automata.dfa import Dfa
from starfree.circuit.graph import FALSE, TRUE, Circuit


def from_dfa(dfa: Dfa, circuit: Circuit) -> int:
    """The literal that says, at the last position, whether the word is accepted."""
    latches = [circuit.latch() for _ in range(dfa.states)]
    reached: dict[int, int] = defaultdict(lambda: FALSE)  # ref -> this position's letter gets there

    def reach(ref: int, since: int, test: int) -> None:
        reached[ref] = circuit.disjoin(reached[ref], circuit.conjoin(since, test))

    for state, latch in enumerate(latches):  # state 0 has its latch negated, to start out true
        for symbol, ref in dfa.successors(state).items():
            reach(ref, latch ^ (state == 0), circuit.symbol(symbol) if symbol else TRUE)
    for ref in reversed(range(len(dfa.nodes))):
        if ref in reached:
            track, low, high = dfa.nodes[ref]
            prop = circuit.prop(dfa.tracks.props[track - dfa.tracks.first_prop])
            reach(low, reached[ref], prop ^ 1)
            reach(high, reached[ref], prop)
    for state, latch in enumerate(latches):
        circuit.next[latch] = reached[~state] ^ (state == 0)
    circuit.exclusive.append([latch ^ (state == 0) for state, latch in enumerate(latches)])
    return circuit.any(reached[~state] for state in dfa.accepting)
