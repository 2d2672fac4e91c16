"""`--greedy` and the argmax at every position, in each engine, against the definitions."""

import json
from dataclasses import replace

import numpy as np
import pytest
from enclosure_trials import Automaton
from greedy_trials import TOKENS, Language, bias_near_the_edge, require_verdict, transformers_trial
from helpers import EXAMPLES, command, refusal, seeded, short_texts
from small_models import loaded, previous_is_a
from softmax_models import forward, random_model, with_read_out

import starfree
from starfree.models.format.tensors import assemble

MODEL, DYCK = EXAMPLES / "lm_dyck2", "re:(a(ab)*b)*"


def causal_model(rng, symbols):
    while not (model := random_model(rng, symbols, layers=1)).layout.causal:
        pass
    return model


@seeded(12)
def test_the_engines_agree_with_the_argmax_after_every_prefix(rng):
    model, language, tokens = causal_model(rng, "abc"), Language(rng), rng.sample(TOKENS, 5)
    prefixes = [p for p in short_texts("abc", 4)[1:] if language.is_viable(p)]
    legal = list(map(language.legal, prefixes))
    features = np.array([forward(model, [p], np.float64)["features"][0, -1] for p in prefixes])
    weight = np.random.default_rng(rng.getrandbits(32)).normal(size=(5, features.shape[1]))
    bias = bias_near_the_edge(rng, features @ weight.T, tokens, legal)
    for engine, shift in (("evaluation", 0), ("enclosure", 3)):
        own = with_read_out(model, tokens, weight, bias + shift)
        options = {"greedy": True, "nonempty": True, "max_length": 4, "engine": engine}
        result = starfree.equivalent(own, language.spec(), **options)
        require_verdict(result, features @ weight.T + bias, tokens, prefixes, legal)
        assert result.verdict == "proved" or result.counterexample.shortest


@seeded(4)
def test_the_verdict_is_that_of_transformers_whatever_is_added_to_the_logits(rng):
    pytest.importorskip("transformers")
    assert transformers_trial(rng) in ("proved", "refuted")


def tied(ids, softmax):
    """The logit of `a` is always 1. That of `b` is 1 if the last symbol but one is `a`, or else 0.

    With softmax the head is nearly hard, and the lower id leads by a half in place of a tie.
    """
    metadata, bias = {"outputs": ["a", "b"], "rows": ids}, [1, 0]
    if softmax:
        head = {"mask": "j<i", "attention": "softmax", "scale": 0, "slope": 30}
        metadata |= {"format": 2, "layers": [{"heads": [head]}]}
        bias[0] = 1.5 if ids[0] == "a" else 0.5
    tensors = {"output_weight": [[0, 0], [0, 1]], "output_bias": bias}
    tensors["embedding_weight"] = [[token == "a", 0] for token in ids]
    return loaded(previous_is_a(metadata, **tensors))


@pytest.mark.parametrize("engine", ["auto", "automaton", "induction", "bounded", "evaluation"])
@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("arithmetic", ["real", "float32"])
def test_the_lowest_id_wins_a_tie(engine, softmax, arithmetic):
    options = {"greedy": True, "max_length": 5, "engine": engine, "arithmetic": arithmetic}
    language = "re:alphabet a b\nb?a*"
    assert starfree.equivalent(tied(["a", "b"], softmax), language, **options)
    found = starfree.equivalent(tied(["b", "a"], softmax), language, **options).counterexample
    assert (str(found), found.produced, found.expected) == ("aa", ["b"], ["a", "EOS"])


@pytest.mark.parametrize("engine", ["automaton", "evaluation"])
@pytest.mark.parametrize("arithmetic", ["real", "float32"])
@pytest.mark.parametrize(("bias", "verdict"), [([0, 5, 0, 1], "refuted"), ([0, 0, 2, 1], "proved")])
def test_an_output_of_two_classes_may_precede_the_tokens(engine, arithmetic, bias, verdict):
    metadata = {"format": 3, "outputs": [{"name": "Y", "classes": 2}, "a", "b"]}
    model = loaded(previous_is_a(metadata, output_weight=[[0, 0]] * 4, output_bias=bias))
    options = {"greedy": True, "max_length": 3, "engine": engine, "arithmetic": arithmetic}
    language = "re:alphabet a b\na+"
    assert starfree.equivalent(model, language, nonempty=True, **options).verdict == verdict


def test_a_model_with_hard_attention_is_proved_for_every_length():
    result = starfree.equivalent(tied(["a", "b"], False), "re:b?a*", greedy=True, cross_check=True)
    assert (result.verdict, result.checked_up_to) == ("proved", None)
    assert any("what may come next" in note for note in result.notes)


def test_a_function_is_read_by_its_greatest_logit():
    def logits(words):
        return [[-1.0, -1.5 + 0.2 * len(word), -9.0] for word in words]

    model = starfree.blackbox(logits, "a,b", outputs="a,b,EOS")
    assert starfree.equivalent(model, "re:a*", greedy=True, max_length=2)
    found = starfree.equivalent(model, "re:a*", greedy=True, max_length=9).counterexample
    assert (str(found), found.produced, found.margin) == ("aaa", ["b"], pytest.approx(0.1))


