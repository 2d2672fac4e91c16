"""Copies of a part of a circuit: with equal nodes made one, or mirrored."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from starfree.circuit.graph import FALSE, Circuit

_MIRRORED = {"before": "after", "after": "before"}


def copied(
    circuit: Circuit,
    roots: Sequence[int],
    least: Callable[[int], int] = lambda literal: literal,
    mirror: bool = False,
) -> tuple[Circuit, list[int]]:
    """A new circuit and the roots in it. `least` gives an equal literal that is not higher.

    What feeds a latch is copied as it is: an equal node might depend on that latch's future.
    A circuit with latches has no mirror image.
    """
    new, cone = Circuit(circuit.signature, circuit.budget), circuit.cone(roots)
    fixed = set(circuit.cone(2 * k for k in cone if circuit.gates[k].op == "latch"))
    assert not (mirror and fixed)

    def resolved(literal: int) -> int:
        return literal if literal >> 1 in fixed else least(literal)

    needed, stack = set(), list(map(resolved, roots))
    while stack:
        circuit.budget.tick()
        if (index := stack.pop() >> 1) not in needed:
            needed.add(index)
            stack += map(resolved, circuit.reads(index))
    image = {0: FALSE}

    def carried(literal: int) -> int:
        literal = resolved(literal)
        return image[literal >> 1] ^ (literal & 1)

    for index in sorted(needed - {0}):
        op, operands, name = circuit.gates[index]
        if op == "and":
            image[index] = new.conjoin(*map(carried, operands))
        elif operands:
            image[index] = new.nearest(_MIRRORED[op] if mirror else op, *map(carried, operands))
        else:
            image[index] = new.latch() if op == "latch" else getattr(new, op)(name)
    for index in needed:
        if circuit.gates[index].op == "latch":
            new.next[image[index]] = carried(circuit.next[2 * index])
    new.exclusive = [[carried(k) for k in each if k >> 1 in needed] for each in circuit.exclusive]
    new.residues = {carried(k): mod for k, mod in circuit.residues.items() if k >> 1 in needed}
    return new, list(map(carried, roots))
