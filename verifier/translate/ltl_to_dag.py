"""LTL to the formula DAG. Each temporal operator becomes one `nearest` node.

The connectives above the outermost temporal operators join sentences, not statements about a
position, so that each part can get its minimal DFA before the parts are combined.
"""

from __future__ import annotations

from starfree.core.words import Signature
from starfree.languages.ltl.formula import STEPS, Temporal
from starfree.languages.terms import TRUTH, Node
from starfree.logic.dag import FALSE, TRUE, FormulaDag, Ref, negated


def ltl_to_dag(formula: Temporal, signature: Signature, dag: FormulaDag) -> Ref:
    nodes = formula.terms.nodes
    terms = formula.terms.below([formula.root], dag.budget)
    here: dict[int, Ref] = {}
    temporal: set[int] = set()  # the terms with a temporal operator in them
    for term in terms:
        node = nodes[term]
        here[term] = _lowered(node, [here[k] for k in node.operands], signature, dag)
        if node.operands and not (_is_connective(node) and temporal.isdisjoint(node.operands)):
            temporal.add(term)
    outer = {formula.root}
    for term in reversed(terms):
        if term in outer and term in temporal and _is_connective(nodes[term]):
            outer.update(nodes[term].operands)
    sentences: dict[int, Ref] = {}
    for term in sorted(outer):
        node = nodes[term]
        if term in temporal and _is_connective(node):
            operands = [sentences[k] for k in node.operands]
            sentences[term] = _lowered(node, operands, signature, dag)
        else:
            sentences[term] = dag.at(formula.at, here[term])
    return sentences[formula.root]


def _is_connective(node: Node) -> bool:
    return node.op == "not" or node.op in TRUTH


def _lowered(node: Node, operands: list[Ref], signature: Signature, dag: FormulaDag) -> Ref:
    if node.op in TRUTH:
        return dag.connect(node.op, *operands)
    if node.op == "not":
        return negated(operands[0])
    if node.op in STEPS:
        return dag.nearest(node.op == "previous", True, operands[0], TRUE)
    if operands:
        hold, goal = operands
        return dag.nearest(node.op == "since", False, goal, negated(hold))
    if node.op == "prop" or (node.op == "symbol" and node.label in signature.index):
        return dag.make(node.op, node.label, 1)
    return TRUE if node.op == "true" else FALSE
