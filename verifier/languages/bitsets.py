"""Sets of positions as integers, for the evaluators. Bit 0 is the first position."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from starfree.core.words import Word


class AtomBits:
    """Where each symbol, proposition and remainder is. `before` and `after` count the markers."""

    def __init__(self, word: Word, before: int = 0, after: int = 0) -> None:
        self.count = before + len(word) + after
        self.all = (1 << self.count) - 1
        self._first = 1 - before
        self._places: dict[tuple[str, object], list[int]] = defaultdict(list)
        self._known: dict[tuple[str, object], int] = {}
        for bit, (symbol, props) in enumerate(zip(word.symbols, word.props, strict=True), before):
            self._places["symbol", symbol].append(bit)
            for prop in props:
                self._places["prop", prop].append(bit)

    def where(self, op: str, label: str | tuple[int, int]) -> int:
        """The positions where a `symbol`, `prop` or `mod` atom holds."""
        if (op, label) not in self._known:
            if isinstance(label, tuple):
                modulus, remainder = label
                bits: Iterable[int] = range(
                    (remainder - self._first) % modulus, self.count, modulus
                )
            else:
                bits = self._places[op, label]
            packed = bytearray(self.count // 8 + 1)
            for bit in bits:
                packed[bit >> 3] |= 1 << (bit & 7)
            self._known[op, label] = int.from_bytes(packed, "little")
        return self._known[op, label]


def connect(op: str, left: int, right: int, everywhere: int) -> int:
    """A binary Boolean operator, at all positions at once."""
    match op:
        case "and":
            return left & right
        case "or":
            return left | right
        case "xor":
            return left ^ right
        case "implies":
            return (left ^ everywhere) | right
        case _:
            return left ^ right ^ everywhere


def lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def members(bits: int) -> list[int]:
    """The places of the set bits, lowest first."""
    return [k for k, digit in enumerate(f"{bits:b}"[::-1]) if digit == "1"]


def highest(bits: int) -> int:
    return bits.bit_length() - 1
