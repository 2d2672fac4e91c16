"""Errors that lie beyond any enumeration, planted in a correct recogniser."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import seeded

import starfree
from starfree.engines.evaluation.proposals import Proposals
from starfree.runtime.budget import Budget

NO_THREE_A = "re:!(.*aaa.*)"


@pytest.fixture(autouse=True)
def eager(configure):
    configure({"evaluation.alone": 0, "evaluation.grace_seconds": 0.05})


def search(logit, **options):
    model = starfree.blackbox(lambda words: [logit("".join(word)) for word in words], "a,b")
    return starfree.equivalent(model, NO_THREE_A, **options)


@pytest.mark.parametrize(
    ("planted", "shortest"),
    [
        (lambda word: "b" * 40 in word, 40),
        (lambda word: "aab" * 15 in word, 45),
        (lambda word: word.startswith("aaa") and word.rfind("aaa") < len(word) - 60, 61),
        (lambda word: len(word) == 83, 83),
        (lambda word: "b" * 700 in word, 700),
    ],
    ids=["long run", "pumped cycle", "far from a marker", "one length", "very long run"],
)
def test_a_planted_error_is_found_and_shrunk(planted, shortest):
    found = search(lambda word: ("aaa" not in word) != planted(word)).counterexample
    assert planted("".join(found.symbols))
    assert (found.length, found.shortest, found.replayed) == (shortest, False, True)


def test_a_rare_answer_is_tried_at_each_length():
    """Hardly a word ends with these nine symbols by chance."""
    end = list("abaabbbab")
    model = starfree.blackbox(lambda ws: [[*w[-9:]] == end and len(w) != 57 for w in ws], "a,b")
    found = starfree.equivalent(model, "re:.*abaabbbab", max_length=60, timeout=20).counterexample
    assert found.length == 57


@seeded(3)
def test_two_steered_words_of_any_length_have_both_answers(rng):
    even, odd = np.array([[True, False, False], [False, True, False]])
    parity = SimpleNamespace(
        successor=np.array([[0, 1], [1, 0], [-1, -1]]),
        letters="ab",
        asked=even | odd,
        answers=lambda _: [even, odd],
    )
    proposals = Proposals(parity, rng, Budget(20))
    for length in filter(proposals.has_words, range(1, 60)):
        proposals.fresh(length)  # another kind of round comes between
        assert {sum(proposals.fresh(length, steered=True)) % 2 for _ in range(2)} == {0, 1}


def test_the_least_counterexample_is_awaited_if_it_is_within_reach(configure):
    configure({"evaluation.alone": 0, "evaluation.grace_seconds": 1e-3})
    found = search(lambda word: ("aaa" not in word) != ("b" * 14 in word)).counterexample
    assert (found.length, found.shortest) == (14, True)


def test_the_margin_leads_to_a_word_that_nothing_else_suggests():
    secret = "abaabbbababbaabbabaabbbbabab"

    def logit(word):
        distance = sum(map(str.__ne__, word.ljust(len(secret)), secret))
        return (distance - 0.5) * (-1 if "aaa" in word else 1)

    assert "".join(search(logit).counterexample.symbols) == secret


def test_the_search_stays_within_the_greatest_length_and_the_assumption():
    def logit(word):
        assert len(word) <= 60
        assert re.fullmatch("(b[ab]*)?", word)
        return "aaa" not in word and len(word) < 60

    assert search(logit, max_length=60, assume="re:(b.*)?").counterexample.length == 60


def test_a_model_that_fails_on_long_words_is_searched_below_them():
    def logit(word):
        return range(41)[len(word)] < 40 and "aaa" not in word

    assert search(logit).counterexample.length == 40


def test_sampling_proves_nothing():
    result = search(lambda word: "aaa" not in word, max_length=50, timeout=0.5)
    assert result.verdict == "unknown"
    assert result.checked_up_to < 50
