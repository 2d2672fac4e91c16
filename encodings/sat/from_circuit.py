"""Unrolls the two-way circuit: one copy for each position, so the size is linear in the length."""

from __future__ import annotations

from starfree.circuit.graph import Circuit
from starfree.sat.gates import FALSE, OpenWord


class Unrolling:
    def __init__(self, circuit: Circuit, outputs: list[int], word: OpenWord) -> None:
        self._circuit = circuit
        self._word = word
        self._cone = [(index, *circuit.gates[index]) for index in circuit.cone(outputs) if index]
        self._previous: dict[int, int] = {}  # the circuit's literal -> the solver's

    def grow(self) -> dict[int, int]:
        """Follow the word's growth, and return the circuit's literals at the new position."""
        word, gates, previous = self._word, self._word.gates, self._previous
        position = len(word.letters) - 1
        here = {0: FALSE, 1: -FALSE}
        for index, op, operands, name in self._cone:
            literal = 2 * index
            if op == "and":
                made = gates.conjoin(here[operands[0]], here[operands[1]])
            elif op == "symbol":
                made = word.symbol(name, position)
            elif op == "prop":
                made = word.prop(name, position)
            elif op == "after":
                made = word.promise()
                if previous:
                    word.keep(
                        previous[literal], gates.choose(here[operands[0]], here[operands[1]], made)
                    )
            elif not previous:
                made = FALSE
            elif op == "before":
                made = gates.choose(previous[operands[0]], previous[operands[1]], previous[literal])
            else:
                made = previous[self._circuit.next[literal]]
            here[literal], here[literal + 1] = made, -made
        self._previous = here
        return here
