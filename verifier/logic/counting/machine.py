"""A counter machine: a DAG that computes one position from its letter and from registers.

A node has an integer at each position, and a Boolean is 0 or 1. Letters are numbered from 0.

    not, and, or        as usual
    switch              the operand whose number is the letter
    sum                 a constant, plus each operand times its factor; the label has both
    nonnegative         whether its operand is at least 0
    if                  a Boolean's choice between two integers

These have a register, which is 0 before the first position:

    total               the sum of its operand over all positions so far, this one included
    previous            its operand, a Boolean, at the position before
    mod                 the position is r modulo m, for the label (m, r); the register counts to m
    accepts             the DFA `automata[label]` accepts the word so far; the register is its state
"""

from __future__ import annotations

from collections.abc import Mapping, MutableSequence, Sequence
from math import inf
from typing import TypeAlias

from starfree.automata.explicit import ExplicitDfa, reaching
from starfree.languages.terms import FALSE, TRUE, Node, Terms
from starfree.runtime.budget import Budget

REGISTERS = ("total", "previous", "mod", "accepts")
INTEGERS = ("sum", "if", "total")

Range: TypeAlias = tuple[float, float]  # the least and the greatest value, which may be infinite


class Machine:
    """Equal nodes are one, and a Boolean that can have only one value is that constant."""

    def __init__(self, letters: int, budget: Budget) -> None:
        self.letters, self.budget = letters, budget
        self.terms = Terms()
        self.nodes = self.terms.nodes
        self.automata: list[ExplicitDfa] = []
        self.ranges: list[Range] = [(0, 0), (1, 1)]  # of each node, over all positions of all words
        self.is_integer = [False, False]
        self._may_reject: list[
            frozenset[int]
        ] = []  # of each DFA: the states that reach a rejection

    def add(self, op: str, operands: Sequence[int] = (), label: object = None) -> int:
        self.budget.tick()
        if op in ("not", "and", "or"):
            term = self.terms.combine(op, sorted(operands))
        elif op == "switch" and len(set(operands)) == 1:
            term = operands[0]
        else:
            term = self.terms.add(Node(op, tuple(operands), label))
        for node in self.nodes[len(self.ranges) :]:
            self.ranges.append(self.future(node, self.ranges, 0))
            passed_on = node.op == "switch" and self.is_integer[node.operands[0]]
            self.is_integer.append(node.op in INTEGERS or passed_on)
        low, high = self.ranges[term]
        return term if self.is_integer[term] or low < high else (FALSE, TRUE)[int(low)]

    def choose(self, test: int, then: int, otherwise: int) -> int:
        """Between two Booleans."""
        if then == otherwise:
            return then
        cases = (test, then), (self.add("not", [test]), otherwise)
        return self.add("or", [self.add("and", case) for case in cases])

    def accepts(self, dfa: ExplicitDfa) -> int:
        rejecting = set(range(len(dfa.rows))) - dfa.final
        self.automata.append(dfa)
        self._may_reject.append(reaching(dfa.rows, rejecting, self.budget))
        return self.add("accepts", (), len(self.automata) - 1)

    def advance(
        self,
        nodes: Sequence[int],
        letter: int,
        values: MutableSequence[int],
        registers: dict[int, int],
    ) -> None:
        """Read a letter: set the `values` of these nodes, in order, and move their registers on."""
        for term in nodes:
            op, operands, label, _ = self.nodes[term]
            if op == "sum":
                value = label[0]
                for factor, operand in zip(label[1], operands, strict=True):
                    value += factor * values[operand]
            elif op == "nonnegative":
                value = 1 if values[operands[0]] >= 0 else 0
            elif op == "and":
                value = values[operands[0]] & values[operands[1]]
            elif op == "not":
                value = 1 - values[operands[0]]
            elif op == "or":
                value = values[operands[0]] | values[operands[1]]
            elif op == "switch":
                value = values[operands[letter]]
            elif op == "total":
                value = registers[term] = registers[term] + values[operands[0]]
            elif op == "previous":
                value, registers[term] = registers[term], values[operands[0]]
            elif op == "if":
                value = values[operands[1] if values[operands[0]] else operands[2]]
            elif op == "mod":
                value = int(registers[term] == label[1])
                registers[term] = (registers[term] + 1) % label[0]
            elif op == "accepts":
                registers[term] = self.automata[label].rows[registers[term]][letter]
                value = int(registers[term] in self.automata[label].final)
            else:
                value = int(op == "true")
            values[term] = value

    def future(
        self, node: Node, ranges: Sequence[Range] | Mapping[int, Range], register: int
    ) -> Range:
        """A range for the node at all positions to come, given its register and its operands'."""
        op, operands, label, _ = node
        if op == "sum":
            low = high = label[0]
            for factor, operand in zip(label[1], operands, strict=True):
                least, most = ranges[operand]
                low += factor * (least if factor > 0 else most)
                high += factor * (most if factor > 0 else least)
            return low, high
        if op == "mod":
            return int(label[0] == 1), 1
        if op == "accepts":
            viable = self.automata[label].viable
            return int(register not in self._may_reject[label]), int(register in viable)
        low, high = ranges[operands[0]]
        if op == "nonnegative":
            return int(low >= 0), int(high >= 0)
        if op == "not":
            return 1 - high, 1 - low
        if op in ("and", "or"):
            pick, (least, most) = min if op == "and" else max, ranges[operands[1]]
            return pick(low, least), pick(high, most)
        if op == "total":
            return register + low if low >= 0 else -inf, register + high if high <= 0 else inf
        if op == "previous":
            return min(low, register), max(high, register)
        if op == "if":
            operands = operands[1:2] * int(high) + operands[2:] * int(1 - low)
        return min(ranges[k][0] for k in operands), max(ranges[k][1] for k in operands)
