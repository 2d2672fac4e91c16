"""The automaton engine: each side's minimal DFA, then a breadth-first search of their product.

It is complete, and exact about the least counterexample. Its limit is size: the DFA of a program
can be doubly exponential in the program, and that of a formula non-elementary.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from starfree.automata.dfa import Dfa
from starfree.core.options import Options
from starfree.engines.evidence import Automata
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.translate.routes import to_dfas

_AND = (0, 0, 0, 1)


def decide(
    problem: Problem, _: Options, budget: Budget, report: Report, backward: bool = False
) -> EngineResult:
    """With `backward` the DFAs read words from the end. They can then be far smaller."""
    report(EngineResult("automaton"))
    try:
        return search_product(problem, budget, backward)
    except EXHAUSTED as stop:
        return EngineResult("automaton").stopped(stop)


def search_product(problem: Problem, budget: Budget, backward: bool = False) -> EngineResult:
    if (forced := budget.configuration.constructions.backward) is not None:
        backward = forced
    dfas = to_dfas(problem.inputs, problem.signature, budget, backward=backward)
    sides = [dfa.automaton for dfa in dfas[: len(problem.sides)]]
    if problem.assumption is not None:
        sides = [side.product(dfas[-1].automaton, _AND, budget.check) for side in sides]
    tracks = dfas[0].tracks
    letters = sides[0].least_word(sides[-1], problem.fails, tracks.order, budget.check, backward)
    if letters is None or (problem.max_length is not None and len(letters) > problem.max_length):
        notes = tuple(_trivial(problem, dfas, budget))
        return EngineResult("automaton", proof=Automata(tuple(dfas), backward), notes=notes)
    word, left_accepts = (
        tracks.word(letters),
        sides[0].accepts(letters[::-1] if backward else letters),
    )
    return EngineResult("automaton", len(word) - 1, word=word, left_accepts=left_accepts)


def _trivial(problem: Problem, dfas: Sequence[Dfa], budget: Budget) -> Iterator[str]:
    """Notes on the sides that make the claim hold whatever else is true."""
    for side, (name, dfa) in enumerate(zip(("left", "right"), dfas, strict=False)):
        if problem.query == "empty" or dfa.states > 2:
            continue
        for verdict, words in ((False, "no"), (True, "every")):
            constant = dfa.with_empty_word(verdict, budget).states == 1
            if constant and (problem.query == "equiv" or verdict == bool(side)):
                yield f"the {name} side accepts {words} non-empty word"
