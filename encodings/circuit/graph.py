"""An and-inverter graph over one position, with structural hashing.

A literal is twice a node's index, plus one if negated. Besides `and`, a node is

    symbol, prop    an input; exactly one symbol holds at a position, if there are any
    before, after   the second operand at the nearest earlier, or later, position where the first
                    operand holds; false if there is none
    latch           false at the first position, and then `next[latch]` at the previous one
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from starfree.core.words import Signature
from starfree.runtime.budget import Budget

FALSE, TRUE = 0, 1


class Gate(NamedTuple):
    op: str
    operands: tuple[int, ...] = ()
    name: str = ""


class Circuit:
    def __init__(self, signature: Signature, budget: Budget, marks_vectors: bool = False) -> None:
        self.signature = signature
        self.budget = budget
        self.gates = [Gate("false")]
        self.next: dict[int, int] = {}  # by the latch's literal
        self.exclusive: list[list[int]] = []  # literals of latches; in each list at most one holds
        self.residues: dict[int, tuple[int, int]] = {}  # what `modulo` has made, and from what
        self.border = 0  # where the nodes of a second program begin
        self._marks_vectors = marks_vectors
        self._index: dict[Gate, int] = {}
        self._counters: dict[int, list[int]] = {}

    def _add(self, gate: Gate) -> int:
        self.budget.tick()
        index = self._index.setdefault(gate, len(self.gates))
        if index == len(self.gates):
            self.gates.append(gate)
        return 2 * index

    def symbol(self, name: str) -> int:
        return self._add(Gate("symbol", (), name)) if name in self.signature.index else FALSE

    def prop(self, name: str) -> int:
        return self._add(Gate("prop", (), name))

    def latch(self) -> int:
        self.gates.append(Gate("latch"))
        return 2 * len(self.gates) - 2

    def conjoin(self, a: int, b: int) -> int:
        a, b = (a, b) if a < b else (b, a)
        if a in (FALSE, b ^ 1):
            return FALSE
        return b if a in (TRUE, b) else self._add(Gate("and", (a, b)))

    def disjoin(self, a: int, b: int) -> int:
        return self.conjoin(a ^ 1, b ^ 1) ^ 1

    def choose(self, test: int, then: int, otherwise: int) -> int:
        if then == otherwise:
            return then
        if then == TRUE:
            return self.disjoin(test, otherwise)
        if otherwise == TRUE:
            return self.disjoin(test ^ 1, then)
        return self.disjoin(self.conjoin(test, then), self.conjoin(test ^ 1, otherwise))

    def apply(self, table: Sequence[int], a: int, b: int) -> int:
        """The operator whose values on 00, 01, 10 and 11 are `table`."""
        return self.choose(
            a, self.choose(b, table[3], table[2]), self.choose(b, table[1], table[0])
        )

    def all(self, literals: Iterable[int]) -> int:
        result = TRUE
        for literal in literals:
            result = self.conjoin(result, literal)
        return result

    def any(self, literals: Iterable[int]) -> int:
        return self.all(literal ^ 1 for literal in literals) ^ 1

    def nearest(self, side: str, hit: int, value: int) -> int:
        """A `before` or an `after` node."""
        if self.conjoin(hit, value) == FALSE:
            return FALSE
        return self._add(Gate(side, (hit, TRUE if value == hit else value)))

    def equals(self, bits: Sequence[int], number: int) -> int:
        """The bits, least significant first, spell the number."""
        return self.all(bits[k] ^ (~number >> k & 1) for k in reversed(range(len(bits))))

    def modulo(self, modulus: int, remainder: int) -> int:
        if modulus not in self._counters:  # the position less one, modulo the modulus
            bits = self._counters[modulus] = [
                self.latch() for _ in range((modulus - 1).bit_length())
            ]
            wraps, carry = self.equals(bits, modulus - 1), TRUE
            for bit in bits:
                self.next[bit] = self.conjoin(wraps ^ 1, self.choose(carry, bit ^ 1, bit))
                carry = self.conjoin(carry, bit)
        literal = self.equals(self._counters[modulus], (remainder - 1) % modulus)
        self.residues[literal] = modulus, remainder
        return literal

    def vector(self, literal: int) -> int:
        """The same value. If vectors are marked, it passes through a gate of its own."""
        if not self._marks_vectors or not self.gates[literal >> 1].operands:
            return literal
        self.gates.append(Gate("and", (TRUE, literal)))
        return 2 * len(self.gates) - 2

    def is_vector(self, index: int) -> bool:
        op, operands, _ = self.gates[index]
        return op == "and" and operands[0] == TRUE

    def at_end(self, literal: int) -> int:
        """True at the last position if the literal is, and nowhere else."""
        return self.conjoin(self.nearest("after", TRUE, TRUE) ^ 1, literal)

    def reads(self, index: int) -> tuple[int, ...]:
        """The literals that a node depends on directly."""
        gate = self.gates[index]
        return (self.next[2 * index],) if gate.op == "latch" else gate.operands

    def cone(self, roots: Iterable[int]) -> list[int]:
        """The nodes that these literals depend on, in order."""
        seen, stack = set(), list(roots)
        while stack:
            self.budget.tick()
            index = stack.pop() >> 1
            if index not in seen:
                seen.add(index)
                stack += self.reads(index)
        return sorted(seen)
