"""B-RASP to the two-way circuit.

A `before` or `after` node cannot read i. So a score is split on its parts that read only i, until
each case reads only j. A case takes one node for "found", and one for each part of the value that
reads only j. The farthest hit is the nearest one that has no other hit beyond it. All
nodes of one case have the same hit, which lets a proof treat them as reading one position.

A score that compares b bits has 2^b cases. If its operation matters at only one position, the parts
at i are copied from there to all positions, and one case is enough. If it only asks whether some
number exceeds the one at i, the greatest is enough.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from starfree.circuit.anchors import Anchor, anchors, everywhere
from starfree.circuit.extremes import greatest
from starfree.circuit.graph import FALSE, TRUE, Circuit, NodeMap, negate
from starfree.circuit.outlines import Outlines
from starfree.circuit.symbol_sets import SymbolSets
from starfree.core.caching import cached_property
from starfree.languages.brasp.markers import remove_markers
from starfree.languages.brasp.program import MASKS, Attention, Program


class _Split(NamedTuple):
    """A part of a score at i, and the score's outline where that holds and where it does not."""

    test: int
    then: int
    otherwise: int


class TooManyCases(Exception):
    """A score depends on i in so many ways that its circuit is not worth making."""


def from_brasp(program: Program, circuit: Circuit) -> int:
    """The literal that says, at the last position, whether the word is accepted."""
    plain, _ = remove_markers(program, circuit.budget)
    lowering = _Lowering(plain, circuit)
    outlines = lowering.outlines
    for index in plain.needed(circuit.budget):
        if plain.seam and index >= plain.seam and not circuit.border:
            circuit.begin_second_side()
        circuit.budget.tick()
        _, value, attention = plain.operations[index]
        made = lowering.attend(index, attention, value) if attention else outlines.literal(value)
        outlines.vectors[index] = circuit.vector(made)
    output = outlines.vectors[plain.output]
    return _lookup(circuit, "leftmost", "j<=i", TRUE, output) if plain.at == "first" else output


def _lookup(circuit: Circuit, tie: str, mask: str, hit: int, value: int) -> int:
    """Attention whose score and value read only j, with the default false."""
    before, here, after = MASKS[mask]
    far, near = ("after", "before") if tie == "rightmost" else ("before", "after")
    reaches_far, reaches_near = (after, before) if tie == "rightmost" else (before, after)
    found = circuit.nearest(near, hit, value) if reaches_near else FALSE
    found = circuit.choose(hit if here else FALSE, value, found)
    if not reaches_far:
        return found
    farthest = circuit.conjoin(hit, negate(circuit.nearest(far, hit, TRUE)))
    beyond = circuit.nearest(far, farthest, TRUE)
    return circuit.disjoin(
        circuit.nearest(far, farthest, value), circuit.conjoin(negate(beyond), found)
    )


def _exists(circuit: Circuit, tie: str, mask: str, hit: int, value: int) -> int:
    """The same where the value is true, so that it does not matter which hit is taken."""
    before, here, after = MASKS[mask]
    sides = ["before"] * before + ["after"] * after
    return circuit.any([hit if here else FALSE, *(circuit.nearest(s, hit, TRUE) for s in sides)])


class _Lowering:
    def __init__(self, program: Program, circuit: Circuit) -> None:
        self.outlines = Outlines(program.terms, circuit)
        self._program = program
        self._circuit = circuit
        self._limits = circuit.budget.configuration.circuit
        self._symbol_sets = SymbolSets(circuit)
        self._splits: dict[int, _Split | None] = {}

    @cached_property
    def _anchors(self) -> dict[int, Anchor | None]:
        return anchors(self._program, self._circuit.budget)

    def attend(self, index: int, attention: Attention, term: int) -> int:
        circuit, outlines, (tie, mask, whole, given) = self._circuit, self.outlines, attention
        assert given is not None  # it went with the markers
        value, score = outlines.outline(term), outlines.outline(whole)
        default = outlines.literal(given)
        look = _lookup if outlines.parts(value, "j") else _exists

        def attend_to(hit: int) -> int:
            fetch = partial(look, circuit, tie, mask, hit)
            return circuit.choose(fetch(TRUE), outlines.filled(value, at_j=fetch), default)

        cases = self._cases(score, min(self._limits.few_cases, self._limits.max_cases))
        if cases is None and (anchor := self._anchors[index]):
            return attend_to(outlines.filled(score, at_i=partial(everywhere, circuit, anchor)))
        if cases is None and look is _exists and (key := outlines.key(score)):
            return circuit.choose(self._any_hit(mask, score, key), outlines.filled(value), default)
        cases = cases or self._cases(score, self._limits.max_cases)
        if cases is None:
            raise TooManyCases
        made: dict[int, int] = {}
        for case in cases:
            if split := self._splits[case]:
                made[case] = circuit.choose(split.test, made[split.then], made[split.otherwise])
            else:
                made[case] = attend_to(outlines.filled(case))
        return made[score]

    def _any_hit(self, mask: str, score: int, key: list[int]) -> int:
        """Whether a score that grows with this key holds at some position that the mask allows."""
        circuit, (before, here, after) = self._circuit, MASKS[mask]
        hits = [self.outlines.filled(score)] if here else []
        for side in ["before"] * before + ["after"] * after:
            record = NodeMap(circuit)
            for bit, held in zip(key, greatest(circuit, side, key), strict=True):
                record[bit] = held
            hit = self.outlines.filled(score, at_j=record.__getitem__)
            hits.append(circuit.conjoin(circuit.nearest(side, TRUE, TRUE), hit))
        return circuit.any(hits)

    def _cases(self, score: int, most: int) -> dict[int, None] | None:
        """The score and all that it splits into, each after its own cases. None if too many."""
        most += 2 * len(self._circuit.signature.symbols)
        cases: dict[int, None] = {}
        stack, work = [score], 0
        while stack:
            self._circuit.budget.tick()
            if stack[-1] not in self._splits:
                parts = self.outlines.parts(stack[-1], "i")
                self._splits[stack[-1]] = self._split(stack[-1], parts) if parts else None
                work += len(parts)
            if len(cases) > most or work > self._limits.max_split_work:
                return None
            split = self._splits[stack[-1]]
            if split and split.then not in cases:
                stack.append(split.then)
            elif split and split.otherwise not in cases:
                stack.append(split.otherwise)
            else:
                cases[stack.pop()] = None
        return cases

    def _split(self, score: int, parts: dict[int, int]) -> _Split:
        """Shannon's expansion on the first part. Its value may settle other parts too."""
        (first, test), *others = parts.items()
        branches = []
        for truth in (True, False):
            values, assumed = {first: truth}, negate(test, not truth)
            for other, part in others:
                for value in (False, True):
                    if self._symbol_sets.exclude(assumed, negate(part, value)):
                        values[other] = value
            branches.append(self.outlines.cofactor(score, values))
        return _Split(test, *branches)
