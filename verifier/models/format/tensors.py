"""Checks tensors against a layout: each is there, finite and well shaped, and there is no other."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from starfree.core import input_limits
from starfree.core.errors import InputError, suggestion
from starfree.languages.spec import Vocabulary
from starfree.languages.syntax.source import Source
from starfree.models.format.layout import FLOAT_TYPES, Layout
from starfree.models.format.wiring import graph_of
from starfree.models.graph import (
    Activate,
    Attend,
    Domain,
    Lookup,
    Multiply,
    Normalise,
    Project,
    Rotate,
    Sum,
    run,
)
from starfree.models.transformer import Array, Transformer
from starfree.runtime.budget import Budget

_ORIENTATION = "a weight is out × in, as in torch.nn.Linear"


def assemble(
    name: str,
    layout: Layout,
    tensors: Mapping[str, Array],
    float_types: Collection[str] = (),
    budget: Budget | None = None,
) -> Transformer:
    """The model, with its own copy of each tensor. They are floats of any width.

    `float_types` names the types that they were stored in, before they were widened for numpy.
    """
    checker = TensorChecker(tensors, budget)
    width = checker.matrix("embedding", len(layout.rows), None)[1]
    for k, (kind, first) in enumerate(layout.positions):
        rows = checker.matrix(f"positions.{k}", None, width)[0]
        if not 0 < rows <= input_limits.NUMBER:
            raise InputError(
                f"positions.{k}.weight needs a row, and the limit is {input_limits.NUMBER:,}"
            )
        if kind == "absolute" and first + rows > input_limits.NUMBER:
            raise InputError(
                f"positions.{k}.weight passes the limit of {input_limits.NUMBER:,} positions"
            )
        start = 1 - layout.bos
        end = max(start, int(layout.eos))  # of the shortest word that has a verdict
        if kind == "absolute" and not first <= start <= end < first + rows:
            message = f"positions.{k}.weight covers the positions {first} to {first + rows - 1}"
            raise InputError(f"{message}, and the model starts with {start}", "BOS is position 0")
    if layout.props:
        checker.matrix("props", len(layout.props), width)
    run(graph_of(layout, tensors, str).operations, _Widths(checker, width, layout.logit_count))
    for unknown in sorted(set(tensors) - set(checker.taken)):
        hint = suggestion(unknown, set(checker.known) - set(tensors)) or (
            "the metadata lists the position tables, the heads and each normalisation"
        )
        raise InputError(f"unknown tensor {unknown}: the metadata has no place for it", hint)
    vocabulary = Vocabulary(Source(name), layout.alphabet or None, layout.props)
    model = Transformer(vocabulary, layout, checker.taken)
    types = {*float_types, model.float_type, *(tensor.dtype.name for tensor in tensors.values())}
    coarsest = next(each for each in FLOAT_TYPES if each in types)
    if coarsest == model.float_type or not layout.real_step:  # an exact model has no rounding
        return model
    return replace(model, layout=replace(layout, stored_as=coarsest))


class TensorChecker:
    """Takes tensors by name, and keeps a read-only copy of each that has the right shape."""

    def __init__(self, tensors: Mapping[str, Array], budget: Budget | None = None) -> None:
        self.tensors, self._budget = tensors, budget or Budget()
        self.taken: dict[str, Array] = {}
        self.known: list[str] = []

    def take(self, name: str, *shape: int | None) -> Array:
        tensor = self.checked(name, *shape)
        self._budget.check(tensor.nbytes)
        own = np.array(tensor, np.float64 if tensor.dtype.itemsize == 8 else np.float32, order="C")
        own.flags.writeable = False
        self.taken[name] = own
        return own

    def checked(self, name: str, *shape: int | None, hint: str | None = _ORIENTATION) -> Array:
        """The tensor itself, if it is there, is finite and has this shape."""
        if name not in self.tensors:
            near = suggestion(name, set(self.tensors) - set(self.taken))
            raise InputError(
                f"the tensor {name} is missing", near and f"the file has others: {near}"
            )
        tensor = self.tensors[name]
        if tensor.dtype.kind != "f" or tensor.dtype.itemsize > 8:
            raise InputError(f"the tensor {name} holds {tensor.dtype}, and not floats")
        fits = (wanted in (None, found) for wanted, found in zip(shape, tensor.shape, strict=False))
        if tensor.ndim != len(shape) or not all(fits):
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            message = f"the tensor {name} has the shape {list(tensor.shape)}, and needs [{wanted}]"
            raise InputError(message, hint)
        if tensor.ndim == 2 and max(tensor.shape) > max(tensor.size, input_limits.NUMBER):
            raise InputError(f"the tensor {name} is empty, with the shape {list(tensor.shape)}")
        if not np.isfinite(tensor).all():
            place = np.argwhere(~np.isfinite(tensor))[0].tolist()
            what = "NaN" if np.isnan(tensor[tuple(place)]) else "an infinity"
            raise InputError(f"the tensor {name} has {what} at {place}")
        return tensor

    def matrix(self, name: str, rows: int | None, columns: int | None) -> tuple[int, ...]:
        return self.take(f"{name}.weight", rows, columns).shape

    def linear(self, name: str, *shape: int | None) -> int:
        """Check a weight and its optional bias, and return the number of rows."""
        rows = len(self.take(f"{name}.weight", *shape))
        self.known.append(f"{name}.bias")
        if f"{name}.bias" in self.tensors:
            self.take(f"{name}.bias", rows)
        return rows


class _Widths(Domain[str, int]):
    """The forward pass on the widths of the vectors, which checks each map on the way."""

    def __init__(self, checker: TensorChecker, width: int, logits: int) -> None:
        self._checker, self._width = checker, width
        self._rows = {"output": logits}  # of the maps that cannot have just any number

    def lookup(self, op: Lookup[str]) -> int:
        return self._width

    def project(self, op: Project[str], x: int) -> int:
        return self._checker.linear(op.linear, self._rows.get(op.linear), x)

    def sum(self, op: Sum[str], stream: int, parts: Sequence[int]) -> int:
        for name, width in zip(op.maps, parts, strict=True):
            self._checker.linear(name, stream, width)
        return stream

    def multiply(self, op: Multiply, left: int, right: int) -> int:
        return self._checker.linear(op.inputs[1].name, left, self._width)

    def activate(self, op: Activate, x: int) -> int:
        return x

    def normalise(self, op: Normalise[str], x: int) -> int:
        if not x:
            raise InputError(f"{op.name} has nothing to normalise: the width is 0")
        return self._checker.linear(op.gain, x)

    def rotate(self, op: Rotate, x: int) -> int:
        if x < 2 * (count := len(op.frequencies)):
            raise InputError(f"{op.name} has {x} rows, and {count} frequencies turn {2 * count}")
        return x

    def attend(self, op: Attend, queries: int, keys: int, values: int) -> int:
        if keys != queries:
            self._checker.linear(op.inputs[1].name, queries, self._width)
        return values
