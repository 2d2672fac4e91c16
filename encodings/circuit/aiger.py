"""The two-way circuit as a sequential circuit in binary AIGER, which reads one letter a step.

A `before` node is a latch. An `after` node is guessed by an input, and the guess is checked one
step later. The output is 1 where every guess has held, the word can end, and the literal is true.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from starfree.circuit.graph import FALSE, TRUE, Circuit
from starfree.words import Signature


def write_aiger(circuit: Circuit, output: int, comments: Sequence[str]) -> bytes:
    signature, cone = circuit.signature, circuit.cone([output])
    flat = Circuit(Signature((), ()), circuit.budget)  # of `prop` inputs, latches and `and` only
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
    flat.next[started] = TRUE
    flat.next[broken] = flat.disjoin(broken, flat.conjoin(started, flat.any(mismatches)))
    bad = flat.all([flat.next[broken] ^ 1, flat.any(guesses) ^ 1, carried(output)])
    return _encode(flat, bad, [*comments, *signature.legend()])


def _encode(flat: Circuit, output: int, comments: Sequence[str]) -> bytes:
    inputs, latches, ands = (
        [index for index, gate in enumerate(flat.gates) if gate.op == op]
        for op in ("prop", "latch", "and")
    )
    number = {index: k for k, index in enumerate([0, *inputs, *latches, *ands])}

    def renamed(literal: int) -> int:
        return 2 * number[literal >> 1] | literal & 1

    lines = [f"aig {len(number) - 1} {len(inputs)} {len(latches)} 1 {len(ands)}"]
    lines += [str(renamed(literal)) for literal in (*(flat.next[2 * k] for k in latches), output)]
    data = bytearray("\n".join(lines).encode() + b"\n")
    for index in ands:
        flat.budget.tick()
        low, high = sorted(map(renamed, flat.gates[index].operands))
        for delta in (2 * number[index] - high, high - low):
            while delta >= 0x80:
                data.append(delta & 0x7F | 0x80)
                delta >>= 7
            data.append(delta)
    names = [f"i{k} {flat.gates[index].name}" for k, index in enumerate(inputs)]
    return bytes(data) + "\n".join([*names, "o0 counterexample", "c", *comments, ""]).encode()
