"""Runs single operations on many words at once.

The words lie end to end, markers included, so a vector is one array: of truth values, or of numbers
that stand for categorical values.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from starfree.core.words import Word
from starfree.languages.brasp.program import MASKS, Attention, Operation, ProgramBase
from starfree.languages.terms import Node, Terms
from starfree.runtime.budget import Budget

Column: TypeAlias = NDArray[Any]
Vectors: TypeAlias = Mapping[int, Column]  # by the index of the operation

_OPERATORS: dict[str, Callable[..., Column]] = {
    "not": np.logical_not,
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.not_equal,
    "implies": np.less_equal,
    "iff": np.equal,
    "equal": np.equal,
    "if": np.where,
}


class PositionSimulation:
    """The sample positions. The caller keeps the vectors, so that it can try out other ones."""

    def __init__(
        self, program: ProgramBase, terms: Terms, words: Sequence[Word], budget: Budget
    ) -> None:
        self._terms = terms
        self._budget = budget
        self.codes: dict[str, int] = {}
        bos, eos = program.bos, program.eos
        tokens = [s for word in words for s in ("BOS",) * bos + word.symbols + ("EOS",) * eos]
        self._tokens = np.array([self._code(token) for token in tokens])
        self._props = [p for word in words for p in ((),) * bos + word.props + ((),) * eos]
        lengths = np.array([bos + len(word) + eos for word in words])
        self.everywhere = np.arange(len(tokens))
        self._stop = np.repeat(np.cumsum(lengths), lengths)  # of the word that a position is in
        self._start = self._stop - np.repeat(lengths, lengths)
        self._numbers = self.everywhere - self._start + 1 - bos
        self._inputs: dict[tuple[str, object], Column] = {}

    def _code(self, value: str) -> int:
        return self.codes.setdefault(value, len(self.codes))

    def _atom(self, node: Node, vectors: Vectors) -> Column:
        if node.op == "vector":
            return vectors[node.label]
        if node.op == "shift":
            there = self.everywhere + node.label
            inner = self._atom(self._terms.nodes[node.operands[0]], vectors)
            inside = (self._start <= there) & (there < self._stop)
            return np.where(inside, inner.take(there, mode="clip"), False)
        if (node.op, node.label) not in self._inputs:
            self._inputs[node.op, node.label] = self._input(node.op, node.label)
        return self._inputs[node.op, node.label]

    def _input(self, op: str, label: Any) -> Column:
        if op == "prop":
            return np.array([label in props for props in self._props])
        if op == "mod":
            return np.asarray(self._numbers % label[0] == label[1])
        return self._tokens if op == "token" else np.equal(self._tokens, self._code(label))

    def term(
        self, root: int, vectors: Vectors, i: Column | None = None, j: Column | None = None
    ) -> Column:
        """The term at pairs of positions. A variable that is not given runs over all positions."""
        size = len(self.everywhere if i is None else i)
        columns: dict[int, Column] = {}
        for term in self._terms.below([root], self._budget):
            node = self._terms.nodes[term]
            if node.variables:
                whole, where = self._atom(node, vectors), i if node.variables == ("i",) else j
                columns[term] = whole if where is None else whole[where]
            elif node.operands:
                columns[term] = _OPERATORS[node.op](*map(columns.get, node.operands))
            else:
                columns[term] = np.full(
                    size, self._code(node.label) if node.op == "value" else node.op == "true"
                )
        return columns[root]

    def attended(self, attention: Attention, vectors: Vectors) -> Column:
        """The position that each position attends to, or -1 where it takes the default."""
        self._budget.check()
        before, here, after = MASKS[attention.mask]
        first = self._start if before else self.everywhere + (not here)
        last = (self._stop if after else self.everywhere + here) - 1
        best, step = (first, 1) if attention.tie == "leftmost" else (last, -1)
        nodes = (self._terms.nodes[k] for k in self._terms.below([attention.score], self._budget))
        if any(node.variables == ("i",) for node in nodes):
            found = self._scan(attention.score, vectors, best, step, last - first + 1)
        else:
            hits = np.append(np.flatnonzero(self.term(attention.score, vectors)), -1)
            found = hits[np.searchsorted(hits[:-1], best + (step < 0)) - (step < 0)]
            found = np.where((first <= found) & (found <= last), found, -1)
        if attention.default is None:
            return np.where(found >= 0, found, np.where(first <= last, best, self._stop - 1))
        return found

    def _scan(self, score: int, vectors: Vectors, best: Column, step: int, room: Column) -> Column:
        """Every i tries the positions in its mask from the best one on, until the score holds."""
        found, distance = np.full(len(best), -1), 0
        asking = self.everywhere[room > 0]
        while len(asking):
            tried = best[asking] + step * distance
            holds = self.term(score, vectors, asking, tried)
            found[asking[holds]] = tried[holds]
            distance += 1
            asking = asking[~holds & (room[asking] > distance)]
        return found

    def run(self, operation: Operation, vectors: Vectors, attended: Column | None = None) -> Column:
        """The operation's vector. `attended` spares the search, if the caller has it."""
        if (attention := operation.attention) is None:
            return self.term(operation.value, vectors)
        attended = self.attended(attention, vectors) if attended is None else attended
        values = self.term(operation.value, vectors, j=attended)
        if attention.default is None:
            return values
        return np.where(attended >= 0, values, self.term(attention.default, vectors))


def as_bits(column: Column) -> int:
    return int.from_bytes(np.packbits(column).tobytes(), "little")
