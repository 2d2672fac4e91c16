"""Which arithmetic a verdict covers, by default and for each model of a check; and `first`."""

from dataclasses import replace

import families
import numpy as np
import pytest
from helpers import refusal
from small_models import loaded, previous_is_a

import starfree
from starfree.fuzz.inputs.models import Model

SOFTMAX = {
    "format": 2,
    "layers": [{"heads": [{"mask": "j<=i", "attention": "softmax", "scale": 1}]}],
}


def ends_in_a(large, dtype, metadata=SOFTMAX, outputs=("Y",), markers=()):
    """The logit is large + 1 - large - 1/2 after `a`. The 1 is lost in float32 from 2²⁴ on."""
    zeros = {f"layers_0_heads_0_{part}_weight": [[0, 0]] for part in ("query", "key", "value")}
    tensors = zeros | {
        "layers_0_heads_0_out_weight": [[0], [0]],
        "layers_0_heads_0_out_bias": [large, large],
        "output_weight": [[1, -1]] * len(outputs),
        "output_bias": [-0.5] * len(outputs),
        "embedding_weight": [[1, 0], [0, 0], *markers],
    }
    typed = {name: np.array(rows, dtype) for name, rows in tensors.items()}
    return loaded(previous_is_a({**metadata, "outputs": list(outputs)}, **typed))


def check(model, other="re:.*a", **options):
    return starfree.equivalent(model, other, **{"max_length": 4, "jobs": 1, **options})


@pytest.mark.parametrize("engine", ["auto", "evaluation", "enclosure", "automaton"])
def test_by_default_a_float32_model_is_refuted_by_a_float32_run(engine):
    result = check(ends_in_a(2**25, np.float32), engine=engine)
    assert (str(result.counterexample), result.counterexample.arithmetic) == ("a", "float32")
    assert "this is a run in float32" in str(result)
    assert check(ends_in_a(2**25, np.float32), engine=engine, arithmetic="real")


def test_the_default_is_real_for_float64_and_for_hard_attention():
    for model in (ends_in_a(2**25, np.float64), ends_in_a(2**25, np.float32, {})):
        assert check(model)
        assert "float32" not in check(model).semantics
        assert not check(model, arithmetic="float32")
    assert check(ends_in_a(1, np.float32)).semantics == "softmax, real arithmetic and float32"


def test_open_bounds_with_no_failing_run_say_what_the_reals_would_give():
    model = ends_in_a(1.1 * 2**21, np.float32)
    result = check(model)
    assert result.verdict == "unknown"
    assert result.reason.endswith("with --arithmetic real the claim is proved")
    assert check(model, bound=2, engine="evaluation").reason.endswith(
        "the claim is unknown too, but has no counterexample of length 2 or less"
    )
    assert str(check(model, "re:.*a|bbb").counterexample) == "bbb"


@pytest.mark.parametrize("engine", ["auto", "evaluation", "enclosure"])
def test_an_open_empty_word_leaves_no_length_covered_and_no_word_the_least(engine):
    model = ends_in_a(0, np.float32, {**SOFTMAX, "bos": True}, markers=[[1000.5001, 1000]])
    refuted, stopped = (
        check(model, "re:.*a|bb|()", engine=engine),
        check(model, "re:.*a|()", bound=2, engine=engine),
    )
    assert (str(refuted.counterexample), refuted.counterexample.shortest) == ("bb", False)
    assert "on the empty word" in refuted.notes[-1]
    assert stopped.reason.startswith("on the empty word")
    assert refuted.checked_up_to is stopped.checked_up_to is None
    assert check(model, "re:.*a|bb|()", engine=engine, arithmetic="real").counterexample.shortest


def test_propositions_order_an_open_word_and_one_that_is_surely_wrong():
    """The logit is 1 with `q`, and with `p` too near 0 for the translation's bounds."""
    tensors = {
        "embedding.weight": np.float32([[-1.1]]),
        "props.weight": np.float32([[1.1000001], [2.1]]),
        "output.weight": np.float32([[1]]),
    }
    about = {"format": 1, "alphabet": [], "props": ["p", "q"], "accept": ">0", "layers": []}
    model = loaded(Model("", "pq", about, tensors))
    found = starfree.empty(model, arithmetic="float32", engine="automaton").counterexample
    assert (found.props, found.shortest) == ((("q",),), True)


def test_half_precision_needs_the_arithmetic_said():
    model = ends_in_a(1, np.float16)
    assert "--arithmetic" in refusal(check, model).hint
    assert check(model, arithmetic="real")
    assert check(model, arithmetic="float32")


@pytest.mark.parametrize("engine", ["auto", "evaluation", "automaton"])
def test_float32_covers_the_other_side_and_the_assumption(engine):
    sound, cancels = ends_in_a(1, np.float32), ends_in_a(2**25, np.float32, {})
    options = {"arithmetic": "float32", "engine": engine}
    assert check(sound, cancels, engine=engine)
    assert check(sound, cancels, **options).verdict == "refuted"
    assert check(cancels, sound, **options).verdict == "refuted"
    tensors = {
        name: -array if "output" in name else array for name, array in cancels.tensors.items()
    }
    ends_in_b = replace(cancels, tensors=tensors, _exact=[])  # in float32 it accepts all
    assert starfree.empty(sound, assume=ends_in_b, max_length=4, engine=engine)
    assert not starfree.empty(sound, assume=ends_in_b, max_length=4, **options)


def test_float32_covers_the_specification_of_what_comes_next():
    model = "brasp:alphabet a b\na(i) := 1\nb(i) := 1\noutput a b"
    options = {"next_symbols": True, "arithmetic": "float32"}
    assert check(model, ends_in_a(1, np.float32, {}), **options)
    result = check(model, ends_in_a(2**25, np.float32, {}), **options)
    assert (result.verdict, "which words" in result.reason) == ("unknown", True)
    wrong = model.replace("b(i) := 1", "b(i) := Q_a(i)")
    assert not check(wrong, ends_in_a(2**25, np.float32, {}), **options).counterexample.shortest


@pytest.mark.parametrize("engine", ["auto", "bounded", "induction"])
def test_first_ends_a_check_of_programs_at_a_confirmed_word(engine):
    sides = [f"brasp:{text}" for text in families.named("dyck2_deeper_3")[:2]]
    found = starfree.equivalent(*sides, engine=engine, first=True).counterexample
    assert found.replayed
    assert starfree.run(sides[0], found).accepted != starfree.run(sides[1], found).accepted


def test_first_does_not_wait_for_the_shorter_words():
    asked = []

    def short(words):
        asked.append(len(words[0]))
        return [len(word) < 60 for word in words]

    model = starfree.blackbox(short, "a,b")
    found = starfree.equivalent(model, "re:.*", max_length=80, first=True).counterexample
    assert (found.length, found.shortest, asked[-1]) == (60, False, 60)
