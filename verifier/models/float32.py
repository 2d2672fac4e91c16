"""Whether every float32 evaluation of a model gives, on one word, the outputs of the real one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from starfree.core.words import Word
from starfree.models.domains.balls import Ball
from starfree.models.domains.careful import careful_passes
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.floats import Floats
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
    layout, positions = model.layout, model.layout.bos + len(word) + model.layout.eos
    read = range(layout.bos, layout.bos + len(word)) if everywhere else [model.read_at % positions]
    names = layout.outputs[:1] if outputs is None else outputs
    for logits, cause in _ever_tighter(model, word, budget):  # noqa: B007
        values = ((name, logits.read(layout, name)) for name in names)
        unsure = [(name, k, y.margins[k]) for name, y in values for k in read if not y.certain[k]]
        if not unsure:
            return None
    name, index, margin = unsure[0]
    error, size = logits.radius[index, layout.output_rows[name]].max(), "the error has no bound"
    if np.isfinite(error):
        size = f"its margin is {abs(margin):.3g} and the error may reach {error:.3g}"
    change = f"float32 rounding may change the output {name}"
    return f"on {named_word(model, word)}, {change}: {size}; {cause}"


def out_of_range(model: Transformer) -> str | None:
    """Why the bounds of `FLOAT32` do not apply to this model's constants, if they do not."""
    name, size = model.greatest_constant
    if size > FLOAT32.largest:
        return f"{name} holds {size:.3g}, which is too great for the float32 error bounds"
    return None


def float32_logits(model: Transformer, word: Word, budget: Budget) -> Iterator[Logits]:
    """Ever smaller balls that hold the real logits, and those of every float32 evaluation."""
    return (logits for logits, _ in _ever_tighter(model, word, budget))


@np.errstate(all="ignore")
def float32_run(model: Transformer, word: Word, budget: Budget) -> Logits:
    """One float32 evaluation: numpy's, on this machine. An overflow leaves its logits open."""
    domain = Floats(model.tokens(word), budget)
    logits = model.float32_graph.run(domain).astype(np.float64)
    if (margins := model.map_of_logits) is not None:
        logits = logits @ margins.weight.T + margins.bias
    return Logits(logits, np.where(np.isfinite(logits), 0, np.inf), domain.attention)


def _ever_tighter(model: Transformer, word: Word, budget: Budget) -> Iterator[tuple[Logits, str]]:
    """The tightest bounds so far, each with the step that is most to blame for them."""
    tokens, best = model.tokens(word), None
    for careful in careful_passes(model.graph, len(tokens.row), budget):
        words = Entrywise(tokens, budget, FLOAT32)
        with np.errstate(all="ignore"):
            found = careful.run(words)
        if best is not None:
            worse = (best.radius <= found.radius) | np.isnan(found.radius)
            found = Ball(*(np.where(worse, *pair) for pair in zip(best, found, strict=True)))
        best = found
        yield Logits(*best, words.attention), _cause(words)
        if not best.radius.any():
            return


def _cause(words: Entrywise) -> str:
    if words.open_heads:
        return f"it may move the attention of {words.open_heads[0]}"
    errors = ((name, max(error, FLOAT32.unit)) for name, error in words.errors.items())
    steps = pairwise([("", FLOAT32.unit), *errors])
    growth = {name: new / old for (_, old), (name, new) in steps if old < np.inf}
    if not growth:
        return "the model is too large for the tighter bounds"
    return f"the error grows most in {max(growth, key=growth.__getitem__)}"
