"""Whether every float32 evaluation of a model gives, on one word, the outputs of the real one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from starfree.core.words import Word
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.floats import Floats
from starfree.models.domains.forms import as_form
from starfree.models.domains.forms.tracking import RoundingForms
from starfree.models.graph import Attend, Normalise
from starfree.models.logits import Logits, named_word
from starfree.models.rounding import FLOAT32
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget


def float32_doubt(
    model: Transformer,
    word: Word,
    budget: Budget,
    outputs: Sequence[str] | None = None,
    everywhere: bool = False,
) -> str | None:
    """None if rounding cannot change these outputs (by default the first), or else why it might.

    They are taken where the model is read or, with `everywhere`, at each symbol of the word.
    """
    if reason := out_of_range(model):
        return f"on {named_word(model, word)}, {reason}"
    layout, (logits, cause) = model.layout, _bounded(model, word, budget)
    read_at = 0 if layout.at == "first" else len(logits.middle) - 1
    for name in layout.outputs[:1] if outputs is None else outputs:
        reading = logits.read(layout, name)
        for index in range(layout.bos, layout.bos + len(word)) if everywhere else [read_at]:
            if not reading.certain[index]:
                error = logits.radius[index, layout.output_rows[name]].max()
                margin, size = abs(reading.margins[index]), "the error has no bound"
                if np.isfinite(error):
                    size = f"its margin is {margin:.3g} and the error may reach {error:.3g}"
                return (
                    f"on {named_word(model, word)}, float32 rounding may change the output {name}: "
                    f"{size}; {cause}"
                )
    return None


def out_of_range(model: Transformer) -> str | None:
    """Why the bounds of `FLOAT32` do not apply to this model's constants, if they do not."""
    for name, size in _constants(model):
        if size > FLOAT32.largest:
            return f"{name} holds {size:.3g}, which is too great for the float32 error bounds"
    return None


def _constants(model: Transformer) -> Iterator[tuple[str, float]]:
    for name, tensor in model.tensors.items():
        yield name, float(np.abs(tensor).max(initial=0))
    for op in model.graph.operations:
        if isinstance(op, Attend):
            yield op.name, max(abs(op.rule.scale), abs(op.rule.slope))
        if isinstance(op, Normalise):
            yield op.name, op.eps


def float32_logits(model: Transformer, word: Word, budget: Budget) -> Logits:
    """Balls that hold the real logits, and those of every float32 evaluation."""
    return _bounded(model, word, budget)[0]


@np.errstate(all="ignore")
def float32_run(model: Transformer, word: Word, budget: Budget) -> Logits:
    """One float32 evaluation: numpy's, on this machine. An overflow leaves its logits open."""
    domain = Floats(model.tokens(word), budget)
    logits = model.float32_graph.run(domain).astype(np.float64)
    if model.graph.result is not model.graph.logits:
        weight, bias = model.graph.result.linear
        logits = logits @ weight.T + bias
    return Logits(logits, np.where(np.isfinite(logits), 0, np.inf), domain.attention)


@np.errstate(all="ignore")
def _bounded(model: Transformer, word: Word, budget: Budget) -> tuple[Logits, str]:
    """With the step that is most to blame for the error."""
    words = Entrywise(model.tokens(word), budget, FLOAT32)
    domain = RoundingForms(words)
    result = as_form(model.graph.run(domain))
    logits = Logits(result.centre, result.radius, words.attention)
    if words.open_heads:
        return logits, f"it may move the attention of {words.open_heads[0]}"
    errors = [("", FLOAT32.unit), *((n, max(e, FLOAT32.unit)) for n, e in domain.errors.items())]
    growth = {name: new / old for (_, old), (name, new) in pairwise(errors) if old < np.inf}
    return logits, f"the error grows most in {max(growth, key=growth.__getitem__)}"
