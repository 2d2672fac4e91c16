"""What the owner's `forward` says about one word, and how a built model differs from that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from starfree.core.errors import InputError, Undecided
from starfree.core.words import Word, write_word
from starfree.models.domains.floats import Floats
from starfree.models.format.layout import Layout
from starfree.models.graph import run
from starfree.models.importers.arrays import booleans, floats
from starfree.models.quick import approximate_logits, quick_run
from starfree.models.transformer import Array, Transformer
from starfree.runtime.budget import Budget

# A logit of a model's own run may be this far off, relative to the greatest, or to the tolerance.
_ROUNDING = 0.01
_LONG = 256  # positions past which a run with error bounds takes too long


class Tolerance(NamedTuple):
    """How far a logit may be from the owner's."""

    relative: float
    scale: float  # how much the owner's logits vary from word to word
    at_near_ties: float = _ROUNDING  # the part of it that is left where the answers differ

    @staticmethod
    def of(relative: float, answers: Iterable[Truths | Numbers]) -> Tolerance:
        tables = [answer.outputs for answer in answers if isinstance(answer, Numbers)]
        logits = np.vstack(tables) if tables else np.zeros((1, 1))
        return Tolerance(relative, max(np.ptp(logits, 0).max(), _ROUNDING * abs(logits).max()))

    def around(self, logits: Array) -> Array:
        allowed: Array = self.relative * np.minimum(1 + abs(logits), self.scale)
        return allowed


class Truths(NamedTuple):
    """A verdict, and perhaps each output at each position."""

    accepted: bool
    outputs: Array | None  # positions × outputs

    def difference(self, model: Transformer, word: Word, tolerance: Tolerance) -> str | None:
        try:
            own_run = quick_run(model, word, Budget())
        except Undecided:  # an output is 0 or nearly, so `forward` may give it either sign
            return None
        if own_run.accepted != self.accepted:
            return f"only {'forward' if self.accepted else 'the built model'} accepts it"
        if self.outputs is not None:
            own = np.array(list(own_run.trace.values())).T
            for index, k in np.argwhere(own != self.outputs).tolist():
                owner = "the built model" if own[index, k] else "forward"
                position = index + 1 - model.layout.bos
                return f"only {owner} has {model.layout.outputs[k]} true at position {position}"
        return None


class Numbers(NamedTuple):
    """The logits at each position, or only at the one that is read."""

    accepted: bool
    outputs: Array  # positions × rows

    def difference(self, model: Transformer, word: Word, tolerance: Tolerance) -> str | None:
        layout, theirs, own = model.layout, self.outputs, _logits(model, word)
        start = 0 if layout.at == "first" else len(own) - len(theirs)
        own = own[start : start + len(theirs)]
        gaps, allowed = abs(own - theirs), tolerance.around(theirs)
        # Where the answers differ, the logits may differ by no more than rounding.
        differently = (_answers(layout, own) != _answers(layout, theirs)).any(1, keepdims=True)
        close = gaps <= np.where(differently, tolerance.at_near_ties * allowed, allowed)
        for index, row in np.argwhere(~close).tolist():
            name = next(name for name, rows in _logit_rows(layout) if row in rows)
            return (
                f"at position {start + index + 1 - layout.bos}, forward gives {name} the logit "
                f"{theirs[index, row]:.6g}, and the built model {own[index, row]:.6g}"
            )
        return None


def given_by(model: Transformer, word: Word, like: Truths | Numbers) -> Numbers:
    """The model's logits at the positions that this answer is about."""
    own = _logits(model, word)
    everywhere = like.outputs is not None and len(like.outputs) == len(own)
    return Numbers(like.accepted, own if everywhere else own[[model.read_at]])


def _logits(model: Transformer, word: Word) -> Array:
    if len(word) > _LONG and all(head.softmax for head in model.layout.heads):
        with np.errstate(all="ignore"):
            return run([model.graph.logits], Floats(model.tokens(word), Budget()))[0]
    return approximate_logits(model, word, Budget())


def _logit_rows(layout: Layout) -> Iterator[tuple[str, range]]:
    start = 0
    for name, rows in layout.output_rows.items():
        yield name, range(start, start := start + len(rows) + (name in layout.two_classes))


def _answers(layout: Layout, logits: Array) -> Array:
    """Positions × outputs: each sign or greatest class. Last comes the greatest row of all."""
    parts = (logits[:, rows] for _, rows in _logit_rows(layout))
    each = [part.argmax(1) if part.shape[1] > 1 else part[:, 0] > 0 for part in parts]
    return np.column_stack([*each, logits.argmax(1)])


def module_logits(
    module: Callable[[Any], Any], ids: Sequence[int], device: object = None
) -> object:
    """What a PyTorch module returns for one word."""
    torch = import_module("torch")
    try:
        with torch.no_grad():
            found = module(torch.tensor([ids], device=device))
    except Exception as error:
        message = f"on ids of the shape {[1, len(ids)]}, {type(error).__name__}: {error}"
        raise InputError(message, "pass a forward that calls it") from error
    if not isinstance(found, torch.Tensor):
        hint = "pass a forward that returns them"
        raise InputError("the module does not return the logits of its read-out", hint)
    return found


def is_verdict(given: object) -> bool:
    """Whether `forward` returned Booleans, and not logits."""
    first = given[0] if isinstance(given, tuple) and given else given
    return isinstance(first, bool) or str(getattr(first, "dtype", "")).endswith("bool")


def named(model: Transformer, word: Word) -> str:
    return f"the word {write_word(word, model.alphabet)}" if word else "the empty word"


def ask(
    model: Transformer, forward: Callable[[Word], object], word: Word, as_logits: bool
) -> Truths | Numbers:
    try:
        given = forward(word)
    except InputError:
        raise
    except Exception as error:
        message = f"forward raised {type(error).__name__} on {named(model, word)}: {error}"
        hint = "it is given a starfree.Word, which has `symbols` and `props` and no markers"
        raise InputError(message, hint) from error
    return (_numbers if as_logits and not is_verdict(given) else _truths)(model, word, given)


def _numbers(model: Transformer, word: Word, given: object) -> Numbers:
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
    return Numbers(bool(_answers(layout, logits)[model.read_at, 0]), logits.astype(np.float64))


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
