"""Programs compiled to softmax, run by onnxruntime and by PyTorch at their greatest length."""

import json
import runpy

import numpy as np
import pytest
from helpers import EXAMPLES, command, parsed, refusal, seeded
from small_models import loaded

import starfree
from starfree.fuzz.inputs.categorical import random_categorical_program
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.real_models import random_real_model
from starfree.models.float32 import float32_logits
from starfree.runtime.budget import Budget

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
LONGEST = 256
DYCK = EXAMPLES / "dyck2.brasp"


def words(rng, symbols):
    """Random and pumped ones. In some, all that matters is as far away as it can be."""
    for length in (1, 2, 7, rng.randrange(8, LONGEST), LONGEST, LONGEST):
        yield rng.choices(symbols, k=length)
        ends = [rng.choices(symbols, k=rng.randint(0, 2)) for _ in "ab"]
        cycle = rng.choices(symbols, k=rng.choice((1, 1, 2, 3)))
        yield (ends[0] + cycle * length)[: max(length - len(ends[1]), 1)] + ends[1]


def bare_onnxruntime(model):
    content = model.content(Budget())
    onnx.checker.check_model(content, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, settings)
    tokens = json.loads(session.get_modelmeta().custom_metadata_map["starfree.tokens"])

    def run(word):
        ids = [tokens.index(token) for token in ["BOS"] * ("BOS" in tokens) + word]
        return [output[0] for output in session.run(None, {"ids": np.array([ids])})]

    return run


def wanted_logits(program, model, word):
    trace, columns = starfree.run(program, word).trace, []
    for name in model.all_outputs:
        values = model.layout.categories.get(name, [True])
        columns += [[1 if taken == value else -1 for taken in trace[name]] for value in values]
    return np.array(columns).T


def softmax(program, length=LONGEST):
    return starfree.convert(program, "transformer", attention="softmax", max_length=length)


@pytest.mark.parametrize("draw", [random_program, random_categorical_program])
@seeded(15)
def test_onnxruntime_agrees_with_the_program(rng, draw):
    program = parsed(draw(rng, (rng.choice([("a", "b"), ("a", "b", "c")]), ())))
    weights, model = softmax(program), starfree.convert(program, "onnx", max_length=LONGEST)
    run = bare_onnxruntime(model)
    for word in [*[[]] * program.judges_empty_word, *words(rng, program.alphabet)]:
        first, logits = run(word)
        assert np.allclose(logits, wanted_logits(program, weights, word), 0, 1e-6)
        if not program.categorical_output:
            assert (first.flat[-1] > 0) == program.accepts(word)
    assert starfree.equivalent(model, program, max_length=3).verdict == "proved"


@seeded(10)
def test_stock_pytorch_agrees_with_the_program(rng, tmp_path):
    pytest.importorskip("torch")
    logits = runpy.run_path(str(EXAMPLES / "stock_pytorch.py"))["logits"]
    program = parsed(random_program(rng, (("a", "b"), ())))
    starfree.save(model := softmax(program), path := tmp_path / "model.safetensors")
    for word in words(rng, program.alphabet):
        found = logits(str(path), word).numpy()
        assert np.allclose(found, wanted_logits(program, model, word), 0, 1e-6)


@pytest.mark.parametrize("tie", ["leftmost", "rightmost"])
@pytest.mark.parametrize("mask", ["j<i", "j<=i", "i<j", "i<=j", "1"])
@pytest.mark.parametrize("length", [30, 31, 128])  # the scale has just no room to spare, or most
def test_a_match_at_one_end_is_found_from_the_other(tie, mask, length):
    text = f"alphabet a b\nY(i) := {tie} [{mask}, Q_BOS(j) | Q_EOS(j)] Q_BOS(j) : 0"
    program = starfree.parse(text, "brasp")
    model, word = softmax(program, length), ["a"] * length
    *_, (middle, radius, *_) = float32_logits(model, model.word(word), Budget())
    assert (abs(middle - wanted_logits(program, model, word)) + radius < 0.01).all()


def test_errors_do_not_grow_with_depth():
    steps = [f"V{k + 1}(i) := rightmost [j<i, V{k}(j) ^ V{k}(i)] Q_a(j) : 1" for k in range(12)]
    program = starfree.parse("\n".join(["alphabet a b", "V0(i) := Q_a(i)", *steps]), "brasp")
    model, word = softmax(program), list("aababbbabbaaabab")
    *_, (middle, radius, *_) = float32_logits(model, model.word(word), Budget())
    assert (abs(middle - wanted_logits(program, model, word)) + radius < 1e-3).all()


