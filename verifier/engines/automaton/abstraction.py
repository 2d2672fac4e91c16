"""The automaton engine on what sweeping has left: only the part in which the two sides differ.

Nodes that both sides read become free propositions. That allows more words, so a proof carries
over and a counterexample does not. After a counterexample, more of the shared part is put back.
"""

from __future__ import annotations

from starfree.circuit.to_brasp import to_brasp
from starfree.core.words import Signature
from starfree.engines.automaton import product
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.miter import Miter, shared_nodes
from starfree.runtime.budget import EXHAUSTED


def decide(miter: Miter) -> EngineResult:
    circuit = miter.circuit
    free, restored = shared_nodes(miter), circuit.budget.configuration.induction.restored_nodes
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
