"""The top of a two-way circuit as a B-RASP program."""

from __future__ import annotations

from collections.abc import Container

from starfree.circuit.graph import Circuit
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, Terms

_LOOKS = {"before": ("rightmost", "j<i"), "after": ("leftmost", "i<j")}


def to_brasp(circuit: Circuit, root: int, free: Container[int]) -> Program:
    """The program reads the root at the last position. Each `free` node is a new proposition.

    So is each latch that is not a short counter of positions. If the program accepts nothing, the
    root is false at the end of every word. The converse holds only without new propositions.
    """
    gates, residues = circuit.gates, circuit.residues
    max_modulus = circuit.budget.configuration.circuit.max_modulus

    def is_leaf(index: int) -> bool:
        return index in free or 2 * index in residues or 2 * index + 1 in residues

    needed, stack = set(), [root >> 1]
    while stack:
        circuit.budget.tick()
        if (index := stack.pop()) not in needed:
            needed.add(index)
            stack += () if is_leaf(index) else (k >> 1 for k in gates[index].operands)
    terms, operations, props = Terms(), list[Operation](), list[str]()
    atoms: dict[int, tuple[str, object, int]] = {}  # op, label, and 1 if the node is its negation

    def term(literal: int, variable: str) -> int:
        if literal >> 1 == 0:
            return literal
        op, label, negated = atoms[literal >> 1]
        atom = terms.atom(op, label, variable)
        return terms.negate(atom) if negated ^ (literal & 1) else atom

    for index in sorted(needed - {0}):
        circuit.budget.tick()
        op, operands, name = gates[index]
        sign = int(2 * index not in residues)
        if 2 * index + sign in residues and residues[2 * index + sign][0] <= max_modulus:
            atoms[index] = "mod", residues[2 * index + sign], sign
        elif op == "symbol":
            atoms[index] = op, name, 0
        elif is_leaf(index) or not operands:
            props.append(f"p{index:09}")
            atoms[index] = "prop", props[-1], 0
        else:
            atoms[index] = "vector", len(operations), 0
            if op == "and":
                operations.append(Operation("", terms.all(term(k, "i") for k in operands)))
            else:
                hit, value = (term(k, "j") for k in operands)
                operations.append(Operation("", value, Attention(*_LOOKS[op], hit, FALSE)))
    operations.append(Operation("", term(root, "i")))
    vocabulary = Vocabulary(Source("<circuit>"), circuit.signature.symbols or None, tuple(props))
    return Program(vocabulary, terms, tuple(operations), len(operations) - 1)
