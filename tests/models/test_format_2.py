"""Softmax, norms, GELU and categorical outputs: the file, close calls, and who refuses them."""

import json
import math

import numpy as np
import pytest
from helpers import ENGINES, EXAMPLES, refusal, seeded
from nearly_hard_models import model_of
from small_models import loaded, previous_is_a

import starfree
from starfree.fuzz.inputs.models import random_model
from starfree.fuzz.inputs.real_models import random_real_model
from starfree.models.evaluator.reals import real_logits
from starfree.models.float32 import float32_doubt, float32_run
from starfree.runtime.budget import Budget

SOFTMAX = {"mask": "j<=i", "attention": "softmax", "scale": 1}
HARD = {"mask": "j<i", "tie": "rightmost"}
RMS = {"kind": "rms", "eps": 1e-5}


def sample(head=SOFTMAX, layer=(), about=(), **tensors):
    """By default, the output is the share of `a` among the symbols so far."""
    layers = [{"heads": [head], **dict(layer)}]
    return previous_is_a({"format": 2, "layers": layers, **dict(about)}, **tensors)


def model(*arguments, **tensors):
    return loaded(sample(*arguments, **tensors))


def with_norm(made, eps=1e-5):
    made.metadata["layers"][0]["attention_norm"] = {"kind": "rms", "eps": eps, "place": "before"}
    made.tensors["layers.0.attention_norm.weight"] = np.ones(2)
    return loaded(made)


@seeded(10)
def test_a_saved_model_is_the_same_model(rng):
    first = loaded(random_real_model(rng, ("ab", "p"), causal=False))
    second = starfree.parse(first.content(Budget()), "transformer")
    assert second.layout == first.layout
    assert str(second) == str(first)


@pytest.mark.parametrize(
    ("made", "version", "semantics", "causal"),
    [
        (model(HARD), 1, "hard attention, exact arithmetic", True),
        (model(SOFTMAX | {"mask": "1"}), 2, "softmax, real arithmetic", False),
        (with_norm(sample(HARD)), 2, "hard attention, real arithmetic", True),
    ],
)
def test_the_oldest_format_that_holds_the_model_is_written(made, version, semantics, causal):
    assert json.loads(str(made))["format"] == version
    assert made.semantics == semantics
    assert made.layout.causal == causal


