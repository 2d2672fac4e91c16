"""Short Boolean terms that fit the samples. Sets of sample positions are the bits of integers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from starfree.languages.terms import FALSE, TRUE, Terms
from starfree.runtime.budget import Budget


class Covers:
    """Makes terms of the `divisors`: terms that are at hand, each with the set where it holds."""

    def __init__(self, terms: Terms, divisors: Mapping[int, int], budget: Budget) -> None:
        self._terms = terms
        self._budget = budget
        self._divisors = divisors
        self._literals = dict(divisors)
        self._literals |= {terms.negate(term): ~bits for term, bits in divisors.items()}

    def fitting(self, on: int, off: int, most: int) -> Iterator[int]:
        """Terms of at most so many literals that are true on `on` and false on `off`."""
        terms, care = self._terms, on | off
        if not (on and off):
            yield TRUE if on else FALSE
            return
        by_bits = {bits & care: term for term, bits in reversed(self._literals.items())}
        if on in by_bits:
            yield by_bits[on]
            return
        for term, bits in self._divisors.items() if most >= 2 else ():
            if (other := by_bits.get(on ^ bits & care)) is not None:
                yield terms.combine("xor", (term, other))
                break
        if cubes := self._cubes(on, off, most):
            yield self._factored(cubes, dual=False)
        if cubes := self._cubes(off, on, most):
            yield self._factored([list(map(terms.negate, cube)) for cube in cubes], dual=True)

    def _cubes(self, on: int, off: int, most: int) -> list[list[int]] | None:
        """A sum of products, by covering `on` greedily and then dropping what became redundant."""
        cubes, uncovered = list[list[int]](), on
        while uncovered:
            cube = self._cube(uncovered, off)
            if cube is None or (most := most - len(cube)) < 0:
                return None
            cubes.append(cube)
            uncovered &= ~self._where(cube)
        for cube in list(cubes):
            rest = on
            for other in cubes:
                rest &= -1 if other is cube else ~self._where(other)
            if not rest:
                cubes.remove(cube)
        return cubes

    def _cube(self, on: int, off: int) -> list[int] | None:
        """A product that excludes all of `off`. Literals are chosen by information gain."""
        cube, left = list[int](), off
        while left:
            self._budget.check()
            best, merit, purity = None, -math.inf, _purity(on, left)
            for literal, bits in self._literals.items():
                if (kept := on & bits) and left & ~bits:
                    gain = kept.bit_count() * (_purity(kept, left & bits) - purity)
                    best, merit = (literal, gain) if gain > merit else (best, merit)
            if best is None:
                return None
            cube.append(best)
            on, left = on & self._literals[best], left & self._literals[best]
        for literal in list(cube):
            if not off & self._where([other for other in cube if other != literal]):
                cube.remove(literal)
        return cube

    def _where(self, cube: Sequence[int]) -> int:
        bits = -1
        for literal in cube:
            bits &= self._literals[literal]
        return bits

    def _factored(self, cubes: list[list[int]], dual: bool) -> int:
        """The sum of these products, or the product of these sums, in factored form."""
        terms = self._terms
        inner, outer = (terms.any, terms.all) if dual else (terms.all, terms.any)
        parts = []
        while common := Counter(k for cube in cubes for k in cube).most_common(1):
            if (literal := common[0])[1] < 2:
                break
            having = [[k for k in cube if k != literal[0]] for cube in cubes if literal[0] in cube]
            parts.append(inner([literal[0], self._factored(having, dual)]))
            cubes = [cube for cube in cubes if literal[0] not in cube]
        return outer([*parts, *map(inner, cubes)])


def _purity(on: int, off: int) -> float:
    return math.log(on.bit_count() / (on.bit_count() + off.bit_count()))
