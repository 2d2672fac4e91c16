"""The two-way circuit in binary AIGER, as a sequential circuit that reads one letter a step."""

from __future__ import annotations

from collections.abc import Sequence

from starfree.circuit.graph import FALSE, Circuit, NodeMap
from starfree.circuit.one_way import one_way


def write_aiger(circuit: Circuit, output: int, comments: Sequence[str]) -> bytes:
    system = one_way(circuit, output)
    return _encode(system.circuit, system.output, [*comments, *circuit.signature.legend()])


def _encode(flat: Circuit, output: int, comments: Sequence[str]) -> bytes:
    inputs, latches, ands = (flat.having(flat.nodes(), op) for op in ("prop", "latch", "and"))
    renamed = NodeMap(flat)  # AIGER numbers its literals as the kernel does, but in this order
    for new, node in zip(flat.nodes(), [FALSE, *inputs, *latches, *ands], strict=True):
        renamed[node] = new
    lines = [f"aig {len(flat) - 1} {len(inputs)} {len(latches)} 1 {len(ands)}"]
    lines += [str(renamed[literal]) for literal in (*map(flat.next, latches), output)]
    data = bytearray("\n".join(lines).encode() + b"\n")
    for node in ands:
        flat.budget.tick()
        low, high = sorted(renamed[k] for k in flat.operands(node))
        for delta in (renamed[node] - high, high - low):
            while delta >= 0x80:
                data.append(delta & 0x7F | 0x80)
                delta >>= 7
            data.append(delta)
    names = [f"i{k} {flat.name(node)}" for k, node in enumerate(inputs)]
    return bytes(data) + "\n".join([*names, "o0 counterexample", "c", *comments, ""]).encode()
