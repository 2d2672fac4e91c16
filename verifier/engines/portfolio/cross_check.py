"""`--cross-check`: a proof counts only when two engines each find one alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from starfree.core.options import Options
from starfree.engines.evidence import Agreement
from starfree.engines.interface import EngineResult, Problem
from starfree.engines.portfolio.portfolio import Portfolio
from starfree.languages.brasp.program import Program
from starfree.runtime.budget import Budget


def agreement(
    portfolio: Portfolio, first: Sequence[str], second: str, shared: tuple[str, ...]
) -> EngineResult:
    """Run the portfolio until `second` and one of the `first` have each proved the claim.

    `shared` names what both rest on, for the notes.
    """

    def proof(*names: str) -> EngineResult | None:
        proofs = (
            found for name, found in portfolio.latest.items() if name in names and found.proved
        )
        return next(proofs, None)

    while not portfolio.standing.settled:
        if proof(*first):
            portfolio.stop(*first)
        if proof(*first, second):  # any other engine is there only to find a counterexample
            portfolio.stop(*(name for name in portfolio.latest if name not in (*first, second)))
        if not (running := list(filter(portfolio.is_running, portfolio.latest))):
            break
        answered = portfolio.run(portfolio.settings.one_process, until=running)
        if not answered and all(map(portfolio.is_running, running)):
            portfolio.move(second)
    one, other = proof(*first), proof(second)
    if one and other:
        notes = (*one.notes, *(f"both engines rest on {each}" for each in shared))
        both = Agreement((one.proof, other.proof))
        return portfolio.outcome(EngineResult(f"{first[0]}+{second}", proof=both, notes=notes))
    found = portfolio.outcome()
    if one or other:
        alone = first[0] if one else second
        return replace(found, reason=f"only the {alone} engine proved it; {found.reason}")
    return found


def shared_translations(
    posed: Problem, translated: Problem, options: Options, budget: Budget
) -> tuple[str, ...]:
    """The translations that the automaton engine and the induction engine both use."""
    from starfree.circuit.graph import Circuit
    from starfree.engines.miter import lower

    used = ["the joining of both sides into one program"] if options.vectors else []
    for given, spec in zip(posed.inputs, translated.inputs, strict=True):
        if given is not spec:
            used.append(f"the translation of {given.name} from weights to B-RASP")
        if isinstance(spec, Program) and (spec.bos or spec.eos):
            used.append(f"the removal of the markers from {given.name}")
        if not spec.has_circuit or lower(spec, Circuit(posed.signature, budget)) is None:
            used.append(f"the translation of {given.name} to its minimal DFA")
    return tuple(dict.fromkeys(used))
