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
_RANDOM = ("Bernoulli", "Multinomial", "Random")  # how the names of such operators start
TOKENS_KEY = "starfree.tokens"  # in the metadata: a JSON list of names, by id
VALUES_KEY = "starfree.values"  # if the first output is categorical: {its name: its values}


@dataclass(frozen=True)
class Graph:
    """A self-contained ONNX model with one integer input, batch × length."""

    content: bytes
    input: str
    dtype: str  # of the input
    batch: int | None  # the size of the batch, if the export has fixed it
    output: str
    size: int  # the number of weights
    loops: bool  # whether a run may go on for ever
    tokens: str | None  # as `with_tokens` stored them
    values: str | None  # under `VALUES_KEY`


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
    parts = list(_parts(model, budget))
    tensors, nodes = (
        [p for p in parts if isinstance(p, t)] for t in (onnx.TensorProto, onnx.NodeProto)
    )
    _require_self_contained(model, tensors, nodes)
    name, dtype, batch = _input(model.graph)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return Graph(
        content=model.SerializeToString(),
        input=name,
        dtype=dtype,
        batch=batch,
        output=model.graph.output[0].name,
        size=sum(math.prod(tensor.dims) for tensor in tensors),
        loops=any(node.op_type == "Loop" for node in nodes),
        tokens=metadata.get(TOKENS_KEY),
        values=metadata.get(VALUES_KEY),
    )


def with_tokens(content: bytes, tokens: str) -> bytes:
    """The model with the names of its tokens in its metadata."""
    onnx = require_extra("onnx")
    model = onnx.ModelProto.FromString(content)
    entries = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, entries | {TOKENS_KEY: tokens})
    return bytes(model.SerializeToString())


def _require_self_contained(model: Any, tensors: list[Any], nodes: list[Any]) -> None:
    for tensor in tensors:
        if tensor.external_data or tensor.data_location:
            hint = "save it as one file: torch.onnx.export takes external_data=False"
            raise InputError(f"the tensor {tensor.name} lies in another file", hint)
    # onnxruntime would prefer its own operator to a function of the same name.
    own = {(f.domain, f.name) for f in model.functions if not str(f.domain).startswith(_VENDOR)}
    for node in nodes:
        if node.domain not in _STANDARD_DOMAINS and (node.domain, node.op_type) not in own:
            message = f"the operator {node.domain}.{node.op_type} is not in the ONNX standard"
            raise InputError(message, "export the model without custom or fused operators")
        if node.domain in _STANDARD_DOMAINS and str(node.op_type).startswith(_RANDOM):
            message = f"the operator {node.op_type} may give another answer when it is asked again"
            raise InputError(message, "export the model after model.eval(), and without sampling")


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
