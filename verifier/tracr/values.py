"""RASP's values, which are Python's, as symbols and as the values of a categorical output."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.core.names import MARKERS, checked, quoted
from starfree.core.words import Word

OUTPUT = "Out"


class RaspVocabulary:
    """A vocabulary, where each token is known by its `str()`."""

    def __init__(self, vocab: Iterable[Any]) -> None:
        if not isinstance(vocab, Iterable):
            raise InputError(f"vocab is a collection of tokens, not {type(vocab).__name__}")
        self.by_name: dict[str, Any] = {}
        for token in vocab:
            name = symbol(token)
            if name in MARKERS:
                raise InputError(f"the token {name} has the name of a marker", "rename it")
            if self.by_name.setdefault(name, token) != token:
                raise InputError(f"the tokens {self.by_name[name]!r} and {token!r} have one str()")
        if not self.by_name:
            raise InputError("the vocabulary is empty")
        self.names = tuple(sorted(self.by_name))

    def tokens(self, word: Word) -> list[Any]:
        return [self.by_name[name] for name in word.symbols]

    def samples(self, lengths: Iterable[int]) -> list[Word]:
        """A seeded random word of each length. Some have only a few different symbols."""
        rng, words = random.Random(0), []
        for length in lengths:
            some = rng.sample(self.names, rng.randint(1, len(self.names)))
            words.append(Word.of_symbols(rng.choices(some, k=length)))
        return words


def symbol(token: object) -> str:
    return checked(str(token))


def is_number(value: object) -> bool:
    return isinstance(value, Real | np.bool_)


def label(value: Any) -> str:
    """Equal numbers get one label: the mean of 2 and 2 is 2.0, and of True and True 1.0."""
    if not is_number(value):
        return str(value)
    whole = isinstance(value, Integral) or float(value).is_integer()
    return str(int(value)) if whole else repr(float(value))


def labels(values: Iterable[Any]) -> list[str]:
    """Their labels, which must tell apart all those that differ."""
    seen: dict[str, Any] = {}
    for value in (values := list(values)):
        if (first := seen.setdefault(label(value), value)) is not value and first != value:
            message = f"the outputs {first!r} and {value!r} are both written {quoted(label(value))}"
            raise InputError(message)
    return list(map(label, values))


def agree(wanted: Any, given: Any, tolerance: float) -> bool:
    if is_number(wanted) and is_number(given):
        return math.isclose(wanted, given, rel_tol=1e-12, abs_tol=tolerance)
    return bool(wanted == given)
