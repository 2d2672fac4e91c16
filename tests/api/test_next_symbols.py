"""`next_symbols`, for programs and for the weights that they compile to."""

import pytest
from helpers import refusal

import starfree

LANGUAGE = "re:a*b*"
RIGHT = {"a": "!Seen(i)", "b": "1", "EOS": "1"}
ENGINES = ["auto", "automaton", "induction", "evaluation"]


def predictor(first="", **changes):
    """A program for the next symbols of a*b*, but for the changes."""
    outputs = {name: body for name, body in (RIGHT | changes).items() if body}
    lines = [
        "alphabet a b",
        "output " + ", ".join(outputs),
        first,
        "Seen(i) := rightmost [j<=i, Q_b(j)] 1 : 0",
        "Twice(i) := rightmost [j<i, 1] Q_b(j) : 0",
        *(f"{name}(i) := {body}" for name, body in outputs.items()),
    ]
    return starfree.parse("\n".join(lines), "brasp")


def check(model, language=LANGUAGE, **options):
    return starfree.equivalent(model, language, next_symbols=True, **options)


@pytest.fixture(params=["brasp", "transformer"])
def as_kind(request):
    return lambda program: starfree.convert(program, request.param)


@pytest.mark.parametrize("engine", [*ENGINES, "bounded"])
def test_a_right_predictor_is_proved(engine, as_kind):
    length = 6 if engine in ("bounded", "evaluation") else None
    result = check(as_kind(predictor()), engine=engine, max_length=length)
    assert result.verdict == "proved"
    assert result.to_json()["next_symbols"] is True
    assert "predicts the next symbols of <re> after every viable prefix" in str(result)


@pytest.mark.parametrize("engine", [*ENGINES, "bounded"])
def test_the_least_prefix_wins_whichever_output_is_wrong_on_it(engine, as_kind):
    model = predictor(a="!Seen(i) | Twice(i)", EOS="!Seen(i)")  # wrong on bb, and on b
    found = check(as_kind(model), engine=engine).counterexample
    assert (str(found), found.vector, found.accepted_by) == ("b", "EOS", "right")
    assert found.shortest


def test_a_prefix_that_is_not_viable_is_left_out():
    assert check(predictor(b="!(Seen(i) & Q_a(i))")).verdict == "proved"


def test_viability_looks_beyond_the_greatest_length():
    model = predictor(a="1", b="0", EOS="0")
    assert check(model, "re:a{20}", max_length=19).verdict == "proved"
    assert check(model, "re:a{20}", max_length=20).counterexample.length == 20


def test_the_empty_prefix_counts_only_with_a_marker():
    assert check(predictor(b="Q_a(i) | Q_b(i)")).verdict == "proved"
    marked = predictor("Start(i) := Q_BOS(i)", b="Q_a(i) | Q_b(i)")
    found = check(marked).counterexample
    assert (found.length, found.vector) == (0, "b")
    assert check(marked, nonempty=True).verdict == "proved"


def test_the_output_eos_is_optional():
    assert check(predictor(EOS=None), "re:a*b*b").verdict == "proved"


def test_an_assumption_narrows_the_prefixes():
    model = predictor(a="!Seen(i) | Twice(i)")
    assert str(check(model).counterexample) == "bb"
    assert check(model, assume="re:a*b?").verdict == "proved"


def test_a_cross_check_proves_each_output_twice():
    assert check(predictor(), cross_check=True).engine == "automaton+induction"


def test_a_refutation_says_which_side_allows_the_symbol():
    text = str(check(predictor(a="1")))
    assert 'after it, <brasp> allows "a" next, and <re> does not' in text
    assert "[ ] marks the wrong output: a at position 1" in text


@pytest.mark.parametrize(
    ("model", "language", "options", "message"),
    [
        (predictor(b=None), LANGUAGE, {}, "there is none for {b}"),
        (LANGUAGE, predictor(), {}, "needs an output for each symbol"),
        (predictor(), "re:a&b", {}, "no prefix is viable"),
        (predictor(), "fo:props p\nexists x. p(x)", {}, "no propositions"),
        (predictor(), LANGUAGE, {"vectors": "a"}, "different questions"),
        (predictor(), LANGUAGE, {"emit": "question.cnf"}, "one for each output"),
    ],
)
def test_what_cannot_be_asked_is_refused(model, language, options, message):
    assert message in str(refusal(check, model, language, **options))


@pytest.mark.parametrize(
    ("assume", "max_length", "verdict"),
    [
        ("b.*", None, "unknown"),
        ("b|aaa", 2, "unknown"),
        ("b|aaa", 3, "proved"),
        ("b|a", None, "proved"),
    ],
)
def test_a_proof_needs_a_viable_prefix_that_the_assumption_accepts(assume, max_length, verdict):
    model = "brasp:alphabet a b\na(i) := 1\nb(i) := 0\noutput a, b"
    options = {"assume": f"re:{assume}", "max_length": max_length, "jobs": 1}
    result = starfree.equivalent(model, "re:a*", next_symbols=True, **options)
    assert result.verdict == verdict
    assert verdict == "proved" or "any model would pass" in result.reason
