"""Turns a user's arrays, lists and tensors into numpy arrays of the very same numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from numbers import Number
from typing import Any, TypeVar

import numpy as np

from starfree.core.errors import InputError
from starfree.models.importers.heads import StoredMap
from starfree.models.importers.parts import Rotary
from starfree.models.transformer import Array

_T = TypeVar("_T")


def floats(given: object, name: str) -> Array:
    """An array of float32 or float64. A number that float64 does not hold is refused."""
    return _converted(given, name, as_floats=True)


def booleans(given: object, name: str) -> Array:
    """An array of Booleans. A number is refused, since its threshold would be a guess."""
    return _converted(given, name, as_floats=False)


def float_types(given: object) -> Iterator[str]:
    """The names of the types of all arrays in a part, before `floats` widens them."""
    if hasattr(given, "dtype"):
        yield str(given.dtype).removeprefix("torch.")
    elif isinstance(given, list | tuple | Mapping):
        for item in given.values() if isinstance(given, Mapping) else given:
            yield from float_types(item)
    elif is_dataclass(given) and not isinstance(given, Rotary):
        yield from float_types([v for k, v in vars(given).items() if k not in ("scale", "slope")])
    elif hasattr(given, "weight"):
        yield from float_types([given.weight, getattr(given, "bias", None)])


def each(given: object, kind: type[_T], name: str) -> list[_T]:
    if not isinstance(given, list | tuple):
        raise InputError(f"{name} must be a list, and is {given!r:.60}")
    if not all(isinstance(item, kind) for item in given):
        raise InputError(f"each of {name} must be a starfree.weights.{kind.__name__}")
    return list(given)


def matrix(given: object, name: str) -> Array:
    array = floats(given, name)
    if array.ndim != 2:
        raise InputError(f"{name} must be a matrix, and has the shape {list(array.shape)}")
    return array


def stored_table(given: object, name: str) -> Array:
    if getattr(given, "bias", None) is not None:
        raise InputError(f"{name} is a table of rows, and cannot have a bias")
    require_fixed_rows(given, name)
    return matrix(getattr(given, "weight", given), name)


def require_fixed_rows(table: object, name: str) -> None:
    if getattr(table, "max_norm", None) is not None:
        message = f"{name} has a max_norm, so looking up a row may change it"
        raise InputError(message, "look up each row once, and then set max_norm to None")


def stored_map(given: object, name: str) -> StoredMap:
    weight = matrix(getattr(given, "weight", given), f"the weight of {name}")
    if (bias := getattr(given, "bias", None)) is None:
        return StoredMap(weight)
    vector = floats(bias, f"the bias of {name}")
    if vector.shape != weight.shape[:1]:
        raise InputError(
            f"the bias of {name} has the shape {list(vector.shape)}, and needs [{len(weight)}]",
            "a weight is out × in, as in torch.nn.Linear",
        )
    return StoredMap(weight, vector)


def _converted(given: object, name: str, *, as_floats: bool) -> Array:
    try:
        return _floats(given, name) if as_floats else _booleans(given, name)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array: {error}") from None


def _floats(given: object, name: str) -> Array:
    # numpy would round a large integer that shares a list with a float.
    if isinstance(given, list | tuple) and not all(type(item) is float for item in given):
        return np.stack([_floats(item, name) for item in given])
    array = _plain(given)
    if array.dtype.kind == "f" and array.dtype.itemsize <= 8:
        return array.astype(np.float64 if array.dtype.itemsize == 8 else np.float32, copy=False)
    if array.dtype.name == "bfloat16":  # as JAX gives it
        return array.astype(np.float32)
    if array.dtype.kind not in "biufO" or (
        array.dtype.kind == "O" and not all(isinstance(item, Number) for item in array.flat)
    ):
        raise InputError(f"{name} must hold real numbers, and is {given!r:.60}")
    wide = array.astype(np.float64)
    # Python compares a float with an integer or a fraction exactly.
    for number, stored in zip(array.ravel().tolist(), wide.ravel().tolist(), strict=True):
        number = number.item() if isinstance(number, np.generic) else number
        if number != stored and stored == stored:
            message = f"{name} has the number {number}, which float64 cannot hold"
            raise InputError(message, "round it yourself, in your model too")
    return wide


def _booleans(given: object, name: str) -> Array:
    if isinstance(given, list | tuple) and given:
        return np.stack([_booleans(item, name) for item in given])
    array = _plain(given)
    if array.dtype.kind != "b":
        hint = "apply your model's own threshold, as in `logit > 0`, or pass a tolerance"
        raise InputError(f"{name} must be Boolean, and is {given!r:.60}", hint)
    return array


def _plain(given: Any) -> Array:
    if hasattr(given, "detach"):  # a torch tensor, known without importing torch
        given = given.detach().cpu().to_dense()
        if given.is_floating_point() and given.element_size() < 4:
            given = given.float()  # numpy has no bfloat16, and widening is exact
        given = given.numpy()
    return np.asarray(given)
