"""`count` and `sample`: the words of a language, so that one specification gives the training set
and the proof."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from random import Random
from typing import TypeAlias

from starfree.api.word_sets import CountingWords, RegularWords, Uniform, Words
from starfree.automata.explicit import Letter
from starfree.core import input_limits
from starfree.core.caching import cached_property
from starfree.core.errors import InputError
from starfree.core.options import LIMITS, Options
from starfree.core.words import EMPTY_WORD, NO_SYMBOL
from starfree.inputs.alphabets import require_next_symbols, signature_of
from starfree.inputs.files import Input, read_alone
from starfree.languages.spec import Spec
from starfree.questions.claim import default_horizon
from starfree.results.samples import Sample
from starfree.runtime.budget import Budget

# One length, or those from the first to the last, inclusive: `(1, 50)` or `"1..50"`.
Lengths: TypeAlias = int | str | Sequence[int]

_NEAR_MISSES = 0.5  # the part of the rejected words that is made by editing an accepted one
_EDITS_TRIED = 20  # before a uniformly drawn word takes the place of a near miss


def count(spec: Input, length: Lengths, **options: object) -> int:
    """Exactly how many words of this length, or these lengths, are accepted.

    Raises `Undecided` at a limit.
    """
    settings = Options.of(options, LIMITS)
    with Budget(settings.timeout, settings.memory) as budget:
        source = read_alone(spec, settings, budget)
        lengths = _lengths(length, source)
        counts = _words_of(source, settings, budget).counts()
        return sum(islice(counts, lengths.start, lengths.stop))


def sample(
    spec: Input,
    length: Lengths,
    n: int = 1,
    *,
    seed: int | None = None,
    rejected: float = 0.0,
    next_symbols: bool = False,
    horizon: int | None = None,
    **options: object,
) -> list[Sample]:
    """Draw `n` words, of which the fraction `rejected` is outside the language.

    Lengths are uniform among those that have a word, and accepted words are uniform within a
    length. Half of the rejected ones are one edit away from an accepted word, where that is easy.
    A prefix of a counting language is viable if it starts an accepted word of at most `horizon`
    symbols, by default 2N + 2 for the greatest length N.
    """
    settings = Options.of(options, LIMITS)
    require_amounts(n, rejected, horizon)
    with Budget(settings.timeout, settings.memory) as budget:
        source = read_alone(spec, settings, budget)
        lengths = _lengths(length, source)
        if next_symbols:
            require_next_symbols(source, signature_of([source], settings))
        if next_symbols and source.can_unroll:
            horizon = default_horizon(lengths[-1]) if horizon is None else horizon
        elif horizon is not None:
            raise InputError("a horizon is only for the next symbols of a counting program")
        words = _words_of(source, settings, budget)
        sampler = _Sampler(words, lengths, Random(seed), source.name)
        following = words.continuations(horizon or 0) if next_symbols else None
        samples, misses = [], round(n * rejected)
        for left in range(n, 0, -1):
            budget.tick()
            accepted = sampler.random.randrange(left) >= misses
            misses -= not accepted
            word = sampler.accepted() if accepted else sampler.rejected()
            legal = following(word) if following else None
            symbols, props = tuple(c.symbol for c in word), tuple(c.props for c in word)
            samples.append(Sample(symbols, props, accepted, legal, horizon))
        return samples


def require_amounts(n: int, rejected: float, horizon: int | None) -> None:
    if horizon is not None and (type(horizon) is not int or not 0 <= horizon < 2**64):
        raise InputError("the horizon must be a whole number, 0 or more")
    if type(n) is not int or n < 0:
        raise InputError("the number of words must be a whole number, 0 or more")
    if not isinstance(rejected, int | float) or not 0 <= rejected <= 1:
        raise InputError("the fraction of rejected words must be a number from 0 to 1")


def length_range(given: Lengths) -> tuple[int, int]:
    """The first and the last of the lengths that were asked for."""
    ends: Sequence[object] = [given]
    if isinstance(given, str) and re.fullmatch(r"[0-9]{1,18}(\.\.[0-9]{1,18})?", given):
        ends = list(map(int, given.split("..")))
    elif isinstance(given, range) and given and given.step == 1:
        ends = [given[0], given[-1]]
    elif isinstance(given, list | tuple):
        ends = given
    numbers = [end for end in ends if type(end) is int and end >= 0]
    if len(numbers) != len(ends) or len(ends) not in (1, 2) or numbers[0] > numbers[-1]:
        raise InputError(f"a length is a number or a range, as in 40 or 1..50, not {given!r:.60}")
    first, last = numbers[0], numbers[-1]
    if last > input_limits.NUMBER:
        raise InputError(f"the limit for a length is {input_limits.NUMBER:,}")
    return first, last


def _lengths(given: Lengths, spec: Spec) -> range:
    """The lengths that were asked for, less 0 if the input has no verdict on the empty word."""
    first, last = length_range(given)
    if spec.longest is not None and last > spec.longest:
        raise InputError(f"there is no verdict beyond length {spec.longest}", path=spec.name)
    if last == 0:
        spec.word(EMPTY_WORD)  # refuses it if there is no verdict
    return range(max(first, not spec.judges_empty_word), last + 1)


def _words_of(spec: Spec, options: Options, budget: Budget) -> Words:
    kind = CountingWords if spec.can_unroll else RegularWords
    return kind(spec, signature_of([spec], options), budget)


class _Sampler:
    """Draws accepted and rejected words whose lengths are in a range."""

    def __init__(self, words: Words, lengths: range, random: Random, name: str) -> None:
        self.random = random
        self._words = words
        self._name = name
        self._lengths = lengths
        # A near miss may come from an accepted word that is one letter longer.
        self._inside = words.uniform(True, lengths.stop)
        self._accepted_lengths = [k for k in lengths if k in self._inside.lengths]

    @cached_property
    def _outside(self) -> Uniform:
        return self._words.uniform(False, self._lengths[-1])

    @cached_property
    def _rejected_lengths(self) -> list[int]:
        return [k for k in self._lengths if k in self._outside.lengths]

    def accepted(self) -> list[Letter]:
        return self._inside.draw(self._length(self._accepted_lengths, "accepts"), self.random)

    def rejected(self) -> list[Letter]:
        length = self._length(self._rejected_lengths, "rejects")
        near = [k for k in (length - 1, length, length + 1) if k in self._inside.lengths]
        if length and near and self.random.random() < _NEAR_MISSES:
            for _ in range(_EDITS_TRIED):
                word = self._edited(
                    self._inside.draw(self.random.choice(near), self.random), length
                )
                if not self._words.accepts(word):
                    return word
        return self._outside.draw(length, self.random)

    def _length(self, lengths: Sequence[int], verb: str) -> int:
        if not lengths:
            raise InputError(f"it {verb} no word of such a length", path=self._name)
        return self.random.choice(lengths)

    def _edited(self, word: list[Letter], length: int) -> list[Letter]:
        """The word with one letter deleted, inserted or replaced, so that it has this length."""
        place = self.random.randrange(max(length, len(word)))
        if len(word) > length:
            return word[:place] + word[place + 1 :]
        symbol = self.random.choice(self._words.signature.symbols or [NO_SYMBOL])
        props = self._words.signature.props
        letter = Letter(symbol, tuple(prop for prop in props if self.random.getrandbits(1)))
        return [*word[:place], letter, *word[place + (len(word) == length) :]]
