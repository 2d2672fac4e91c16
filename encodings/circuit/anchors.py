"""Finds the operations that matter at only one position, such as the last."""

from __future__ import annotations

from typing import TypeAlias

from starfree.circuit.graph import TRUE, Circuit, negate
from starfree.languages import terms
from starfree.languages.brasp.program import Attention, Program
from starfree.runtime.budget import Budget

# One position of a word, or none if the word is too short: the end that lies on some side, and
# then steps of one position, each to a side. A side is "before" or "after".
Anchor: TypeAlias = tuple[str, ...]

_FIRST, _LAST = ("before",), ("after",)
_STEPS = {("rightmost", "j<i"): "before", ("leftmost", "i<j"): "after"}
_LONGEST = 16


def anchors(program: Program, budget: Budget) -> dict[int, Anchor | None]:
    """For each operation that the verdict needs, its one position, or None if it has more."""
    found: dict[int, Anchor | None] = {program.output: _FIRST if program.at == "first" else _LAST}
    for index in reversed(program.needed(budget)):
        operation, own = program.operations[index], found[index]
        attended = _attended(operation.attention, own)
        for term in program.terms.below(operation.roots, budget):
            op, _, label, variables = program.terms.nodes[term]
            if op == "vector":
                wanted = own if variables == ("i",) else attended
                found[label] = wanted if found.get(label, wanted) == wanted else None
    return found


def _attended(attention: Attention | None, own: Anchor | None) -> Anchor | None:
    if attention is None or attention.score != terms.TRUE:
        return None
    if attention.mask == "1":
        return _FIRST if attention.tie == "leftmost" else _LAST
    step = _STEPS.get((attention.tie, attention.mask))
    return (*own, step) if own and step and len(own) < _LONGEST else None


def everywhere(circuit: Circuit, anchor: Anchor, literal: int) -> int:
    """At all positions, the value that the literal has at the anchor."""
    here = negate(circuit.nearest(anchor[0], TRUE, TRUE))
    for step in anchor[1:]:
        here = circuit.nearest("after" if step == "before" else "before", TRUE, here)
    sides = set(anchor) if len(anchor) == 1 else {"before", "after"}
    elsewhere = circuit.any(circuit.nearest(side, here, literal) for side in sorted(sides))
    return circuit.choose(here, literal, elsewhere)
