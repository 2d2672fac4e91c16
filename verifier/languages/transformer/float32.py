"""Whether every float32 evaluation of a model gives, on one word, the outputs of the real one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from starfree.core.words import Word
from starfree.languages.transformer.balls import Ball, point
from starfree.languages.transformer.exact import binary_places
from starfree.languages.transformer.floats import BallInterpreter, greatest
from starfree.languages.transformer.logits import named_word
from starfree.languages.transformer.model import Transformer
from starfree.languages.transformer.network import Affine, Array, Block, Head, Interpreter, Norm
from starfree.languages.transformer.rounding import FLOAT32
from starfree.runtime.budget import Budget

_MOST_PLACES = 100  # with more, a number might be subnormal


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
    layout, machine = model.layout, _Float32(model.network.output, budget)
    logits = machine.logits(model, word)
    read_at = 0 if layout.at == "first" else len(logits.middle) - 1
    for name in layout.outputs[:1] if outputs is None else outputs:
        reading = logits.read(layout, name)
        for index in range(layout.bos, layout.bos + len(word)) if everywhere else [read_at]:
            if not reading.certain[index]:
                error = logits.radius[index, layout.output_rows[name]].max()
                size = f"may reach {error:.3g}" if np.isfinite(error) else "has no bound"
                return (
                    f"on {named_word(model, word)}, float32 rounding may change the output {name}: "
                    f"its margin is {abs(reading.margins[index]):.3g} and the error {size}; "
                    f"{machine.cause()}"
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


class _Rounded(Exception):
    """A step that is not known to be exact in float32."""


class _Float32(BallInterpreter):
    """It takes a block to be exact where it is, so that ties between small integers stay ties."""

    def __init__(self, read_out: Affine, budget: Budget) -> None:
        super().__init__(budget, FLOAT32)
        self._read_out = read_out
        self._errors: list[tuple[str, float]] = []  # after each block, relative to the stream

    def embed(self, summands: Sequence[Array]) -> Ball:
        x = super().embed(summands)
        with suppress(_Rounded):
            rows = np.concatenate(summands)
            _Unrounded(max(map(len, summands))).note(binary_places(rows), np.abs(rows))
            x = point(x.middle)
        return self._noted("the embedding", x)

    def block(self, block: Block[Affine], x: Ball) -> Ball:
        with suppress(_Rounded):
            machine = _Unrounded(len(block.heads) + 2, self.budget)
            return self._noted(block.name, point(machine.block(block, _exactly(x))))
        return self._noted(block.name, super().block(block, x))

    def affine(self, linear: Affine, x: Ball) -> Ball:
        if linear is self._read_out:
            with suppress(_Rounded):
                return point(_Unrounded(1).affine(linear, _exactly(x)))
            return self._noted("the read-out", super().affine(linear, x))
        return super().affine(linear, x)

    def _noted(self, name: str, x: Ball) -> Ball:
        error = x.radius.max(initial=0) / np.abs(x.middle).max(initial=FLOAT32.underflow)
        self._errors.append((name, float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))))
        return x

    def cause(self) -> str:
        if self.open_heads:
            return f"it may move the attention of {self.open_heads[0]}"
        errors = [("", FLOAT32.unit), *((n, max(e, FLOAT32.unit)) for n, e in self._errors)]
        growth = {name: new / old for (_, old), (name, new) in pairwise(errors) if old < np.inf}
        return f"the error grows most in {max(growth, key=growth.__getitem__)}"


def _exactly(x: Ball) -> Array:
    if x.radius.any():
        raise _Rounded
    return x.middle


class _Unrounded(Interpreter[Affine, Array]):
    """Runs a block whose every partial sum is a float32, in any order, or raises `_Rounded`.

    That is so if all terms are multiples of one power of two, and add up to fewer than 2²⁴ of it.
    """

    def __init__(self, parts: int, budget: Budget | None = None) -> None:
        self._parts = parts  # how many results of steps may be added up
        self._budget = budget or Budget()
        self._places = 0
        self._magnitude = 0.0

    def note(self, places: int, magnitudes: Array) -> None:
        self._places = max(self._places, places)
        self._magnitude = max(self._magnitude, float(magnitudes.max(initial=0)))
        room = 2.0 ** (FLOAT32.digits - self._places)
        if self._places > _MOST_PLACES or not self._parts * self._magnitude < room:
            raise _Rounded

    def affine(self, linear: Affine, x: Array) -> Array:
        places = max(binary_places(x) + binary_places(linear.weight), binary_places(linear.bias))
        self.note(places, np.abs(x) @ np.abs(linear.weight).T + np.abs(linear.bias))
        result: Array = x @ linear.weight.T + linear.bias
        return result

    def add(self, skip: int, x: Array, parts: Sequence[Array]) -> Array:
        self.note(binary_places(x), np.abs(x))
        return sum(parts, x)

    def attend(self, head: Head[Affine], queries: Array, keys: Array, values: Array) -> Array:
        if head.rule.softmax:
            raise _Rounded
        self._budget.check(32 * len(keys) ** 2)
        places = binary_places(queries) + binary_places(keys)
        _Unrounded(1).note(places, np.abs(queries) @ np.abs(keys).T)
        j = np.arange(len(keys))
        chosen = greatest(queries @ keys.T, head.rule.allows(j[:, None], j), head.rule.tie)
        return np.where(chosen[:, None] >= 0, values[chosen], 0)

    def activate(self, activation: str, x: Array) -> Array:
        if activation != "relu":
            raise _Rounded
        result: Array = np.maximum(x, 0)
        return result

    def normalise(self, norm: Norm[Affine], x: Array) -> Array:
        raise _Rounded
