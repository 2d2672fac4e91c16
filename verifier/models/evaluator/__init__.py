"""The plain evaluator, which confirms every counterexample. Each sign that it reports is certain.

It shares the model's graph with the engines, and none of their arithmetic or bounds. A model with
hard attention, ReLU and no norm is run in whole numbers (`integers.py`). Any other is run in Arb's
matrices (`matrices.py`), and where those leave a sign open, on fractions and ever narrower balls
(`reals.py`). If that does not settle it either, there is no answer.
"""

from __future__ import annotations

from collections.abc import Iterator

from starfree.core.words import Word
from starfree.models.graph import Affine, Project
from starfree.models.logits import Logits, read_run
from starfree.models.transformer import Transformer
from starfree.results import Run
from starfree.runtime.budget import Budget


def evaluate(model: Transformer, word: Word, budget: Budget) -> Run:
    return read_run(model, word, ever_sharper(model, word, budget))


def ever_sharper(
    model: Transformer, word: Word, budget: Budget, wanted: Project[Affine] | None = None
) -> Iterator[Logits]:
    """Enclosures of `wanted`, by default the graph's result, each dearer than the one before."""
    wanted, tokens = wanted or model.graph.result, model.tokens(word)
    if model.layout.real_step is None:
        from starfree.models.evaluator.integers import integer_logits

        yield integer_logits(wanted, tokens, budget)
        return
    from starfree.models.evaluator.matrices import matrix_logits
    from starfree.models.evaluator.reals import real_logits

    settings = budget.configuration.evaluator
    if settings.matrices:
        bits = settings.bits_per_layer * (len(model.layout.layers) + 2)
        yield matrix_logits(wanted, tokens, bits, budget)
    for bits in settings.precisions:
        yield real_logits(wanted, tokens, bits, budget)
