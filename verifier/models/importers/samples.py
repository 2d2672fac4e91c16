"""Seeded words on which two versions of a model are compared."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, product
from random import Random
from typing import TypeAlias

from starfree.core.words import NO_SYMBOL, Word
from starfree.models.transformer import Transformer

_Letter: TypeAlias = tuple[str, tuple[str, ...]]
_USUAL_LENGTH = 32
# Attention takes quadratic time, so few words are long, and just one fills a long position table.
_LONG_WORDS, _LONG_LENGTH, _GREATEST_LENGTH = 3, 512, 5000


class Sampler:
    """Every word that it gives is one that the model has a verdict on."""

    def __init__(self, model: Transformer, seed: int) -> None:
        self.rng = Random(seed)
        self.symbols = model.alphabet or (NO_SYMBOL,)
        self.props = model.props
        self.shortest = int(not model.judges_empty_word)
        tables = range(len(model.layout.positions))
        wrapped = (len(model.tensors[f"positions.{k}.weight"]) + 2 for k in tables)
        self.longest = (
            max([2 * _USUAL_LENGTH, *wrapped]) if model.longest is None else model.longest
        )
        self.usual = min(self.longest, _USUAL_LENGTH)

    def short(self, most: int) -> Iterator[Word]:
        """All words of each length that fits in `most`, and each symbol and proposition alone."""
        count = len(self.symbols) << len(self.props)
        if not self.shortest:
            yield Word.of_letters([])
        if self.longest:
            yield from (Word.of_letters([(symbol, ())]) for symbol in self.symbols)
            yield from (Word.of_letters([(self.symbols[0], (prop,))]) for prop in self.props)
        for length in range(1, self.usual + 1):
            if (most := most - count**length) < 0:
                return
            yield from map(Word.of_letters, product(self._letters(), repeat=length))

    def long(self, count: int) -> Iterator[Word]:
        """Random words, some of them as long as the position tables go."""
        for _ in range(count):
            yield self._random(self.rng.randint(min(2, self.usual), self.usual))
        for _ in range(_LONG_WORDS):
            yield self._random(self.rng.randint(self.usual, min(self.longest, _LONG_LENGTH)))
            yield self._random(min(self.longest, _LONG_LENGTH))
        if self.longest > _LONG_LENGTH:
            yield self._random(min(self.longest, _GREATEST_LENGTH))

    def near(self, words: list[Word]) -> Word:
        """One of the words with a piece replaced, by a letter or by another of them."""
        first, second = (
            list(zip(word.symbols, word.props, strict=True))
            for word in self.rng.choices(words, k=2)
        )
        start = self.rng.randint(0, len(first))
        piece = self.rng.choice([second, second, [self._letter()], []])
        first[start : start + self.rng.choice([0, 0, 1, 2])] = piece
        return Word.of_letters(first[: self.usual]) if first else self._random(self.shortest)

    def _letters(self) -> Iterator[_Letter]:
        for symbol, *bits in product(self.symbols, *[(False, True)] * len(self.props)):
            yield str(symbol), tuple(compress(self.props, bits))

    def _letter(self) -> _Letter:
        true = tuple(prop for prop in self.props if self.rng.random() < 0.5)
        return self.rng.choice(self.symbols), true

    def _random(self, length: int) -> Word:
        """Some words have long runs, which make attention reach far."""
        repeat = self.rng.choice([0.0, 0.0, 0.6, 0.9])
        letters: list[_Letter] = []
        while len(letters) < length:
            letters.append(
                letters[-1] if letters and self.rng.random() < repeat else self._letter()
            )
        return Word.of_letters(letters)