@seeded(10)
def test_a_softmax_model_is_written_as_it_is(rng):
    model = loaded(random_real_model(rng, ("ab", ""), causal=rng.random() < 0.5))
    while not all(head.softmax for head in model.layout.heads):
        model = loaded(random_real_model(rng, ("ab", ""), causal=rng.random() < 0.5))
    run = bare_onnxruntime(starfree.convert(model, "onnx"))
    for word in (rng.choices("ab", k=length) for length in (1, 2, 5)):
        *_, (middle, radius, *_) = float32_logits(model, model.word(word), Budget())
        assert not (abs(run(word)[1] - middle) > radius).any()
        assert np.allclose(run(word)[1], middle, 1e-3, 1e-3)


def test_an_output_for_each_token_is_kept():
    text = "EOS(i) := Q_BOS(i) | Q_b(i)\na(i) := EOS(i)\nb(i) := Q_a(i)\noutput EOS, a, b"
    model = starfree.convert(starfree.parse(text, "brasp"), "onnx", max_length=9)
    assert starfree.equivalent(model, "re:(ab)*", next_symbols=True, max_length=9)
    assert not starfree.equivalent(model, "re:(ab)*b?", next_symbols=True, max_length=9)


def test_a_wrong_categorical_output_of_an_onnx_model_is_refuted():
    right, wrong = (
        starfree.parse(f'alphabet a b\nOut(i) := rightmost [j<i, 1] token(j) : "{none}"', "brasp")
        for none in ("none", "nothing")
    )
    model = starfree.convert(wrong, "onnx", max_length=4)
    assert starfree.equivalent(right, model, max_length=4).counterexample.values == (
        "none",
        "nothing",
    )


@pytest.mark.parametrize(
    ("source", "to", "options", "said"),
    [
        (DYCK, "transformer", {"attention": "softmax"}, "give --max-length"),
        (DYCK, "onnx", {}, "give --max-length"),
        (DYCK, "transformer", {"max_length": 9}, "holds for every length"),
        (DYCK, "fo", {"attention": "softmax"}, "fo has no attention"),
        (DYCK, "onnx", {"attention": "hard"}, "written with softmax"),
        (DYCK, "onnx", {"attention": "soft"}, "one of hard, softmax"),
        (DYCK, "onnx", {"max_length": 0}, "from 1"),
        (DYCK, "onnx", {"max_length": True}, "a whole number"),
        ("ltl:p U q", "onnx", {"max_length": 9}, "has propositions"),
        ('re:"-"*', "onnx", {"max_length": 9}, "marks an unused id"),
    ],
)
def test_what_is_refused(source, to, options, said):
    assert said in str(refusal(starfree.convert, source, to, **options))


def test_a_length_that_float32_cannot_hold_is_undecided():
    symbols = " ".join(f"s{k}" for k in range(200))
    text = f"alphabet {symbols}\nY(i) := rightmost [j<i, token(j) = token(i)] 1 : 0"
    program, word = starfree.parse(text, "brasp"), ["s7"] + ["s1"] * 600 + ["s7"]
    assert starfree.convert(program, "onnx", max_length=len(word)).accepts(word)
    with pytest.raises(starfree.Undecided, match="smaller --max-length"):
        softmax(program, 10**5)


def test_the_command_the_gate_and_the_service(tmp_path):
    from servers import serving

    path, manifest = tmp_path / "dyck2.onnx", tmp_path / "starfree.toml"
    done = command("convert", DYCK, "--to", "onnx", "--max-length", "5", "--verify", "-o", path)
    assert "proved equivalent to the input, for lengths up to 5" in done.stderr
    checks = [
        f"[[check]]\nleft = '{DYCK}'\ncompile = '{to}'" for to in ("transformer", "onnx", "fo")
    ]
    manifest.write_text("\n".join(["attention = 'softmax'", "max_length = 5", *checks]))
    with serving() as server, starfree.connect(server.address) as client:
        remote = client.convert(DYCK, "onnx", max_length=5)
        report = json.loads(command("gate", manifest, "--json", "--remote", server.address).stdout)
    assert remote.content(Budget()) == path.read_bytes()
    for checks in (
        report["checks"],
        json.loads(command("gate", manifest, "--json").stdout)["checks"],
    ):
        assert [(c["status"], c["result"].get("semantics")) for c in checks] == [
            ("passed", "softmax, real arithmetic and float32"),
            ("passed", "as run by onnxruntime"),
            ("passed", None),
        ]
    manifest.write_text(
        f"[[check]]\nleft = '{DYCK}'\ncompile = 'transformer'\nattention = 'softmax'"
    )
    assert "starfree.toml:4:1: softmax is proved up to" in command("gate", manifest).stderr


@pytest.mark.parametrize("name", ["dyck2.fo", "dyck2.json", "dyck2.ltl", "even_length.re"])
def test_the_weights_are_proved_in_float32_far_beyond_enumeration(name):
    """The examples' own manifest does the same for each program."""
    model = softmax(EXAMPLES / name, 64)
    result = starfree.equivalent(model, EXAMPLES / name, max_length=64, arithmetic="float32")
    assert result.verdict == "proved"
    assert result.semantics.endswith("and float32")
