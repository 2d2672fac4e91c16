"""The auditor's two-way circuit: what one position of a word computes.

A *literal* is twice a node's number, plus one if it is negated. Node 0 is false. The others are

    input            a bit of the letter: first those that spell the symbol, then the propositions
    and              of two earlier literals
    before, after    of two earlier literals, a hit and a value: the value at the nearest earlier,
                     or later, position where the hit holds, and false if there is none
    latch            false at the first position, and then its feed at the previous one

A latch's feed may be a later literal, but never depends on that latch through an `after` node. So
every node has exactly one value at every position of every word, and a new node assumes nothing.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import reduce

from starfree.core.words import Signature
from starfree.runtime.budget import Budget

FALSE, TRUE = 0, 1
GATES = ("and", "before", "after")


class Gates:
    """An and-inverter graph. A node is an operator and two numbers, and equal nodes are one."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.nodes: list[tuple[str, int, int]] = [("false", 0, 0)]
        self._literals: dict[tuple[str, int, int], int] = {}

    def make(self, op: str, a: int, b: int) -> int:
        literal = self._literals.setdefault((op, a, b), 2 * len(self.nodes))
        if literal == 2 * len(self.nodes):
            self.budget.tick()
            self.nodes.append((op, a, b))
        return literal

    def conjoin(self, a: int, b: int) -> int:
        a, b = (a, b) if a < b else (b, a)
        if a in (FALSE, b ^ 1):
            return FALSE
        return b if a in (TRUE, b) else self.make("and", a, b)

    def disjoin(self, a: int, b: int) -> int:
        return self.conjoin(a ^ 1, b ^ 1) ^ 1

    def all(self, literals: Iterable[int]) -> int:
        return reduce(self.conjoin, literals, TRUE)

    def any(self, literals: Iterable[int]) -> int:
        return reduce(self.disjoin, literals, FALSE)

    def choose(self, test: int, then: int, otherwise: int) -> int:
        if then == otherwise:
            return then
        if TRUE in (then, otherwise):
            return self.disjoin(test, otherwise) if then == TRUE else self.disjoin(test ^ 1, then)
        return self.disjoin(self.conjoin(test, then), self.conjoin(test ^ 1, otherwise))

    def apply(self, table: Sequence[int], a: int, b: int) -> int:
        """The operator whose values on 00, 01, 10 and 11 are `table`."""
        high, low = self.choose(b, table[3], table[2]), self.choose(b, table[1], table[0])
        return self.choose(a, high, low)

    def cone(self, literals: Iterable[int], stops: Container[int] = ()) -> list[int]:
        """The nodes that the literals depend on, in order, but none below a node in `stops`."""
        found, stack = set[int](), [literal >> 1 for literal in literals]
        while stack:
            self.budget.tick()
            if (node := stack.pop()) not in found:
                found.add(node)
                op, a, b = self.nodes[node]
                if (op in GATES or op == "latch") and node not in stops:
                    stack += (a >> 1, b >> 1)
        return sorted(found)


class Circuit(Gates):
    """A latch is stored like a `before` node, with the hit true and its feed as the value."""

    def __init__(self, signature: Signature, props: Sequence[str], budget: Budget) -> None:
        """`props` are the signature's, in the order of their inputs."""
        super().__init__(budget)
        self.inputs = [self.make("input", k, 0) for k in range(signature.width + len(props))]
        self.props = dict(zip(props, self.inputs[signature.width :], strict=True))
        self.symbols = {  # exactly one holds, whatever the bits
            name: self.all(self.inputs[bit] ^ (not on) for bit, on in signature.code(name))
            for name in signature.symbols
        }
        self._counters: dict[int, list[int]] = {}

    def letter(self, op: str, name: str) -> int:
        """A `prop`, or a `symbol`, which holds nowhere if the check's alphabet leaves it out."""
        return self.symbols.get(name, FALSE) if op == "symbol" else self.props[name]

    def nearest(self, side: str, hit: int, value: int) -> int:
        if FALSE in (hit, value) or value == hit ^ 1:
            return FALSE
        return self.make(side, hit, TRUE if value == hit else value)

    def vector(self, literal: int) -> int:
        """The same value through a gate of its own, by which the engines know a named vector."""
        if self.nodes[literal >> 1][0] not in GATES:
            return literal
        self.nodes.append(("and", TRUE, literal))
        return 2 * len(self.nodes) - 2

    def latches(self, count: int) -> list[int]:
        self.nodes += [("latch", TRUE, FALSE)] * count
        return [2 * node for node in range(len(self.nodes) - count, len(self.nodes))]

    def feed(self, latch: int, literal: int) -> None:
        self.nodes[latch >> 1] = ("latch", TRUE, literal)

    def modulo(self, modulus: int, remainder: int) -> int:
        """True at the positions, counted from 1, that leave this remainder."""

        def spell(number: int) -> int:
            return self.all(bit ^ (~number >> k & 1) for k, bit in enumerate(bits))

        if (bits := self._counters.get(modulus, [])) == []:  # they count the earlier positions
            bits = self._counters[modulus] = self.latches((modulus - 1).bit_length())
            wraps, carry = spell(modulus - 1), TRUE
            for bit in bits:
                self.feed(bit, self.conjoin(wraps ^ 1, self.choose(carry, bit ^ 1, bit)))
                carry = self.conjoin(carry, bit)
        return spell((remainder - 1) % modulus)

    def so_far(self, literal: int) -> int:
        """It holds here or at an earlier position."""
        return self.disjoin(literal, self.nearest("before", literal, TRUE))

    def attend(self, rightmost: bool, mask: Sequence[bool], hit: int, value: int) -> int:
        """The value at the rightmost or leftmost hit in the mask, and false if there is none.

        The mask says whether earlier positions count, whether this one does, and whether later do.
        """
        near, far = ("before", "after") if rightmost else ("after", "before")
        sees_near, sees_here, sees_far = mask if rightmost else mask[::-1]
        found = self.nearest(near, hit, value) if sees_near else FALSE
        found = self.choose(hit if sees_here else FALSE, value, found)
        if not sees_far:
            return found
        farthest = self.conjoin(hit, self.nearest(far, hit, TRUE) ^ 1)
        if_none = self.conjoin(self.nearest(far, farthest, TRUE) ^ 1, found)
        return self.disjoin(self.nearest(far, farthest, value), if_none)

    def exists(self, mask: Sequence[bool], hit: int) -> int:
        """There is a hit in the mask."""
        sides = ["before"] * mask[0] + ["after"] * mask[2]
        return self.any([hit if mask[1] else FALSE, *(self.nearest(s, hit, TRUE) for s in sides)])
