"""A cascade without its strict masks, for a stutter-invariant language (after Peled and Wilke).

Such a language has a word just if it has that word with every run of one letter cut to a single
position. So the program may take each run for one position. The run before i then ends at the
nearest j <= i with another letter, and finding that needs no strict mask.
"""

from __future__ import annotations

from dataclasses import replace

from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.terms import TRUE, Node, Terms
from starfree.runtime.budget import Budget


def non_strict(cascade: Program, budget: Budget) -> Program:
    """Each attention of the cascade is `rightmost [j<i, ...]`, and reads only j."""
    terms, operations, places = Terms(), list[Operation](), list[int]()

    def moved(atom: Node) -> int:
        return terms.add(atom._replace(label=places[atom.label]) if atom.op == "vector" else atom)

    differs = _another_letter(cascade, terms, budget)
    for old in cascade.operations:
        name, value, attention = old.map(lambda k: terms.rewrite(cascade.terms, k, moved, budget))
        if attention and attention.score != TRUE:
            operations.append(Operation(f"{name}_now", value, attention._replace(mask="j<=i")))
            value = terms.atom("vector", len(operations) - 1, "j")
        places.append(len(operations))
        earlier = attention and Attention("rightmost", "j<=i", differs, attention.default)
        operations.append(Operation(name, value, earlier))
    return replace(cascade, terms=terms, operations=tuple(operations))


def _another_letter(cascade: Program, terms: Terms, budget: Budget) -> int:
    """The letters at i and j differ in something that the cascade reads."""
    roots = (root for operation in cascade.operations for root in operation.roots)
    nodes = (cascade.terms.nodes[term] for term in cascade.terms.below(roots, budget))
    atoms = {(node.op, node.label) for node in nodes if node.op in ("symbol", "prop")}
    return terms.any(
        terms.combine("xor", [terms.atom(op, label, variable) for variable in "ij"])
        for op, label in [*sorted(atoms), *[("marker", "EOS")] * cascade.eos]
    )
