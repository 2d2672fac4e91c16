"""Builds a transformer from your own arrays, and checks it against your own `forward`.

An *array* is a numpy array, a nested list or a torch tensor, and is never rounded. A *map* is a
`Linear`, anything else with `weight` and `bias` such as a `torch.nn.Linear`, or a bare weight.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from starfree.core.errors import InputError
from starfree.core.names import MARKERS
from starfree.core.words import NO_SYMBOL, Word
from starfree.languages.spec import Spec
from starfree.languages.transformer.layout import FORMAT
from starfree.languages.transformer.metadata import read_layout
from starfree.languages.transformer.model import Array
from starfree.languages.transformer.tensors import assemble
from starfree.weights.arrays import floats
from starfree.weights.fidelity import require_agreement

__all__ = ["Bilinear", "Fused", "Head", "Layer", "Linear", "Positions", "build"]

_T = TypeVar("_T")
_STRICT_MASKS = ("j<i", "i<j")  # the only ones that can leave no position


@dataclass(frozen=True, eq=False)
class Linear:
    """The map `weight @ x + bias`. The weight is out × in, as in `torch.nn.Linear`."""

    weight: object
    bias: object = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Head:
    """A head that scores `query(x_i) · key(x_j)` and gives `out(value(x_j))`, or `value(x_j)`.

    Where the mask leaves no position, it gives the bias of `out` if `empty` is "bias", and nothing
    if it is "zero". `empty` must be given whenever the two differ.
    """

    query: object
    key: object
    value: object
    out: object = None
    mask: str
    tie: str
    empty: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Bilinear:
    """A `Head` whose score is `x_i @ score @ x_j`."""

    score: object
    value: object
    out: object = None
    mask: str
    tie: str
    empty: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Fused:
    """Several heads, laid out as in `torch.nn.MultiheadAttention`.

    The rows of `in_proj` are all queries, then all keys, then all values. `out_proj` reads the
    values of the heads side by side. `mask` and `tie` are one for all heads, or a list.
    """

    in_proj: object
    out_proj: object
    heads: int
    mask: str | Sequence[str]
    tie: str | Sequence[str]
    empty: str | None = None


@dataclass(frozen=True, eq=False)
class Layer:
    """`c = x + the sum of the heads`, and then `c + down(relu(up(c)))` if there is a block."""

    heads: Sequence[Head | Bilinear | Fused] = ()
    _: KW_ONLY
    up: object = None
    down: object = None


@dataclass(frozen=True, eq=False)
class Positions:
    """A table that is "absolute" or "periodic", and whose row 0 belongs to position `first`.

    The first symbol is at position 1, and BOS is at position 0.
    """

    table: object
    _: KW_ONLY
    kind: str
    first: int


def build(
    *,
    rows: Sequence[str | None],
    embedding: object,
    layers: Sequence[Layer],
    output: object,
    at: str,
    accept: str,
    forward: Callable[[Word], object],
    positions: Sequence[Positions] = (),
    props: Mapping[str, object] | None = None,
    outputs: Sequence[str] = ("Y",),
    words: Iterable[str | Sequence[str] | Word] = (),
    samples: int = 400,
    seed: int = 0,
) -> Spec:
    """The transformer with these weights, if it agrees with `forward` on sample words.

    `rows` says what each row of `embedding` stands for: a symbol, "BOS", "EOS", or None for
    padding. `props` gives the vector that each true proposition adds. `outputs` names the rows of
    `output`. A word is accepted if the first of them satisfies `accept` (">0" or ">=0") at the
    position `at` ("first" or "last").

    `forward` is your model. It takes a `Word` without markers, and returns a Boolean verdict or
    the pair (verdict, Boolean outputs at every position). It is called on `words` and on about
    `samples` others, drawn with `seed`. A disagreement is an `InputError`, and so is a `forward`
    that says the same everywhere.
    """
    if not callable(forward):
        raise InputError("forward must be a function that runs your own model on a word")
    if type(samples) is not int or samples < 1 or type(seed) is not int:
        raise InputError("samples must be a whole number above 0, and seed a whole number")
    if not isinstance(props := {} if props is None else props, Mapping):
        raise InputError("props must map each proposition to the vector that it adds")
    named = [row for row in _each(rows, object, "rows") if row is not None]
    if not all(isinstance(row, str) for row in named):
        raise InputError('each of rows must be a symbol, "BOS", "EOS" or None')
    tables = _each(positions, Positions, "positions")

    tensors = {"embedding.weight": _table(embedding, "embedding")}
    for k, table in enumerate(tables):
        tensors[f"positions.{k}.weight"] = _table(table.table, f"positions.{k}")
    if props:
        tensors["props.weight"] = floats(list(props.values()), "props")
    width = tensors["embedding.weight"].shape[1]
    described = [
        _add_layer(tensors, layer, f"layers.{number}", width)
        for number, layer in enumerate(_each(layers, Layer, "layers"))
    ]
    tensors |= _map(output, "output").named("output")
    entry = {
        "format": FORMAT,
        "alphabet": [row for row in named if row not in (*MARKERS, NO_SYMBOL)],
        "rows": rows,
        "bos": "BOS" in named,
        "eos": "EOS" in named,
        "at": at,
        "accept": accept,
        "layers": described,
        "props": list(props),
        "positions": [{"kind": table.kind, "first": table.first} for table in tables],
        "outputs": outputs,
    }
    model = assemble("<weights>", read_layout(entry), tensors)
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise InputError("words must be a list of words")
    own = [model.word(word) for word in words]
    if model.longest is not None and any(len(word) > model.longest for word in own):
        raise InputError(f"words has one that is past the position table's {model.longest} symbols")
    require_agreement(model, forward, own, samples, seed)
    return model


class _Map(NamedTuple):
    weight: Array
    bias: Array | None = None

    def rows(self, start: int, count: int) -> _Map:
        part = slice(start, start + count)
        return _Map(self.weight[part], None if self.bias is None else self.bias[part])

    def named(self, name: str) -> dict[str, Array]:
        return {f"{name}.{part}": a for part, a in self._asdict().items() if a is not None}


class _Head(NamedTuple):
    query: _Map
    key: _Map
    value: _Map
    out: _Map
    mask: str
    tie: str


def _each(given: object, kind: type[_T], name: str) -> list[_T]:
    if not isinstance(given, list | tuple):
        raise InputError(f"{name} must be a list, and is {given!r:.60}")
    if not all(isinstance(item, kind) for item in given):
        raise InputError(f"each of {name} must be a starfree.weights.{kind.__name__}")
    return list(given)


def _matrix(given: object, name: str) -> Array:
    array = floats(given, name)
    if array.ndim != 2:
        raise InputError(f"{name} must be a matrix, and has the shape {list(array.shape)}")
    return array


def _table(given: object, name: str) -> Array:
    if getattr(given, "bias", None) is not None:
        raise InputError(f"{name} is a table of rows, and cannot have a bias")
    return _matrix(getattr(given, "weight", given), name)


def _map(given: object, name: str) -> _Map:
    weight = _matrix(getattr(given, "weight", given), f"the weight of {name}")
    if (bias := getattr(given, "bias", None)) is None:
        return _Map(weight)
    vector = floats(bias, f"the bias of {name}")
    if vector.shape != weight.shape[:1]:
        raise InputError(
            f"the bias of {name} has the shape {list(vector.shape)}, and needs [{len(weight)}]",
            "a weight is out × in, as in torch.nn.Linear",
        )
    return _Map(weight, vector)


def _add_layer(tensors: dict[str, Array], layer: Layer, name: str, width: int) -> dict[str, Any]:
    """Add a layer's tensors, and return its metadata."""
    heads: list[_Head] = []
    for given in _each(layer.heads, object, f"{name}.heads"):
        place = f"{name}.heads.{len(heads)}"
        if not isinstance(given, Head | Bilinear | Fused):
            raise InputError(f"{place} must be a Head, a Bilinear or a Fused, of starfree.weights")
        parts = _split(given, place) if isinstance(given, Fused) else [_one(given, place, width)]
        heads += _settle_empty(list(parts), given.empty, place)
    for k, head in enumerate(heads):
        for part in ("query", "key", "value", "out"):
            tensors |= getattr(head, part).named(f"{name}.heads.{k}.{part}")
    if (layer.up is None) != (layer.down is None):
        raise InputError(f"{name} needs both up and down, or neither")
    if layer.up is not None:
        tensors |= _map(layer.up, f"{name}.up").named(f"{name}.ffn.up")
        tensors |= _map(layer.down, f"{name}.down").named(f"{name}.ffn.down")
    return {"heads": [{"mask": head.mask, "tie": head.tie} for head in heads]}


