"""The tensors of a folder, taken by name, and the parts that an architecture makes of them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from starfree.core.errors import InputError, located
from starfree.models.format.reader import STORED_TYPES, decoded, stored_tensors
from starfree.models.format.tensors import TensorChecker
from starfree.models.graph import Array
from starfree.models.importers.folder import CONFIG, INDEX, WEIGHTS, shards
from starfree.models.importers.huggingface.config import Config, Keys
from starfree.models.importers.parts import Layer, Linear, Norm, Positions
from starfree.runtime.budget import Budget

_FOLLOWS = f"that shape follows from {CONFIG}"
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}  # of a norm's tensors


class Weights:
    """`prefix` is what a model with a head puts before the names of its body's tensors."""

    def __init__(
        self, folder: str, files: Mapping[str, bytes], prefix: str, buffers: str, budget: Budget
    ) -> None:
        self.path = os.path.join(folder, WEIGHTS if WEIGHTS in files else INDEX)
        self.float_types: set[str] = set()
        arrays: dict[str, Array] = {}
        with located(self.path):
            names = [WEIGHTS] if WEIGHTS in files else shards(files.get(INDEX, b""))
        for file in names:
            with located(os.path.join(folder, file)):
                for key, view in stored_tensors(files.get(file, b""), budget).items():
                    start, dot, end = key.removeprefix(prefix).rpartition(".")
                    if (name := start + dot + _OLD_NAMES.get(end, end)) in arrays:
                        message = f"the tensor {name} is there twice"
                        raise InputError(f"{message}, as with the prefix {prefix} and without")
                    if not re.fullmatch(buffers, name):
                        arrays[name] = decoded(key, view)
                        self.float_types.add(STORED_TYPES[view["dtype"]])
        self._checker, self._budget = TensorChecker(arrays), budget
        self._left = set(arrays)

    def __contains__(self, name: str) -> bool:
        return name in self._checker.tensors

    def take(self, name: str, *shape: int | None) -> Array:
        self._budget.check()
        self._left.discard(name)
        return self._checker.checked(name, *shape, hint=_FOLLOWS)

    def linear(self, name: str, rows: int | None, columns: int, bias: bool = True) -> Linear:
        weight = self.take(f"{name}.weight", rows, columns)
        return Linear(weight, self.take(f"{name}.bias", len(weight)) if bias else None)

    def norm(self, name: str, width: int, eps: float, kind: str = "layer") -> Norm:
        bias = self.take(f"{name}.bias", width) if kind == "layer" else None
        return Norm(self.take(f"{name}.weight", width), bias, kind=kind, eps=eps)

    def tied(self, name: str, other: str, config: Config, *shape: int) -> Array:
        """The tensor `name`. If it is tied to the other, a file may keep either one."""
        if not config.flag("tie_word_embeddings") or other not in self:
            return self.take(name, *shape)
        tensor = self.take(other, *shape)
        if name in self and not np.array_equal(tensor, self.take(name, *shape)):
            hint = "versions of transformers differ on which counts; set it to false, or keep one"
            raise InputError(f"{name} and {other} differ, though tie_word_embeddings is set", hint)
        return tensor

    def ignore(self, *starts: str) -> None:
        """Tensors that belong to another head than the one that is read."""
        self._left = {name for name in self._left if not name.startswith(starts)}

    def require_all_taken(self, model_type: str) -> None:
        for name in sorted(self._left):
            hint = f"check the layers in {CONFIG}; a model with other parts comes in as ONNX"
            raise InputError(f"the tensor {name} is no part of this {model_type}", hint)


@dataclass(frozen=True)
class ReadOut:
    """A head: for language modelling, or a classifier of sequences or of tokens."""

    output: Linear
    generates: bool  # whether it has a row for each token id
    at: str | None  # None if it answers at every position alike
    hidden: Mapping[str, Any] = field(default_factory=dict)  # more keywords of `assembled`


@dataclass(frozen=True)
class Parts:
    """A whole model, in the terms of `starfree.weights.build`."""

    embedding: Array
    layers: Sequence[Layer]
    read_out: ReadOut
    positions: Callable[[int], list[Positions]] = lambda first: []  # given the first position
    embedding_norm: Norm | None = None
    final_norm: Norm | None = None
    context: int | None = None  # the most positions on which this is what the model computes


class Architecture(NamedTuple):
    """One `model_type`."""

    keys: Keys
    prefix: str
    buffers: str  # a pattern for the stored tensors that `transformers` does not load
    parts: Callable[[Config, Weights], Parts]
    aliases: Mapping[str, str] = {}  # other names of keys


def decoder_ends(
    config: Config, weights: Weights, table: str, width: int, head: str = "lm_head.weight"
) -> tuple[Array, ReadOut]:
    """The embedding and the head of a causal model, which all name their classifiers alike."""
    shape = (config.size("vocab_size"), width)
    for name in ("score", "classifier"):
        if f"{name}.weight" in weights:
            each = name == "classifier" or config.names_class("ForTokenClassification")
            output = weights.linear(name, None, width, bias=each and f"{name}.bias" in weights)
            return weights.take(table, *shape), ReadOut(output, False, None if each else "last")
    output = Linear(weights.tied(head, table, config, *shape))
    return weights.tied(table, head, config, *shape), ReadOut(output, True, "last")