@pytest.mark.parametrize(
    ("made", "said"),
    [
        (sample(about={"format": 1}), "format 1 cannot hold softmax in layers.0"),
        (sample(SOFTMAX | {"tie": "leftmost"}), "has softmax attention, which takes no tie"),
        (sample(HARD | {"slope": 1}), "has hard attention, which takes no slope"),
        (sample({"mask": "1", "attention": "softmax"}), "lacks the key scale"),
        (sample(SOFTMAX | {"scale": math.nan}), "scale must be finite"),
        (sample(SOFTMAX | {"slope": 10**400}), "slope must be finite"),
        (sample(SOFTMAX | {"scale": "1"}), "scale must be a number"),
        (sample(layer={"activation": "swish"}), "activation must be one of"),
        (sample(layer={"activation": "tanh"}), "format 2 cannot hold tanh in layers.0"),
        (sample(about={"mean": True}), "format 2 cannot hold the key mean"),
        (sample(HARD | {"rotary": [1]}), "has hard attention, which takes no rotary"),
        (sample(SOFTMAX | {"rotary": [1]}, about={"format": 3}), "1 frequencies turn 2"),
        (sample(layer={"gated": True}, about={"format": 3}), "ffn.gate.weight is missing"),
        (sample(layer={"parallel": True, "ffn_norm": RMS | {"place": "after"}}), '"before"'),
        (sample(layer={"ffn_norm": RMS}), "ffn_norm lacks the key place"),
        (sample(about={"final_norm": RMS | {"eps": -1}}), "eps must not be negative"),
        (sample(about={"final_norm": RMS}), "final_norm.weight is missing"),
        (sample(about={"outputs": [{"name": "O", "values": ["x", "x"]}]}), "different strings"),
        (sample(about={"outputs": [{"name": "O", "values": ["x", "y"]}]}), "needs [2, 2]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_fault(made, said):
    assert said in refusal(loaded, made).message


def test_a_run_has_the_margins_and_where_each_head_attends_most():
    run = starfree.run(model(SOFTMAX | {"slope": -math.log(2)}, output_bias=[-0.5]), "abb")
    assert run.margins == {"Y": pytest.approx([1 / 2, 2 / 3 - 1 / 2, 4 / 7 - 1 / 2])}
    assert run.attention == {"layers.0.heads.0": [1, 1, 1]}
    assert starfree.run(model(HARD, output_bias=[-0.25]), "ab").margins == {"Y": [-0.25, 0.75]}


@pytest.mark.parametrize(("accept", "verdict"), [(">0", False), (">=0", True)])
def test_an_average_that_is_exactly_zero_is_decided(accept, verdict):
    third = model(about={"accept": accept}, output_weight=[[0, 3]], output_bias=[-1])
    assert third.accepts("bab") == verdict
    assert third.accepts("ab")
    assert not third.accepts("abbb")


def test_a_sign_that_float64_cannot_see():
    """The first symbol has the weight e^-400 at the second, beside a 1 that cancels."""
    far = SOFTMAX | {"slope": 400}
    assert not model(far, about={"accept": ">=0"}, output_bias=[-1]).accepts("ba")


def test_an_output_that_cannot_be_signed_names_the_word():
    too_far = model(SOFTMAX | {"slope": 1e6}, output_bias=[-1])
    with pytest.raises(starfree.Undecided, match=r'"ba", the output Y at position 2 is too near 0'):
        too_far.accepts("ba")
    result = starfree.empty(too_far, max_length=2)
    assert result.verdict == "unknown"
    assert '"ab"' in result.reason or '"ba"' in result.reason


@pytest.mark.parametrize(("tie", "attended"), [("leftmost", [1, 1, 1]), ("rightmost", [1, 1, 3])])
def test_hard_attention_breaks_ties_between_irrational_scores(tie, attended):
    made = sample({"mask": "j<=i", "tie": tie}, layers_0_heads_0_query_bias=[1])
    assert starfree.run(with_norm(made), "aba").attention == {"layers.0.heads.0": attended}


def test_a_norm_of_nothing_has_no_value():
    made = with_norm(sample(), eps=0)
    assert made.accepts("a")
    with pytest.raises(starfree.Undecided, match='"b"'):
        made.accepts("b")


@pytest.mark.parametrize("head", [HARD, SOFTMAX | {"mask": "j<i", "slope": 2}])
def test_the_first_value_wins_a_tie(head):
    outputs = [{"name": "Out", "values": ["none", "a", "again"]}, "Y"]
    rows = {"output_weight": [[0, 0], [0, 1], [0, 1], [1, 0]], "output_bias": [0.5, 0, 0, -0.5]}
    run = starfree.run(model(head, about={"outputs": outputs}, **rows), "abab")
    assert run.trace == {"Out": ["none", "a", "none", "a"], "Y": [True, False, True, False]}


@seeded(15)
def test_fractions_and_integers_agree_on_hard_attention(rng):
    made = random_model(rng, dense=False, signature=("ab", ""))
    hard = loaded(made)
    word = hard.word(rng.choices("ab", k=5))
    logits = real_logits(hard.graph.result, hard.tokens(word), 64, Budget())
    assert not logits.radius.any()
    assert logits.middle.astype(float).T.tolist() == list(starfree.run(hard, word).margins.values())


@pytest.mark.parametrize("engine", ["automaton", "induction", "sat", "smt"])
def test_no_exact_engine_takes_softmax_for_hard_attention(engine):
    """With hard attention on the last position, the two would be equal."""
    soft = model(SOFTMAX | {"slope": 5})
    result = starfree.equivalent(soft, "re:.*a", max_length=3, nonempty=True, **ENGINES[engine])
    assert result.verdict == "unknown"
    assert "do not suffice" in result.reason
    with pytest.raises(starfree.InputError, match="softmax"):
        starfree.equivalent(soft, "re:.*a", nonempty=True, **ENGINES[engine])


@pytest.mark.parametrize("target", ["brasp", "fo", "ltl", "re", "dfa", "dot", "hoa", "mona"])
def test_no_translation_takes_softmax(target):
    with pytest.raises(starfree.Error, match=r"has softmax in layers\.0"):
        starfree.convert(model(), target)


def doubt(made, word):
    return float32_doubt(made, made.word(word), Budget())


def test_small_integers_are_exact_in_float32():
    assert doubt(starfree.load(EXAMPLES / "dyck2.safetensors"), "llrlrr") is None
    assert doubt(model(HARD), "bb") is None  # the output is exactly 0
    assert "output Y" in doubt(
        model(HARD, output_weight=[[1, 2**25]], output_bias=[-(2**25)]), "aa"
    )


def test_a_key_that_overflows_is_a_doubt_even_where_the_query_is_zero():
    """The key of `a` is infinite in float32. Its score is then NaN, and wins in place of `b`."""
    big, head = 2.0**40, {"query": [[0, 0, 0]], "value": [[0, 1, 0]], "out": [[0], [0], [1]]}
    tensors = {f"layers.1.heads.0.{part}": rows for part, rows in head.items()}
    tensors |= {"layers.0.ffn.up": [[big, 0, 0]], "layers.0.ffn.down": [[big], [0], [0]]}
    tensors |= {"embedding": [[big, 1, 0], [0, 0, 0]], "layers.1.heads.0.key": [[big, 0, 0]]}
    tensors = {f"{name}.weight": rows for name, rows in tensors.items()}
    tensors |= {"output.weight": [[0, 0, 2]], "output.bias": [-1]}
    made = model_of(tensors, [{"heads": []}, {"heads": [{"mask": "j<=i", "tie": "rightmost"}]}])
    assert not made.evaluate(made.word("ab"), Budget()).accepted
    assert float32_run(made, made.word("ab"), Budget()).middle[-1, 0] > 0
    assert "no bound" in doubt(made, "ab")


def test_a_doubt_names_the_word_and_the_layer():
    assert doubt(model(output_bias=[-0.49]), "ab") is None
    reason = doubt(model(output_bias=[-0.4999999]), "ab")
    assert '"ab"' in reason
    assert "grows most in layers.0.heads" in reason
    near_tie = {"layers_0_heads_0_key_weight": [[2**-30, 0]], "layers_0_heads_0_key_bias": [1]}
    made = model(HARD, layers_0_heads_0_query_bias=[1], output_bias=[-0.5], **near_tie)
    assert made.accepts("abb")
    assert "may move the attention of layers.0.heads.0" in doubt(made, "abb")
    assert "output.bias holds 1e+40" in doubt(model(output_bias=[1e40]), "a")