def _one(head: Head | Bilinear, name: str, width: int) -> _Head:
    identity = _Map(np.eye(width, dtype=np.float32))
    if isinstance(head, Head):
        query, key = _map(head.query, f"{name}.query"), _map(head.key, f"{name}.key")
    else:
        query, key = identity, _Map(_matrix(head.score, f"{name}.score"))
        if key.weight.shape != (width, width):
            shape = list(key.weight.shape)
            raise InputError(f"{name}.score has the shape {shape}, and needs {[width, width]}")
    out = identity if head.out is None else _map(head.out, f"{name}.out")
    return _Head(query, key, _map(head.value, f"{name}.value"), out, head.mask, head.tie)


def _split(fused: Fused, name: str) -> Iterator[_Head]:
    """The usual factor 1 / sqrt(size) on the scores is positive, so it changes no argmax."""
    inward, outward = (
        _map(fused.in_proj, f"{name}.in_proj"),
        _map(fused.out_proj, f"{name}.out_proj"),
    )
    count, total = fused.heads, outward.weight.shape[1]
    if type(count) is not int or not 0 < count <= total or total % count:
        raise InputError(f"{name}: {count!r} heads cannot share the {total} columns of out_proj")
    if len(inward.weight) != 3 * total:
        message = f"{name}.in_proj has {len(inward.weight)} rows, and needs {3 * total}"
        raise InputError(message, "its rows are all queries, then all keys, then all values")
    masks, ties = ([v] * count if isinstance(v, str) else v for v in (fused.mask, fused.tie))
    if not all(isinstance(v, list | tuple) and len(v) == count for v in (masks, ties)):
        raise InputError(f"{name}: mask and tie are each a string, or a list of {count}")
    size = total // count
    for k in range(count):
        query, key, value = (inward.rows(part * total + k * size, size) for part in range(3))
        # The heads are summed, so only one of them carries the shared bias.
        out = _Map(outward.weight[:, k * size : (k + 1) * size], None if k else outward.bias)
        yield _Head(query, key, value, out, masks[k], ties[k])


