"""Whether every float32 evaluation of a model gives, on one word, the outputs of the real one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from starfree.core.words import Word
from starfree.models.domains import zonotopes
from starfree.models.domains.balls import point
from starfree.models.domains.exact import binary_places
from starfree.models.domains.floats import BallInterpreter, Joined, embedding_rows
from starfree.models.domains.unrounded import Rounded, Unrounded
from starfree.models.domains.zonotopes import Zonotope
from starfree.models.graph import Affine, Array, Block, Head, Interpreter, Norm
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
    layout, machine = model.layout, _Float32(model, budget)
    logits = machine.logits(word)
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
                    f"{size}; {machine.cause()}"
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
    for block in model.network.blocks:
        yield from ((h.name, max(abs(h.rule.scale), abs(h.rule.slope))) for h in block.heads)
    norms = [model.network.final_norm, *(b.before or b.after for b in model.network.blocks)]
    yield from ((norm.name, norm.eps) for norm in norms if norm)


def float32_logits(model: Transformer, word: Word, budget: Budget) -> Logits:
    """Balls that hold the real logits, and those of every float32 evaluation."""
    return _Float32(model, budget).logits(word)


class _Float32(Interpreter[Affine, Zonotope]):
    """A value holds the real vectors, and those of every float32 evaluation."""

    def __init__(self, model: Transformer, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self._balls = BallInterpreter(budget, FLOAT32)  # for what joins several positions
        self._errors: list[tuple[str, float]] = []  # after each block, relative to the stream
        self._joined = Joined()

    @np.errstate(all="ignore")
    def logits(self, word: Word) -> Logits:
        summands = embedding_rows(self._model, word)
        x, rows = self._balls.embed(summands), np.concatenate(summands)
        with suppress(Rounded):
            Unrounded(max(map(len, summands)), self._budget).note(binary_places(rows), abs(rows))
            x = point(x.middle)
        outputs = self.run(self._model.network, self._noted("the embedding", Zonotope(*x)))
        return Logits(*self._noted("the read-out", outputs).ball, self._balls.attention)

    def block(self, block: Block[Affine], x: Zonotope) -> Zonotope:
        with suppress(Rounded):
            exact = Unrounded(len(block.heads) + 2, self._budget).block(block, _exactly(x))
            return Zonotope(*point(exact))
        self._joined = Joined.of(block)
        return self._noted(block.name, super().block(block, self._tracked(x, x.middle.shape[1])))

    def affine(self, linear: Affine, x: Zonotope) -> Zonotope:
        if linear is self._model.network.output:
            with suppress(Rounded):
                return Zonotope(*point(Unrounded(1, self._budget).affine(linear, _exactly(x))))
        among = self._joined.among(linear)
        return zonotopes.affine(linear, self._tracked(x, len(linear.weight)), among)

    def add(self, skip: int, x: Zonotope, parts: Sequence[Zonotope]) -> Zonotope:
        return zonotopes.add([x, *parts], self._joined.terms)

    def activate(self, activation: str, x: Zonotope) -> Zonotope:
        return zonotopes.activate(activation, x)

    def normalise(self, norm: Norm[Affine], x: Zonotope) -> Zonotope:
        return zonotopes.normalise(norm, x)

    def attend(
        self, head: Head[Affine], queries: Zonotope, keys: Zonotope, values: Zonotope
    ) -> Zonotope:
        return Zonotope(*self._balls.attend(head, queries.ball, keys.ball, values.ball))

    def _tracked(self, x: Zonotope, width: int) -> Zonotope:
        """x before a step whose result has this width. Too many generators become a radius."""
        count, own = x.middle.shape
        numbers = count * (x.causes + own) * max(own, width)
        if numbers > self._budget.configuration.evaluator.generator_entries:
            self._budget.check(64 * count * width)
            return Zonotope(*x.ball)
        self._budget.check(32 * numbers)
        return x.tracked() if x.radius.any() else x

    def _noted(self, name: str, x: Zonotope) -> Zonotope:
        error = x.ball.radius.max(initial=0) / np.abs(x.middle).max(initial=FLOAT32.underflow)
        self._errors.append((name, float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))))
        return x

    def cause(self) -> str:
        """The layer that is most to blame for the error."""
        if self._balls.open_heads:
            return f"it may move the attention of {self._balls.open_heads[0]}"
        errors = [("", FLOAT32.unit), *((n, max(e, FLOAT32.unit)) for n, e in self._errors)]
        growth = {name: new / old for (_, old), (name, new) in pairwise(errors) if old < np.inf}
        return f"the error grows most in {max(growth, key=growth.__getitem__)}"


def _exactly(x: Zonotope) -> Array:
    if x.ball.radius.any():
        raise Rounded
    return x.middle
