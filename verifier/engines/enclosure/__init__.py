"""The enclosure engine: bounds on a softmax model's activations over all words of each length.

docs/enclosures.md gives the argument. The parts, from the bottom up:

    forms, boxes          affine arithmetic with proved rounding errors
    activations, norms    the nonlinear steps on affine forms; `steps` joins them into blocks
    trellis, partitions   the question's automaton, unrolled; its edges are called cells
    attention, _paths     what a head can fetch at a cell, by Dinkelbach's iteration over the paths
    layers, pieces        the stream at every cell, layer by layer, bisected where it is wide
    signs                 the signs of the outputs at a cell
    search, branching     lengths in order, branch and bound, and refinement
    replay, least         single words, and the least counterexample

One layer of heads takes time quadratic in the number of cells if the margins are wide, and can
take exponential time if they are not. With more layers a right model may stay unproved.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from starfree.core.errors import InputError, Undecided
from starfree.core.options import Options
from starfree.engines.evidence import SearchedDepth
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.models.transformer import Transformer
from starfree.runtime.budget import EXHAUSTED, Budget

if TYPE_CHECKING:
    from starfree.engines.enclosure.replay import Letters
    from starfree.engines.enclosure.search import Search

NAME = "enclosure"
_UNBOUNDED = "a softmax model is proved only up to a length: give --max-length"


def obstacle(problem: Problem) -> str | None:
    """Why this engine does not apply, if it does not."""
    from starfree.engines.expectation import model_of

    model = model_of(problem)
    if model is None:
        return "it needs one model, and an automaton for each other input"
    if not isinstance(model, Transformer):
        return f"it needs the weights of a transformer, which {model.name} does not give"
    if not all(head.softmax for head in model.layout.heads):
        return f"{model.name} has hard attention"
    if not model.layout.causal:
        return f"{model.name} attends to later positions"
    if model.layout.at == "first":
        return f"{model.name} is read at the first position"
    return None


def decide(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Close the lengths in order, up to the problem's `max_length` or the option `bound`."""
    import numpy as np

    if reason := obstacle(problem):
        raise InputError(f"the enclosure engine does not apply: {reason}", "leave out --engine")
    latest = EngineResult(NAME)

    def note(found: EngineResult) -> None:
        nonlocal latest
        latest = found
        report(found)

    try:
        with np.errstate(all="ignore"):  # an overflow gives a bound that closes nothing
            return _decide(problem, options, budget, note)
    except EXHAUSTED as stop:
        return latest.stopped(stop)


def _decide(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines.enclosure.least import ever_less
    from starfree.engines.enclosure.replay import Replayer
    from starfree.engines.enclosure.search import Search
    from starfree.engines.expectation import expectation_of
    from starfree.models.float32 import out_of_range
    from starfree.models.rounding import FLOAT32, FLOAT64

    expectation = expectation_of(problem, budget)
    model, precision = expectation.model, FLOAT32 if options.arithmetic == "float32" else FLOAT64
    assert isinstance(model, Transformer)
    if precision is FLOAT32 and (reason := out_of_range(model)):
        raise Undecided(reason)

    def result(safe: int, letters: Letters | None, least: bool = False) -> EngineResult:
        if letters is None:
            return EngineResult(NAME, safe)
        # On a counterexample to `equiv`, the right side says the opposite of the left.
        holds = min(Replayer(expectation, False, budget).wanted(letters).values()) < 0
        left = problem.query != "equiv" or holds == (problem.sides[0] is model)
        word = expectation.word(letters)
        return EngineResult(NAME, safe, word=word, left_accepts=left, least=least)

    def progress(search: Search) -> None:
        report(result(search.safe, search.word))

    limits = problem.max_length, options.bound, model.longest
    longest = min((limit for limit in limits if limit is not None), default=math.inf)
    search = Search(expectation, 0, longest, precision, budget, progress)
    search.run()
    found = result(search.safe, search.word)
    if search.word is None:
        if search.safe == problem.max_length:
            return replace(found, proof=SearchedDepth(search.safe))
        if search.safe == options.bound:
            return replace(found, reason=f"the bound of {search.safe} was reached")
        return replace(found, reason=search.doubt[1] if search.doubt else _UNBOUNDED)
    if len(search.word) == search.safe + 1:
        for letters, least in ever_less(expectation, search.word, precision, budget):
            report(found := result(search.safe, letters, least))
    return found
