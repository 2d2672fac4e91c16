"""`--cross-check`: a proof counts only when two engines each find one alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from starfree.engines.evidence import Evidence
from starfree.engines.interface import EngineResult, Problem
from starfree.languages.brasp.program import Program
from starfree.runtime.budget import Budget

SHARED = "both engines rest on"  # how such a note starts
_ORDER = ("automaton", "induction", "evaluation", "enclosure")


@dataclass(frozen=True)
class Agreement(Evidence):
    """Independent proofs of one claim, from a cross-check."""

    proofs: tuple[Evidence | None, ...]


def agreement(
    problem: Problem, provers: Mapping[str, EngineResult], budget: Budget
) -> EngineResult:
    """The proof that these engines make together. Its notes name all that they share."""
    engines = sorted(provers, key=lambda name: (*_ORDER, name).index(name))
    proofs = [provers[engine] for engine in engines]
    shared = _about_models(problem) if "evaluation" in engines else _about_programs(problem, budget)
    if "counting" in engines:
        shared = _about_counts(problem, engines)
    notes = (*proofs[0].notes, *resting_on(shared))
    both = Agreement(tuple(found.proof for found in proofs))
    return EngineResult("+".join(engines), proof=both, notes=notes)


def resting_on(shared: Iterable[str]) -> tuple[str, ...]:
    return tuple(f"{SHARED} {each}" for each in dict.fromkeys(shared))


def _about_programs(problem: Problem, budget: Budget) -> Iterator[str]:
    """What the automaton engine and the induction engine both use."""
    from starfree.circuit.graph import Circuit
    from starfree.engines.miter import lower

    for spec in problem.inputs:
        if isinstance(spec, Program) and (spec.bos or spec.eos):
            yield f"the removal of the markers from {spec.name}"
        if not spec.has_circuit or lower(spec, Circuit(problem.signature, budget)) is None:
            yield f"the translation of {spec.name} to its minimal DFA"


def _about_counts(problem: Problem, engines: Sequence[str]) -> Iterator[str]:
    """What the counting engine shares with another. Bounded search takes the counts as written."""
    for spec in problem.inputs:
        if not spec.can_unroll:
            yield f"the translations of {spec.name}"
        elif "bounded" not in engines:
            yield f"the counter machine of {spec.name}, and its configurations"


def _about_models(problem: Problem) -> Iterator[str]:
    """What evaluation and enclosure both use."""
    from starfree.questions.expectation import model_of

    model = model_of(problem)
    for spec in problem.inputs:
        if spec is not model:
            yield f"the automaton of {spec.name}, and what it is taken to expect of the model"
            continue
        yield f"the graph of operations of {spec.name}, and the one forward pass over it"
        yield "the statement of how floats round, and the bounds on each activation function"
        yield "the judge, for any single word that their own bounds leave open"
