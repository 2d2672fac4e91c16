"""The levels of a cascade as latches: one for each bit of a tile's number.

Each set of a level has some *facts*, the terms that hold whenever a position carries that set. Any
two sets have a contrary fact. The bits of its tile add to a set's facts. A tile of several sets
keeps what they share, with one new fact if that is too little. A reset and its values are then
short terms over these facts that fit the steps.

A latch is cleared where it has nothing to hold. Any value would be right there, but stray ones pile
up from level to level, and would give the program's vectors exponentially large automata.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from starfree.automata.algebra.cascade import OUTSIDE, Cascade, Level, Step
from starfree.core.words import prefix_code
from starfree.languages.terms import TRUE
from starfree.translate.dfa_to_brasp.covers import CoverFinder, cases_of
from starfree.translate.dfa_to_brasp.latches import Latches

_Fact = tuple[int, int]  # a term that speaks of the set before a position, and one of that after


class CascadeLatches:
    """Tells the state of a run while it is in one component. Elsewhere the terms mean nothing.

    `letters` has the terms that hold of each class of letters. `entries` has, for each state, the
    term that the run enters there; it is empty if the run starts in the component.
    """

    def __init__(
        self,
        latches: Latches,
        cascade: Cascade,
        letters: Sequence[Iterable[int]],
        entries: Mapping[int, int],
    ) -> None:
        self._latches = latches
        self._terms, self._budget = latches.terms, latches.budget
        self._letters = letters
        self._entries = entries
        modulus = cascade.modulus
        self._facts: list[list[_Fact]] = [[] for _ in range(modulus)]
        for phase in range(modulus if modulus > 1 else 0):
            self._single_out(
                phase, (latches.residue(modulus, phase + 1), latches.residue(modulus, phase))
            )
        for level in cascade.levels():
            self._refine(level, self._bits(level), len(cascade.sets))
        assert cascade.counter is None
        self._sets: dict[int, int] = defaultdict(int)
        for number, (_, (state,)) in enumerate(cascade.sets):
            self._sets[state] |= 1 << number
        self._final = [self._cases(self._facts, side) for side in (0, 1)]

    def among(self, states: Iterable[int], after: bool = False) -> int:
        """The state before a position, or after it, is one of these."""
        true = sum(self._sets[state] for state in states)
        return self._final[after].separating(true, (1 << len(self._facts)) - 1 - true)

    def _signed(self, fact: _Fact, holds: bool) -> _Fact:
        return fact if holds else (self._terms.negate(fact[0]), self._terms.negate(fact[1]))

    def _single_out(self, number: int, fact: _Fact) -> None:
        self._budget.check()
        contrary = self._signed(fact, False)
        for other, facts in enumerate(self._facts):
            facts.append(fact if other == number else contrary)

    def _cases(self, facts: Iterable[list[_Fact]], side: int) -> CoverFinder:
        groups = (([fact[side] for fact in known], 1 << k) for k, known in enumerate(facts))
        return CoverFinder(self._terms, cases_of(groups, self._budget), self._budget)

    def _step_cases(self, steps: Sequence[Step]) -> CoverFinder:
        terms = self._terms
        sources, letters, targets, entered = (defaultdict[int, int](int) for _ in range(4))
        for k, (source, letter, target) in enumerate(steps):
            self._budget.tick()
            if target != OUTSIDE:
                targets[target] |= 1 << k
            if source == OUTSIDE:
                entered[letter] |= 1 << k
            else:
                sources[source] |= 1 << k
                letters[letter] |= 1 << k
        groups: list[tuple[Iterable[int], int]] = []
        everywhere = (1 << len(steps)) - 1
        ways = [(terms.any(self._entries.values()), sum(entered.values()))]
        for term, cases in ways + [(self._entries[s], cases) for s, cases in entered.items()]:
            groups += [([term], cases), ([terms.negate(term)], everywhere - cases)]
        groups += [(self._letters[letter], cases) for letter, cases in letters.items()]
        for side, ends in enumerate((sources, targets)):
            groups += [([f[side] for f in self._facts[k]], cases) for k, cases in ends.items()]
        return CoverFinder(terms, cases_of(groups, self._budget), self._budget)

    def _bits(self, level: Level) -> list[_Fact]:
        """The latches of a level, least significant first."""
        if not (width := (max(level.tiles.values()) - 1).bit_length()):
            return []
        steps, initial = list(level.steps), {}
        if not self._entries:
            start = steps.pop(0)
            initial = _code(level, start.target, level.writes.get(start, 0), width)
        taken = {(source, letter) for source, letter, _ in steps}
        for pair in product(range(len(self._facts)), range(len(self._letters))):
            self._budget.tick()
            steps += [] if pair in taken else [Step(*pair, OUTSIDE)]
        keeps, writes, values = 0, 0, [[0, 0] for _ in range(width)]
        for k, step in enumerate(steps):
            self._budget.tick()
            if step not in level.writes and level.tiles.get(step.target, 1) > 1:
                keeps |= 1 << k
                continue
            writes |= 1 << k
            for bit, value in _code(level, step.target, level.writes.get(step, 0), width).items():
                values[bit][value] |= 1 << k
        cases = self._step_cases(steps)
        reset = cases.separating(writes, keeps) if keeps else TRUE
        return [
            self._latches.latch("T", reset, cases.separating(true, false), initial.get(bit, False))
            for bit, (false, true) in enumerate(values)
        ]

    def _refine(self, level: Level, bits: Sequence[_Fact], count: int) -> None:
        origins: list[list[int]] = [[] for _ in range(count)]
        known: list[list[_Fact]] = []
        for (number, tile), new in level.refined.items():
            self._budget.check()
            code = _code(level, number, tile, len(bits)).items()
            origins[new].append(len(known))
            known.append(self._facts[number] + [self._signed(bits[b], on) for b, on in code])
        self._facts = []
        for first, *others in origins:
            self._budget.check()
            common = set(known[first]).intersection(*(known[k] for k in others))
            self._facts.append([fact for fact in known[first] if fact in common])
        if count < len(known):
            self._separate(origins, known)

    def _separate(self, origins: Sequence[list[int]], known: Sequence[list[_Fact]]) -> None:
        """Give a new fact to each merged set that some other set has nothing contrary to."""
        sides = [self._cases(known, side) for side in (0, 1)]
        # The two terms of a fact are simplified apart, so the pair is what identifies it.
        holders: dict[_Fact, int] = defaultdict(int)
        for number, facts in enumerate(self._facts):
            self._budget.check()
            for fact in facts:
                holders[fact] |= 1 << number
        settled, everyone = 0, (1 << len(origins)) - 1
        for number, merged in enumerate(origins):
            if len(merged) == 1:
                continue
            apart = settled | 1 << number
            for fact in self._facts[number]:
                apart |= holders.get(self._signed(fact, False), 0)
            if apart != everyone:
                true = sum(1 << k for k in merged)
                false = (1 << len(known)) - 1 - true
                self._single_out(
                    number, (sides[0].separating(true, false), sides[1].separating(true, false))
                )
                settled |= 1 << number


def _code(level: Level, number: int, tile: int, width: int) -> dict[int, bool]:
    """The bits that tell a tile from the others of its set, counted from the least significant."""
    tiles = level.tiles.get(number, 1)
    if tiles == 1:
        return dict.fromkeys(range(width), False)
    top = (tiles - 1).bit_length() - 1
    return {top - bit: value for bit, value in prefix_code(tile, tiles)}
