"""Greedy two-level minimisation: a short term that is true in some cases and false in others."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from starfree.languages.terms import Terms
from starfree.runtime.budget import Budget

_Cube = tuple[list[int], int]  # the terms of a conjunction, and the cases in which it surely holds


def cases_of(groups: Iterable[tuple[Iterable[int], int]], budget: Budget) -> dict[int, int]:
    """For each term, the cases in which it surely holds, given the terms of groups of cases."""
    cases: dict[int, int] = defaultdict(int)
    for known, group in groups:
        budget.check()
        for term in known:
            cases[term] |= group
    return cases


class CoverFinder:
    """Tells cases apart by terms. A set of cases is a bit mask, and `holds` has one for each term.

    In a case, a term may be known to hold, known not to, or neither. Any two cases that are to be
    told apart must differ in a term that is known in both.
    """

    def __init__(self, terms: Terms, holds: Mapping[int, int], budget: Budget) -> None:
        self._terms = terms
        self._budget = budget
        distinct: dict[tuple[int, int], int] = {}
        for term, cases in holds.items():
            if fails := holds.get(terms.negate(term), 0):
                distinct.setdefault((cases, fails), term)
        self._literals = [(term, cases, fails) for (cases, fails), term in distinct.items()]

    def separating(self, true: int, false: int) -> int:
        """A DNF or, if shorter, a CNF that holds in the cases `true` and fails in `false`."""
        terms = self._terms
        flip = true.bit_count() > false.bit_count()
        fewer, more = (false, true) if flip else (true, false)
        cubes = self._cover(fewer, more, math.inf)
        assert cubes is not None
        size = sum(map(len, cubes))
        if size > 1 and (other := self._cover(more, fewer, size + flip)) is not None:
            cubes, flip = other, not flip
        if flip:
            return terms.all(terms.any(map(terms.negate, cube)) for cube in cubes)
        return terms.any(map(terms.all, cubes))

    def _cover(self, true: int, false: int, too_long: float) -> list[list[int]] | None:
        cubes, left, size = [], true, 0
        while left:
            cubes.append(self._cube(left, false))
            left &= ~cubes[-1][1]
            if (size := size + len(cubes[-1][0])) >= too_long:
                return None
        later = [0]
        for _, cases in reversed(cubes):
            later.append(later[-1] | cases)
        kept, left = [], true
        for (cube, cases), others in zip(cubes, later[-2::-1], strict=True):
            if left & cases & ~others:
                kept.append(cube)
                left &= ~cases
        return kept

    def _cube(self, true: int, false: int) -> _Cube:
        """A conjunction that holds in the first true case, in many more, and in no false one."""
        seed = true & -true
        usable = [literal for literal in self._literals if literal[1] & seed]
        chosen, left = [], false
        while left:
            self._budget.check()
            _, best = max(
                ((cases & true).bit_count() * (fails & left).bit_count(), -k)
                for k, (_, cases, fails) in enumerate(usable)
            )
            chosen.append(literal := usable.pop(-best))
            true, left = true & literal[1], left & ~literal[2]
        for literal in list(chosen):
            self._budget.check()
            left = false
            for other in chosen:
                left &= -1 if other is literal else ~other[2]
            if not left:
                chosen.remove(literal)
        covered = -1
        for _, cases, _ in chosen:
            covered &= cases
        return [term for term, _, _ in chosen], covered
