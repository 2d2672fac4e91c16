"""Whether every float32 evaluation of a model gives, on one word, the outputs of the real one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from starfree.core.words import Word
from starfree.models.domains.ellipsoids import Ellipsoids, entries_per_position
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.floats import Floats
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
    layout, positions = model.layout, len(model.tokens(word).row)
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
    *_, (tightest, _) = _ever_tighter(model, word, budget)
    return tightest


@np.errstate(all="ignore")
def float32_run(model: Transformer, word: Word, budget: Budget) -> Logits:
    """One float32 evaluation: numpy's, on this machine. An overflow leaves its logits open."""
    domain = Floats(model.tokens(word), budget)
    logits = model.float32_graph.run(domain).astype(np.float64)
    if model.graph.result is not model.graph.logits:
        weight, bias = model.graph.result.linear
        logits = logits @ weight.T + bias
    return Logits(logits, np.where(np.isfinite(logits), 0, np.inf), domain.attention)


def _ever_tighter(model: Transformer, word: Word, budget: Budget) -> Iterator[tuple[Logits, str]]:
    """Bounds in balls and then in ellipsoids, each with the step that is most to blame for them."""
    words, graph = Entrywise(model.tokens(word), budget, FLOAT32), model.graph
    with np.errstate(all="ignore"):
        wide = graph.run(words)
    yield Logits(*wide, words.attention), _cause(words, {})
    entries = len(wide.middle) * entries_per_position(graph)
    if wide.radius.any() and entries <= budget.configuration.evaluator.ellipsoid_entries:
        words.open_heads.clear()
        domain = Ellipsoids(words)
        with np.errstate(all="ignore"):
            tight = graph.run(domain).ball
        better = (tight.radius < wide.radius) | np.isnan(wide.radius)
        best = (np.where(better, new, old) for new, old in zip(tight, wide, strict=True))
        yield Logits(next(best), next(best), words.attention), _cause(words, domain.errors)


def _cause(words: Entrywise, errors: Mapping[str, float]) -> str:
    if words.open_heads:
        return f"it may move the attention of {words.open_heads[0]}"
    steps = [("", FLOAT32.unit), *((name, max(e, FLOAT32.unit)) for name, e in errors.items())]
    growth = {name: new / old for (_, old), (name, new) in pairwise(steps) if old < np.inf}
    if not growth:
        return "the model is too large for the tighter bounds"
    return f"the error grows most in {max(growth, key=growth.__getitem__)}"
