"""Runs the two-way circuit on many words at once.

The words lie end to end, and a node's value is an integer with one bit for each position.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeAlias

from starfree.circuit.graph import Circuit
from starfree.core.words import NO_SYMBOL, Signature, Word

# Each letter is the character whose code is its symbol's index, then 0 or 1 for each proposition.
Sample: TypeAlias = tuple[str, ...]


def as_word(sample: Sample, signature: Signature) -> Word:
    symbols = signature.symbols or (NO_SYMBOL,)
    props = (zip(signature.props, letter[1:], strict=True) for letter in sample)
    return Word(
        tuple(symbols[ord(letter[0])] for letter in sample),
        tuple(tuple(prop for prop, bit in row if bit == "1") for row in props),
    )


def as_sample(word: Word, signature: Signature) -> Sample:
    return tuple(
        chr(signature.index.get(symbol, 0)) + "".join("01"[p in props] for p in signature.props)
        for symbol, props in zip(word.symbols, word.props, strict=True)
    )


class Simulation:
    def __init__(self, circuit: Circuit, samples: Sequence[Sample], cone: Sequence[int]) -> None:
        """The samples are not empty. Other nodes than those of `cone` are added with `add`."""
        self.circuit = circuit
        self.samples = samples
        self._starts = [0, *accumulate(map(len, samples))]
        self.everywhere = (1 << self._starts[-1]) - 1
        firsts = int("".join("1".zfill(len(sample)) for sample in reversed(samples)), 2)
        self.not_first = self.everywhere ^ firsts
        self.not_last = self.not_first >> 1
        self._text = "".join(map("".join, samples))
        self._column = {prop: k for k, prop in enumerate(circuit.signature.props, 1)}
        self.values = {0: 0}
        self._run_latches([index for index in cone if circuit.gates[index].op == "latch"])
        for index in cone:
            if index not in self.values:
                self.add(index)

    def of(self, literal: int) -> int:
        value = self.values[literal >> 1]
        return value ^ self.everywhere if literal & 1 else value

    def plain(self, index: int) -> int:
        """The node's literal that is false at the first position. Equal nodes agree on this."""
        return 2 * index + (self.values[index] & 1)

    def sample_at(self, positions: int) -> tuple[Sample, int]:
        """The sample that has the first of these positions, and all of its own positions."""
        k = bisect_right(self._starts, (positions & -positions).bit_length() - 1) - 1
        return self.samples[k], (1 << self._starts[k + 1]) - (1 << self._starts[k])

    def whole_words(self, positions: int) -> int:
        """All positions of the words that have one of these."""
        sides = (self._nearest(side, positions, positions) for side in ("before", "after"))
        return positions | next(sides) | next(sides)

    def add(self, index: int) -> None:
        """Compute a node whose operands have been computed."""
        self.circuit.budget.tick()
        op, operands, name = self.circuit.gates[index]
        if op == "and":
            self.values[index] = self.of(operands[0]) & self.of(operands[1])
        elif operands:
            self.values[index] = self._nearest(op, self.of(operands[0]), self.of(operands[1]))
        elif op == "prop":
            column = self._text[self._column[name] :: len(self._column) + 1]
            self.values[index] = int(column[::-1], 2)
        elif op == "symbol":
            signature = self.circuit.signature
            code = signature.index[name]
            digits = "0" * code + "1" + "0" * (len(signature.symbols) - code)
            self.values[index] = int(
                self._text[:: len(self._column) + 1][::-1].translate(digits), 2
            )

    def _nearest(self, side: str, hit: int, value: int) -> int:
        if side == "before":  # the value travels upward as the carry of an addition does
            made = hit & value & self.not_last
            alive = made | (self.not_last & ~hit)
            return (alive + made) ^ alive ^ made
        found, passed, distance = (
            (hit & value & self.not_first) >> 1,
            (self.not_first & ~hit) >> 1,
            1,
        )
        while passed:
            found |= passed & found >> distance
            passed &= passed >> distance
            distance *= 2
        return found

    def _run_latches(self, latches: Sequence[int]) -> None:
        """After k rounds, the first k positions of every word are right."""
        circuit = self.circuit
        cone = [k for k in circuit.cone(2 * k for k in latches) if k and circuit.reads(k)]
        gates = [index for index in cone if circuit.gates[index].op != "latch"]
        state = dict.fromkeys(latches, 0)
        for index in {literal >> 1 for k in cone for literal in circuit.reads(k)} - {*cone}:
            self.add(index)
        while any(self.values.get(latch) != value for latch, value in state.items()):
            self.values |= state
            for index in gates:
                self.add(index)
            state = {k: (self.of(circuit.next[2 * k]) & self.not_last) << 1 for k in latches}
