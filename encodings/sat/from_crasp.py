"""Bit-blasts a counting program, position by position and term by term, as it was written."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from starfree.languages.crasp.program import INTEGERS, CountingProgram
from starfree.languages.terms import Node
from starfree.sat.gates import FALSE, TRUE, OpenWord


class _Integer(NamedTuple):
    """`least` plus a binary number, whose lowest bit is first. It is never above `most`."""

    bits: tuple[int, ...]
    least: int
    most: int


_ZERO = _Integer((), 0, 0)


class Counts:
    """Every integer has just the bits that its range needs, so none can overflow."""

    def __init__(self, program: CountingProgram, word: OpenWord) -> None:
        self._program, self._word, self._gates = program, word, word.gates
        self._order = program.terms.below([program.output], word.gates.budget)
        self._counts: dict[int, _Integer] = defaultdict(lambda: _ZERO)
        self._earlier: dict[int, list[int]] = defaultdict(list)  # the operand of each window

    def verdict(self) -> int:
        """The literal for acceptance at the word's newest position. Call it once for each."""
        truths: dict[int, int] = {}
        integers: dict[int, _Integer] = {}
        for term in self._order:
            node = self._program.terms.nodes[term]
            tests = [truths[k] for k in node.operands if k in truths]
            numbers = [integers[k] for k in node.operands if k in integers]
            if node.op in INTEGERS:
                integers[term] = self._integer(term, node, tests, numbers)
            else:
                truths[term] = self._truth(node, tests, numbers)
        return truths[self._program.output]

    def _truth(self, node: Node, tests: list[int], numbers: list[_Integer]) -> int:
        word, position = self._word, len(self._word.letters) - 1
        match node.op:
            case "symbol" if node.label in word.signature.index:
                return word.symbol(node.label, position)
            case "symbol" | "false":
                return FALSE
            case "mod":
                return TRUE if position % node.label[0] == node.label[1] else FALSE
            case "not":
                return -tests[0]
            case "or":
                return self._gates.any(tests)
            case "compare":
                less, greater = self._less(*numbers), self._less(*reversed(numbers))
                differ = self._gates.any([less, greater])
                signs = {"<": less, ">=": -less, ">": greater, "<=": -greater}
                return (signs | {"!=": differ, "=": -differ})[node.label]
        return self._gates.all(tests)  # `and`, or `true`

    def _integer(
        self, term: int, node: Node, tests: list[int], numbers: list[_Integer]
    ) -> _Integer:
        match node.op:
            case "number":
                return _Integer((), node.label, node.label)
            case "count":
                self._counts[term] = self._add(self._counts[term], _bit(tests[0]))
                return self._counts[term]
            case "window":
                (nearest, farthest), earlier = node.label, self._earlier[term]
                inside = earlier[-farthest:][: max(0, min(len(earlier), farthest) - nearest + 1)]
                earlier.append(tests[0])
                return self._sum(list(map(_bit, inside)))
            case "add":
                return self._add(*numbers)
            case "subtract":
                return self._add(numbers[0], _negated(numbers[1]))
            case "scale":
                return self._scaled(numbers[0], node.label)
            case "min":
                return self._choose(self._less(*numbers), *numbers)
            case "max":
                return self._choose(-self._less(*numbers), *numbers)
        return self._choose(tests[0], *numbers)

    def _add(self, x: _Integer, y: _Integer) -> _Integer:
        gates, least, most = self._gates, x.least + y.least, x.most + y.most
        bits, carry = [], FALSE
        for place in range((most - least).bit_length()):
            a, b = _at(x, place), _at(y, place)
            odd = gates.choose(a, -b, b)
            bits.append(gates.choose(odd, -carry, carry))
            carry = gates.choose(odd, carry, a)
        return _Integer(tuple(bits), least, most)

    def _sum(self, terms: list[_Integer]) -> _Integer:
        while len(terms) > 1:
            pairs = zip(terms[::2], [*terms[1::2], _ZERO], strict=False)
            terms = [self._add(x, y) for x, y in pairs]
        return terms[0] if terms else _ZERO

    def _scaled(self, x: _Integer, factor: int) -> _Integer:
        places = (k for k in range(factor.bit_length()) if abs(factor) >> k & 1)
        shifted = [_Integer((FALSE,) * k + x.bits, x.least << k, x.most << k) for k in places]
        return self._sum(shifted) if factor >= 0 else _negated(self._sum(shifted))

    def _less(self, x: _Integer, y: _Integer) -> int:
        difference = self._add(x, _negated(y))
        if difference.most < 0 or difference.least >= 0:
            return TRUE if difference.most < 0 else FALSE
        limit, below = -difference.least, FALSE  # are its bits, so far, below those of the limit?
        for place, bit in enumerate(difference.bits):
            below = (self._gates.any if limit >> place & 1 else self._gates.all)([-bit, below])
        return below

    def _choose(self, test: int, then: _Integer, otherwise: _Integer) -> _Integer:
        least, most = min(then.least, otherwise.least), max(then.most, otherwise.most)
        x, y = (self._rebased(side, least) for side in (then, otherwise))
        places = range((most - least).bit_length())
        bits = tuple(self._gates.choose(test, _at(x, k), _at(y, k)) for k in places)
        return _Integer(bits, least, most)

    def _rebased(self, x: _Integer, least: int) -> _Integer:
        """The same integer, counted from a lower one."""
        gap = x.least - least
        bits = tuple(TRUE if gap >> k & 1 else FALSE for k in range(gap.bit_length()))
        return self._add(x, _Integer(bits, -gap, 0))


def _bit(literal: int) -> _Integer:
    return _ZERO if literal == FALSE else _Integer((literal,), 0, 1)


def _at(x: _Integer, place: int) -> int:
    return x.bits[place] if place < len(x.bits) else FALSE


def _negated(x: _Integer) -> _Integer:
    """To flip n bits takes their number from 2**n - 1."""
    return _Integer(tuple(-bit for bit in x.bits), -x.least - (1 << len(x.bits)) + 1, -x.least)
