"""Runs a transformer on one word as quickly as certainty allows, for callers that run many.

It tries float64 balls before the plain evaluator. Those share their bounds with the engines, so
this never confirms a counterexample.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from starfree.core.words import Word
from starfree.models import evaluator
from starfree.models.domains.careful import careful_passes
from starfree.models.domains.entrywise import Entrywise
from starfree.models.graph import Affine, Array, Project
from starfree.models.logits import Logits, read_run
from starfree.models.transformer import Transformer
from starfree.results import Run
from starfree.runtime.budget import Budget


def quick_run(model: Transformer, word: Word, budget: Budget) -> Run:
    """The verdict and the outputs of `Transformer.evaluate`."""
    return read_run(model, word, ever_sharper(model, word, budget))


def approximate_logits(model: Transformer, word: Word, budget: Budget) -> Array:
    """The model's own logits at each position, as floats, for a comparison with a tolerance."""
    for logits in ever_sharper(model, word, budget, model.graph.logits):
        if not logits.open_heads and (logits.radius < np.inf).all():
            break
    return np.array([logits.as_floats(row) for row in logits.middle])


def ever_sharper(
    model: Transformer, word: Word, budget: Budget, wanted: Project[Affine] | None = None
) -> Iterator[Logits]:
    """As the plain evaluator's, after the careful passes in float64."""
    if model.layout.real_step and budget.configuration.evaluator.float64_first:
        graph, tokens = (
            replace(model.graph, result=wanted or model.graph.result),
            model.tokens(word),
        )
        for careful in careful_passes(graph, len(tokens.row), budget):
            domain = Entrywise(tokens, budget)
            with np.errstate(all="ignore"):
                ball = careful.run(domain)
            yield Logits(*ball, domain.attention, domain.open_heads)
    yield from evaluator.ever_sharper(model, word, budget, wanted)
