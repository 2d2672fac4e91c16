"""A Python function as an input, and functions that misbehave."""

import itertools
import math
import random

import numpy as np
import pytest
from helpers import refusal

import starfree


def has_a(words):
    return ["a" in word for word in words]


def check(function, **options):
    box = starfree.blackbox(function, alphabet="a,b")
    return starfree.equivalent(box, "re:.*a.*", max_length=6, **options)


def test_a_function_is_an_input():
    box = starfree.blackbox(has_a, ["b", "a"])
    assert (box.kind, box.alphabet, box.accepts("ba"), box.accepts("")) == (
        "blackbox",
        ("a", "b"),
        True,
        False,
    )
    result = check(has_a)
    assert (result.verdict, result.semantics) == ("proved", "as the Python function answers")
    assert (result.inputs[0].name, result.inputs[0].sha256) == ("has_a", None)
    assert starfree.info(box).states is None


@pytest.mark.parametrize(
    "form",
    [list, tuple, np.array, lambda v: np.array(v)[:, None] * 2.5, lambda v: [int(x) for x in v]],
)
def test_verdicts_come_as_booleans_or_logits(form):
    assert check(lambda words: form(has_a(words))).verdict == "proved"


def test_a_logit_is_the_margin():
    found = check(lambda words: [w.count("a") - 0.3 * w.count("b") for w in words]).counterexample
    assert ("".join(found.symbols), found.margin) == ("abbbb", pytest.approx(0.2))


def test_several_outputs_predict_the_next_symbols():
    def predict(words):
        return [[len(w) % 2 == 0, len(w) % 2 == 1, len(w) % 2 == 0 and len(w) != 8] for w in words]

    box = starfree.blackbox(predict, "a,b", outputs="a,b,EOS")
    assert starfree.equivalent(box, "re:(ab)*", next_symbols=True, max_length=7)
    found = starfree.equivalent(box, "re:(ab)*", next_symbols=True).counterexample
    assert (found.length, found.vector) == (8, "EOS")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (
            lambda ws: [math.nan if w == tuple("bab") else "a" in w for w in ws],
            'NaN on the word "bab"',
        ),
        (lambda ws: has_a(ws)[:1], "the shape (1,) for a batch of 2"),
        (lambda ws: [[1, 2]] * len(ws), "the shape (1, 2)"),
        (lambda ws: True, "the shape ()"),
        (lambda ws: None, "None, and not Booleans or numbers"),
        (lambda ws: ["yes"] * len(ws), "not Booleans or numbers"),
        (lambda ws: [[1], *[[1, 2]] * len(ws)], "not Booleans or numbers"),
        (lambda ws: [1 / (len(w) - 4) and "a" in w for w in ws], "length 4: ZeroDivisionError"),
        (lambda ws: [w[0] for w in ws], "length 0: IndexError"),
    ],
)
def test_a_bad_answer_is_an_error(function, message):
    assert message in refusal(check, function).message


@pytest.mark.parametrize("right_at_first", [True, False])
def test_one_word_with_a_changing_answer_gives_no_verdict(right_at_first):
    asked = itertools.count()

    def function(words):
        odd = tuple("babba")
        return [(next(asked) == 0) == right_at_first if w == odd else "a" in w for w in words]

    assert 'another answer on the word "babba"' in refusal(check, function).message


@pytest.mark.parametrize("nonempty", [False, True])
def test_random_answers_give_no_verdict(nonempty):
    coin = random.Random(0)
    error = refusal(check, lambda words: [coin.random() < 0.5 for _ in words], nonempty=nonempty)
    assert "asked again" in error.message


def test_noise_that_changes_no_sign_is_refused_too():
    noise = random.Random(0)
    error = refusal(check, lambda ws: [(v - 0.5) * noise.uniform(1, 2) for v in has_a(ws)])
    assert "model.eval()" in error.hint


def test_a_sign_that_rounding_changes_is_unknown():
    def function(words):
        return [(-1e-9, 1e-9)[k % 2] if w == tuple("ba") else "a" in w for k, w in enumerate(words)]

    result = check(function)
    assert result.verdict == "unknown"
    assert '"ba"' in result.reason


def test_what_cannot_be_done_with_a_function(tmp_path):
    box = starfree.blackbox(has_a, "a,b")
    assert "cannot be saved" in refusal(starfree.save, box, tmp_path / "box").message
    assert "does not apply" in refusal(starfree.empty, box, engine="automaton").message
    with pytest.raises(starfree.Undecided, match="only be run"):
        starfree.convert(box, "dfa")
    assert "is a function" in refusal(starfree.blackbox, "has_a", "a").message
    assert "alphabet" in refusal(starfree.blackbox, has_a, None).message
    assert "each once" in refusal(starfree.blackbox, has_a, "a", outputs="x,x").message
