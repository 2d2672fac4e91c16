"""Splits multi-head attention into heads of their own."""

from __future__ import annotations

from typing import NamedTuple

from starfree.core.errors import InputError
from starfree.models.graph import Array


class StoredMap(NamedTuple):
    """A map as a weight file holds it: out × in, with an optional bias."""

    weight: Array
    bias: Array | None = None

    def rows(self, part: slice | list[int]) -> StoredMap:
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


def unfused(inward: StoredMap, outward: StoredMap, name: str) -> HeadMaps:
    """The rows of `inward` are all queries, then all keys, then all values."""
    total = outward.weight.shape[1]
    if len(inward.weight) != 3 * total:
        message = f"{name}.in_proj has {len(inward.weight)} rows, and needs {3 * total}"
        raise InputError(message, "its rows are all queries, then all keys, then all values")
    query, key, value = (inward.rows(slice(k * total, (k + 1) * total)) for k in range(3))
    return HeadMaps(query, key, value, outward)


def split_heads(maps: HeadMaps, count: int, name: str) -> list[HeadMaps]:
    """If there are keys and values for fewer heads, neighbouring heads share theirs."""
    total, queries = maps.out.weight.shape[1], len(maps.query.weight)
    if (
        type(count) is not int
        or not 0 < count <= min(total, queries)
        or total % count
        or queries % count
    ):
        message = f"{name}: {count!r} heads cannot share the {total} columns of the output map"
        raise InputError(f"{message} and the {queries} rows of the queries")
    size, value_size = queries // count, total // count
    groups, rest = divmod(len(maps.key.weight), size)
    if rest or not groups or count % groups or len(maps.value.weight) != groups * value_size:
        raise InputError(
            f"{name}: its keys and values are not those of {count} heads, or of groups"
        )

    def share(k: int, size: int) -> slice:
        return slice(k * size, (k + 1) * size)

    return [
        HeadMaps(
            maps.query.rows(share(k, size)),
            maps.key.rows(share(k * groups // count, size)),
            maps.value.rows(share(k * groups // count, value_size)),
            # The heads are summed, so only the first carries the shared bias.
            StoredMap(maps.out.weight[:, share(k, value_size)], None if k else maps.out.bias),
        )
        for k in range(count)
    ]


def paired_by_halves(head: HeadMaps, pairs: int) -> HeadMaps:
    """Moves the rows that rotate with their neighbours to where the format has them."""

    def reordered(linear: StoredMap) -> StoredMap:
        rows = list(range(len(linear.weight)))
        return linear.rows([*rows[: 2 * pairs : 2], *rows[1 : 2 * pairs : 2], *rows[2 * pairs :]])

    return head._replace(query=reordered(head.query), key=reordered(head.key))
