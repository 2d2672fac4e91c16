"""Dead code elimination."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from starfree.languages.brasp.program import ProgramBase
from starfree.languages.terms import Node, Terms
from starfree.runtime.budget import Budget

P = TypeVar("P", bound=ProgramBase)


def pruned(program: P, budget: Budget) -> P:
    """The operations that the outputs need, renumbered, in a store with no other terms."""
    needed = program.needed(budget, program.outputs)
    terms, index = Terms(), {old: new for new, old in enumerate(needed)}

    def atom(node: Node) -> int:
        return terms.add(node._replace(label=index[node.label]) if node.op == "vector" else node)

    operations = tuple(
        program.operations[old].map(lambda term: terms.rewrite(program.terms, term, atom, budget))
        for old in needed
    )
    first, *others = (index[k] for k in program.outputs)
    return replace(
        program, terms=terms, operations=operations, named_output=first, other_outputs=tuple(others)
    )
