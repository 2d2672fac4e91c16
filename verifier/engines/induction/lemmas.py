"""What has been proved about a circuit, in order.

The circuit itself is never rewritten. Simplifying one side would spoil its likeness to the other,
and with it the short proofs; whereas one more known equality can only help.
"""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from typing import NamedTuple, TypeAlias

from starfree.circuit.graph import FALSE, TRUE, Circuit

Cube: TypeAlias = tuple[int, ...]  # a conjunction of the circuit's literals, at one position

_START = {"and": None, "before": "left", "after": "right"}


class Lemma(NamedTuple):
    """These cubes hold at no position of any word. It rests on earlier lemmas only."""

    cubes: tuple[Cube, ...]
    start: str | None  # "left" or "right", where the induction starts; None if none is needed


class Lemmas:
    def __init__(self, circuit: Circuit, cone: Sequence[int]) -> None:
        self.circuit = circuit
        self.proved: list[Lemma] = []
        self.merged: dict[int, int] = {}  # node -> an equal literal of a lower node
        self.about: dict[int, list[Cube]] = {}  # by the least node of a class; equalities aside
        self._hashed: dict[tuple[str, int, int], int] = {}  # a gate over classes -> a literal
        self._readers: dict[int, list[int]] = {}  # of each class
        self.symbols = [circuit.symbol(name) for name in circuit.signature.symbols]
        sets = [self.symbols, *circuit.exclusive]
        self.exclusive = {literal >> 1: (literal, each) for each in sets for literal in each}
        for index in cone:
            for literal in circuit.gates[index].operands:
                self._readers.setdefault(self.representative(literal) >> 1, []).append(index)
            self._rehash([index])

    def representative(self, literal: int) -> int:
        """The lowest literal that is known to equal this one."""
        found, merged = literal, self.merged
        while found >> 1 in merged:
            found = merged[found >> 1] ^ (found & 1)
        if found != literal:
            merged[literal >> 1] = found ^ (literal & 1)
        return found

    def record(self, cubes: Sequence[Cube], start: str | None) -> None:
        self.proved.append(Lemma(tuple(cubes), start))

    def remember(self, cube: Cube) -> None:
        """Offer a cube of a recorded lemma to later proofs."""
        for index in {self.representative(literal) >> 1 for literal in cube} - {0}:
            self.about.setdefault(index, []).append(cube)

    def merge(self, a: int, b: int) -> None:
        """Treat two literals as one. Recorded lemmas must have shown that they are equal."""
        self._rehash(self._join(a, b))

    def _join(self, a: int, b: int) -> list[int]:
        """Gives the gates that now read another class."""
        low, high = sorted((self.representative(a), self.representative(b)))
        if low == high:
            return []
        self.merged[high >> 1] = low ^ (high & 1)
        cubes, readers = self.about.pop(high >> 1, []), self._readers.pop(high >> 1, [])
        if low > TRUE:
            self.about.setdefault(low >> 1, []).extend(cubes)
            self._readers.setdefault(low >> 1, []).extend(readers)
        return readers

    def _rehash(self, pending: list[int]) -> None:
        """Merge gates that are trivial, or alike but for equal operands, and then those above."""
        heapify(pending)
        while pending:
            self.circuit.budget.tick()
            op, operands, _ = self.circuit.gates[index := heappop(pending)]
            if not operands:
                continue
            a, b = map(self.representative, operands)
            if FALSE in (a, b) or a == b ^ 1:
                equal = FALSE
            elif op == "and" and (a == b or TRUE in (a, b)):
                equal = operands[a == TRUE]
            else:
                key = (op, b, a) if op == "and" and b < a else (op, a, TRUE if a == b else b)
                equal = self._hashed.setdefault(key, 2 * index)
            if self.representative(equal) != self.representative(2 * index):
                self.record(differences(2 * index, equal), _START[op])
                for reader in self._join(2 * index, equal):
                    heappush(pending, reader)


def differences(a: int, b: int) -> list[Cube]:
    """The cubes that say that two literals differ."""
    return [(a,)] if b == FALSE else [(a, b ^ 1), (a ^ 1, b)]
