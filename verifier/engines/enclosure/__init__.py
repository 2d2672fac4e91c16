"""The enclosure engine: bounds on a softmax model's activations over all words of each length.

docs/engines.md gives the argument. The parts, from the bottom up:

    models.domains.forms  affine arithmetic, for all operations but attention
    boxes                 forms along the principal axes of a set of vectors
    trellis, partitions   the question's automaton, unrolled; its edges are called cells
    attention             what a head can fetch at a cell, by Dinkelbach's iteration over the paths
    _paths, _lattice      the loops over those paths
    joint                 bounds that hold because all axes and heads follow one path
    pieces, ranges        bisection of a box: in numpy, and in a compiled kernel
    layers, batches       the stream at every cell, layer by layer, on several threads
    cuts, signs           the signs of the outputs at a cell
    regions, sums         parts of a cell's box: along the heads' axes, or along a prefix sum
    leaves                cells of the last layer, split into such parts where a margin loses most
    groups                the signs at many cells at once
    counts                a model without positions, on each count of the symbols
    search, branching     lengths in order, branch and bound, and refinement
    replay, least         single words, and the least counterexample

One layer of heads takes time quadratic in the number of cells if the margins are wide, and can
take exponential time if they are not. With more layers a right model may stay unproved.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from starfree.core.errors import Undecided
from starfree.core.options import Options
from starfree.engines.evidence import SearchedDepth
from starfree.engines.interface import EngineResult, Problem, Report
from starfree.models.transformer import Transformer
from starfree.runtime.budget import EXHAUSTED, Budget
from starfree.runtime.cores import cores

if TYPE_CHECKING:
    from starfree.engines.enclosure.replay import Letters
    from starfree.engines.enclosure.search import Search

NAME = "enclosure"
_UNBOUNDED = "a softmax model is proved only up to a length: give --max-length"


def obstacle(problem: Problem) -> str | None:
    """Why this engine does not apply, if it does not."""
    from starfree.questions.expectation import NO_MODEL, model_of

    model = model_of(problem)
    if model is None:
        return NO_MODEL
    if not isinstance(model, Transformer):
        return f"it needs the weights of a transformer, which {model.name} does not give"
    if not all(head.softmax for head in model.layout.heads):
        return f"{model.name} has hard attention"
    return None


def decide(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    """Close the lengths in order, up to the problem's `max_length` or the option `bound`."""
    import numpy as np

    from starfree.engines.enclosure.batches import on_threads

    report(latest := EngineResult(NAME))

    def note(found: EngineResult) -> None:
        nonlocal latest
        latest = found
        report(found)

    try:
        threads = min(options.jobs or cores(), budget.configuration.enclosure.threads)
        # An overflow gives a bound that closes nothing.
        with np.errstate(all="ignore"), on_threads(threads):
            return _decide(problem, options, budget, note)
    except EXHAUSTED as stop:
        return latest.stopped(stop)


def _decide(problem: Problem, options: Options, budget: Budget, report: Report) -> EngineResult:
    from starfree.engines.enclosure.least import smaller_counterexamples
    from starfree.engines.enclosure.replay import Replayer
    from starfree.engines.enclosure.search import Search
    from starfree.models.float32 import out_of_range
    from starfree.models.rounding import FLOAT32, FLOAT64
    from starfree.questions.expectation import expectation_of

    expectation = expectation_of(problem, budget)
    model, replayer = expectation.model, Replayer(problem, expectation, budget)
    precision = FLOAT32 if problem.covers_float32(model) else FLOAT64
    assert isinstance(model, Transformer)
    if precision is FLOAT32 and (reason := out_of_range(model)):
        raise Undecided(reason)

    def result(safe: int, letters: Letters | None, least: bool = False) -> EngineResult:
        found = EngineResult(NAME, safe)
        if letters is None:
            return found
        failure = replayer.failures[letters]  # its word may be a completion of these letters
        return found.refuted(failure, least and failure.counterexample.length == len(letters))

    def progress(search: Search) -> None:
        report(result(search.safe, search.word))

    limits = problem.max_length, options.bound, model.longest, expectation.longest
    longest = min((limit for limit in limits if limit is not None), default=math.inf)
    search = Search(expectation, replayer, 0, longest, precision, budget, progress)
    search.run()
    found = result(search.safe, search.word)
    if search.word is None:
        if search.safe == problem.max_length:
            return replace(found, proof=SearchedDepth(search.safe))
        if search.safe == options.bound:
            return replace(found, reason=f"the bound of {search.safe} was reached")
        reason = search.doubt[1] if search.doubt else _UNBOUNDED
        return replace(found, reason=reason, in_doubt=bool(search.doubt))
    if len(search.word) == search.safe + 1:
        for letters, least in smaller_counterexamples(
            expectation, replayer, search.word, precision, budget
        ):
            report(found := result(search.safe, letters, least))
    return found
