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

from starfree.budget import Budget
from starfree.words import Signature

FALSE, TRUE = 0, 1


class Gate(NamedTuple):
    op: str
    operands: tuple[int, ...] = ()
    name: str = ""


class Circuit:
    def __init__(self, signature: Signature, budget: Budget) -> None:
        self.signature = signature
        self.budget = budget
        self.gates = [Gate("false")]
        self.next: dict[int, int] = {}  # by the latch's literal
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
        return self.equals(self._counters[modulus], (remainder - 1) % modulus)

    def cone(self, roots: Iterable[int]) -> list[int]:
        """The nodes that these literals depend on, in order."""
        seen, stack = set(), list(roots)
        while stack:
            self.budget.tick()
            index = stack.pop() >> 1
            if index not in seen:
                seen.add(index)
                gate = self.gates[index]
                stack += [self.next[2 * index]] if gate.op == "latch" else gate.operands
        return sorted(seen)
