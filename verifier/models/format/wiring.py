"""From a file's layout to its graph: which tensor is applied to what, and in which order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sized
from typing import Generic, TypeVar

from starfree.models.format.layout import HeadLayout, LayerLayout, Layout, NormLayout
from starfree.models.graph import (
    Activate,
    Attend,
    Graph,
    Lookup,
    Map,
    Mixing,
    Multiply,
    Normalise,
    Operation,
    PositionTable,
    Project,
    Rotate,
    Sum,
)

PROJECTIONS = ("query", "key", "value", "out")  # the maps of a head
MEAN = "mean"  # the name of the operation that averages over the positions

_Op = TypeVar("_Op", bound=Operation)


def graph_of(
    layout: Layout, tensors: Mapping[str, Sized], load: Callable[[str], Map]
) -> Graph[Map]:
    """The graph up to the logits. `load` gives the map or the table of a name."""
    return _Wiring(layout, tensors, load).graph()


class _Wiring(Generic[Map]):
    def __init__(
        self, layout: Layout, tensors: Mapping[str, Sized], load: Callable[[str], Map]
    ) -> None:
        self._layout, self._tensors, self._load = layout, tensors, load
        self._operations: list[Operation] = []
        self._mixings: list[Mixing] = []

    def graph(self) -> Graph[Map]:
        layout, embedding = self._layout, self._embedding()
        x = self._norm("embedding_norm", layout.embedding_norm, embedding, only_projected=False)
        for number, layer in enumerate(layout.layers):
            x = self._layer(f"layers.{number}", layer, x)
        x = self._norm("final_norm", layout.final_norm, x, only_projected=not layout.mean)
        if layout.projection:
            x = self._project("projection", x)
        if layout.mean:
            mean = self._add(Attend(MEAN, (x, x, x), HeadLayout("1", None, scale=0)))
            self._mixings.append(Mixing(x, (mean,), mean))
            x = mean
        if layout.hidden:
            x = self._add(Activate("hidden", (self._project("hidden", x),), layout.hidden))
        x = self._norm("hidden_norm", layout.hidden_norm, x, only_projected=True)
        logits = self._project("output", x)
        return Graph(tuple(self._operations), tuple(self._mixings), embedding, logits, logits)

    def _add(self, op: _Op) -> _Op:
        self._operations.append(op)
        return op

    def _project(self, name: str, x: Operation) -> Project[Map]:
        return self._add(Project(name, (x,), self._load(name)))

    def _norm(
        self, name: str, norm: NormLayout | None, x: Operation, only_projected: bool
    ) -> Operation:
        if norm is None:
            return x
        gain = self._load(name)
        return self._add(Normalise(name, (x,), norm.kind, norm.eps, gain, only_projected))

    def _embedding(self) -> Lookup[Map]:
        layout, tables = self._layout, []
        for k, table in enumerate(layout.positions):
            name, shift = f"positions.{k}", 1 - layout.bos - table.first
            period = len(self._tensors[f"{name}.weight"])
            tables.append(PositionTable(self._load(name), shift, period))
        props = self._load("props") if layout.props else None
        return self._add(Lookup("embedding", (), self._load("embedding"), tuple(tables), props))

    def _layer(self, name: str, layer: LayerLayout, x: Operation) -> Operation:
        """Two residual blocks, or one that sums both if they are parallel."""

        def norm(key: str, place: str, x: Operation) -> Operation:
            given = layer.norms.get(key)
            placed = given if given and given.place == place else None
            return self._norm(f"{name}.{key}", placed, x, only_projected=place == "before")

        read = norm("attention_norm", "before", x)
        heads = [self._head(f"{name}.heads.{k}", rule, read) for k, rule in enumerate(layer.heads)]
        parts: dict[str, Operation] = {f"{head.name}.out": head for head in heads}
        if not layer.parallel:
            x, parts = norm("attention_norm", "after", self._sum(f"{name}.heads", x, parts)), {}
        parts |= self._feed_forward(f"{name}.ffn", layer, norm("ffn_norm", "before", x))
        return norm("ffn_norm", "after", self._sum(f"{name}.ffn", x, parts))

    def _head(self, name: str, rule: HeadLayout, x: Operation) -> Attend:
        inputs: list[Operation] = [self._project(f"{name}.{part}", x) for part in PROJECTIONS[:3]]
        if rule.rotary:
            inputs[:2] = (self._add(Rotate(op.name, (op,), rule.rotary)) for op in inputs[:2])
        return self._add(Attend(name, tuple(inputs), rule))

    def _feed_forward(self, name: str, layer: LayerLayout, x: Operation) -> dict[str, Operation]:
        """The hidden units, by the name of the map that writes them. A layer may have none."""
        if not (layer.gated or any(f"{name}.{m}.weight" in self._tensors for m in ("up", "down"))):
            return {}
        inner = self._project(f"{name}.{'gate' if layer.gated else 'up'}", x)
        hidden: Operation = self._add(Activate(name, (inner,), layer.activation))
        if layer.gated:
            hidden = self._add(Multiply(name, (hidden, self._project(f"{name}.up", x))))
        return {f"{name}.down": hidden}

    def _sum(self, name: str, stream: Operation, parts: Mapping[str, Operation]) -> Operation:
        if not parts:
            return stream
        total = self._add(Sum(name, (stream, *parts.values()), tuple(map(self._load, parts))))
        if heads := tuple(part for part in parts.values() if isinstance(part, Attend)):
            self._mixings.append(Mixing(stream, heads, total))
        return total
