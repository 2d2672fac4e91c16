"""Scores such as "greater than", for which the greatest key within reach answers for all others.

The *key* is the score's parts at j, read as a binary number. If a greater key never has a lesser
score, whatever i is, then some position is a hit just if the greatest key is one. That key takes a
lookup for each bit, where splitting the score would take one for each number.
"""

from __future__ import annotations

from collections.abc import Sequence

from starfree.circuit.graph import FALSE, TRUE, Circuit, NodeMap, negate
from starfree.circuit.kernel._kernel import StepSolver
from starfree.core.words import Signature


def monotone_order(graph: Circuit, score: int, inputs: Sequence[int]) -> list[int] | None:
    """A literal of each input, most significant first, such that the score grows with the number.

    A bit that may come next may still do so later, so the first that fits is taken.
    """
    order, waiting = list[int](), list(inputs)
    while waiting:
        fitting = (
            (node, bit)
            for node in waiting
            for bit in (node, negate(node))
            if _outweighs(graph, score, bit, waiting)
        )
        if (found := next(fitting, None)) is None:
            return None
        waiting.remove(found[0])
        order.append(found[1])
    return order


def _outweighs(graph: Circuit, score: int, bit: int, lower: Sequence[int]) -> bool:
    """Does a hit with the bit false stay one with it true, however the lower bits change?"""
    graph.budget.check()
    both = Circuit(Signature((), ()), graph.budget)
    shared = {node: both.latch() for node in graph.support(score)}  # never fed, and so free
    scores = []
    for value in (FALSE, TRUE):
        image = NodeMap(graph)
        for node, same in shared.items():
            image[node] = both.latch() if node in lower else same
        image[bit] = value
        scores.append(both.composed(graph, score, image))
    lost = both.conjoin(scores[0], negate(scores[1]))
    return not StepSolver(both, [lost]).solve([lost])


def greatest(circuit: Circuit, side: str, bits: Sequence[int]) -> list[int]:
    """The greatest number that the bits spell on that side, or 0 if there is no position.

    A bit of the record is set anew where the higher bits beat it, and raised where they tie.
    """
    record, beats, ties = [], FALSE, TRUE
    for bit in bits:
        changes = circuit.disjoin(beats, circuit.conjoin(ties, bit))
        record.append(held := circuit.nearest(side, changes, bit))
        beats = circuit.disjoin(beats, circuit.all([ties, bit, negate(held)]))
        ties = circuit.conjoin(ties, circuit.choose(bit, held, negate(held)))
    return record
