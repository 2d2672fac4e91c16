"""An and-inverter graph over one position of a word. The kernel holds its nodes.

A *literal* is a node or its negation, and a node stands for its own positive literal. Both are
ints, which sort in the order in which the nodes were made. Besides `and`, a node's `op` is one of

    false           the constant
    symbol, prop    an input; exactly one symbol holds at a position, if there are any
    before, after   a *lookup*: its value at the nearest earlier, or later, position where its hit
                    holds; false if there is none
    latch           false at the first position, and then what it was fed at the previous one
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from functools import reduce
from typing import Any, Literal, NamedTuple, TypeAlias

from starfree.circuit.kernel._kernel import FALSE, TRUE, Graph, Lemmas, NodeMap, negate, node_of
from starfree.core.words import Signature
from starfree.runtime.budget import Budget

__all__ = ["FALSE", "LOOKUPS", "TRUE", "Circuit", "Cube", "End", "NodeMap", "negate", "node_of"]

Cube: TypeAlias = tuple[int, ...]  # a conjunction of literals, at one position
End: TypeAlias = Literal["left", "right"]  # of a word
Lookup: TypeAlias = Callable[[str, int, int], int]  # as `Circuit.nearest`
LOOKUPS = ("before", "after")


class Residue(NamedTuple):
    """The literal holds at the positions, counted from 1, that leave this remainder."""

    literal: int
    modulus: int
    remainder: int


class Origin(NamedTuple):
    """What a circuit is a copy of. A proof about the copy is carried back by this."""

    source: Circuit
    image: NodeMap  # of the source's nodes that were copied
    mirror: bool


class Circuit(Graph):
    """What a position computes from its letter and its neighbours. Nodes are only ever added."""

    def __init__(self, signature: Signature, budget: Budget, marks_vectors: bool = False) -> None:
        self._marks_vectors = marks_vectors
        self._border = FALSE
        self._exclusive: list[tuple[int, ...]] = []
        self._residues: dict[int, Residue] = {}
        self._counters: dict[int, list[int]] = {}
        self.origin: Origin | None = None  # it does not follow the circuit into another process

    def __reduce__(self) -> tuple[Any, ...]:
        return Circuit, (self.signature, Budget()), (self._saved(), vars(self) | {"origin": None})

    def __setstate__(self, state: tuple[tuple[list[str], list[int]], dict[str, object]]) -> None:
        self._restore(*state[0])
        vars(self).update(state[1])

    def under(self, budget: Budget) -> Circuit:
        """A circuit with the same nodes, which polls another budget."""
        same = Circuit(self.signature, budget)
        same.__setstate__((self._saved(), deepcopy(vars(self) | {"origin": None})))
        return same

    def symbol(self, name: str) -> int:
        return self._input("symbol", name) if name in self.signature.index else FALSE

    def prop(self, name: str) -> int:
        return self._input("prop", name)

    def all(self, literals: Iterable[int]) -> int:
        return reduce(self.conjoin, literals, TRUE)

    def any(self, literals: Iterable[int]) -> int:
        return reduce(self.disjoin, literals, FALSE)

    def equals(self, bits: Sequence[int], number: int) -> int:
        """The bits, least significant first, spell the number."""
        return self.all(negate(bits[k], not number >> k & 1) for k in reversed(range(len(bits))))

    def modulo(self, modulus: int, remainder: int) -> int:
        if modulus not in self._counters:  # the position less one, modulo the modulus
            width = (modulus - 1).bit_length()
            bits = self._counters[modulus] = [self.latch() for _ in range(width)]
            wraps, carry = self.equals(bits, modulus - 1), TRUE
            for bit in bits:
                self.feed(bit, self.conjoin(negate(wraps), self.choose(carry, negate(bit), bit)))
                carry = self.conjoin(carry, bit)
        literal = self.equals(self._counters[modulus], (remainder - 1) % modulus)
        self._residues[node_of(literal)] = Residue(literal, modulus, remainder)
        return literal

    def at_end(self, literal: int) -> int:
        """True at the last position if the literal is, and nowhere else."""
        return self.conjoin(negate(self.nearest("after", TRUE, TRUE)), literal)

    def if_last(self, literal: int) -> int:
        """A literal that equals this one at the last position, where `after` finds nothing."""
        ahead = NodeMap(self, self.having(self.support(literal), "after"))
        return self.composed(self, literal, ahead)

    def vector(self, literal: int) -> int:
        """The same value. If vectors are marked, it passes through a gate of its own."""
        marked = self._marks_vectors and self.operands(literal)
        return self._mark_vector(literal) if marked else literal

    def begin_second_side(self) -> None:
        self._border = self.nodes().stop

    def declare_exclusive(self, literals: Iterable[int]) -> None:
        """At most one of these literals of latches holds at any position of any word."""
        self._exclusive.append(tuple(literals))

    @property
    def border(self) -> int:
        """The first node of the second side, or FALSE if the circuit does not have two."""
        return self._border

    @property
    def exclusive(self) -> Sequence[Sequence[int]]:
        return self._exclusive

    @property
    def residues(self) -> dict[int, Residue]:
        """What `modulo` has made, by node."""
        return dict(self._residues)

    def copied(
        self,
        roots: Sequence[int],
        lemmas: Lemmas | None = None,
        mirror: bool = False,
        budget: Budget | None = None,
        lookups: Callable[[Circuit], Lookup] | None = None,
    ) -> tuple[Circuit, list[int]]:
        """A new circuit of what the roots read, and the roots in it.

        Nodes that the lemmas show to be equal become one. The mirror image, which a circuit with
        latches does not have, is about the reversed word. `lookups` is given the new circuit,
        and then makes its lookups, in another way that means the same.
        """
        new = Circuit(self.signature, budget or self.budget)
        image, new_roots = new._copy(self, roots, lemmas, mirror, lookups and lookups(new))
        new.origin = Origin(self, image, mirror)
        for members in self._exclusive:
            new.declare_exclusive(image[k] for k in members if k in image)
        for residue in self._residues.values():
            if residue.literal in image:
                literal = image[residue.literal]
                new._residues[node_of(literal)] = residue._replace(literal=literal)
        return new, new_roots
