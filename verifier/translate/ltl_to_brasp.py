"""LTL to B-RASP: one attention operation for each temporal operator.

`a U b` looks for the nearest position where `a` fails or `b` holds, and asks for `b` there. A step
onto an `until` or a `since` is the same operation with a strict mask. Only steps make a mask
strict, so a formula without them gives a program that has non-strict masks only.
"""

from __future__ import annotations

import re
from collections import Counter

from starfree.core.names import Namer
from starfree.languages.brasp.program import Attention, Operation, Program
from starfree.languages.ltl.formula import SPANS, STEPS, Temporal
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

_NAME = re.compile(r"(?!Q_|(?:leftmost|rightmost)(?:_j)?$|[ij]$)[^\W\d]\w*")
_LOOKUPS = {
    "next": ("leftmost", "i<j"),
    "until": ("leftmost", "i<=j"),
    "previous": ("rightmost", "j<i"),
    "since": ("rightmost", "j<=i"),
}


def ltl_to_brasp(formula: Temporal, budget: Budget) -> Program:
    nodes, terms = formula.terms.nodes, Terms()
    order = formula.terms.below([formula.root], budget)
    uses = Counter(k for term in order for k in nodes[term].operands)
    fused = {  # the spans that one step alone reads
        k
        for term in order
        for k in nodes[term].operands
        if uses[k] == 1 and (nodes[term].op, nodes[k].op) in zip(STEPS, SPANS, strict=True)
    }
    names = {term: name for name, term in formula.definitions if _NAME.fullmatch(name)}
    names.setdefault(formula.root, "Y")
    namer, operations = Namer(formula.props), list[Operation]()
    at_i, at_j = {FALSE: FALSE, TRUE: TRUE}, {FALSE: FALSE, TRUE: TRUE}
    depths, max_depth = Counter[int](), budget.configuration.formulas.max_depth

    def define(term: int, value: int, attention: Attention | None = None) -> None:
        name = names.get(term) or f"{nodes[term].op.capitalize()}{len(operations) + 1}"
        operations.append(Operation(namer.fresh(name), value, attention))
        at_i[term], at_j[term] = (terms.atom("vector", len(operations) - 1, v) for v in "ij")
        depths[term] = 0

    for term in order:
        budget.tick()
        op, operands, label, _ = nodes[term]
        if op in _LOOKUPS:
            if term in fused:
                continue
            if operands[0] in fused:
                operands = nodes[operands[0]].operands
            hold, goal = at_j[operands[0]] if operands[1:] else FALSE, at_j[operands[-1]]
            score = terms.any([terms.negate(hold), goal])
            define(term, TRUE if score == goal else goal, Attention(*_LOOKUPS[op], score, FALSE))
            continue
        for made, variable in ((at_i, "i"), (at_j, "j")):
            if operands:
                made[term] = terms.combine(op, [made[k] for k in operands])
            elif term > TRUE:
                made[term] = terms.add(Node(op, (), label, (variable,)))
        depths[term] = max((depths[k] + 1 for k in operands), default=0)
        shared = (uses[term] > 1 or term in names) and depths[term] > (op == "not")
        if term == formula.root or shared or depths[term] >= max_depth:
            define(term, at_i[term])
    return Program(formula.vocabulary, terms, tuple(operations), at=formula.at)
