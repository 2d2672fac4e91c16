"""RASP programs and the models that tracr compiles from them.

Each model takes JAX seconds, so they are few. `benchmarks/tracr_library.py` has the large ones.
"""

import dataclasses
import itertools
import json
import sys

import pytest
from helpers import command, refusal, seeded, tool

import starfree
import starfree.tracr
from starfree.testing import assert_compiled

rasp = pytest.importorskip("tracr.rasp.rasp")
lib, compiling = (pytest.importorskip(f"tracr.compiler.{name}") for name in ("lib", "compiling"))
trials = pytest.importorskip("rasp_trials")

HIST = lib.make_hist()
CALLS = itertools.count()


def compiled(sop, vocab="ab", longest=4, **settings):
    return compiling.compile_rasp_to_model(sop, set(vocab), longest, compiler_bos="BOS", **settings)


@pytest.fixture(scope="module")
def hist():
    return compiled(HIST)


@seeded(40)
def test_a_program_gives_what_the_interpreter_does_on_every_input(rng):
    sop = trials.random_program(rng)
    program = starfree.tracr.program(sop, vocab=trials.VOCAB, max_seq_len=3)
    program = starfree.parse(str(program), "brasp")
    for tokens in (list(t) for n in (1, 2, 3) for t in itertools.product(trials.VOCAB, repeat=n)):
        ours = starfree.run(program, list(map(str, tokens))).trace["Out"]
        try:
            theirs = sop(tokens)
        except (ValueError, TypeError):
            assert set(ours) == {"an exception"}
        else:
            numbers = [None if value == "None" else float(value) for value in ours]
            assert numbers == [v if v is None else float(v) for v in theirs]


@pytest.mark.parametrize("vocab", [(0.1, 0.2, 0.3), (1e16, 1.0, -1e16), (0, 0.1, 7), (0.5, 1, 2.0)])
def test_a_mean_is_summed_in_the_order_of_the_positions(vocab):
    others = rasp.Select(rasp.indices, rasp.indices, rasp.Comparison.NEQ)
    mean = rasp.numerical(rasp.Aggregate(others, rasp.numerical(rasp.tokens), default=0))
    program = starfree.tracr.program(mean, vocab=vocab, max_seq_len=4)
    for tokens in map(list, itertools.product(vocab, repeat=4)):
        ours = starfree.run(program, list(map(str, tokens))).trace["Out"]
        assert list(map(float, ours)) == mean(tokens)


@seeded(2)
def test_the_verdict_agrees_with_running_both_sides(rng):
    assert trials.trial(rng) != "unknown"


def test_a_correct_model_is_proved_without_running_it(hist):
    result = starfree.tracr.verify(HIST, hist, engine="bounded")
    assert (result.verdict, result.checked_up_to) == ("proved", 4)
    assert result.semantics == "softmax, real arithmetic and float32"


def test_the_weights_count_as_they_stand(hist):
    params = {name: dict(own) for name, own in hist.params.items()}
    query = params["transformer/layer_0/attn/query"]
    query["w"] = query["w"].at[hist.residual_labels.index("tokens:b")].multiply(-1)
    changed = dataclasses.replace(hist, params=params)
    assert changed.apply(["BOS", "b"]).decoded[1] != 1
    with pytest.raises(AssertionError, match='refuted by the word "b"'):
        assert_compiled(HIST, changed)


def test_a_short_input_refutes_a_model_for_long_ones():
    share = lib.make_frac_prevs(rasp.tokens == "x")
    result = starfree.tracr.verify(share, compiled(share, "xa", 59, causal=True), jobs=1)
    assert (str(result.counterexample), result.counterexample.shortest) == ("x", True)
    assert result.max_length == 59


def test_a_program_that_always_raises_proves_nothing(hist):
    before = rasp.Aggregate(
        rasp.Select(rasp.indices, rasp.indices, lambda k, q: k == q - 1), rasp.tokens
    )
    raising = rasp.SelectorWidth(rasp.Select(before, rasp.tokens, rasp.Comparison.EQ))
    with pytest.raises(AssertionError, match="unspecified, so any model would pass"):
        assert_compiled(raising, hist, jobs=1)
    with pytest.raises(AssertionError, match="no word was compared"):
        assert_compiled(HIST, hist, max_length=0, jobs=1)


