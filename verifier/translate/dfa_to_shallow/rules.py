"""Learns a list of rules, of which the first that applies to a word gives its verdict.

A rule is a conjunction of vectors. It is grown by a beam search on Quinlan's FOIL gain, until it
applies to words of one verdict only.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from starfree.runtime.budget import Budget
from starfree.translate.dfa_to_shallow.samples import PackedWords

_MOST_RULES = 16
_MOST_LITERALS = 5
_BEAM = 8  # conjunctions that are grown side by side


class VerdictRule(NamedTuple):
    literals: list[int]
    anywhere: bool  # it applies if they hold at some position, and not only at the last
    verdict: bool


def learn(
    samples: PackedWords,
    accepted: int,
    vectors: Mapping[bool, list[int]],
    verdicts: Sequence[bool],
    budget: Budget,
) -> list[VerdictRule] | None:
    """`vectors` has those that a rule may use, by `anywhere`, and `verdicts` those it may give.

    The last rule applies to all words, and may give either.
    """
    terms, rules, open_ = samples.terms, list[VerdictRule](), samples.gaps
    literals = {
        anywhere: {samples.of(t): t for k in reversed(some) for t in (terms.negate(k), k)}
        for anywhere, some in vectors.items()
    }
    while open_ & accepted and open_ & ~accepted:
        found: list[tuple[int, VerdictRule]] = []  # with the words that each applies to
        for anywhere, verdict in product(vectors, verdicts):
            own = open_ & (accepted if verdict else ~accepted)
            good, bad = (samples.spread(w) if anywhere else w >> 1 for w in (own, open_ ^ own))
            for cube in _cubes(samples, good, bad, literals[anywhere], budget):
                rule = VerdictRule([literals[anywhere][bits] for bits in cube], anywhere, verdict)
                found.append((samples.touched(_common(good, cube)), rule))
        if not found or len(rules) == _MOST_RULES:
            return None
        words, rule = max(found, key=lambda f: f[0].bit_count() / (8 + len(f[1].literals)))
        rules.append(rule)
        open_ ^= words
    return [*rules, VerdictRule([], False, bool(open_ & accepted))]


def _cubes(
    samples: PackedWords, good: int, bad: int, literals: Mapping[int, int], budget: Budget
) -> Iterator[list[int]]:
    """Conjunctions that hold at some of the good positions and at none of the bad ones."""
    touched = samples.touched

    def purity(words: int, wrong: int) -> float:
        """Wrong positions only break ties, as one in a word is as bad as many."""
        return words / (words + touched(wrong).bit_count() + wrong.bit_count() / 1000)

    beam, most = [list[int]()], 0  # the most words that a finished cube applies to
    start = purity(touched(good).bit_count(), bad)
    for _ in range(_MOST_LITERALS):
        grown: dict[int, tuple[float, list[int]]] = {}  # by the words that they apply to
        for cube in beam:
            budget.check()
            inside, wrong = _common(good, cube), _common(bad, cube)
            for bits in reversed(literals):
                if (left := wrong & bits) == wrong:
                    continue
                if (words := (covered := touched(inside & bits)).bit_count()) <= most:
                    continue
                if not left:
                    most = words
                    yield _pruned([*cube, bits], bad)
                    continue
                gain, key = words * math.log(purity(words, left) / start), covered | touched(left)
                if key not in grown or gain > grown[key][0]:
                    grown[key] = gain, [*cube, bits]
        hopeful = (g for key, g in grown.items() if (key & touched(good)).bit_count() > most)
        beam = [cube for _, cube in nlargest(_BEAM, hopeful, key=itemgetter(0))]


def _pruned(cube: list[int], bad: int) -> list[int]:
    for bits in cube:
        if not _common(bad, rest := [other for other in cube if other != bits]):
            cube = rest
    return cube


def _common(positions: int, cube: list[int]) -> int:
    for bits in cube:
        positions &= bits
    return positions
