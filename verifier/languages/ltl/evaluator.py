"""Decides a formula on one word. A subformula is the set of positions where it holds."""

from __future__ import annotations

from starfree.core.words import Word
from starfree.languages.bitsets import AtomBits, connect
from starfree.languages.ltl.formula import SPANS, STEPS, Temporal
from starfree.languages.terms import FALSE, TRUE
from starfree.results import Run
from starfree.runtime.budget import Budget


def evaluate(formula: Temporal, word: Word, budget: Budget) -> Run:
    positions = AtomBits(word)

    def seen(bits: int, op: str, distance: int) -> int:
        """The positions that have one of `bits` that far away, in the operator's direction."""
        return bits >> distance if op in ("next", "until") else bits << distance & positions.all

    holds = {FALSE: 0, TRUE: positions.all}
    for term in formula.terms.below((term for term, _ in formula.rows.values()), budget):
        budget.tick()
        op, operands, label, _ = formula.terms.nodes[term]
        if op in STEPS:
            holds[term] = seen(holds[operands[0]], op, 1)
        elif op in SPANS:
            # `reached` has a goal within `distance`, and `kept` holds for all of that distance.
            kept, reached, distance = holds[operands[0]], holds[operands[1]], 1
            while kept & ~reached:
                reached |= kept & seen(reached, op, distance)
                kept &= seen(kept, op, distance)
                distance *= 2
            holds[term] = reached
        elif op == "not":
            holds[term] = holds[operands[0]] ^ positions.all
        elif operands:
            holds[term] = connect(op, holds[operands[0]], holds[operands[1]], positions.all)
        elif term > TRUE:
            as_symbol = positions.where("symbol", label) if label in formula.undeclared else 0
            holds[term] = positions.where(op, label) | as_symbol
    accepted = holds[formula.root] >> (0 if formula.at == "first" else len(word) - 1) & 1
    rows = {
        heading: holds[term] if value else holds[term] ^ positions.all
        for heading, (term, value) in formula.rows.items()
    }
    return Run(bool(accepted), word, rows)
