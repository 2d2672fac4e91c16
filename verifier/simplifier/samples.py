"""The words that candidates are tried on."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, count, product
from random import Random
from typing import TypeAlias

from starfree.core.configuration.simplifier import SimplifierSettings
from starfree.core.words import NO_SYMBOL, Signature, Word

_Letter: TypeAlias = tuple[str, tuple[str, ...]]  # a symbol, and the propositions that hold


class SampleWords:
    """All short words, random longer ones, and whatever the engines find. The seed is fixed."""

    def __init__(self, signature: Signature, settings: SimplifierSettings) -> None:
        self._symbols = signature.symbols or (NO_SYMBOL,)
        self._props = signature.props
        self._settings = settings
        self._random = Random(0)
        self.words = [*self._short(), *(self._drawn() for _ in range(settings.random_words))]

    def _short(self) -> Iterator[Word]:
        size = len(self._symbols) * 2 ** len(self._props)
        room = self._settings.short_positions
        for length in count(1):
            if (room := room - length * size**length) < 0:
                return
            truths = product((False, True), repeat=len(self._props))
            letters = product(self._symbols, [tuple(compress(self._props, t)) for t in truths])
            yield from map(Word.of_letters, product(letters, repeat=length))

    def _letter(self) -> _Letter:
        rng, density = self._random, self._random.choice((0.1, 0.5, 0.5, 0.9))
        return rng.choice(self._symbols), tuple(p for p in self._props if rng.random() < density)

    def _drawn(self) -> Word:
        """Few different letters and long runs reach what uniform words almost never do."""
        rng, length = self._random, self._random.randint(1, self._settings.longest_word)
        palette = [self._letter() for _ in range(rng.choice((2, 3, 5, length)))]
        letters: list[_Letter] = []
        longest_run = rng.choice((1, 1, 3, length))
        while len(letters) < length:
            letters += rng.choices(palette, k=rng.randint(1, 2)) * rng.randint(1, longest_run)
        return Word.of_letters(letters[:length])

    def learn(self, word: Word) -> None:
        """Add a counterexample with words like it, which may spare the next few."""
        rng, letters = self._random, list(zip(word.symbols, word.props, strict=True))
        self.words.append(Word.of_letters(letters))
        for _ in range(self._settings.neighbours):
            start, stop = sorted(rng.randint(0, len(letters)) for _ in range(2))
            noise = [self._letter() for _ in range(rng.randint(0, 3))]
            middle = rng.choice(
                [letters[start:stop] * rng.randint(2, 4), noise + letters[start:stop]]
            )
            tail = [self._letter()] * rng.choice((0, 1, len(letters)))
            self.words.append(Word.of_letters(letters[:start] + middle + letters[stop:] + tail))
