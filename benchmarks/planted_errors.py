"""Correct recognisers, wrapped to be wrong on a few long words: which search finds one?

The wrapped recogniser answers with Booleans, so no margin points the way.
"""

from __future__ import annotations

import random
import re
import time
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import starfree

LONGEST = 512  # uniform sampling is told that every error shows by this length


class Language(NamedTuple):
    expression: str  # in what starfree and Python read alike
    alphabet: str
    run: str  # what may be repeated without leaving the language
    marker: str


LANGUAGES = [
    Language("(b|ab|aab)*a?a?", "ab", "b", "aa"),
    Language("(a(ab)*b)*", "ab", "ab", "bb"),
    Language("[ab]*d[bc]*", "abcd", "c", "d"),
]
Error = Callable[[Language, str, bool], bool]  # of a word, and whether it is in the language


def after_a_run(size: int) -> Error:
    """Once such a run has been read, the verdict is wrong."""
    return lambda language, word, _: language.run * (size // len(language.run)) in word


def far_from_a_marker(size: int) -> Error:
    """The last marker is forgotten once it is so far back, and a good word is then rejected."""
    return lambda language, word, good: good and 0 <= word.rfind(language.marker) < len(word) - size


def at_one_length(size: int) -> Error:
    return lambda _, word, good: good and len(word) == size


ERRORS = {
    "Only after a long run": after_a_run,
    "Only far from a marker": far_from_a_marker,
    "Only at one length": at_one_length,
}
SIZES = (40, 150, 400)


def by_search(language: Language, error: Error, seconds: float) -> bool:
    matches = re.compile(language.expression).fullmatch

    def wrapped(words: Sequence[Sequence[str]]) -> list[bool]:
        verdicts = ((text, bool(matches(text))) for text in map("".join, words))
        return [good != error(language, text, good) for text, good in verdicts]

    box = starfree.blackbox(wrapped, list(language.alphabet))
    result = starfree.equivalent(box, f"re:{language.expression}", timeout=seconds)
    return result.verdict == "refuted"


def by_sampling(
    language: Language, accepted: bool, errors: list[Error], seconds: float
) -> list[bool]:
    """Uniform over the lengths, and then over all words or over the accepted ones.

    Only the drawing and one recogniser are timed, so each error gets the whole time.
    """
    matches, draw = re.compile(language.expression).fullmatch, random.Random(0)
    found = [False] * len(errors)
    while seconds > 0 and not all(found):
        began = time.perf_counter()
        if accepted:
            source, seed = f"re:{language.expression}", draw.getrandbits(32)
            words = [s.symbols for s in starfree.sample(source, (1, LONGEST), 1000, seed=seed)]
        else:
            sizes = (draw.randint(1, LONGEST) for _ in range(1000))
            words = [tuple(draw.choices(language.alphabet, k=size)) for size in sizes]
        verdicts = [(text, bool(matches(text))) for text in map("".join, words)]
        seconds -= time.perf_counter() - began
        for k, error in enumerate(errors):
            found[k] = found[k] or any(error(language, *verdict) for verdict in verdicts)
    return found


def report(seconds: float) -> None:
    cases = list(product(ERRORS, SIZES))
    errors = [ERRORS[name](size) for name, size in cases]
    counts = {name: [0, 0, 0] for name in ERRORS}
    for language in LANGUAGES:
        searched = [by_search(language, error, seconds) for error in errors]
        sampled = [by_sampling(language, accepted, errors, seconds) for accepted in (False, True)]
        for column, found in enumerate([searched, *sampled]):
            for (name, _), each in zip(cases, found, strict=True):
                counts[name][column] += each
    print(f"\nPlanted errors that are found in {seconds:g} s.\n")
    print("| Wrong | Planted | starfree | Uniform words | Uniform accepted words |")
    print("|---|---|---|---|---|")
    for name, row in counts.items():
        print(f"| {name} | {len(LANGUAGES) * len(SIZES)} | {' | '.join(map(str, row))} |")
