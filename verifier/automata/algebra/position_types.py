"""Two words that no B-RASP program of some attention depth tells apart.

At depth 0 the *type* of a position is its letter. At depth k + 1 it is its type at k, with the
order in which the types at k first occur to its left, the order in which they last occur there, and
the same to its right. Whatever an attention's score, those orders give the type of the position
that it takes. So a vector of depth k has one value at all positions of one type.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice, product

from starfree.automata.algebra.telling_words import Letters, TellingWords
from starfree.runtime.budget import Budget

_LONGEST = 1_000  # letters of a word that is worth trying


class Types:
    """Numbers the types at one depth, so that equal types get one number."""

    def __init__(self, depth: int, budget: Budget) -> None:
        self.depth, self._budget = depth, budget
        self._numbers: dict[Hashable, int] = {}
        self._orders: list[tuple[Letters, Letters]] = [((), ())]  # of first and last occurrences
        self._places = {self._orders[0]: 0}
        self._steps: dict[tuple[int, int], int] = {}

    def shallower(self, word: Sequence[int]) -> list[int]:
        """The type of each position at one depth less, or its letter."""
        self._budget.check()
        numbers, types = self._numbers, list(word)
        for _ in range(self.depth - 1):
            views = zip(types, self._behind(types), self._behind(types[::-1])[::-1], strict=True)
            types = [numbers.setdefault(view, len(numbers)) for view in views]
        return types

    def at_end(self, word: Sequence[int]) -> int:
        """The type of the last position, which has nothing to its right."""
        numbers, types = self._numbers, self.shallower(word)
        earlier = types[:-1] if self.depth else []
        end = types[-1], tuple(dict.fromkeys(earlier)), tuple(dict.fromkeys(reversed(earlier)))
        return numbers.setdefault(end, len(numbers))

    def _behind(self, types: Sequence[int]) -> list[int]:
        """For each position, the orders of the types before it."""
        found, order, steps = [], 0, self._steps
        for here in types:
            found.append(order)
            order = steps.get((order, here)) or self._step(order, here)
        return found

    def _step(self, order: int, here: int) -> int:
        first, last = self._orders[order]
        if here in first:
            place = last.index(here)
            longer = first, (*last[:place], *last[place + 1 :], here)
        else:
            longer = (*first, here), (*last, here)
        number = self._steps[order, here] = self._places.setdefault(longer, len(self._orders))
        if number == len(self._orders):
            self._orders.append(longer)
        return number


def confused(
    words: TellingWords, types: Types, tried: Iterable[Letters]
) -> tuple[Letters, Letters] | None:
    """An accepted and a rejected word whose last positions have one type, if these have such."""
    seen: dict[tuple[int, bool], Letters] = {}
    for word in tried:
        number, verdict = types.at_end(word), words.verdict(word)
        seen.setdefault((number, verdict), word)
        if (number, not verdict) in seen:
            return _shortened(words, types, (seen[number, True], seen[number, False]))
    return None


def pumped_pairs(words: TellingWords, types: Types, letters: int) -> Iterator[Letters]:
    """Words of about so many letters in all, with near misses. Repeats hide where they differ."""
    while letters > 0:
        for nesting, copies in product(range(4), (2, max(types.depth, 3))):
            whole = words.pumped(nesting + 1, copies + 1)
            for word, places in ((whole, range(len(whole) + 1)), words.padded(nesting, copies)):
                letters -= 10
                if 0 < len(word) <= _LONGEST:
                    misses = [*words.splices(word, places, types.shallower(word))]
                    misses += islice(words.near_misses(word, places), 3)
                    letters -= len(word) + sum(map(len, misses))
                    yield from [word, *misses] if misses else ()


def _shortened(
    words: TellingWords, types: Types, pair: tuple[Letters, Letters]
) -> tuple[Letters, Letters]:
    """Cut factors out of both words, or out of one, while they stay as they are to the types."""
    size = max(map(len, pair)) // 2
    while size:
        before = pair
        for start in reversed(range(0, max(map(len, pair)), 1 + size // 8)):
            one, other = (word[:start] + word[start + size :] for word in pair)
            for cut in ((one, other), (one, pair[1]), (pair[0], other)):
                fits = all(cut) and words.verdict(cut[0]) and not words.verdict(cut[1])
                if fits and cut != pair and types.at_end(cut[0]) == types.at_end(cut[1]):
                    pair = cut
                    break
        if pair == before:
            size -= 1 + size // 8
    return pair
