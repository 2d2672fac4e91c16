"""A DFA to the circuit, with one latch for each state."""

from __future__ import annotations

from collections import defaultdict

from starfree.automata.dfa import Dfa
from starfree.circuit.graph import FALSE, TRUE, Circuit, negate


def from_dfa(dfa: Dfa, circuit: Circuit) -> int:
    """The literal that says, at the last position, whether the word is accepted."""
    latches = [circuit.latch() for _ in range(dfa.states)]
    states = [negate(latches[0]), *latches[1:]]  # so that state 0 holds at the first position
    reached: dict[int, int] = defaultdict(lambda: FALSE)  # ref -> this position's letter gets there

    def reach(ref: int, since: int, test: int) -> None:
        reached[ref] = circuit.disjoin(reached[ref], circuit.conjoin(since, test))

    for state, active in enumerate(states):
        for symbol, ref in dfa.successors(state).items():
            reach(ref, active, circuit.symbol(symbol) if symbol else TRUE)
    for ref in reversed(range(len(dfa.nodes))):
        if ref in reached:
            track, low, high = dfa.nodes[ref]
            prop = circuit.prop(dfa.tracks.props[track - dfa.tracks.first_prop])
            reach(low, reached[ref], negate(prop))
            reach(high, reached[ref], prop)
    for state, latch in enumerate(latches):
        circuit.feed(latch, negate(reached[~state], state == 0))
    circuit.declare_exclusive(states)
    return circuit.any(reached[~state] for state in dfa.accepting)
