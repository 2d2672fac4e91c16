"""Runs a transformer on a word. A coordinate is an array of exact integers over the positions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from starfree.core.words import Word
from starfree.languages.brasp.program import MASKS
from starfree.languages.transformer.exact import ExactHead, Linear, Vector
from starfree.languages.transformer.model import Array, Transformer
from starfree.results import Run
from starfree.runtime.budget import Budget

_Columns: TypeAlias = dict[int, Array]  # a missing coordinate is 0


def evaluate(model: Transformer, word: Word, budget: Budget) -> Run:
    exact, layout = model.exact(budget), model.layout
    machine = _Machine(layout.bos + len(word) + layout.eos, budget)
    stream, attention = machine.embed(model, word), {}
    for layer in exact.layers:
        added = []
        for head in layer.heads:
            chosen = machine.attend(head, stream)
            values = machine.apply(head.value, stream)
            fetched = {k: np.where(chosen >= 0, column[chosen], 0) for k, column in values.items()}
            added.append(machine.apply(head.out, fetched))
            attention[head.name] = [j + 1 - layout.bos if j >= 0 else None for j in chosen.tolist()]
        stream = _add(stream, layer.attention_scale, added)
        hidden = {k: np.maximum(column, 0) for k, column in machine.apply(layer.up, stream).items()}
        stream = _add(stream, layer.block_scale, [machine.apply(layer.down, hidden)])
    outputs, vectors = machine.apply(exact.output, stream), {}
    for k, name in enumerate(layout.outputs):
        truth = outputs.get(k, machine.zeros()) >= exact.least_true
        vectors[name] = int.from_bytes(np.packbits(truth, bitorder="little").tobytes(), "little")
    read_at = 0 if layout.at == "first" else machine.count - 1
    accepted = bool(vectors[layout.outputs[0]] >> read_at & 1)
    return Run(accepted, word, vectors, layout.bos, layout.eos, attention)


def _add(stream: _Columns, scale: int, parts: list[_Columns]) -> _Columns:
    total = dict(stream) if scale == 1 else {k: column * scale for k, column in stream.items()}
    for part in parts:
        for k, column in part.items():
            total[k] = total[k] + column if k in total else column
    return total


class _Machine:
    def __init__(self, count: int, budget: Budget) -> None:
        self.count = count
        self.budget = budget

    def zeros(self) -> Array:
        return np.zeros(self.count, object)

    def embed(self, model: Transformer, word: Word) -> _Columns:
        exact, layout = model.exact(self.budget), model.layout
        letters = ["BOS"] * layout.bos + list(word.symbols) + ["EOS"] * layout.eos
        row = {letter: exact.embedding[model.row(letter)] for letter in set(letters)}
        props = dict(zip(layout.props, exact.props, strict=True))
        stream: _Columns = defaultdict(self.zeros)
        for index, letter in enumerate(letters):
            position = index + 1 - layout.bos
            parts: list[Vector] = [row[letter]]
            for table, rows in zip(layout.positions, exact.positions, strict=True):
                parts.append(rows[(position - table.first) % len(rows)])
            if 1 <= position <= len(word):
                parts += [props[p] for p in set(word.props[position - 1]) if p in props]
            for part in parts:
                self.budget.tick()
                for k, number in part.items():
                    stream[k][index] += number
        return dict(stream)

    def apply(self, linear: Linear, columns: Mapping[int, Array]) -> _Columns:
        result = {}
        for k, (weights, bias) in linear.items():
            self.budget.check()
            terms = (
                columns[source] * weight for source, weight in weights.items() if source in columns
            )
            result[k] = sum(terms, np.full(self.count, bias, object))
        return result

    def attend(self, head: ExactHead, stream: _Columns) -> Array:
        """The index that each position attends to, or -1. Equal queries are answered together."""
        queries, keys = self.apply(head.query, stream), self.apply(head.key, stream)
        shared = sorted(queries.keys() & keys.keys())
        asking: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for index in range(self.count):
            asking[tuple(queries[k][index] for k in shared)].append(index)
        indices, chosen = np.arange(self.count), np.full(self.count, -1)
        order = indices if head.tie == "rightmost" else indices[::-1]  # its own inverse
        before, here, after = MASKS[head.mask]
        for query, askers in asking.items():
            self.budget.check()
            scores = sum(
                (keys[k] * q for k, q in zip(shared, query, strict=True) if q), self.zeros()
            )
            merit = np.unique(scores, return_inverse=True)[1] * self.count + order
            best = merit if here else np.full(self.count, -1)
            if before:
                best = np.maximum(best, np.append(-1, np.maximum.accumulate(merit)[:-1]))
            if after:
                best = np.maximum(best, np.append(np.maximum.accumulate(merit[::-1])[-2::-1], -1))
            chosen[askers] = np.where(best < 0, -1, order[best % self.count])[askers]
        return chosen
