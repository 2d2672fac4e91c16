"""The weights of a model's softmax heads on one word. They are for people, and prove nothing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from starfree.core.input_limits import ATTENTION_WEIGHTS
from starfree.models.domains.floats import Floats
from starfree.models.transformer import Transformer
from starfree.results import Run
from starfree.runtime.budget import Budget


@np.errstate(all="ignore")
def with_weights(model: Transformer, run: Run, budget: Budget) -> Run:
    tokens, heads = model.tokens(run.word), model.layout.heads
    if len(heads) * len(tokens.row) ** 2 > ATTENTION_WEIGHTS or not any(h.softmax for h in heads):
        return run
    domain = Floats(tokens, budget)
    domain.weights = {}
    model.graph.run(domain)
    own = {name: each.tolist() for name, each in domain.weights.items() if name in run.attention}
    return replace(run, weights=own)
