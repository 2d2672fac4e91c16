"""The automaton of a model's problem demands just what the problem's definition does."""

from itertools import product

import pytest
from helpers import EXAMPLES

import starfree
from starfree.core.words import Signature
from starfree.engines.interface import Problem
from starfree.questions.expectation import OUTSIDE, expectation_of
from starfree.runtime.budget import Budget

MODEL = starfree.load(EXAMPLES / "dyck2.safetensors")
OTHER, ASSUMED = (starfree.parse(f"alphabet l r\n{text}", "re") for text in ("l(rr)*l?", "l.*|rl"))


def wanted_after(expectation, letters):
    state = 0
    for letter in letters:
        state = expectation.successor[state, letter]
        if state == OUTSIDE:
            return 0
    return expectation.wanted[state, 0]


@pytest.mark.parametrize(
    ("query", "sides", "assumption", "wanted"),
    [
        ("equiv", (MODEL, OTHER), None, lambda other, _: 1 if other else -1),
        ("equiv", (OTHER, MODEL), ASSUMED, lambda other, assumed: assumed * (1 if other else -1)),
        ("subset", (MODEL, OTHER), None, lambda other, _: other - 1),
        ("subset", (OTHER, MODEL), ASSUMED, lambda other, assumed: other and assumed),
        ("empty", (MODEL,), ASSUMED, lambda _, assumed: -assumed),
        ("subset", (ASSUMED, OTHER), MODEL, lambda other, assumed: -(assumed and not other)),
        ("equiv", (MODEL, MODEL), None, lambda *_: 0),
    ],
)
def test_what_is_wanted_after_each_word(query, sides, assumption, wanted):
    problem = Problem(query, sides, Signature(("l", "r"), ()), assumption)
    expectation = expectation_of(problem, Budget())
    assert expectation.model is MODEL
    for letters in (w for n in range(1, 7) for w in product((0, 1), repeat=n)):
        word = expectation.word(letters)
        assert wanted_after(expectation, letters) == wanted(
            OTHER.accepts(word), ASSUMED.accepts(word)
        )


def test_words_that_the_problem_can_no_longer_concern_leave_the_automaton():
    problem = Problem("subset", (OTHER, MODEL), Signature(("l", "r"), ()))
    assert expectation_of(problem, Budget()).successor[0].tolist() == [1, OUTSIDE]
