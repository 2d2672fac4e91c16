"""Weights are read exactly, and every road from them gives the language that they define."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from helpers import ENGINES, EXAMPLES, as_letters, command, each_engine, parsed, refusal, seeded
from small_models import loaded, previous_is_a

import starfree
from starfree.core import input_limits
from starfree.fuzz.inputs.models import random_model
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.referee import as_word
from starfree.runtime.budget import Budget

each_style = pytest.mark.parametrize("dense", [False, True], ids=["sparse", "dense"])


@each_style
@seeded(20)
def test_the_evaluator_and_the_program_follow_the_definition(rng, dense):
    model = random_model(rng, dense)
    ours = loaded(model)
    program = parsed(starfree.convert(ours, "brasp"))
    for length in (0, 1, 2, 2, 3, 3, 4, 6, 9)[not model.judges_empty :]:
        word = rng.choices(letters(model.symbols, model.props), k=length)
        run, translated, trace = (
            starfree.run(ours, as_word(word)),
            starfree.run(program, as_word(word)),
            model.trace(word),
        )
        assert (run.trace, run.attention) == (trace, model.forward(word)[1])
        assert {name: translated.trace[name] for name in trace} == trace
        assert run.accepted == translated.accepted == model.accepts(word)


@each_style
@seeded(10)
def test_engines_agree_on_a_model_and_a_changed_copy(rng, dense):
    model = random_model(rng, dense)
    tensors = {name: tensor.copy() for name, tensor in model.tensors.items()}
    changed = tensors[rng.choice(sorted(tensors))]
    changed.flat[rng.randrange(changed.size)] += 1
    left, right = loaded(model), loaded(replace(model, tensors=tensors))
    words = short_words(model, 40)[not model.judges_empty :]
    least = next((w for w in words if left.accepts(as_word(w)) != right.accepts(as_word(w))), None)
    for options in ENGINES.values():
        result = starfree.equivalent(left, right, max_length=len(words[-1]), **options)
        assert bool(result) if least is None else as_letters(result.counterexample) == least


@each_style
@seeded(12)
def test_z3_on_the_weights_confirms_the_translation(rng, dense):
    model = loaded(random_model(rng, dense))
    assert starfree.equivalent(
        model, starfree.convert(model, "brasp"), max_length=4, **ENGINES["smt"]
    )


PREVIOUS_IS_A = "brasp:Y(i) := rightmost [j<i, 1] Q_a(j) : 0"


@each_engine
@pytest.mark.parametrize("nudge", [2.0**-40, 5e-324])
def test_no_weight_is_too_small_to_matter(engine, nudge):
    assert starfree.equivalent(loaded(previous_is_a()), PREVIOUS_IS_A, max_length=5, **engine)
    nudged = loaded(previous_is_a(layers_0_heads_0_query_bias=[nudge]))
    assert str(starfree.equivalent(nudged, PREVIOUS_IS_A, **engine).counterexample) == "aba"


def test_bfloat16():
    upper_halves = (np.float32([[0, -1.5]]).view(np.uint32) >> 16).astype(np.uint16)
    content = bytes(previous_is_a(output_weight=upper_halves, output_bias=[1.5]))
    size = int.from_bytes(content[:8], "little")
    header = content[8 : 8 + size].replace(b'"U16"', b'"BF16"')
    model = starfree.parse(
        len(header).to_bytes(8, "little") + header + content[8 + size :], "transformer"
    )
    assert starfree.equivalent(model, "brasp:Y(i) := rightmost [j<i, 1] Q_b(j) : 1")


@each_engine
def test_an_absolute_table_needs_a_length_that_it_covers(engine):
    table = {"positions": [{"kind": "absolute", "first": 0}]}
    model = loaded(
        previous_is_a(table, positions_0_weight=[[0, 9], [0, 0], [0, 0], [0, 0], [0, 1]])
    )
    assert starfree.equivalent(model, PREVIOUS_IS_A, max_length=3, **engine)
    assert (
        str(starfree.equivalent(model, PREVIOUS_IS_A, max_length=4, **engine).counterexample)
        == "aaba"
    )
    for length in (None, 5):
        assert "--max-length 4" in str(refusal(starfree.empty, model, max_length=length, **engine))
    assert "covers 4 symbols" in str(refusal(model.accepts, "aaaaa"))
    assert not starfree.convert(model, "brasp").accepts("aaaaaaa")


@each_engine
def test_outputs_as_vectors_and_models_as_assumptions(engine):
    model = loaded(previous_is_a({"outputs": ["Y", "is a"]}, output_weight=[[0, 1], [1, 0]]))
    found = starfree.equivalent(
        model, PREVIOUS_IS_A, vectors=["Y", "is a=Y"], **engine
    ).counterexample
    assert (str(found), found.vector, found.position) == ("a", "is a", 1)
    assert (
        str(
            starfree.empty(
                "fo:exists x. Q_b(x)", assume=model, alphabet="a,b", **engine
            ).counterexample
        )
        == "ab"
    )


def test_a_model_ignores_propositions_that_it_has_no_row_for():
    assert starfree.run(loaded(previous_is_a()), "a{p} b", props="p")


def test_a_narrowed_model_is_saved_as_one(tmp_path):
    starfree.save(
        starfree.convert(loaded(previous_is_a()), "transformer", alphabet="b"),
        tmp_path / "m.safetensors",
    )
    result = starfree.empty(tmp_path / "m.safetensors")
    assert (result.verdict, result.alphabet) == ("proved", ("b",))


WHOLE = bytes(previous_is_a())
HEAD = {"mask": "j<i", "tie": "rightmost"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (WHOLE[:-3], "truncated"),
        (WHOLE[:40], "truncated"),
        (b"", "truncated"),
        (b"some text, and no weights", "not a safetensors file"),
        (pickle.dumps(print), "pickle"),
        (b"PK\3\4" + bytes(40), "pickle"),
        (WHOLE.replace(b"starfree", b"elsewise"), "no key `starfree`"),
        (WHOLE.replace(b'{\\"format', b'[\\"format'), "not JSON"),
        (previous_is_a(output_bias=[np.nan]), "output.bias has NaN at [0]"),
        (previous_is_a(output_weight=[[0, np.inf]]), "output.weight has an infinity at [0, 1]"),
        (
            previous_is_a(output_weight=[[0], [1]]),
            "output.weight has the shape [2, 1], and needs [1, 2]",
        ),
        (previous_is_a(output_weight=np.int8([[0, 1]])), "output.weight is I8"),
        (previous_is_a(output_weight=None), "output.weight is missing"),
        (previous_is_a(layers_0_norm_weight=[1, 1]), "unknown tensor layers.0.norm.weight"),
        (previous_is_a(embedding_bias=[1, 1]), "unknown tensor embedding.bias"),
        (previous_is_a(layers_0_ffn_up_weight=[[1, 1]]), "layers.0.ffn.down.weight is missing"),
        (previous_is_a({"format": 4, "novel": 1}), "has format 4"),
        (
            previous_is_a(
                {"positions": [{"kind": "absolute", "first": 1}]},
                positions_0_weight=np.zeros((input_limits.NUMBER, 2)),
            ),
            "limit of 100,000 positions",
        ),
        (previous_is_a({"format": True}), "format must be"),
        (previous_is_a({"softmax": True}), "unknown key softmax"),
        (previous_is_a({"bos": 1}), "bos must be"),
        (previous_is_a({"bos": True}), "embedding.weight has the shape [2, 2], and needs [3, any]"),
        (previous_is_a({"alphabet": ["a", "a"]}), "a twice"),
        (previous_is_a({"alphabet": ["a", "EOS"]}), "EOS is not a symbol"),
        (previous_is_a({"rows": ["a", None]}), "rows must name each of {a, b}"),
        (
            previous_is_a({"layers": [{"heads": [HEAD | {"mask": "causal"}]}]}),
            "heads.0.mask must be",
        ),
        (previous_is_a({"layers": [{"heads": []}]}), "unknown tensor layers.0.heads.0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_fault(tmp_path, content, said):
    (tmp_path / "m.safetensors").write_bytes(bytes(content))
    error = refusal(starfree.load, tmp_path / "m.safetensors")
    assert said in error.message
    assert error.path.endswith("m.safetensors")


def test_a_conversion_says_what_it_adds_and_stays_readable(tmp_path, monkeypatch):
    table = {"positions": [{"kind": "absolute", "first": 1}]}
    model = loaded(previous_is_a(table, positions_0_weight=[[0, 0]] * 3))
    starfree.save(model, tmp_path / "m.safetensors")
    assert (
        "more than 3 symbols" in command("convert", tmp_path / "m.safetensors", "--to", "fo").stderr
    )
    assert str(starfree.convert(model, "fo")).startswith(
        "# The model has no verdict on more than 3"
    )
    monkeypatch.setattr(input_limits, "DEFINITIONS", 1)
    with pytest.raises(starfree.Undecided, match="definitions"):
        starfree.convert(model, "brasp")


def test_the_limit_on_weights(monkeypatch):
    monkeypatch.setattr(input_limits, "WEIGHT_BYTES", len(WHOLE))
    assert starfree.parse(WHOLE, "transformer").accepts("ab")
    assert "limit for weights" in str(refusal(starfree.parse, WHOLE + b" ", "transformer"))
    with pytest.raises(starfree.Undecided, match="limit"):
        starfree.convert(EXAMPLES / "dyck2.brasp", "transformer")


def test_the_command_shows_attention_and_never_opens_a_pickle(tmp_path):
    (tmp_path / "m.safetensors").write_bytes(WHOLE)
    shown = json.loads(command("run", tmp_path / "m.safetensors", "aba", "--json").stdout)
    assert shown["attention"] == {"layers.0.heads.0": [None, 1, 2]}
    assert "-  @1  @2" in command("run", tmp_path / "m.safetensors", "aba").stdout
    assert "pickle" in command("empty", "model.pt").stderr
    assert "-o" in command("convert", PREVIOUS_IS_A, "--to", "transformer").stderr


def test_propositions_from_an_option_are_written_with_the_model():
    model = starfree.convert(EXAMPLES / "dyck2.safetensors", "transformer", props="p", verify=True)
    assert starfree.parse(model.content(Budget()), "transformer").props == ("p",)
    assert [model.accepts(word) for word in ("l{p} r", "r{p} l")] == [True, False]
