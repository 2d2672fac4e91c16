"""Examines an ONNX file before onnxruntime sees it.

Even from bytes, onnxruntime opens the files that a graph names: tensors can lie in external files,
and operators outside the standard can load libraries or compiled code. Both are refused here.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.runtime.budget import Budget

_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_VENDOR = ("com.microsoft", "com.ms.")  # the domains of onnxruntime's own operators
_TOKENS_KEY = "starfree.tokens"  # in the metadata: a JSON list of names, by id


@dataclass(frozen=True)
class Graph:
    """A self-contained ONNX model with one integer input, batch × length."""

    content: bytes
    input: str
    dtype: str  # of the input
    batch: int | None  # the size of the batch, if the export has fixed it
    output: str
    size: int  # the number of weights
    tokens: str | None  # as `with_tokens` stored them


def require_extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        message = f"an ONNX file needs the package {module}"
        raise InputError(message, "install starfree with the extra `onnx`") from None


def read_graph(content: bytes, budget: Budget) -> Graph:
    onnx = require_extra("onnx")
    from google.protobuf.message import DecodeError

    if len(content) > input_limits.WEIGHT_BYTES:
        raise InputError(f"the limit for weights is {input_limits.WEIGHT_BYTES >> 20} MiB")
    if content.startswith(b"version https://git-lfs"):
        raise InputError("this is a Git LFS pointer, and not the model", "run `git lfs pull`")
    budget.check(3 * len(content))
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise InputError("this is not an ONNX file, or it is truncated") from None
    if not model.graph.output:
        raise InputError("this is not an ONNX file, or its graph has no output")
    # What is run is what was examined: a later ONNX may have fields that this one cannot see.
    model.DiscardUnknownFields()
    size = _require_self_contained(model, budget)
    name, dtype, batch = _input(model.graph)
    tokens = next((entry.value for entry in model.metadata_props if entry.key == _TOKENS_KEY), None)
    output = model.graph.output[0].name
    return Graph(model.SerializeToString(), name, dtype, batch, output, size, tokens)


def with_tokens(content: bytes, tokens: str) -> bytes:
    """The model with the names of its tokens in its metadata."""
    onnx = require_extra("onnx")
    model = onnx.ModelProto.FromString(content)
    entries = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, entries | {_TOKENS_KEY: tokens})
    return bytes(model.SerializeToString())


def _require_self_contained(model: Any, budget: Budget) -> int:
    """Returns the number of weights."""
    # onnxruntime would prefer its own operator to a function of the same name.
    own = {(f.domain, f.name) for f in model.functions if not f.domain.startswith(_VENDOR)}
    size = 0
    for part in _parts(model, budget):
        if part.DESCRIPTOR.name == "TensorProto":
            if part.external_data or part.data_location:
                hint = "save it as one file: torch.onnx.export takes external_data=False"
                raise InputError(f"the tensor {part.name} lies in another file", hint)
            size += math.prod(part.dims)
        elif part.DESCRIPTOR.name == "NodeProto" and not (
            part.domain in _STANDARD_DOMAINS or (part.domain, part.op_type) in own
        ):
            message = f"the operator {part.domain}.{part.op_type} is not in the ONNX standard"
            raise InputError(message, "export the model without custom or fused operators")
    return size


def _parts(model: Any, budget: Budget) -> Iterator[Any]:
    """Every message inside the model: in subgraphs, functions and attributes too."""
    pending = [model]
    while pending:
        budget.tick()
        yield (part := pending.pop())
        for field, value in part.ListFields():
            if field.message_type is not None:
                pending += [value] if hasattr(value, "ListFields") else value


def _input(graph: Any) -> tuple[str, str, int | None]:
    """Its name, its type, and the size of the batch if that is fixed."""
    onnx = require_extra("onnx")
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if len(inputs) != 1:
        names = ", ".join(str(each.name) for each in inputs[:5]) or "none"
        hint = "export a module that takes the token ids alone, and makes its own masks"
        raise InputError(f"a model has one input, and this one has: {names}", hint)
    tensor = inputs[0].type.tensor_type
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    types = {getattr(onnx.TensorProto, name.upper()): name for name in integers}
    sizes = [max(dimension.dim_value, 0) or None for dimension in tensor.shape.dim]
    if tensor.elem_type not in types or (tensor.HasField("shape") and len(sizes) != 2):
        raise InputError(f"its input {inputs[0].name} is not a matrix of integers, batch × length")
    batch, length = sizes or (None, None)
    if length is not None:
        hint = "make that axis dynamic: torch.onnx.export takes dynamic_axes or dynamic_shapes"
        raise InputError(f"its input is fixed to the length {length}", hint)
    return inputs[0].name, types[tensor.elem_type], batch
