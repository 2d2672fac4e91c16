"""Bounded search of only the part in which the two sides differ (localisation abstraction).

Nodes that both sides read are left free. That allows more counterexamples, so a length that has
none is safe, and the least one is the true answer if simulation confirms it. If it does not, more
of the shared part is put back.
"""

from __future__ import annotations

import logging
from dataclasses import replace

from starfree.engines.bounded.search import search
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.engines.miter import Miter, replayed, shared_nodes

_log = logging.getLogger(__name__)


def search_locally(
    problem: Problem, miter: Miter, solver: str, report: Report, safe_depth: int
) -> EngineResult:
    budget, problem = miter.circuit.budget, replace(problem, miter=miter)
    settings, size = budget.configuration.induction, len(miter.circuit)
    free, restored = shared_nodes(miter), settings.restored_nodes
    while len(free) > settings.free_part * size:
        _log.debug("bounded search leaves %d of %d nodes free", len(free), size)
        found = search(
            problem, solver, None, budget, lambda k: report(replace(k, word=None)), safe_depth, free
        )
        if found.word is None:
            return found
        fails, left_accepts = replayed(miter, found.word)
        if fails:
            return replace(found, left_accepts=left_accepts)
        free, restored, safe_depth = free[:-restored], 4 * restored, found.safe_depth
    # The safe lengths are searched again, since the next ones are far quicker with what is learnt.
    return search(problem, solver, None, budget, report)
