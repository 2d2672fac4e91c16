"""Examines an ONNX file before onnxruntime sees it.

Even from bytes, onnxruntime opens the files that a graph names: tensors can lie in external files,
and operators outside the standard can load libraries or compiled code. Both are refused here.
`self_contained` brings such tensors in beforehand, where the user has named the file.
"""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.core.extras import require_extra
from starfree.runtime.budget import Budget

_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_VENDOR = ("com.microsoft", "com.ms.")  # the domains of onnxruntime's own operators
_RANDOM = ("Bernoulli", "Multinomial", "Random")  # how the names of such operators start
# After these operators, a probability is still a probability.
_RESHAPING = (
    *("Identity", "Cast", "Squeeze", "Unsqueeze", "Reshape", "Flatten", "Transpose", "Gather"),
    *("GatherElements", "GatherND", "Slice", "Split", "ReduceMean", "ReduceMax", "ReduceMin"),
)
_ENDINGS = {"Sigmoid": "sigmoid", "HardSigmoid": "sigmoid"}
_ENDINGS |= dict.fromkeys(("Softmax", "LogSoftmax"), "softmax")
_LENGTH_AXIS = re.compile(r"len|seq|time|pos|token|^[lt]$", re.IGNORECASE)
_BATCH_AXIS = re.compile(r"batch|^b$|^bsz?$", re.IGNORECASE)

IDS = "ids"
# The further inputs of a Hugging Face model, whose values follow from the shape of the ids.
ROLES = ("attention_mask", "position_ids", "token_type_ids")

TOKENS_KEY = "starfree.tokens"  # in the metadata: a JSON list of names, by id
VALUES_KEY = "starfree.values"  # if the first output is categorical: {its name: its values}
READING_KEY = "starfree.reading"  # the other options that the file is read with, as JSON


class Port(NamedTuple):
    """An input of a graph."""

    name: str
    dtype: str


@dataclass(frozen=True)
class Graph:
    """A self-contained ONNX model that takes a matrix of token ids."""

    content: bytes
    inputs: Mapping[str, Port]  # under `IDS`, or one of `ROLES`
    length_first: bool  # whether the inputs are length × batch
    batch: int | None  # the size of the batch, if the export has fixed it
    output: str
    ending: str | None  # "sigmoid" or "softmax", if that is what gives the output
    size: int  # the number of weights
    loops: bool  # whether a run may go on for ever
    mixes_batch: bool  # whether a word's answer may depend on the others in its batch
    metadata: Mapping[str, str]


def require_onnx(module: str = "onnx") -> Any:
    return require_extra(module, "onnx", "an ONNX file")


def read_graph(content: bytes, budget: Budget) -> Graph:
    onnx, model = require_onnx(), _parsed(content, budget)
    parts = list(_parts(model, budget))
    tensors, nodes = (
        [p for p in parts if isinstance(p, t)] for t in (onnx.TensorProto, onnx.NodeProto)
    )
    _require_self_contained(model, tensors, nodes)
    inputs = _inputs(model.graph)
    length_first, batch = _axes(inputs[IDS])
    return Graph(
        content=model.SerializeToString(),
        inputs={role: _port(each, role) for role, each in inputs.items()},
        length_first=length_first,
        batch=batch,
        output=model.graph.output[0].name,
        ending=_ending(model),
        size=sum(math.prod(tensor.dims) for tensor in tensors),
        loops=any(node.op_type == "Loop" for node in nodes),
        mixes_batch=any(map(_mixes_batch, nodes)),
        metadata={entry.key: entry.value for entry in model.metadata_props},
    )


def _parsed(content: bytes, budget: Budget) -> Any:
    onnx = require_onnx()
    from google.protobuf.message import DecodeError

    _require_within_limit(len(content))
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
    return model


def _require_within_limit(size: int) -> None:
    if size > input_limits.WEIGHT_BYTES:
        raise InputError(f"the limit for weights is {input_limits.WEIGHT_BYTES >> 20} MiB")


def with_metadata(content: bytes, entries: Mapping[str, str]) -> bytes:
    onnx = require_onnx()
    model = onnx.ModelProto.FromString(content)
    onnx.helper.set_model_props(model, {e.key: e.value for e in model.metadata_props} | {**entries})
    return bytes(model.SerializeToString())


