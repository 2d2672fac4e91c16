"""A network of Boolean signals as tensors. Every weight is a small integer, so float32 is exact."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from starfree.core import input_limits
from starfree.core.errors import Undecided
from starfree.languages.brasp.program import Program
from starfree.models.format.layout import (
    HeadLayout,
    LayerLayout,
    Layout,
    Positions,
    usual_rows,
)
from starfree.models.format.tensors import assemble
from starfree.models.transformer import Array, Transformer
from starfree.translate.brasp_to_transformer.network import Network, Selection
from starfree.translate.brasp_to_transformer.softmax import softmax_rule

# For each output, the literal of each of its values. A Boolean output has the one key None.
Outputs: TypeAlias = Mapping[str, Mapping[str | None, int]]


def network_to_weights(
    network: Network, outputs: Outputs, program: Program, softmax_up_to: int | None = None
) -> Transformer:
    """The model with these outputs, over the program's letters."""
    read_out = [(value, k) for literals in outputs.values() for value, k in literals.items()]
    live = {literal >> 1 for _, literal in read_out}
    for signal in range(max(live), 0, -1):
        if signal in live:
            live.update(literal >> 1 for literal in network.signals[signal].reads)
    signals = sorted(live - {0})
    positions = softmax_up_to and softmax_up_to + program.bos + program.eos
    writer = _Writer(network, signals, positions)
    by_time: dict[int, list[int]] = defaultdict(list)
    for signal in signals:
        by_time[network.ready[signal]].append(signal)
    rows = usual_rows(program.alphabet, program.bos, program.eos)
    moduli = writer.inputs(by_time[0], rows, program.props)
    layers = []
    for layer in range((max(by_time) + 1) // 2):
        layers.append(writer.heads(f"layers.{layer}.heads", by_time[2 * layer + 1]))
        writer.block(f"layers.{layer}.ffn", by_time[2 * layer + 2])
    # A Boolean row is 1 or -1. So are the rows of a categorical output, and just one of them is 1.
    writer.sums("output", [[k, k] for _, k in read_out], [-1] * len(read_out))
    values = {name: tuple(v for v in each if v is not None) for name, each in outputs.items()}
    layout = Layout(
        program.alphabet,
        ">0",
        tuple(map(LayerLayout, layers)),
        rows,
        program.bos,
        program.eos,
        program.at,
        program.props,
        (Positions("periodic", 0),) * moduli,
        tuple(outputs),
        {name: each for name, each in values.items() if each},
    )
    return assemble(program.name, layout, writer.tensors)


class _Writer:
    """Gives each signal a coordinate. With a number of `positions`, the heads are softmax."""

    def __init__(self, network: Network, signals: Sequence[int], positions: int | None) -> None:
        self.network = network
        self.positions = positions
        self.coordinate = {signal: k for k, signal in enumerate(signals)}
        self.width = max(len(signals), 1)
        self.tensors: dict[str, Array] = {}
        self.bytes = 0

    def zeros(self, name: str, *shape: int) -> Array:
        self.tensors[name] = np.zeros(shape, np.float32)
        self.bytes += self.tensors[name].nbytes + 128  # with its entry in the header
        if self.bytes > input_limits.WEIGHT_BYTES:
            raise Undecided(
                f"the weights would pass the limit of {input_limits.WEIGHT_BYTES >> 20} MiB"
            )
        self.network.budget.check(self.bytes if self.bytes > 2**24 else 0)
        return self.tensors[name]

    def inputs(self, signals: Sequence[int], rows: Sequence[str], props: Sequence[str]) -> int:
        """Write the embeddings, and return the number of position tables: one for each modulus."""
        self.zeros("embedding.weight", len(rows), self.width)
        if props:
            self.zeros("props.weight", len(props), self.width)
        tables: dict[int, str] = {}
        for signal in signals:
            op, label = self.network.signals[signal].detail
            if op == "mod":
                modulus, row = label
                if modulus not in tables:
                    tables[modulus] = f"positions.{len(tables)}.weight"
                    self.zeros(tables[modulus], modulus, self.width)
                name = tables[modulus]
            elif op == "prop":
                name, row = "props.weight", props.index(label)
            else:
                name, row = "embedding.weight", rows.index(label)
            self.tensors[name][row, self.coordinate[signal]] = 1
        return len(tables)

    def sums(self, name: str, rows: Sequence[Sequence[int]], offsets: Sequence[int] = ()) -> None:
        """A linear map, each of whose rows adds up some literals and an offset."""
        weight = self.zeros(f"{name}.weight", len(rows), self.width)
        bias = [sum(literal & 1 for literal in literals) for literals in rows]
        for row, literals in enumerate(rows):
            for literal in literals:
                if literal > 1:
                    weight[row, self.coordinate[literal >> 1]] += -1 if literal & 1 else 1
        for row, offset in enumerate(offsets):
            bias[row] += offset
        if any(bias):
            self.zeros(f"{name}.bias", len(rows))[:] = bias

    def scatter(self, name: str, signals: Sequence[int]) -> None:
        """A linear map that adds its k-th input to the k-th signal."""
        weight = self.zeros(f"{name}.weight", self.width, len(signals))
        weight[[self.coordinate[signal] for signal in signals], range(len(signals))] = 1

    def heads(self, prefix: str, signals: Sequence[int]) -> tuple[HeadLayout, ...]:
        fetched: dict[Selection, list[int]] = defaultdict(list)
        for signal in signals:
            fetched[self.network.signals[signal].detail].append(signal)
        for k, (selection, targets) in enumerate(fetched.items()):
            products = selection.products or ((0, 0),)
            self.sums(f"{prefix}.{k}.query", [[query] for query, _ in products])
            self.sums(f"{prefix}.{k}.key", [[key] for _, key in products])
            self.sums(f"{prefix}.{k}.value", [self.network.signals[t].reads[:1] for t in targets])
            self.scatter(f"{prefix}.{k}.out", targets)
        if self.positions:
            return tuple(softmax_rule(selection, self.positions) for selection in fetched)
        return tuple(HeadLayout(selection.mask, selection.tie) for selection in fetched)

    def block(self, prefix: str, signals: Sequence[int]) -> None:
        units = [(k, cube) for k in signals for cube in self.network.signals[k].detail]
        if units:
            gain = 2 if self.positions else 1  # so that a cube that is nearly false gives just 0
            cubes = [sorted(cube) * gain for _, cube in units]
            self.sums(f"{prefix}.up", cubes, [1 - len(cube) for cube in cubes])
            self.scatter(f"{prefix}.down", [signal for signal, _ in units])
