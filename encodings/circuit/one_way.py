"""The two-way circuit as one that reads a word from left to right, with latches and `and` only.

A `before` node is a latch. An `after` node is guessed by an input, and the guess is checked one
step later. The output is true where every guess has held, the word can end, and the literal holds.
"""

from __future__ import annotations

import json
from typing import NamedTuple

from starfree.circuit.graph import FALSE, TRUE, Circuit
from starfree.core.words import Signature


class OneWay(NamedTuple):
    circuit: Circuit  # its inputs are `prop` nodes
    output: int
    letter: list[int]  # the inputs that spell a letter, as `Signature.word` reads them


def one_way(circuit: Circuit, output: int) -> OneWay:
    signature, cone = circuit.signature, circuit.cone([output])
    flat = Circuit(Signature((), ()), circuit.budget)
    bits = [flat.prop(f"symbol bit {bit}") for bit in range(signature.width)]
    props = {prop: flat.prop(f"proposition {json.dumps(prop)}") for prop in signature.props}
    if not bits and not props:
        flat.prop("unused")  # ABC fails on a circuit without inputs
    started, broken = flat.latch(), flat.latch()
    image = {0: FALSE}
    mismatches: list[int] = []
    guesses: list[int] = []

    def carried(literal: int) -> int:
        return image[literal >> 1] ^ (literal & 1)

    for index in cone:
        op, operands, name = circuit.gates[index]
        if op == "symbol":
            image[index] = flat.all(bits[bit] ^ (not on) for bit, on in signature.code(name))
        elif op == "prop":
            image[index] = props[name]
        elif op == "and":
            image[index] = flat.all(map(carried, operands))
        elif op == "latch":
            image[index] = flat.latch()
        elif op == "before":
            latch = image[index] = flat.latch()
            flat.next[latch] = flat.choose(carried(operands[0]), carried(operands[1]), latch)
        elif op == "after":
            guess, previous = flat.prop(f"guess {len(guesses)}"), flat.latch()
            image[index] = flat.next[previous] = guess
            actual = flat.choose(carried(operands[0]), carried(operands[1]), guess)
            mismatches.append(flat.choose(previous, actual ^ 1, actual))
            guesses.append(guess)
    for index in cone:
        if circuit.gates[index].op == "latch":
            flat.next[image[index]] = carried(circuit.next[2 * index])
    flat.exclusive = [[carried(k) for k in each if k >> 1 in image] for each in circuit.exclusive]
    flat.next[started] = TRUE
    flat.next[broken] = flat.disjoin(broken, flat.conjoin(started, flat.any(mismatches)))
    bad = flat.all([flat.next[broken] ^ 1, flat.any(guesses) ^ 1, carried(output)])
    return OneWay(flat, bad, [*bits, *props.values()])
