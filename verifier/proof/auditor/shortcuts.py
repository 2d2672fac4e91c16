"""Attention whose score has too many cases. A certificate names shortcuts, which are checked here.

docs/certificates.md has the argument for each.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from starfree.core.words import Signature
from starfree.proof.auditor.certificate import Refused, require
from starfree.proof.auditor.circuit import FALSE, TRUE, Circuit
from starfree.proof.auditor.lemmas import check_lemmas
from starfree.proof.auditor.pairs import OneHot, Pairs, select

# The end of the word on the side "before" or "after", and so many steps to the right of it.
Anchor: TypeAlias = tuple[str, int]
# The shortcuts for a score, given whether there is an anchor, and whether the value reads j.
Advice: TypeAlias = Callable[[Pairs, int, bool, bool], Mapping[str, Any]]


class Shortcuts(Pairs):
    """It asks for advice about each score that reads i."""

    def __init__(self, circuit: Circuit, advice: Advice) -> None:
        super().__init__(circuit)
        self._advice = advice
        self.anchor: Anchor | None = None  # the only position where the next attention is read

    def attend(
        self, rightmost: bool, mask: Sequence[bool], score: int, value: OneHot, default: OneHot
    ) -> OneHot:
        circuit, reads_j = self.circuit, bool(self.parts(value.values(), "j"))
        reads_i = self.parts([score], "i")
        taken = self._advice(self, score, bool(self.anchor), reads_j) if reads_i else {}
        if exclusions := taken.get("exclusions"):
            check_lemmas(circuit, exclusions, "an exclusion")
            for cube in (cube for _, cubes in exclusions for cube in cubes if len(cube) == 2):
                self.declare_exclusive(self.part("i", literal) for literal in cube)
        if taken.get("anchor"):
            score = self.rebuilt(score, self, self._anchored)
        if (key := taken.get("key")) is None:
            return super().attend(rightmost, mask, score, value, default)
        require(not reads_j, "the value of an attention with a key reads j")
        self._require_monotone(score, key)
        hits = [self.literal(score)] if mask[1] else []
        for side in ["before"] * mask[0] + ["after"] * mask[2]:
            hit = self.literal(score, _greatest(circuit, side, key).__getitem__)
            hits.append(circuit.conjoin(circuit.nearest(side, TRUE, TRUE), hit))
        found = {name: self.literal(term) for name, term in value.items()}
        return select(circuit, circuit.any(hits), found, default)

    def _anchored(self, variable: str, literal: int) -> int:
        """A part at i becomes one at j, which has its value at the anchor at every position."""
        if self.anchor is None:
            raise Refused("an attention with an anchor is read at other positions too")
        circuit, (end, steps) = self.circuit, self.anchor
        if variable == "i":
            here = circuit.nearest(end, TRUE, TRUE) ^ 1
            for _ in range(abs(steps)):  # outside the word, nothing depends on the result
                here = circuit.nearest(end, TRUE, here)
            sides = ("after", "before") if steps else (end,)
            elsewhere = circuit.any(circuit.nearest(side, here, literal) for side in sides)
            literal = circuit.choose(here, literal, elsewhere)
        return self.part("j", literal)

    def _require_monotone(self, score: int, key: Sequence[int]) -> None:
        """Whatever the parts at i are, no key is a hit if a greater one is not."""
        at_j = sorted(self.nodes[part >> 1][1] for part in self.parts([score], "j"))
        require(sorted(bit & ~1 for bit in key) == at_j, "a key is not what its score reads at j")
        free = Circuit(Signature((), ()), (), self.budget)

        def part(copy: int, variable: str, literal: int) -> int:
            return free.make("input", literal >> 1, copy if variable == "j" else 0) ^ literal & 1

        greater = FALSE  # copy 2 of the key, than copy 1
        for x, y in ((part(1, "j", bit), part(2, "j", bit)) for bit in reversed(key)):
            greater = free.choose(free.choose(x, y ^ 1, y), y, greater)
        hit_1, hit_2 = (self.rebuilt(score, free, partial(part, copy)) for copy in (1, 2))
        check_lemmas(free, [("here", [[greater, hit_1, hit_2 ^ 1]])], "the order of a key")


def _greatest(circuit: Circuit, side: str, key: Sequence[int]) -> dict[int, int]:
    """The value of each of the key's nodes in the greatest key on that side. High bits go first."""
    record, beats, ties = {}, FALSE, TRUE  # the higher bits here, against those of the record
    for bit in key:
        held = circuit.nearest(side, circuit.disjoin(beats, circuit.conjoin(ties, bit)), bit)
        record[bit & ~1] = held ^ bit & 1
        beats = circuit.disjoin(beats, circuit.all([ties, bit, held ^ 1]))
        ties = circuit.conjoin(ties, circuit.choose(bit, held, held ^ 1))
    return record
