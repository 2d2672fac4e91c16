"""Reads a safetensors file. Nothing is ever unpickled."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

import numpy as np
import safetensors

from starfree.core import input_limits
from starfree.core.errors import InputError, located
from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble
from starfree.models.transformer import Array, Transformer
from starfree.runtime.budget import Budget

STORED_TYPES = {"BF16": "bfloat16", "F16": "float16", "F32": "float32", "F64": "float64"}
_COMPILED = "_orig_mod."  # what torch.compile puts into the names of a module's tensors
_BUILD = "starfree.weights.build and starfree.torch make such a file from a model"


def read(name: str, content: bytes, budget: Budget) -> Transformer:
    with located(name):
        stored = stored_tensors(content, budget)
        layout = read_layout(_entry(content))
        tensors = {key: decoded(key, view) for key, view in stored.items()}
        types = {STORED_TYPES[view["dtype"]] for view in stored.values()}
        return assemble(name, layout, tensors, types, budget)


def stored_tensors(content: bytes, budget: Budget) -> dict[str, dict[str, Any]]:
    """The tensors of any safetensors file, each to be `decoded`."""
    if len(content) > input_limits.WEIGHT_BYTES:
        raise InputError(f"the limit for weights is {input_limits.WEIGHT_BYTES >> 20} MiB")
    budget.check(2 * len(content))
    try:
        stored = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise _diagnosis(content, error) from None
    return _members([(key.replace(_COMPILED, ""), view) for key, view in stored])


def _diagnosis(content: bytes, error: Exception) -> InputError:
    if content[8:9] != b"{" and (
        content.startswith(b"PK\3\4") or b"\x80\2" <= content[:2] <= b"\x80\5"
    ):
        return InputError("this is a pickle, as torch.save writes, and is never opened", _BUILD)
    if content.startswith(b"version https://git-lfs"):
        return InputError("this is a Git LFS pointer, and not the weights", "run `git lfs pull`")
    cut_in_header = content[8:9] in (b"", b"{") and len(content) < 8 + _header_size(content)
    if cut_in_header or "incomplete" in str(error).lower():
        return InputError(f"the file is truncated, or has bytes added: {error}")
    return InputError(f"this is not a safetensors file: {error}")


def _header_size(content: bytes) -> int:
    return int.from_bytes(content[:8], "little")


def _entry(content: bytes) -> object:
    """The metadata's entry. The library has checked the header, but does not give it for bytes."""
    try:
        header = json.loads(content[8 : 8 + _header_size(content)], object_pairs_hook=_members)
        metadata = header.get("__metadata__") or {}
        if "starfree" not in metadata:
            hint = f"for a Hugging Face model, give its folder; {_BUILD}"
            raise InputError("the metadata has no key `starfree`, which describes the model", hint)
        return json.loads(metadata["starfree"], object_pairs_hook=_members)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the `starfree` metadata is not JSON: {error}") from None


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the header has {twice} twice")
    return members


def decoded(name: str, view: dict[str, Any]) -> Array:
    flat: Array
    if view["dtype"] == "BF16":  # the upper half of a float32
        flat = (np.frombuffer(view["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
    elif view["dtype"] in STORED_TYPES:
        flat = np.frombuffer(view["data"], np.dtype(STORED_TYPES[view["dtype"]]).newbyteorder("<"))
    else:
        raise InputError(f"the tensor {name} is {view['dtype']}, and not F16, BF16, F32 or F64")
    try:
        return flat.reshape(view["shape"])
    except ValueError:
        raise InputError(f"the tensor {name} has an impossible shape") from None