def test_an_onnx_export_fails_where_its_weights_do():
    pytest.importorskip("onnxruntime")
    found = [
        starfree.equivalent(model, "re:(aabb)*|ab", greedy=True, max_length=6).counterexample
        for model in (MODEL, starfree.convert(MODEL, "onnx"))
    ]
    assert found[0].symbols == found[1].symbols
    assert found[0].produced == found[1].produced
    assert found[0].probabilities == pytest.approx(found[1].probabilities, abs=1e-4)


def test_a_cross_check_of_a_trained_model_names_what_is_shared():
    result = starfree.equivalent(MODEL, DYCK, greedy=True, max_length=8, cross_check=True, jobs=1)
    assert (result.verdict, result.engine) == ("proved", "evaluation+enclosure")
    shared = " ".join(note for note in result.notes if note.startswith("both engines rest on"))
    assert all(part in shared for part in ("automaton of <re>", "graph", "round", "judge"))


def test_a_refutation_says_what_was_expected_and_produced():
    arguments = "equiv", MODEL, "re:(ba)*", "--greedy", "--max-length", "4"
    text, found = command(*arguments).stdout, json.loads(command(*arguments, "--json").stdout)
    assert 'refuted by the empty prefix, of length 0\nexpected: "b" or EOS\nproduced: "a"\n' in text
    wrong, right = found["counterexample"]["probabilities"]
    assert f'"a" has the probability {100 * wrong:.3g}%' in text
    assert found["greedy"]
    assert found["counterexample"]["margin"] == pytest.approx(np.log(wrong / right))


def test_next_symbols_points_to_greedy_and_forbids_the_other_ids():
    result = starfree.equivalent(MODEL, DYCK, next_symbols=True, max_length=4)
    assert any("--greedy" in note for note in result.notes)
    model = starfree.blackbox(lambda ws: [[1, 1, len(w) - 2] for w in ws], "a", outputs="a,EOS,BOS")
    found = starfree.equivalent(model, "re:a*", next_symbols=True, max_length=5).counterexample
    assert (found.length, found.vector) == (3, "BOS")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (DYCK, {}, "a logit for each token"),
        (MODEL, {"next_symbols": True}, "different questions"),
        (MODEL, {"certificate": "proof"}, "cannot have a certificate"),
        (MODEL, {"assume": MODEL}, "assumption"),
    ],
)
def test_what_cannot_be_asked_is_refused(model, options, message):
    asked = {"greedy": True, "max_length": 3, **options}
    assert message in str(refusal(starfree.equivalent, model, DYCK, **asked))


# The first looks back, and the second ahead.
PROGRAMS = [
    'Out(i) := rightmost [j<i, Q_b(j)] "x" : "y"',
    'Out(i) := leftmost [j>i, Q_b(j)] "x" : "y"',
    'Out(i) := rightmost [j<=i, 1] "x" : "y"',
]


@seeded(16)
def test_the_argmax_at_every_position_is_compared_with_a_categorical_program(rng):
    model, assumed = causal_model(rng, "ab"), Automaton(rng, "ab")
    program = starfree.parse(f"alphabet a b\n{rng.choice(PROGRAMS)}", "brasp")
    words = [word for word in short_texts("ab", 4)[1:] if assumed.accepts(word)]
    if not words:
        assumed, words = None, short_texts("ab", 4)[1:]
    start = model.layout.bos
    features = [
        forward(model, [w], np.float64)["features"][0, start : start + len(w)] for w in words
    ]
    weight = np.random.default_rng(rng.getrandbits(32)).normal(size=(3, features[0].shape[1]))
    logits = np.vstack(features) @ weight.T
    bias = np.array([(logits[:, 1:].max(1) - logits[:, 0]).max() + rng.choice([-0.01, 0.01]), 0, 0])
    layout = replace(model.layout, outputs=("Out",), categories={"Out": ("x", "y", "z")})
    model = assemble(
        "model", layout, {**model.tensors, "output.weight": weight, "output.bias": bias}
    )
    wrong = [
        word
        for word, own in zip(words, features, strict=True)
        if ["xyz"[k] for k in (own @ weight.T + bias).argmax(1)]
        != starfree.run(program, word).trace["Out"]
    ]
    sides = rng.sample([model, program], 2)
    for engine in ("evaluation", "enclosure"):
        result = starfree.equivalent(
            *sides, max_length=4, engine=engine, assume=assumed and assumed.spec()
        )
        assert result.verdict == ("refuted" if wrong else "proved")
        if found := result.counterexample:
            assert str(found) == wrong[0] if found.shortest else str(found) in wrong
            assert found.probabilities[0] > found.probabilities[1]


@pytest.mark.parametrize("engine", ["evaluation", "enclosure"])
def test_a_softmax_model_that_tracks_a_state_is_proved_equal_to_its_program(engine):
    text = 'alphabet a b c\nOut(i) := rightmost [j<=i, !Q_c(j)] token(j) : "{}"'
    program, other = (starfree.parse(text.format(default), "brasp") for default in "ca")
    model = starfree.convert(program, "transformer", attention="softmax", max_length=7)
    options = {"max_length": 7, "engine": engine}
    assert starfree.equivalent(model, program, **options)
    assert starfree.equivalent(model, other, assume="re:(a|b).*a", **options)
    found = starfree.equivalent(model, other, assume="re:.*bb", **options).counterexample
    assert (str(found), found.position, found.values) == ("cbb", 1, ("c", "a"))
