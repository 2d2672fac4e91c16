"""The numbering of words, against a list of all of them."""

from itertools import product

import numpy as np
from helpers import seeded

from starfree.engines.evaluation.counts import MOST_WORDS, Counts
from starfree.runtime.budget import Budget


@seeded(40)
def test_ranks_list_the_words_that_are_asked_about(rng):
    states, letters, length = rng.randint(1, 4), rng.randint(1, 3), rng.randint(1, 5)
    rows = [[rng.randrange(-1, states) for _ in range(letters)] for _ in range(states)]
    asked = [rng.random() < 0.5 for _ in range(states)] + [False]
    counts, budget = Counts(np.array([*rows, [-1] * letters]), np.array(asked)), Budget()

    def is_asked(word):
        state = 0
        for letter in word:
            state = rows[state][letter] if state >= 0 else -1
        return asked[state]

    def listed(leaves, total):
        cut = rng.randint(0, total)
        parts = [counts.unrank(length, leaves, r, budget) for r in (range(cut), range(cut, total))]
        return list(map(tuple, np.vstack(parts).tolist()))

    words = [w for n in range(length + 1) for w in product(range(letters), repeat=n) if is_asked(w)]
    row = counts.row(length, budget)
    assert listed(False, row.words[0]) == [word for word in words if len(word) == length]
    prefixes = {word[:n] for word in words for n in range(len(word))}
    leaves = sorted(set(words) - prefixes)
    filled = [leaf + (letters - 1,) * (length - len(leaf)) for leaf in leaves]
    assert listed(True, row.leaves[0]) == filled
    assert row.nodes[0] == len({*prefixes, *words} - {()})


def test_ranks_stay_right_where_the_counts_are_cut_off():
    counts = Counts(np.array([[0, 0], [-1, -1]]), np.array([True, False]))
    assert counts.row(200, Budget()).words[0] == MOST_WORDS
    (word,) = counts.unrank(200, False, range(MOST_WORDS - 3, MOST_WORDS - 2), Budget())
    assert int("".join(map(str, word)), 2) == MOST_WORDS - 3
