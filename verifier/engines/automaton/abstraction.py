"""The automaton engine on what sweeping has left: only the part in which the two sides differ.

Nodes that both sides read become free propositions. That allows more words, so a proof carries
over and a counterexample does not. After a counterexample, more of the shared part is put back.
"""

from __future__ import annotations

from starfree.circuit.graph import node_of
from starfree.circuit.to_brasp import to_brasp
from starfree.core.words import Signature
from starfree.engines.automaton import product
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.miter import Miter
from starfree.runtime.budget import EXHAUSTED


def decide(miter: Miter) -> EngineResult:
    circuit = miter.circuit
    cones = [set(circuit.cone([side])) for side in miter.sides]
    deep: set[int] = set()  # the shared nodes with a lookup below another: the others cost little
    shallow: set[int] = set()
    for node in sorted(cones[0] & cones[-1]) if len(cones) > 1 else ():
        op, operands = circuit.op(node), circuit.operands(node)
        parts = set(map(node_of, operands))
        if parts & deep or (op != "and" and parts & shallow):
            deep.add(node)
        elif parts & shallow or (operands and op != "and"):
            shallow.add(node)
    free, restored = sorted(deep), circuit.budget.configuration.induction.restored_nodes
    while free:
        program = to_brasp(circuit, miter.fails, free)
        signature = Signature(circuit.signature.symbols, program.props)
        try:
            found = product.search_product(Problem("empty", (program,), signature), circuit.budget)
        except EXHAUSTED:
            break
        if found.proved:
            return found
        free, restored = free[:-restored], 2 * restored
    return EngineResult("automaton")
