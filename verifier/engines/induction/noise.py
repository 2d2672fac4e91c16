"""A second simulation, which tells near equalities from far-fetched ones.

In a large program many vectors are constant, or equal to others, for reasons that lie far below
them and are hard to prove. Simulation then proposes hundreds of partners for one node. Here every
vector that both sides seem to have is disturbed, alike on both sides. Nodes that still agree do so
because of their own few gates. This only guides the search, and no proof rests on it.
"""

from __future__ import annotations

import random
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager

from starfree.circuit.simulation import Simulation

_OPERATION = 200  # the most gates that are computed again for one vector
_HELPERS = 5  # the most vectors among them


class Noisy(Simulation):
    """The samples twice, with noise in the second copy. Nodes are added in order, by `follow`."""

    def __init__(self, exact: Simulation, cone: Sequence[int], border: int) -> None:
        """The nodes from `border` on are the second side's."""
        circuit = exact.circuit
        inputs = [index for index in cone if not circuit.gates[index].operands]
        super().__init__(circuit, [*exact.samples] * 2, inputs)
        self.exact = exact
        self.cuts: set[int] = set()  # the vectors that carry noise
        self._border = border
        self._random = random.Random(0)
        vectors = [exact.plain(index) for index in cone if circuit.is_vector(index)]
        seconds = {exact.of(own) for own in vectors if own >> 1 >= border}
        self.alike: dict[int, list[int]] = {}  # the first side's shared vectors, by exact value
        for own in vectors:
            if own >> 1 < border and exact.of(own) in seconds:
                self.alike.setdefault(exact.of(own), []).append(own)
        plain = [self.of(self.plain(index)) for index in self.values]
        self._disturbed = dict(zip(plain, plain, strict=True))  # a value, without noise and with

    def follow(self, index: int) -> None:
        self.add(index)
        if not self.circuit.is_vector(index):
            return
        own = self.plain(index)
        value = self.of(own)
        if value not in self._disturbed and index < self._border and self.is_shared(own):
            width = self.exact.everywhere.bit_length()
            noise = self._random.getrandbits(width) & self._random.getrandbits(width)
            noisy = self._disturbed[value] = value ^ noise << width
            self._disturbed[noisy] = noisy
        if value in self._disturbed:
            self.adopt(own, self._disturbed[value])

    def is_shared(self, own: int) -> bool:
        return self.exact.of(own) in self.alike

    def adopt(self, own: int, value: int) -> None:
        self.values[own >> 1] = value ^ self.everywhere if own & 1 else value
        self.cuts.add(own >> 1)

    def misled(self, own: int) -> tuple[list[int], int] | None:
        """Some gates, and the value that a vector would get if those were free of noise.

        A helper of the second side takes noise if it happens to equal a vector of the first, and
        the vector that it serves then agrees with none. Helpers are the latest vectors below it.
        """
        helpers: list[int] = []
        _, read = self._down(own >> 1, helpers)
        singles = [[helper] for helper in sorted(read, reverse=True)[1:_HELPERS]]
        while read and len(helpers) < _HELPERS:
            helpers.append(max(read))
            gates, read = self._down(own >> 1, helpers)
            if found := self._matches(own, gates):
                return found
        tries = (self._matches(own, self._down(own >> 1, single)[0]) for single in singles)
        return next(filter(None, tries), None)

    def _matches(self, own: int, gates: list[int]) -> tuple[list[int], int] | None:
        with self.without_noise(gates):
            value = self._disturbed.get(self.of(own))
        return None if value is None else (gates, value)

    @contextmanager
    def without_noise(self, indices: Sequence[int]) -> Iterator[None]:
        values, cuts = {k: self.values[k] for k in indices}, self.cuts.intersection(indices)
        self.cuts -= cuts
        for index in indices:
            self.add(index)
        yield
        self.values |= values
        self.cuts |= cuts

    def _down(self, root: int, through: Container[int]) -> tuple[list[int], list[int]]:
        """The gates from the root down to the cuts, in order, and those cuts; or else neither."""
        gates, found, read, seen = self.circuit.gates, [root], [], {root}
        for index in found:
            for part in (literal >> 1 for literal in gates[index].operands):
                if part >= self._border and part not in seen and gates[part].operands:
                    seen.add(part)
                    (read if part in self.cuts and part not in through else found).append(part)
            if len(found) > _OPERATION:
                return [], []
        return sorted(found), read
