"""The one description of a transformer's layers, and the order in which they are applied.

A `Network` is generic in how it holds a map `weight @ x + bias`: as float64 arrays (`Affine`), as
sparse integers (`exact.py`) or as a PyTorch module. An `Interpreter` says what the elementary steps
mean for one kind of value, such as balls, case splits or SMT terms, and inherits the rest.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

from starfree.models.format.layout import HeadLayout, Layout, NormLayout

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Map = TypeVar("Map")
Value = TypeVar("Value")

PROJECTIONS = ("query", "key", "value", "out")  # the maps of a head


class Affine(NamedTuple):
    """`weight @ x + bias` in float64. A norm's weight is a vector, which multiplies entrywise."""

    weight: Array  # out × in
    bias: Array  # zeros if the file has none


@dataclass(frozen=True, eq=False)
class Norm(Generic[Map]):
    """`gain(c / sqrt(mean(c²) + eps))`. For the kind "layer" c is x - mean(x); for "rms", x."""

    name: str
    kind: str
    eps: float
    gain: Map


@dataclass(frozen=True, eq=False)
class Head(Generic[Map]):
    """Gives `out` of the value that it fetches, which is 0 where the mask leaves no position."""

    name: str
    rule: HeadLayout  # the mask, and the tie or the softmax
    query: Map
    key: Map
    value: Map
    out: Map


@dataclass(frozen=True, eq=False)
class FeedForward(Generic[Map]):
    """`down(activation(up(x)))`."""

    up: Map
    activation: str
    down: Map


@dataclass(frozen=True, eq=False)
class Block(Generic[Map]):
    """`after(skip * x + the heads and the feed-forward network, each of before(x))`.

    A layer is a block of heads and then a block with an `ffn`. Either may be absent.
    """

    name: str  # such as "layers.0.heads" or "layers.0.ffn"
    heads: tuple[Head[Map], ...] = ()
    ffn: FeedForward[Map] | None = None
    before: Norm[Map] | None = None
    after: Norm[Map] | None = None
    skip: int = 1  # more only where the stream is rescaled to stay whole: see `exact.py`


@dataclass(frozen=True, eq=False)
class Network(Generic[Map]):
    """What follows the embedding. `Transformer.summands` says what a position starts as."""

    blocks: tuple[Block[Map], ...]
    final_norm: Norm[Map] | None
    output: Map


def describe(layout: Layout, tensors: Container[str], load: Callable[[str], Map]) -> Network[Map]:
    """The network of a file with tensors of these names. `load` gives the map of a name."""

    def norm(name: str, given: NormLayout | None, place: str) -> Norm[Map] | None:
        if given is None or given.place != place:
            return None
        return Norm(name, given.kind, given.eps, load(name))

    def norms(name: str, given: NormLayout | None) -> tuple[Norm[Map] | None, Norm[Map] | None]:
        return norm(name, given, "before"), norm(name, given, "after")

    def head(name: str, rule: HeadLayout) -> Head[Map]:
        return Head(name, rule, *(load(f"{name}.{part}") for part in PROJECTIONS))

    blocks: list[Block[Map]] = []
    for number, layer in enumerate(layout.layers):
        name, ffn = f"layers.{number}", None
        heads = tuple(head(f"{name}.heads.{k}", rule) for k, rule in enumerate(layer.heads))
        around = norms(f"{name}.attention_norm", layer.attention_norm)
        blocks.append(Block(f"{name}.heads", heads, None, *around))
        if any(f"{name}.ffn.{part}.weight" in tensors for part in ("up", "down")):
            ffn = FeedForward(load(f"{name}.ffn.up"), layer.activation, load(f"{name}.ffn.down"))
        blocks.append(Block(f"{name}.ffn", (), ffn, *norms(f"{name}.ffn_norm", layer.ffn_norm)))
    used = tuple(b for b in blocks if b.heads or b.ffn or b.before or b.after)
    return Network(used, norm("final_norm", layout.final_norm, "before"), load("output"))


class Interpreter(ABC, Generic[Map, Value]):
    """The forward pass. A `Value` stands for one vector at each position."""

    def run(self, network: Network[Map], x: Value) -> Value:
        """The outputs, from the embedded word."""
        for block in network.blocks:
            x = self.block(block, x)
        return self.affine(network.output, self._normalised(network.final_norm, x))

    def block(self, block: Block[Map], x: Value) -> Value:
        read = self._normalised(block.before, x)
        parts = [self.head(head, read) for head in block.heads]
        if ffn := block.ffn:
            hidden = self.activate(ffn.activation, self.affine(ffn.up, read))
            parts.append(self.affine(ffn.down, hidden))
        return self._normalised(block.after, self.add(block.skip, x, parts))

    def head(self, head: Head[Map], x: Value) -> Value:
        queries, keys, values = (self.affine(m, x) for m in (head.query, head.key, head.value))
        return self.affine(head.out, self.attend(head, queries, keys, values))

    def _normalised(self, norm: Norm[Map] | None, x: Value) -> Value:
        return x if norm is None else self.normalise(norm, x)

    @abstractmethod
    def affine(self, linear: Map, x: Value) -> Value:
        """`weight @ x + bias`."""

    @abstractmethod
    def add(self, skip: int, x: Value, parts: Sequence[Value]) -> Value:
        """`skip * x` plus the parts."""

    @abstractmethod
    def attend(self, head: Head[Map], queries: Value, keys: Value, values: Value) -> Value:
        """The value that each position fetches."""

    @abstractmethod
    def activate(self, activation: str, x: Value) -> Value:
        """One of `layout.ACTIVATIONS`, entry by entry."""

    def normalise(self, norm: Norm[Map], x: Value) -> Value:
        """Interpreters of exact networks leave this out, since those have no norm."""
        raise NotImplementedError
