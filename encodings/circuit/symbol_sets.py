"""What a literal says about a symbol, so that cases which exclude each other are not multiplied."""

from __future__ import annotations

from typing import NamedTuple

from starfree.circuit.graph import FALSE, Circuit, negate, node_of
from starfree.runtime.trampoline import Steps, finish

_ANY = -1
_NONE = 1  # in a set of symbols: there is no such position
_HERE = 0
_DEEPEST = 200  # gates below a literal that are looked at


class _Fact(NamedTuple):
    """The literal can hold only if the symbol at that place is in the set, which is a bit mask."""

    place: int  # the position itself, or the one that a chain of lookups reads
    symbols: int


class SymbolSets:
    """An abstract interpretation of the circuit. It may miss an exclusion, and invents none."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._facts: dict[int, _Fact] = {}
        self._places: dict[tuple[str, int, int], int] = {}

    def exclude(self, a: int, b: int) -> bool:
        """Is it known that the two literals never hold together?"""
        one, other = self._fact(a), self._fact(b)
        return one.place == other.place and not one.symbols & other.symbols

    def _fact(self, literal: int) -> _Fact:
        return self._facts.get(literal) or finish(self._find(literal, 0), self._circuit.budget)

    def _find(self, literal: int, depth: int) -> Steps[_Fact]:
        if literal in self._facts:
            return self._facts[literal]
        circuit, negated = self._circuit, literal != node_of(literal)
        op, operands, fact = circuit.op(literal), circuit.operands(literal), _Fact(_HERE, _ANY)
        if literal == FALSE:
            fact = _Fact(_HERE, 0)
        elif op == "symbol":
            bit = _NONE << 1 + circuit.signature.index[circuit.name(literal)]
            fact = _Fact(_HERE, ~bit if negated else bit)
        elif operands and depth < _DEEPEST:
            second = yield self._find(negate(operands[1], negated), depth + 1)
            if op == "and":
                first = yield self._find(negate(operands[0], negated), depth + 1)
                fact = _either(first, second) if negated else _both(first, second)
            else:
                key = op, operands[0], second.place
                place = self._places.setdefault(key, len(self._places) + 1)
                fact = _Fact(place, second.symbols | _NONE if negated else second.symbols)
        self._facts[literal] = fact
        return fact


def _both(a: _Fact, b: _Fact) -> _Fact:
    if a.place == b.place:
        return _Fact(a.place, a.symbols & b.symbols)
    return b if a.symbols < 0 else a  # a negative mask rules out only a few symbols


def _either(a: _Fact, b: _Fact) -> _Fact:
    if not a.symbols:
        return b
    return _Fact(a.place, a.symbols | b.symbols if a.place == b.place else _ANY)