def _settle_empty(heads: list[_Head], empty: str | None, name: str) -> list[_Head]:
    """Make heads that share the first one's bias give what `empty` says on an empty mask."""
    if empty is not None and not (isinstance(empty, str) and empty in ("bias", "zero")):
        raise InputError(f'{name}.empty must be "bias" or "zero"; it is {empty!r:.60}')
    first, bias = heads[0], heads[0].out.bias
    strict = any(isinstance(head.mask, str) and head.mask in _STRICT_MASKS for head in heads)
    if bias is None or not bias.any() or not strict or empty == "bias":
        return heads
    if empty is None:
        raise InputError(
            f"{name} can attend to no position, and its output has a bias",
            'pass empty="bias" if your model adds the bias there, or empty="zero" if it does not',
        )
    if any(repr(head.mask) != repr(first.mask) for head in heads):
        raise InputError(f'{name}: empty="zero" needs the same mask for all the heads')
    # The bias becomes the weight of one more value, which is 1 wherever a position is found.
    weight, shift = first.value
    value = _Map(
        np.pad(weight, ((0, 1), (0, 0))),
        np.append(np.zeros(len(weight), np.float32) if shift is None else shift, np.float32(1)),
    )
    out = _Map(np.column_stack([first.out.weight, bias]))
    return [first._replace(value=value, out=out), *heads[1:]]
