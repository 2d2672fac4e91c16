"""The two-way circuit as one that reads a word from left to right, with latches and `and` only.

A `before` node is a latch. An `after` node is guessed by an input, and the guess is checked one
step later. The output is true where every guess has held, the word can end, and the literal holds.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from starfree.circuit.graph import FALSE, LOOKUPS, TRUE, Circuit, NodeMap, negate
from starfree.core.words import Signature


class OneWay(NamedTuple):
    """A sequential circuit, as hardware model checkers take it."""

    circuit: Circuit  # its inputs are `prop` nodes
    output: int
    letter: list[int]  # the inputs that spell a letter, as `Signature.word` reads them
    broken: int  # a latch: some guess was wrong. It stays true, and keeps the output false.
    checks: dict[int, int]  # by guess, and by the latch that keeps it: the last one was wrong
    source: Circuit  # the two-way circuit,
    literal: int  # and what the output says of its last position
    # For each latch, the literal of the source that it equals while all guesses are right. With
    # True, that is the literal's value at the previous position, and false at the first.
    meanings: dict[int, tuple[int, bool]]


def mirrorings(circuit: Circuit, literal: int, free: NodeMap | None = None) -> list[bool]:
    """Whether to read a word from its end. The first answer leaves fewer lookups to be guessed."""
    if circuit.having(circuit.nodes(), "latch"):
        return [False]
    cone = circuit.cone([literal], free)
    cone = [k for k in cone if k not in free] if free else cone
    before, after = (len(circuit.having(cone, op)) for op in LOOKUPS)
    return [after > before, after <= before]


def mirrored(circuit: Circuit, outputs: Sequence[int]) -> tuple[Circuit, list[int]]:
    """A copy whose outputs say of the reversed word, at its last position, what these say."""
    copy, firsts = circuit.copied([circuit.at_end(k) for k in outputs], mirror=True)
    return copy, [copy.disjoin(k, copy.nearest("before", k, TRUE)) for k in firsts]


def from_either_end(circuit: Circuit, output: int, mirror: bool) -> OneWay:
    """With `mirror`, the result reads the reversed word."""
    if mirror:
        circuit, (output,) = mirrored(circuit, [output])
    return one_way(circuit, output)


def one_way(circuit: Circuit, output: int) -> OneWay:
    signature, cone = circuit.signature, circuit.cone([output])
    flat = Circuit(Signature((), ()), circuit.budget)
    bits = [flat.prop(f"symbol bit {bit}") for bit in range(signature.width)]
    props = {prop: flat.prop(f"proposition {json.dumps(prop)}") for prop in signature.props}
    if not bits and not props:
        flat.prop("unused")  # ABC fails on a circuit without inputs
    started, broken = flat.latch(), flat.latch()
    image = NodeMap(circuit, [FALSE])
    meanings = {started: (TRUE, True), broken: (FALSE, False)}
    checks: dict[int, int] = {}
    guesses: list[int] = []
    for node in cone:
        op, operands = circuit.op(node), [image[k] for k in circuit.operands(node)]
        if op == "symbol":
            code = signature.code(circuit.name(node))
            image[node] = flat.all(negate(bits[bit], not on) for bit, on in code)
        elif op == "prop":
            image[node] = props[circuit.name(node)]
        elif op == "and":
            image[node] = flat.all(operands)
        elif op == "latch":
            image[node] = flat.latch()
            meanings[image[node]] = node, False
        elif op == "before":
            latch = image[node] = flat.latch()
            flat.feed(latch, flat.choose(operands[0], operands[1], latch))
            meanings[latch] = node, False
        elif op == "after":
            guess, previous = flat.prop(f"guess {len(guesses)}"), flat.latch()
            image[node] = guess
            flat.feed(previous, guess)
            meanings[previous] = node, True
            actual = flat.choose(operands[0], operands[1], guess)
            wrong = flat.conjoin(started, flat.choose(previous, negate(actual), actual))
            checks[guess] = checks[previous] = wrong
            guesses.append(guess)
    for latch in circuit.having(cone, "latch"):
        flat.feed(image[latch], image[circuit.next(latch)])
    for members in circuit.exclusive:
        flat.declare_exclusive(image[k] for k in members if k in image)
    flat.feed(started, TRUE)
    flat.feed(broken, flat.any([broken, *(checks[guess] for guess in guesses)]))
    bad = flat.all([flat.next(negate(broken)), negate(flat.any(guesses)), image[output]])
    return OneWay(flat, bad, [*bits, *props.values()], broken, checks, circuit, output, meanings)
