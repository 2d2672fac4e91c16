"""The top of a two-way circuit as a B-RASP program."""

from __future__ import annotations

from collections.abc import Iterable

from starfree.circuit.graph import Circuit, NodeMap, node_of
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.languages.terms import FALSE, Terms

_LOOKS = {"before": ("rightmost", "j<i"), "after": ("leftmost", "i<j")}


def to_brasp(circuit: Circuit, root: int, free: Iterable[int]) -> Program:
    """The program reads the root at the last position. Each `free` node is a new proposition.

    So is each latch that is not a short counter of positions. If the program accepts nothing, the
    root is false at the end of every word. The converse holds only without new propositions.
    """
    residues, max_modulus = circuit.residues, circuit.budget.configuration.circuit.max_modulus
    leaves = NodeMap(circuit, [*free, *residues, *circuit.having(circuit.nodes(), "latch")])
    terms, operations, props = Terms(), list[Operation](), list[str]()
    atoms: dict[int, tuple[str, object, int]] = {}  # by node: op, label, and the literal that it is

    def term(literal: int, variable: str) -> int:
        if node_of(literal) == FALSE:
            return literal
        op, label, positive = atoms[node_of(literal)]
        atom = terms.atom(op, label, variable)
        return atom if literal == positive else terms.negate(atom)

    for node in filter(None, circuit.cone([root], leaves)):
        circuit.budget.tick()
        op, operands, residue = circuit.op(node), circuit.operands(node), residues.get(node)
        if residue is not None and residue.modulus <= max_modulus:
            atoms[node] = "mod", (residue.modulus, residue.remainder), residue.literal
        elif op == "symbol":
            atoms[node] = op, circuit.name(node), node
        elif node in leaves or not operands:
            props.append(f"p{node:010}")
            atoms[node] = "prop", props[-1], node
        else:
            atoms[node] = "vector", len(operations), node
            if op == "and":
                operations.append(Operation("", terms.all(term(k, "i") for k in operands)))
            else:
                hit, value = (term(k, "j") for k in operands)
                operations.append(Operation("", value, Attention(*_LOOKS[op], hit, FALSE)))
    operations.append(Operation("", term(root, "i")))
    vocabulary = Vocabulary(Source("<circuit>"), circuit.signature.symbols or None, tuple(props))
    return Program(vocabulary, terms, tuple(operations), len(operations) - 1)
