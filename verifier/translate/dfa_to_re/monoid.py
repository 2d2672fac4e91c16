"""What an aperiodic monoid recognises is star-free: Schützenberger's theorem, made to run.

Say that u is *above* m when u is a factor of m. In an aperiodic monoid, m is the only element of
both its R-class and its L-class. So a word has the value m exactly when

    some prefix falls into the R-class of m,
    some suffix falls into the L-class of m, and
    no factor has a value that is not above m.

The shortest such prefix, suffix or factor is a word with a letter added at one end or both, and
that word's value is strictly above m. This ends the recursion.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import itemgetter

from starfree.automata.graphs import numbered, strong_components
from starfree.automata.rows import StepLimit
from starfree.languages.bitsets import members
from starfree.languages.re.builder import ExpressionBuilder
from starfree.languages.terms import TRUE
from starfree.runtime.trampoline import Steps, finish


class HasCounter(Exception):
    """Some word moves states round a cycle, so the language is not star-free."""


class Monoid:
    """The partial maps of n states that the words give, where n stands for "undefined".

    Element 0 is the identity. A set of elements is an integer, with a bit for each.
    """

    def __init__(self, letters: Sequence[Sequence[int]], limit: StepLimit) -> None:
        states = len(letters[0])
        generators = [(*letter, states) for letter in letters]

        def products(element: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
            limit.spend((states + 10) * len(letters))
            _require_aperiodic(element)
            return map(itemgetter(*element), generators)

        # `right[m][a]` is the element m times the letter a, and `left[m][a]` is a times m.
        self.maps, self.right = numbered(tuple(range(states + 1)), products)
        index = {element: k for k, element in enumerate(self.maps)}
        self.left: list[list[int]] = []
        getters = [itemgetter(*generator) for generator in generators]
        for element in self.maps:
            limit.budget.tick()
            self.left.append([index[getter(element)] for getter in getters])
        self.r_class = self._classes(self.right, limit)
        self.l_class = self._classes(self.left, limit)
        self.above = self._above(limit)

    @staticmethod
    def _classes(edges: Sequence[Sequence[int]], limit: StepLimit) -> dict[int, int]:
        found = strong_components([0], edges.__getitem__, limit.budget)
        return {element: class_[0] for class_ in found for element in class_}

    def _above(self, limit: StepLimit) -> dict[int, int]:
        """For each element, those above it. Two elements of one J-class have the same."""
        edges = [right + left for right, left in zip(self.right, self.left, strict=True)]
        above, inherited = dict[int, int](), defaultdict[int, int](int)
        for j_class in strong_components([0], edges.__getitem__, limit.budget):
            limit.spend(len(j_class) * len(self.maps) >> 10)
            bits = 0
            for member in j_class:
                bits |= 1 << member | inherited.pop(member, 0)
            above.update(dict.fromkeys(j_class, bits))
            for below in {k for member in j_class for k in edges[member] if k not in above}:
                inherited[below] |= bits
        return above


def _require_aperiodic(element: tuple[int, ...]) -> None:
    power = element
    for _ in range(len(element).bit_length()):
        power = itemgetter(*power)(power)
    if itemgetter(*power)(element) != power:
        raise HasCounter


class Recogniser:
    """Star-free terms for the words whose value is in a given set."""

    def __init__(
        self,
        monoid: Monoid,
        letters: Sequence[Sequence[str]],
        builder: ExpressionBuilder,
        limit: StepLimit,
    ) -> None:
        self._monoid = monoid
        self._letters = letters
        self._builder = builder
        self._limit = limit
        self._into_r = self._falls(monoid.right, monoid.r_class)
        self._into_l = self._falls(monoid.left, monoid.l_class)
        self._valued: dict[int, int] = {}
        self._confined: dict[int, int] = {}

    def _falls(
        self, edges: Sequence[Sequence[int]], classes: Mapping[int, int]
    ) -> dict[int, list[tuple[int, int]]]:
        """For each class, the elements outside it and the letters that take them in."""
        falls = defaultdict(list)
        for element, row in enumerate(edges):
            self._limit.budget.tick()
            for letter, product in enumerate(row):
                if classes[product] != classes[element]:
                    falls[classes[product]].append((element, letter))
        return falls

    def leading(self, start: int, goals: Collection[int]) -> int:
        """The words that map the state `start` to one of the goals."""
        maps = self._monoid.maps
        self._limit.spend(len(maps))
        elements = sum(1 << k for k, element in enumerate(maps) if element[start] in goals)
        return finish(self._with_value(elements), self._limit.budget)

    def _with_value(self, elements: int) -> Steps[int]:
        if elements in self._valued:
            return self._valued[elements]
        monoid, builder = self._monoid, self._builder
        closed = 0  # the elements whose factors are all in the set
        columns: dict[tuple[int, int], list[int]] = defaultdict(list)
        for element in members(elements):
            self._limit.spend(1 + (len(monoid.maps) >> 10))
            if monoid.above[element] & ~elements:
                columns[monoid.above[element], monoid.r_class[element]].append(element)
            else:
                closed |= 1 << element
        rectangles: dict[tuple[int, tuple[int, ...]], list[int]] = defaultdict(list)
        for (above, r_class), column in columns.items():
            rectangles[above, tuple(sorted(monoid.l_class[k] for k in column))].append(r_class)
        cases = [(yield self._confined_to(closed))] if closed else []
        for (above, l_classes), r_classes in rectangles.items():
            prefix = yield self._entering(self._into_r, r_classes, at_end=True)
            suffix = yield self._entering(self._into_l, l_classes, at_end=False)
            ends = builder.cat(prefix, TRUE), builder.cat(TRUE, suffix)
            cases.append(builder.all([*ends, (yield self._confined_to(above))]))
        self._valued[elements] = builder.any(cases)
        return self._valued[elements]

    def _entering(
        self, falls: Mapping[int, list[tuple[int, int]]], classes: Sequence[int], at_end: bool
    ) -> Steps[int]:
        """The words that fall into a class with their last letter, or else with their first."""
        sources: dict[int, int] = defaultdict(int)
        for class_ in classes:
            self._limit.spend(len(falls[class_]))
            for element, letter in falls[class_]:
                sources[letter] |= 1 << element
        cases = []
        for elements, symbols in self._grouped(sources).items():
            rest = yield self._with_value(elements)
            letter = self._builder.one_of(symbols)
            factors = (rest, letter) if at_end else (letter, rest)
            cases.append(self._builder.cat(*factors))
        return self._builder.any(cases)

    def _grouped(self, by_letter: Mapping[int, int]) -> dict[int, list[str]]:
        symbols: dict[int, list[str]] = defaultdict(list)
        for letter, value in sorted(by_letter.items()):
            symbols[value] += self._letters[letter]
        return symbols

    def _confined_to(self, closed: int) -> Steps[int]:
        """The words with a value in a set that has all its elements' factors."""
        if closed in self._confined:
            return self._confined[closed]
        monoid, builder, inside = self._monoid, self._builder, set(members(closed))
        middles: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for middle in sorted(inside):
            lasts = [k for k, product in enumerate(monoid.right[middle]) if product in inside]
            self._limit.spend(len(self._letters) * (1 + len(lasts)))
            for first, product in enumerate(monoid.left[middle]):
                for last in lasts if product in inside else ():
                    if monoid.right[product][last] not in inside:
                        middles[first][last] |= 1 << middle
        alone = zip(self._letters, monoid.right[0], strict=True)
        banned = [builder.one_of(letter) for letter, value in alone if value not in inside]
        for first, by_last in sorted(middles.items()):
            for elements, symbols in self._grouped(by_last).items():
                between = yield self._with_value(elements)
                ends = builder.one_of(self._letters[first]), builder.one_of(symbols)
                banned.append(builder.cat(ends[0], between, ends[1]))
        self._confined[closed] = builder.avoiding(builder.any(banned))
        return self._confined[closed]
