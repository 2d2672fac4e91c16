"""Tasks: every prompt in order, the search, and what a user can get wrong."""

from itertools import pairwise

import numpy as np
import pytest
from helpers import EXAMPLES, refusal, seeded, short_texts
from softmax_models import forward, random_model, with_read_out

import starfree
from starfree.testing import assert_solves

NUMBERS = [str(number) for number in range(150)]


def model_of(decode, symbols):
    """A function that answers as `decode` does. That gives the tokens, and how sure it is."""
    tokens = [*symbols, "=", "EOS"]

    def logits(words):
        rows = np.zeros((len(words), len(tokens)))
        for row, word in zip(rows, words, strict=True):
            cut = word.index("=")
            answer, lead = decode(word[:cut])
            row[tokens.index([*answer, "EOS"][min(len(word) - cut - 1, len(answer))])] = lead
        return rows

    return starfree.blackbox(logits, tokens[:-1], outputs=tokens)


def copying(prompt):
    return [*prompt, "EOS"]


def solves(model, task, **options):
    return starfree.equivalent(model, task, greedy=True, **options)


FORGETFUL = model_of(lambda prompt: (prompt[:4], 2), "ab")


def test_every_prompt_is_run_and_the_least_wrong_one_is_shown():
    task = starfree.task(copying, "ab")
    assert_solves(FORGETFUL, task, max_length=4)
    result = solves(FORGETFUL, task, max_length=9)
    found = result.counterexample
    assert (found.symbols, found.shortest, result.checked_up_to) == (("a",) * 5, True, 5)
    assert (found.produced, found.expected) == ([*"aaaa", "EOS"], [*"aaaaa", "EOS"])
    with pytest.raises(
        AssertionError, match=r"token 5 of the answer, EOS has the probability 71\.1%"
    ):
        assert_solves(FORGETFUL, task, max_length=9)


def test_the_prompts_are_narrowed_by_the_answer_by_admits_and_by_an_assumption():
    short = starfree.task(copying, "ab", admits=lambda prefix: len(prefix) < 5)
    assert (solves(FORGETFUL, short).verdict, solves(FORGETFUL, short).empty_word) == (
        "proved",
        True,
    )
    some = starfree.task(lambda prompt: copying(prompt) if "b" in prompt else None, "ab")
    assert str(solves(FORGETFUL, some, max_length=9).counterexample) == "aaaab"
    assert str(solves(FORGETFUL, some, max_length=9, assume="re:b.*").counterexample) == "baaaa"


@seeded(6)
def test_a_transformer_is_held_to_its_own_decoding(rng):
    """The task is what the model decodes, but for one prompt."""
    model, tokens = random_model(rng, "=ab"), ["a", "b", "="]
    width = forward(model, ["a"])["features"].shape[-1]
    weight = np.random.default_rng(rng.getrandbits(32)).normal(size=(3, width))
    model = with_read_out(model, tokens, weight, [0.1, 0.2, 0.3])
    spoilt = tuple(rng.choice(short_texts("ab", 3)))

    def decoded(prompt):
        word = "".join(prompt) + "="
        for _ in range(3):
            word += tokens[forward(model, [word], np.float64)["output"][0, -1].argmax()]
        return [*word[-3:]]

    def answer(prompt):
        first, second, third = decoded(prompt)
        return [first, "ab"[second == "a"] if prompt == spoilt else second, third]

    assert solves(model, starfree.task(decoded, "ab"), max_length=3)
    found = solves(model, starfree.task(answer, "ab"), max_length=3).counterexample
    assert (found.symbols, found.produced) == (spoilt, decoded(spoilt)[:2])


def test_the_search_follows_the_margin_to_an_error_that_random_prompts_miss():
    def decode(prompt):
        """It fails on five numbers that follow their predecessor, and doubts before that."""
        runs = sum(int(a) + 1 == int(b) for a, b in pairwise(prompt))
        return (prompt if runs < 5 else prompt[:-1]), abs(4.5 - runs)

    def distinct(prompt):
        return copying(prompt) if len(set(prompt)) == len(prompt) else None

    result = solves(
        model_of(decode, NUMBERS), starfree.task(distinct, NUMBERS), max_length=12, first=True
    )
    assert not result.counterexample.shortest
    assert decode(result.counterexample.symbols)[0] != result.counterexample.symbols


def test_a_shrunk_prompt_is_one_that_admits_allows():
    def starts_with_ten_a(prefix):
        return "b" not in prefix[:10]

    model = model_of(lambda prompt: (prompt if prompt.count("b") < 12 else (), 1), "ab")
    task = starfree.task(copying, "ab", admits=starts_with_ten_a)
    found = solves(model, task, max_length=30, timeout=4).counterexample
    assert starts_with_ten_a(found.symbols)


def test_the_search_keeps_the_form_of_the_prompts():
    def left_operand(prompt):
        half = len(prompt) // 2
        is_sum = prompt.count("+") == 1 and len(prompt) % 2 and prompt[half] == "+"
        return [*prompt[:half], "EOS"] if is_sum else None

    model = model_of(lambda prompt: (prompt[: min(len(prompt) // 2, 15)], 1), "01+")
    result = solves(model, starfree.task(left_operand, "01+"), max_length=41, first=True)
    assert result.counterexample.length >= 33


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        (lambda prompt: None, {}, "no prompt"),
        (lambda prompt: prompt[0], {}, "answer(()) raised IndexError"),
        (lambda prompt: 3, {}, "not one or more tokens"),
        (lambda prompt: ["z"], {}, "which the model has not"),
        (lambda prompt: ["EOS", "a"], {}, "after EOS"),
        (copying, {"greedy": False}, "greedy=True"),
        (copying, {"engine": "enclosure"}, "does not apply"),
    ],
)
def test_a_task_that_makes_no_sense_is_refused(answer, options, message):
    asked = {"greedy": True, "max_length": 2, **options}
    error = refusal(starfree.equivalent, FORGETFUL, starfree.task(answer, "a,b"), **asked)
    assert message in f"{error} {error.hint}"


def test_a_trained_model_copies_what_it_was_trained_on_and_no_more():
    task = starfree.task(lambda prompt: copying(prompt) if prompt else None, "abc")
    result = solves(EXAMPLES / "lm_copy", task, max_length=5)
    assert (result.verdict, result.semantics) == ("proved", "softmax, real arithmetic and float32")
    found = solves(EXAMPLES / "lm_copy", task, max_length=6).counterexample
    assert (str(found), found.shortest, found.expected) == ("aaaaaa", True, [*"aaaaaa", "EOS"])
