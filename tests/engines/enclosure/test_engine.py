"""Questions whose answers are known by construction, and models that the bounds must not pass."""

import numpy as np
import pytest

import starfree
from starfree.models.format.layout import (
    HeadLayout,
    LayerLayout,
    Layout,
    NormLayout,
    usual_rows,
)
from starfree.models.format.tensors import assemble


def averaging(output, bias, *, scores=0.0, layer=None, **tensors):
    """One head adds the share of a among the symbols so far to the last entry of the stream."""
    head = HeadLayout("j<=i", None, 1, 0)
    layer = LayerLayout((head,), "relu", *(layer or (None, None)))
    layout = Layout(("a", "b"), ">0", (layer,), usual_rows(("a", "b"), False, False))
    weights = {
        "embedding": [[1, 0, 0], [0, 1, 0]],
        "layers.0.heads.0.query": [[scores, scores, 0]],
        "layers.0.heads.0.key": [[scores, scores, 0]],
        "layers.0.heads.0.value": [[1, 0, 0]],
        "layers.0.heads.0.out": [[0], [0], [1]],
        "output": [output],
    } | tensors
    arrays = {f"{name}.weight": np.array(weight, float) for name, weight in weights.items()}
    return assemble("model", layout, arrays | {"output.bias": np.array([bias], float)})


def some_a(share):
    """Accepts if more than this share of the symbols are a."""
    return averaging([0, 0, 1], -share)


def check(model, language="re:.*a.*", **options):
    options = {"engine": "enclosure", "nonempty": True, "alphabet": ["a", "b"]} | options
    return starfree.equivalent(model, language, **options)


@pytest.mark.parametrize("engine", ["enclosure", "auto"])
@pytest.mark.parametrize("arithmetic", [None, "float32"])
def test_a_proof_far_beyond_enumeration(engine, arithmetic):
    result = check(some_a(1 / 80.5), max_length=80, engine=engine, arithmetic=arithmetic)
    assert (result.verdict, result.engine) == ("proved", "enclosure")


@pytest.mark.parametrize("engine", ["enclosure", "auto"])
def test_a_long_counterexample_is_the_least(engine):
    found = check(some_a(1 / 60.5), max_length=100, engine=engine).counterexample
    assert ("".join(found.symbols), found.shortest) == ("a" + "b" * 60, True)


def test_an_assumption_leaves_out_the_wrong_words():
    result = check(some_a(1 / 10.5), max_length=60, assume="re:b*|(ab?b?b?)*")
    assert result.verdict == "proved"


def test_a_margin_that_float32_cannot_keep_names_a_word():
    model = some_a(1 / 30 - 1e-9)
    assert check(model, max_length=30).verdict == "proved"
    result = check(model, max_length=30, arithmetic="float32")
    assert (result.verdict, result.checked_up_to) == ("unknown", 29)
    assert "float32 rounding may change" in result.reason


def test_without_a_length_nothing_is_proved():
    result = check(averaging([0, 0, 1], 1), "re:.*", bound=20)
    assert (result.verdict, result.checked_up_to) == ("unknown", 20)


def test_scores_that_overflow_in_float32_are_not_passed():
    """Any mean of the values would do, but float32 gives NaN."""
    big = {"embedding": [[1, 2.0**35, 0], [0, 2.0**35, 0]]}
    model = averaging([0, 0, 1], 1, scores=2.0**35, **big)
    assert check(model, "re:.*", max_length=3).verdict == "proved"
    assert check(model, "re:.*", max_length=3, arithmetic="float32").verdict == "unknown"


def test_a_norm_that_divides_by_zero_is_not_passed():
    """Any result of the norm would do, but on b it has none."""
    gains = {"layers.0.attention_norm": [1, 1, 1], "layers.0.ffn_norm": [1, 1, 1]}
    model = averaging(
        [0, 0, 1],
        5,
        layer=(NormLayout("rms", 0.0, "after"), NormLayout("rms", 1.0, "after")),
        embedding=[[1, 0, 0], [0, 0, 0]],
        **gains,
    )
    result = check(model, "re:.*", max_length=3)
    assert result.verdict == "unknown"
    assert 'the word "b"' in result.reason


def test_a_prefix_stays_in_doubt_when_its_completion_fails_later():
    """After abbb the margin is too narrow for float32, and one more b makes the model wrong."""
    model, program = some_a(1 / 4 - 1e-9), "brasp:Y(i) := rightmost [j<=i, Q_a(j)] 1 : 0"
    options = {"vectors": "Y", "assume": "re:abbbb", "max_length": 5}
    assert check(model, program, arithmetic="real", **options).counterexample.shortest
    result = check(model, program, arithmetic="float32", **options)
    assert (result.verdict, result.checked_up_to) == ("refuted", 3)
