"""What the owner's `forward` says about one word, and how a built model differs from that."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from starfree.core.errors import InputError, Undecided
from starfree.core.words import Word, write_word
from starfree.models.quick import approximate_logits
from starfree.models.transformer import Array, Transformer
from starfree.runtime.budget import Budget
from starfree.weights.arrays import booleans, floats


class Truths(NamedTuple):
    """A verdict, and perhaps each output at each position."""

    accepted: bool
    outputs: Array | None  # positions × outputs

    def difference(self, model: Transformer, word: Word) -> str | None:
        try:
            run = model.evaluate(word, Budget())
        except Undecided:  # an output is 0 or nearly, so `forward` may give it either sign
            return None
        if run.accepted != self.accepted:
            return f"only {'forward' if self.accepted else 'the built model'} accepts it"
        if self.outputs is not None:
            own = np.array(list(run.trace.values())).T
            for index, k in np.argwhere(own != self.outputs).tolist():
                owner = "the built model" if own[index, k] else "forward"
                position = index + 1 - model.layout.bos
                return f"only {owner} has {model.layout.outputs[k]} true at position {position}"
        return None


class Numbers(NamedTuple):
    """The logits at each position, or only at the one that is read."""

    accepted: bool
    outputs: Array  # positions × rows
    tolerance: float

    def difference(self, model: Transformer, word: Word) -> str | None:
        layout, own = model.layout, approximate_logits(model, word, Budget())
        start = 0 if layout.at == "first" else len(own) - len(self.outputs)
        own = own[start : start + len(self.outputs)]
        close = np.abs(own - self.outputs) <= self.tolerance * (1 + np.abs(self.outputs))
        for index, row in np.argwhere(~close).tolist():
            name = next(name for name, rows in layout.output_rows.items() if row in rows)
            return (
                f"at position {start + index + 1 - layout.bos}, forward gives {name} the logit "
                f"{self.outputs[index, row]:.6g}, and the built model {own[index, row]:.6g}"
            )
        return None


def named(model: Transformer, word: Word) -> str:
    return f"the word {write_word(word, model.alphabet)}" if word else "the empty word"


def ask(
    model: Transformer, forward: Callable[[Word], object], word: Word, tolerance: float | None
) -> Truths | Numbers:
    try:
        given = forward(word)
    except InputError:
        raise
    except Exception as error:
        message = f"forward raised {type(error).__name__} on {named(model, word)}: {error}"
        hint = "it is given a starfree.Word, which has `symbols` and `props` and no markers"
        raise InputError(message, hint) from error
    return (
        _truths(model, word, given)
        if tolerance is None
        else _numbers(model, word, given, tolerance)
    )


def _numbers(model: Transformer, word: Word, given: object, tolerance: float) -> Numbers:
    layout, logits = model.layout, floats(given, "the result of forward")
    count, rows = layout.bos + len(word) + layout.eos, len(model.tensors["output.weight"])
    if logits.squeeze().shape not in (np.empty((n, rows)).squeeze().shape for n in (count, 1)):
        raise InputError(
            f"the logits of forward on {named(model, word)} have the shape {list(logits.shape)}, "
            f"and need {[count, rows]} or {[rows]}",
            "they are positions × rows; a start or end token counts, as BOS or EOS in `rows`",
        )
    if not np.isfinite(logits).all():
        raise InputError(f"forward gives a logit that is not finite on {named(model, word)}")
    logits = logits.reshape(-1, rows)
    return Numbers(bool(logits[0 if layout.at == "first" else -1, 0] > 0), logits, tolerance)


def _truths(model: Transformer, word: Word, given: object) -> Truths:
    verdict, outputs = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    accepted = booleans(verdict, "the verdict of forward")
    if accepted.size != 1:
        message = f"forward gave {accepted.size} verdicts on {named(model, word)}"
        raise InputError(message, "return one, or the pair (verdict, outputs at every position)")
    if outputs is None:
        return Truths(bool(accepted.item()), None)
    layout, table = model.layout, booleans(outputs, "each output of forward")
    shape = (layout.bos + len(word) + layout.eos, len(layout.outputs))
    if table.shape != shape and (*table.shape, 1) != shape:
        raise InputError(
            f"the outputs of forward on {named(model, word)} have the shape {list(table.shape)}, "
            f"and need {list(shape)}",
            "they are positions × outputs; a start or end token counts, as BOS or EOS in `rows`",
        )
    return Truths(bool(accepted.item()), table.reshape(shape).copy())
