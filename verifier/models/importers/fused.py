"""Splits multi-head attention, as PyTorch and GPT-2 store it, into heads of their own."""

from __future__ import annotations

from typing import NamedTuple

from starfree.core.errors import InputError
from starfree.models.graph import Array


class StoredMap(NamedTuple):
    """A map as a weight file holds it: out × in, with an optional bias."""

    weight: Array
    bias: Array | None = None

    def rows(self, start: int, count: int) -> StoredMap:
        part = slice(start, start + count)
        return StoredMap(self.weight[part], None if self.bias is None else self.bias[part])

    def named(self, name: str) -> dict[str, Array]:
        return {f"{name}.{part}": a for part, a in self._asdict().items() if a is not None}


class HeadMaps(NamedTuple):
    """The four maps of one head."""

    query: StoredMap
    key: StoredMap
    value: StoredMap
    out: StoredMap

    def named(self, name: str) -> dict[str, Array]:
        tensors: dict[str, Array] = {}
        for part, stored in self._asdict().items():
            tensors |= stored.named(f"{name}.{part}")
        return tensors


def split_heads(inward: StoredMap, outward: StoredMap, count: int, name: str) -> list[HeadMaps]:
    """The rows of `inward` are all queries, then all keys, then all values."""
    total = outward.weight.shape[1]
    if type(count) is not int or not 0 < count <= total or total % count:
        raise InputError(f"{name}: {count!r} heads cannot share the {total} columns of out_proj")
    if len(inward.weight) != 3 * total:
        message = f"{name}.in_proj has {len(inward.weight)} rows, and needs {3 * total}"
        raise InputError(message, "its rows are all queries, then all keys, then all values")
    heads, size = [], total // count
    for start in range(0, total, size):
        query, key, value = (inward.rows(part * total + start, size) for part in range(3))
        # The heads are summed, so only the first carries the shared bias.
        out = StoredMap(outward.weight[:, start : start + size], None if start else outward.bias)
        heads.append(HeadMaps(query, key, value, out))
    return heads
