"""Operations that might replace a given one. Each is a guess, which the search then tests."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from starfree.languages.brasp.program import Attention, Operation
from starfree.languages.terms import FALSE, TRUE
from starfree.simplifier.covers import Covers
from starfree.simplifier.netlist import Netlist
from starfree.simplifier.peephole import leaves, size, with_one_part_less
from starfree.simplifier.simulation import Column, PositionSimulation, as_bits

_WITH_OWN_POSITION = {"j<i": "j<=i", "i<j": "i<=j"}
_MAX_LITERALS = 40  # in a term that is made anew, or searched for a redundant part
_SHORT_LINE = 4  # atoms, up to which a vector that is read once is written in
_FUSED = 3  # attentions that are tried in place of a position-wise operation
_WINDOW = 48  # earlier vectors that a new term may be made of


class Candidates:
    """`vectors` has the sample values of the operations before the one that is asked about."""

    def __init__(
        self, netlist: Netlist, simulation: PositionSimulation, vectors: dict[int, Column]
    ) -> None:
        self._net = netlist
        self._terms = netlist.terms
        self._budget = netlist.budget
        self._simulation = simulation
        self._vectors = vectors
        self._attended: dict[Attention, Column] = {}
        self._by_values: dict[bytes, int] = {}  # the first term over i that has these values
        inputs = {
            n._replace(variables=("i",)): None
            for n in self._terms.nodes
            if n.op in ("symbol", "marker", "prop", "mod", "token")
        }
        self._inputs = [self._terms.add(node) for node in inputs if node.op != "token"]
        for term in (FALSE, *map(self._terms.add, inputs)):
            self.offer(term)

    def offer(self, term: int) -> None:
        """Let later operations be merged with this term."""
        column = self._simulation.term(term, self._vectors)
        self._by_values.setdefault(column.tobytes(), term)
        if column.dtype == bool:
            self._by_values.setdefault((~column).tobytes(), self._terms.negate(term))

    def attended(self, attention: Attention | None) -> Column | None:
        if attention is None:
            return None
        key = attention._replace(default=attention.default and FALSE)
        if key not in self._attended:
            if len(self._attended) > _WINDOW:
                self._attended.clear()
            self._attended[key] = self._simulation.attended(attention, self._vectors)
        return self._attended[key]

    def of(self, index: int) -> Iterator[Operation]:
        operation, wanted = self._net.operations[index], self._vectors[index]
        if (same := self._by_values.get(wanted.tobytes())) is not None:
            yield Operation(operation.name, same)
        cone = self._net.exclusive_cone(index)
        if operation.attention is None:
            yield from self._fused(operation, wanted, cone)
        else:
            yield from self._without_attention(operation, operation.attention)
            yield from self._refitted(operation, wanted, operation)
        if wanted.dtype == bool:
            yield from self._resubstituted(operation, wanted, cone)
        yield from self._inlined(operation, cone)
        yield from self._shortened(operation)

    def _without_attention(self, operation: Operation, attention: Attention) -> Iterator[Operation]:
        """For one that always finds its own position, or never finds any."""
        yield Operation(operation.name, self._terms.moved(operation.value, "i", self._budget))
        if attention.default is not None:
            yield Operation(operation.name, attention.default)

    def _fused(self, operation: Operation, wanted: Column, cone: list[int]) -> Iterator[Operation]:
        """One attention, for a position-wise operation and the attentions that only it reads."""
        inner = (self._net.operations[k] for k in sorted(cone, reverse=True))
        for _, value, attention in [op for op in inner if op.attention][:_FUSED]:
            assert attention is not None
            if self._simulation.term(value, self._vectors).dtype != wanted.dtype:
                continue
            for mask in dict.fromkeys(
                [attention.mask, _WITH_OWN_POSITION.get(attention.mask, attention.mask)]
            ):
                whole = Operation(operation.name, value, attention._replace(mask=mask))
                yield whole
                yield from self._refitted(whole, wanted, operation)

    def _refitted(
        self, operation: Operation, wanted: Column, old: Operation
    ) -> Iterator[Operation]:
        """The same attention with a new value and default, each fitted where it is taken."""
        attention, attended = operation.attention, self.attended(operation.attention)
        if attention is None or attended is None or wanted.dtype != bool:
            return
        found, terms = attended >= 0, self._terms
        values = [operation.value, terms.negate(operation.value)]
        values += self._fitted(
            leaves(terms, operation.value, self._budget), wanted, found, attended
        )
        values = [
            value
            for value in values
            if np.array_equal(
                self._simulation.term(value, self._vectors, j=attended)[found], wanted[found]
            )
        ]
        defaults: list[int | None] = [attention.default]
        if attention.default is not None:
            roots = {attention.default, old.value if old.attention is None else FALSE}
            near = [k for root in roots for k in leaves(terms, root, self._budget)]
            defaults += self._fitted(near, wanted, ~found)
        for value in values:
            for default in defaults:
                yield Operation(operation.name, value, attention._replace(default=default))

    def _fitted(
        self,
        divisors: Iterable[int],
        wanted: Column,
        care: Column,
        j: Column | None = None,
        most: int | None = None,
    ) -> Iterator[int]:
        sets = {k: as_bits(self._simulation.term(k, self._vectors, j=j)) for k in divisors}
        on, off = as_bits(wanted & care), as_bits(~wanted & care)
        most = min(most or 2 * len(sets), _MAX_LITERALS)
        return Covers(self._terms, sets, self._budget).fitting(on, off, most)

    def _resubstituted(
        self, operation: Operation, wanted: Column, cone: list[int]
    ) -> Iterator[Operation]:
        """A new position-wise definition, from vectors that are needed anyway or attentions."""
        net, exclusive, near = self._net, set(cone), list[int]()
        frontier = list(net.reads(operation))
        seen = set(frontier)
        for k in frontier:  # breadth first, through the whole of the exclusive cone
            if k in exclusive or len(near) < _WINDOW:
                frontier += (new := net.reads(net.operations[k]) - seen)
                seen |= new
            is_boolean = self._vectors[k].dtype == bool
            if is_boolean and (k not in exclusive or net.operations[k].attention):
                near.append(k)
        most = net.cost([operation, *(net.operations[k] for k in cone)]).size
        shared = [k for k in near if k not in exclusive]
        for chosen in [shared, near][: 1 + (shared != near)]:
            divisors = [self._terms.atom("vector", k, "i") for k in chosen[:_WINDOW]]
            divisors[:0] = self._inputs[:_WINDOW]
            for term in self._fitted(divisors, wanted, np.ones_like(wanted), most=most):
                yield Operation(operation.name, term)

    def _inlined(self, operation: Operation, cone: list[int]) -> Iterator[Operation]:
        """A vector that is read once is written in, while the line stays short."""
        for k in sorted(self._net.reads(operation).intersection(cone)):
            merged = self._net.inlined(operation, k.__eq__)
            atoms = sum(size(self._terms, root, self._budget) for root in merged.roots)
            if atoms <= _SHORT_LINE:
                yield merged

    def _shortened(self, operation: Operation) -> Iterator[Operation]:
        """Redundancy removal: the operation with one part of one term left out."""
        for place, root in enumerate(operation.roots):
            if size(self._terms, root, self._budget) > _MAX_LITERALS:
                continue
            is_score = operation.attention is not None and place == 0
            for term in [*[TRUE] * is_score, *with_one_part_less(self._terms, root, self._budget)]:
                yield operation.with_root(place, term)
