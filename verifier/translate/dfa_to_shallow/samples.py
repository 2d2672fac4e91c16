"""Vectors on many words at once, as the bits of an integer.

A vector is a term. Its atoms are `letter`, and `attend` has a score and a value, a tie and a strict
mask for its label, and the default false.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from starfree.automata.algebra.telling_words import Letters
from starfree.languages.terms import Terms

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class PackedWords:
    """The words stand in a row, each followed by a gap of one bit. The gap stands for its word."""

    def __init__(self, terms: Terms, words: Sequence[Letters]) -> None:
        self.terms, self.words = terms, words
        self._starts = [0, *accumulate(len(word) + 1 for word in words)]
        self._bytes = self._starts[-1] // 8 + 2
        self.all = self.of_words(lambda _: True)
        self.gaps = self.all << 1 & ~self.all
        self._mirrored_all = self._mirror(self.all)
        self._letters = self.where(words)
        self._bits = [0, self.all]

    def of_words(self, wanted: Callable[[Letters], bool]) -> int:
        """The positions of the wanted words."""
        places = zip(self.words, self._starts, strict=False)
        return sum(((1 << len(word)) - 1) << start for word, start in places if wanted(word))

    def where(self, labels: Iterable[Sequence[int]]) -> dict[int, int]:
        """The positions of each label, given one for each position of each word."""
        found: dict[int, int] = {}
        for start, row in zip(self._starts, labels, strict=False):
            for label in set(row):
                bits = sum(1 << k for k, here in enumerate(row) if here == label)
                found[label] = found.get(label, 0) | bits << start
        return found

    def touched(self, bits: int) -> int:
        """The words that have one of these positions. A carry runs from there into the gap."""
        return bits + self.all & self.gaps

    def spread(self, words: int) -> int:
        """All positions of these words."""
        ends = self._mirror(words)
        return self._mirror(_nearest(ends, ends, self._mirrored_all))

    def of(self, term: int) -> int:
        """Where a vector holds."""
        made = self._bits
        for op, operands, label, _ in self.terms.nodes[len(made) : term + 1]:
            if op == "letter":
                made.append(self._letters.get(label, 0))
            elif op == "not":
                made.append(made[operands[0]] ^ self.all)
            elif op == "attend":
                made.append(self._attend(made[operands[0]], made[operands[1]], *label))
            else:
                left, right = made[operands[0]], made[operands[1]]
                made.append(left & right if op == "and" else left | right)
        return made[term]

    def _attend(self, score: int, value: int, tie: str, mask: str) -> int:
        ahead, everywhere = mask == "i<j", self.all
        if ahead:
            score, value, everywhere = self._mirror(score), self._mirror(value), self._mirrored_all
        if (tie == "rightmost") == ahead:  # only the farthest position with the score is ever taken
            score &= ~_nearest(score, score, everywhere)
        found = _nearest(score, value, everywhere)
        return self._mirror(found) if ahead else found

    def _mirror(self, bits: int) -> int:
        return int.from_bytes(bits.to_bytes(self._bytes, "little").translate(_MIRRORED), "big")


def _nearest(score: int, value: int, everywhere: int) -> int:
    """The value at the nearest lower bit with the score. A carry takes it past the others."""
    passed = everywhere & ~score
    return (((score & value) << 1) + passed ^ passed) & everywhere
