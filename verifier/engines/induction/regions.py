"""Finds, for a vector of the second side, the vectors of the first that do the same job.

In a large program many vectors are constant, or equal to others, for reasons that lie far below
them and are hard to prove, so simulation proposes hundreds of partners for one node. A *region* is
the gates of two vectors, down to vectors that are already paired. It is simulated with noise on
those, and what still agrees does so because of the region's own few gates. No proof rests on this.
"""

from __future__ import annotations

import copy
import random
from collections.abc import Container, Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from starfree.circuit.simulation import Simulation
from starfree.engines.induction.lemmas import Lemmas


class Region(NamedTuple):
    nodes: list[int]  # in order: the free ones and the gates
    gates: frozenset[int]
    noisy: Simulation


class Regions:
    def __init__(self, lemmas: Lemmas, exact: Simulation, cone: Sequence[int], effort: int) -> None:
        self._lemmas = lemmas
        self._settings = lemmas.circuit.budget.configuration.induction
        self._exact = exact
        self._effort = effort
        self._circuit = circuit = lemmas.circuit
        self._partners: dict[int, list[int]] = {}  # of either side's vectors
        self._parts: dict[int, tuple[set[int], set[int]]] = {}
        self._alike: dict[int, list[int]] = {}  # the first side's vectors, by exact value
        for index in cone:
            if index < circuit.border and circuit.is_vector(index):
                self._alike.setdefault(exact.of(exact.plain(index)), []).append(index)
        self._random = random.Random(0)
        self._masks: list[int] = []

    def pair(self, vector: int, twin: int) -> None:
        self._partners.setdefault(vector, []).append(twin)
        self._partners.setdefault(twin, []).append(vector)

    def is_paired(self, vector: int) -> bool:
        return vector in self._partners

    def candidates(self, vector: int) -> list[int]:
        """The vectors with this one's value that read most nearly what it reads."""
        alike = self._alike.get(self._exact.of(self._exact.plain(vector)), [])
        if not alike:
            return []
        _, near = self._below(vector, 0)
        inside, far = self._below(vector, self._settings.passed_vectors)
        direct, reached = (
            {twin for k in each for twin in self._partners.get(k, ())}
            for each in (near, inside | far)
        )
        ranked = []
        for twin in alike:
            if (read := self._paired_below(twin)) is not None:
                missing = len(read - reached)
                if twin not in self._partners or not missing:
                    ranked.append((missing, len(direct - read), twin in self._partners, twin))
        ranked.sort()
        least, plain = self._lemmas.representative, self._exact.plain
        waiting = [twin for _, _, paired, twin in ranked if not paired]
        known = [twin for twin in waiting if least(plain(twin)) == least(plain(vector))]
        best = [row[-1] for row in ranked[: self._settings.candidates * self._effort]]
        return list(dict.fromkeys([*best, *waiting[: self._effort], *known]))

    def _paired_below(self, vector: int) -> set[int] | None:
        """The paired vectors that this one reads, through a few unpaired ones at most."""
        level, found = {vector}, set[int]()
        for _ in range(self._settings.unpaired_levels * self._effort + 1):
            read = {k for index in level for k in self._of(index)[1]}
            level = read - self._partners.keys()
            found |= read - level
            if not level:
                return found
        return None

    def _of(self, vector: int) -> tuple[set[int], set[int]]:
        """A vector's own nodes, and the vectors that they read."""
        if vector not in self._parts:
            nodes, read, stack = {vector}, set(), [vector]
            while stack:
                self._circuit.budget.tick()
                for part in (k >> 1 for k in self._circuit.gates[stack.pop()].operands):
                    if self._circuit.is_vector(part):
                        read.add(part)
                    elif part not in nodes:
                        nodes.add(part)
                        stack.append(part)
            self._parts[vector] = nodes, read
        return self._parts[vector]

    def _below(
        self, vector: int, passes: int, stops: Container[int] = (), other: int = 0
    ) -> tuple[set[int], set[int]]:
        """Vectors from this one down, latest first, and those at which that ends.

        It goes through unpaired ones, through partners of `other`, and through so many more.
        """
        inside, free, heap, seen, size = set(), set(), [-vector], {vector}, 0
        while heap:
            index = -heappop(heap)
            paired = index != vector and other not in self._partners.get(index, (other,))
            if (
                paired and (passes <= 0 or index in stops)
            ) or size > self._settings.region_gates * self._effort:
                free.add(index)
                continue
            passes -= paired
            inside.add(index)
            nodes, read = self._of(index)
            size += len(nodes)
            for part in read - seen:
                heappush(heap, -part)
            seen |= read
        return inside, free

    def agreeing(self, vector: int, twin: int) -> Iterator[Region]:
        """The regions in which the two agree under noise, the narrowest first."""
        tried: list[set[int]] = []
        for inside in self._widenings(vector, twin):
            if inside not in tried:
                tried.append(inside)
                own = set[int]().union(*(self._of(k)[0] for k in inside))
                nodes = sorted(own.union(*(self._of(k)[1] for k in inside)))
                gates = frozenset(k for k in own if self._circuit.gates[k].operands)
                noisy = self._simulate(nodes, gates)
                if noisy.of(self._exact.plain(vector)) == noisy.of(self._exact.plain(twin)):
                    yield Region(nodes, gates, noisy)

    def _widenings(self, vector: int, twin: int) -> Iterator[set[int]]:
        partners = self._partners
        for passes in (0, self._settings.passed_vectors * self._effort):
            ours, free = self._below(vector, passes, (), twin)
            reached = {other for k in ours | free for other in partners.get(k, ())}
            theirs, read = self._below(twin, passes // 2, reached, vector)
            firsts = {partners[k][0] for k in read if k in partners}
            yield theirs | self._below(vector, passes, firsts, twin)[0]
        if twin not in partners:  # both sides may have the same helper, and use how it is defined
            helpers = self._below(twin, self._effort, (), vector)[0]
            passed = {partners[k][0] for k in helpers if k in partners}
            yield helpers.union(*(self._below(k, 0, (), twin)[0] for k in (vector, *passed)))

    def _simulate(self, nodes: Sequence[int], gates: frozenset[int]) -> Simulation:
        """A word in which the noise breaks a known equality goes without noise."""
        exact, noisy, broken, count = self._exact, copy.copy(self._exact), 0, 0
        values = noisy.values = {0: 0}
        changes = {0: 0}  # by class: where its value differs from the exact one
        for index in nodes:
            lowest = self._lemmas.representative(2 * index) >> 1
            if not self._circuit.gates[index].operands:
                values[index] = exact.values[index]
            elif index in gates:
                noisy.add(index)
            elif lowest in changes or not self._circuit.gates[lowest].operands:
                values[index] = exact.values[index] ^ changes.get(lowest, 0)
            else:
                values[index] = exact.values[index] ^ self._mask(count)
                count += 1
            change = values[index] ^ exact.values[index]
            broken |= change ^ changes.setdefault(lowest, change)
        if broken:
            kept = ~exact.whole_words(broken)
            for index, value in values.items():
                values[index] = exact.values[index] ^ (value ^ exact.values[index]) & kept
        return noisy

    def _mask(self, number: int) -> int:
        """Half of the positions, in half of the words."""
        exact, rng = self._exact, self._random
        while len(self._masks) <= number:
            width = exact.everywhere.bit_length()
            words = exact.whole_words(rng.getrandbits(width) & ~exact.not_first)
            self._masks.append(rng.getrandbits(width) & words)
        return self._masks[number]
