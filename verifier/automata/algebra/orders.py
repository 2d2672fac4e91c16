"""A quick reason why a DFA has no counter, for some whose cascade is far too large.

A counter takes each of the pairs (p₀, p₁), (p₁, p₂), ..., (pₖ, p₀) to the next, so they lie in one
component of the pairs. If every such component is part of an order on the states, there is thus no
counter. That is so whenever the letters keep some linear order, as those of a saturating sum do.
"""

from __future__ import annotations

from collections import defaultdict

from starfree.automata.algebra.state_graph import StateGraph
from starfree.automata.graphs import strong_components


def is_ordered(graph: StateGraph) -> bool:
    for cycle in graph.twins():
        above = defaultdict(list)
        for p, q in cycle:
            above[p].append(q)
        parts = strong_components(list(above), above.__getitem__, graph.budget)
        if any(len(part) > 1 for part in parts):
            return False
    return True