def self_contained(content: bytes, folder: str) -> bytes:
    """The model, with the tensors that lie in other files of its folder. No other is opened."""
    if b"location" not in content:  # the key under which a tensor names its file
        return content
    onnx, model, size = require_onnx(), _parsed(content, Budget()), len(content)
    tensors = (part for part in _parts(model, Budget()) if isinstance(part, onnx.TensorProto))
    external = [tensor for tensor in tensors if tensor.data_location]
    for tensor in external:
        place = {entry.key: entry.value for entry in tensor.external_data}
        try:
            path, start = _within(folder, place["location"]), int(place.get("offset", 0))
            count = int(place.get("length", os.path.getsize(path) - start))
            if not 0 <= start <= start + count <= os.path.getsize(path):
                raise ValueError("the file is too short")
            _require_within_limit(size := size + count)
            with open(path, "rb") as file:
                file.seek(start)
                tensor.raw_data = file.read(count)
        except (OSError, ValueError, KeyError, TypeError) as error:
            message = f"the tensor {tensor.name} cannot be read from {place.get('location')!r:.80}"
            raise InputError(f"{message}: {getattr(error, 'strerror', None) or error}") from None
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return bytes(model.SerializeToString()) if external else content


def _within(folder: str, location: str) -> str:
    root = os.path.realpath(folder)
    path = os.path.realpath(os.path.join(root, location))
    if os.path.commonpath([root, path]) != root:
        raise ValueError("it lies outside the model's folder")
    if not os.path.isfile(path):
        raise ValueError("there is no such file beside the model")
    return path


def _require_self_contained(model: Any, tensors: list[Any], nodes: list[Any]) -> None:
    for tensor in tensors:
        if tensor.external_data or tensor.data_location:
            hint = "give the path of the .onnx file, so that the files beside it can be read"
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


def _inputs(graph: Any) -> dict[str, Any]:
    weights = {tensor.name for tensor in graph.initializer}
    inputs = {each.name: each for each in graph.input if each.name not in weights}
    others = [name for name in inputs if name not in ROLES]
    if len(others) != 1:
        names = ", ".join(map(str, list(inputs)[:5])) or "none"
        hint = f"beside the token ids, only {', '.join(ROLES)} are fed"
        raise InputError(f"a model has one input of token ids, and this one has: {names}", hint)
    return {name if name in ROLES else IDS: each for name, each in inputs.items()}


def _port(given: Any, role: str) -> Port:
    kinds, tensor = require_onnx().TensorProto, given.type.tensor_type
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    types = {getattr(kinds, name.upper()): name for name in integers}
    if role == "position_ids":  # a narrower type would wrap around on long words
        types = {kinds.INT32: "int32", kinds.INT64: "int64"}
    if role == "attention_mask":
        types |= {kinds.BOOL: "bool", kinds.FLOAT: "float32"}
    if tensor.elem_type not in types or (tensor.HasField("shape") and len(tensor.shape.dim) != 2):
        raise InputError(f"its input {given.name} is not a matrix of integers, batch × length")
    return Port(given.name, types[tensor.elem_type])


def _axes(ids: Any) -> tuple[bool, int | None]:
    """Whether the names of the axes say length × batch, and the batch's size if that is fixed."""
    if len(axes := ids.type.tensor_type.shape.dim) != 2:
        return False, None
    batches = [bool(_BATCH_AXIS.search(str(axis.dim_param))) for axis in axes]
    lengths = [bool(_LENGTH_AXIS.search(str(axis.dim_param))) for axis in axes]
    length_first = not batches[0] and (batches[1] or (lengths[0] and not lengths[1]))
    batch, length = (max(axis.dim_value, 0) or None for axis in axes[:: -1 if length_first else 1])
    if length is not None:
        hint = "make that axis dynamic: torch.onnx.export takes dynamic_shapes"
        raise InputError(f"its input is fixed to the length {length}", hint)
    return length_first, batch


def _ending(model: Any) -> str | None:
    """Follows the first output back, into the model's own functions too."""
    functions = {(function.domain, function.name): function for function in model.functions}
    scopes, name = [(model.graph, None)], model.graph.output[0].name
    for _ in range(input_limits.NESTING):  # a damaged graph may have a cycle
        body, call = scopes[-1]
        node = next((node for node in body.node if name in node.output), None)
        if node is None and call is not None and name in body.input[: len(call.input)]:
            name = call.input[list(scopes.pop()[0].input).index(name)]
        elif node is None:
            break
        elif function := functions.get((node.domain, node.op_type)):
            scopes.append((function, node))
            name = dict(zip(node.output, function.output, strict=False)).get(name)
        elif node.op_type in _RESHAPING and node.input:
            name = node.input[0]
        else:
            return _ENDINGS.get(node.op_type)
    return None


def _mixes_batch(node: Any) -> bool:
    """Dynamic quantisation takes its scale from the whole batch, as does reducing all axes."""
    has_axes = any(node.input[1:]) or any(attribute.name == "axes" for attribute in node.attribute)
    reduces_all = str(node.op_type).startswith("Reduce") and node.op_type != "ReduceProd"
    return node.op_type == "DynamicQuantizeLinear" or (reduces_all and not has_axes)
