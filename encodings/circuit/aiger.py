"""The two-way circuit in binary AIGER, as a sequential circuit that reads one letter a step."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.circuit.graph import Circuit
from starfree.circuit.one_way import one_way


def write_aiger(circuit: Circuit, output: int, comments: Sequence[str]) -> bytes:
    flat, bad, _ = one_way(circuit, output)
    return _encode(flat, bad, [*comments, *circuit.signature.legend()])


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
