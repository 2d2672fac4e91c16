"""Checks an invariant of a counter machine, with none of the code that found it.

The step is encoded afresh, once for each letter and with every node as an integer, in a new z3.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from starfree.logic.counting.machine import REGISTERS, Machine
from starfree.smt.integers import IntegerSolver, integer


def flaw_of(machine: Machine, fails: int, ghosts: Sequence[int], invariant: str) -> str | None:
    """What keeps this formula from showing that `fails` never holds, if anything does.

    It is over the registers of `fails` and of the `ghosts`, and `r7` stands for that of node 7.
    """
    nodes = machine.terms.below([fails, *ghosts], machine.budget)
    registers = [k for k in nodes if machine.nodes[k].op in REGISTERS]

    def holds_of(values: dict[int, str]) -> str:
        pairs = "".join(f"(r{k} {value})" for k, value in values.items())
        return f"(let ({pairs}) {invariant})" if pairs else invariant

    sorts = {f"old{k}": "Int" for k in registers}
    with closing(IntegerSolver(sorts, machine.budget, "LIA")) as solver:
        if solver.example(f"(not {holds_of(dict.fromkeys(registers, '0'))})") is not None:
            return "does not hold at the start"
        solver.require(holds_of({k: f"old{k}" for k in registers}))
        for letter in range(machine.letters):
            parts = {k: _node(machine, k, letter) for k in nodes}
            lets = "".join(f"(let ((v{k} {value})) " for k, (value, _) in parts.items())
            leaves = f"(not {holds_of({k: parts[k][1] for k in registers})})"
            for flaw, wrong in (
                ("allows a counterexample", f"(= v{fails} 1)"),
                ("is not inductive", leaves),
            ):
                if solver.example(lets + wrong + ")" * len(nodes)) is not None:
                    return flaw
    return None


def _node(machine: Machine, term: int, letter: int) -> tuple[str, str]:
    """Its value at a position with this letter, and its register afterwards if it has one."""
    op, operands, label, _ = machine.nodes[term]
    old, parts = f"old{term}", [f"v{k}" for k in operands]
    if op == "total":
        return f"(+ {old} {parts[0]})", f"v{term}"
    if op == "previous":
        return old, parts[0]
    if op == "mod":
        return f"(ite (= {old} {label[1]}) 1 0)", f"(ite (= {old} {label[0] - 1}) 0 (+ {old} 1))"
    if op == "accepts":
        dfa = machine.automata[label]

        def by_state(values: list[int]) -> str:
            cases = "".join(f"(ite (= {old} {state}) {k} " for state, k in enumerate(values))
            return cases + "0" + ")" * len(values)

        targets = [row[letter] for row in dfa.rows]
        return by_state([int(state in dfa.final) for state in targets]), by_state(targets)
    if op == "sum":
        products = (f"(* {integer(k)} {part})" for k, part in zip(label[1], parts, strict=True))
        return f"(+ 0 {integer(label[0])} {' '.join(products)})", ""
    return (parts[letter] if op == "switch" else _PLAIN[op].format(*parts)), ""


_PLAIN = {
    "false": "0",
    "true": "1",
    "not": "(ite (= {} 1) 0 1)",
    "and": "(ite (and (= {} 1) (= {} 1)) 1 0)",
    "or": "(ite (or (= {} 1) (= {} 1)) 1 0)",
    "nonnegative": "(ite (< {} 0) 0 1)",
    "if": "(ite (= {} 1) {} {})",
}
