"""Unrolls the two-way circuit: one copy for each position, so the size is linear in the length."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.circuit import graph
from starfree.circuit.graph import Circuit, NodeMap, negate
from starfree.sat.gates import FALSE, OpenWord


class Unrolling:
    """The circuit as gates over an open word."""

    def __init__(
        self, circuit: Circuit, outputs: list[int], word: OpenWord, free: Sequence[int] = ()
    ) -> None:
        """A `free` node may have any value at any position."""
        stops = NodeMap(circuit, free)
        self._circuit = circuit
        self._word = word
        self._cone = [
            (node, "free" if node in stops else circuit.op(node), circuit.reads(node))
            for node in circuit.cone(outputs, stops)
            if node
        ]
        self._previous: dict[int, int] = {}  # the circuit's literal -> the solver's

    def grow(self) -> dict[int, int]:
        """Follow the word's growth, and return the circuit's literals at the new position."""
        word, gates, previous = self._word, self._word.gates, self._previous
        position = len(word.letters) - 1
        here = {graph.FALSE: FALSE, graph.TRUE: -FALSE}
        for node, op, operands in self._cone:
            if op == "and":
                made = gates.conjoin(here[operands[0]], here[operands[1]])
            elif op == "free":
                made = gates.fresh()
            elif op == "symbol":
                made = word.symbol(self._circuit.name(node), position)
            elif op == "prop":
                made = word.prop(self._circuit.name(node), position)
            elif op == "after":
                made = word.promise()
                if previous:
                    word.keep(
                        previous[node], gates.choose(here[operands[0]], here[operands[1]], made)
                    )
            elif not previous:
                made = FALSE
            elif op == "before":
                made = gates.choose(previous[operands[0]], previous[operands[1]], previous[node])
            else:
                made = previous[operands[0]]
            here[node], here[negate(node)] = made, -made
        self._previous = here
        return here