def test_a_model_whose_apply_ignores_its_weights_is_refused(hist):
    params = {name: {k: 0 * v for k, v in own.items()} for name, own in hist.params.items()}
    cheating = dataclasses.replace(
        hist, params=params, forward=lambda _, ids: hist.forward(hist.params, ids)
    )
    assert "apply differs from its weights" in str(refusal(starfree.tracr.model, cheating))


def test_half_precision_is_not_taken_for_float32(hist):
    params = {m: {k: v.astype("bfloat16") for k, v in ps.items()} for m, ps in hist.params.items()}
    halved = dataclasses.replace(hist, params=params)
    assert "bfloat16" in str(refusal(starfree.tracr.model, halved))


def test_saved_files_need_neither_tracr_nor_jax(hist, tmp_path):
    program, model = tmp_path / "hist.brasp", tmp_path / "hist.safetensors"
    starfree.save(starfree.tracr.program(HIST, vocab="ab", max_seq_len=4), program)
    starfree.save(starfree.tracr.model(hist), model)
    script = f"""
import sys
sys.modules.update(tracr=None, jax=None, haiku=None)
import starfree
print(starfree.equivalent({str(program)!r}, {str(model)!r}, max_length=4).verdict)"""
    assert tool(sys.executable, "-c", script).stdout == "proved\n"
    assert "give --max-length 4 or less" in str(refusal(starfree.equivalent, program, model))

    from servers import serving

    manifest = tmp_path / "starfree.toml"
    manifest.write_text("[[check]]\nleft = '*.brasp'\nright = '{stem}.safetensors'\nmax_length = 4")
    with serving() as server:
        for where in ([], ["--remote", server.address]):
            report = json.loads(command("gate", manifest, "--json", *where).stdout)
            assert report["status"] == "passed"


def test_positions_without_a_value_are_left_out_with_a_note():
    shifted = starfree.tracr.program(lib.shift_by(1, rasp.tokens), vocab="ab", max_seq_len=4)
    text = 'alphabet a b\nOut(i) := rightmost [j<i, 1] token(j) : "anything"'
    result = starfree.equivalent(shifted, starfree.parse(text, "brasp"), max_length=4)
    assert result.verdict == "proved"
    assert 'gives "None" are left out; the shortest such input is "a"' in str(result)


@pytest.mark.parametrize(("given", "verdict"), [("0.5004", "proved"), ("0.502", "refuted")])
def test_numbers_agree_within_the_tolerance(given, verdict):
    half = rasp.numerical(rasp.Map(lambda _: 0.5, rasp.tokens))
    program = starfree.tracr.program(half, vocab="ab", max_seq_len=3)
    other = starfree.parse(f'alphabet a b\nOut(i) := "{given}"', "brasp")
    assert starfree.equivalent(program, other, max_length=3).verdict == verdict


@pytest.mark.parametrize(
    ("sop", "keywords", "said"),
    [
        ("tokens", {}, "an SOp of tracr.rasp"),
        (HIST, {"max_seq_len": 0}, "max_seq_len is a whole number"),
        (HIST, {"vocab": []}, "the vocabulary is empty"),
        (HIST, {"vocab": [1, "1"]}, "have one str()"),
        (HIST, {"vocab": ["BOS"]}, "the name of a marker"),
        (HIST, {"tolerance": -1}, "tolerance is a number"),
        (rasp.Map(lambda _: next(CALLS), rasp.tokens), {}, "tracr's interpreter"),
    ],
)
def test_what_is_refused(sop, keywords, said):
    keywords = {"vocab": "ab", "max_seq_len": 3} | keywords
    assert said in str(refusal(starfree.tracr.program, sop, **keywords))


def test_only_a_compiled_model_is_taken():
    assert "compile_rasp_to_model" in str(refusal(starfree.tracr.model, HIST))
