"""Hugging Face folders, by the example of GPT-2: their files, their tokens, and what is refused."""

import json

import numpy as np
import pytest
from helpers import refusal
from safetensors.numpy import save_file

import starfree
from starfree.models.quick import approximate_logits
from starfree.runtime.budget import Budget

TOKENS = "a,b,BOS,-,EOS"
CONFIG = {"vocab_size": 5, "n_positions": 9, "n_embd": 6, "n_layer": 1, "n_head": 2}


def random_tensors():
    shapes = {"wte.weight": (5, 6), "wpe.weight": (9, 6)}
    maps = {"attn.c_attn": (6, 18), "attn.c_proj": (6, 6), "mlp.c_fc": (6, 24)}
    maps |= {"mlp.c_proj": (24, 6), "ln_1": (6,), "ln_2": (6,)}
    for name, shape in {"ln_f": (6,), **{f"h.0.{k}": v for k, v in maps.items()}}.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}


TENSORS = random_tensors()


def folder(path, config=(), tensors=TENSORS):
    path.mkdir(exist_ok=True)
    (path / "config.json").write_text(json.dumps(CONFIG | dict(config)))
    save_file({k: v for k, v in tensors.items() if v is not None}, path / "model.safetensors")
    return path


def logits_of(path):
    model = starfree.load(path, tokens=TOKENS)
    return approximate_logits(model, model.word("abba"), Budget()).tolist()


@pytest.mark.parametrize(
    ("config", "tensors"),
    [
        ({"architectures": ["Other"]}, {f"transformer.{k}": v for k, v in TENSORS.items()}),
        ({}, {f"_orig_mod.transformer.{k}": v for k, v in TENSORS.items()}),
        ({"unheard_of": 1, "transformers_version": "4.30.0"}, TENSORS),
        ({}, TENSORS | {"lm_head.weight": TENSORS["wte.weight"]}),
        ({}, TENSORS | {"lm_head.weight": TENSORS["wte.weight"], "wte.weight": None}),
        ({}, TENSORS | {"h.0.attn.bias": np.ones((1, 1, 9, 9), bool)}),
        ({"n_embd": 768, "hidden_size": 6, "n_ctx": 1024, "pruned_heads": {}}, TENSORS),
    ],
)
def test_other_ways_to_store_the_same_model(tmp_path, config, tensors):
    other = folder(tmp_path / "other", config, tensors)
    assert logits_of(other) == logits_of(folder(tmp_path / "plain"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_that_an_editor_saved(tmp_path, encoding):
    wanted = logits_of(folder(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps(CONFIG, indent=1), encoding, newline="\r\n")
    assert logits_of(tmp_path) == wanted


def test_convert_stores_the_names(tmp_path):
    path, saved = folder(tmp_path / "model"), tmp_path / "saved.safetensors"
    starfree.save(starfree.convert(path, "transformer", tokens=TOKENS), saved)
    assert starfree.load(saved).alphabet == ("a", "b")
    assert json.loads(str(starfree.load(saved)))["format"] == 2
    assert starfree.load(saved).token_outputs == ("a", "b", "BOS", "id 3", "EOS")
    run = starfree.run(saved, "ab")
    assert run.margins == starfree.run(path, "ab", tokens=TOKENS).margins
    assert list(run.margins) == ["EOS", "a", "b", "BOS", "id 3"]
    assert run.accepted == (run.margins["EOS"][-1] > 0)


@pytest.mark.parametrize(
    ("config", "tensors", "said"),
    [
        ({"model_type": "t5"}, {}, 'config.json: the setting model_type = "t5"'),
        ({"add_cross_attention": True}, {}, "add_cross_attention = true is not supported"),
        ({"activation_function": "mish"}, {}, 'activation_function = "mish"'),
        ({"pruned_heads": {"0": [1]}}, {}, "pruned_heads"),
        ({"auto_map": {"AutoModel": "own.Model"}}, {}, "auto_map"),
        ({"n_head": 4}, {}, "n_head, 4, does not divide"),
        ({"n_head": 0}, {}, "n_head = 0"),
        ({"scale_attn_weights": "false"}, {}, "scale_attn_weights"),
        ({"layer_norm_epsilon": float("nan")}, {}, "layer_norm_epsilon = NaN"),
        ({"vocab_size": 6}, {"wte.weight": np.ones((6, 6))}, "6 token ids, and --tokens names 5"),
        ({"transformers_weights": "other.safetensors"}, {}, "transformers_weights"),
        ({}, {"lm_head.weight": np.ones((5, 6))}, "differ, though tie_word_embeddings"),
        ({"bos_token_id": 4}, {}, "names id 4 EOS, and config.json makes it BOS"),
        ({"pad_token_id": 0}, {}, "names id 0 a, and config.json makes it padding"),
        ({"eos_token_id": [2, 9]}, {}, "names id 2 BOS, and config.json makes it EOS"),
        ({"problem_type": "regression"}, {"score.weight": np.ones((2, 6))}, "problem_type"),
        ({"n_layer": 2}, {}, "model.safetensors: the tensor h.1.attn.c_attn.weight is missing"),
        ({"n_layer": 0}, {}, "h.0.attn.c_attn.bias is no part"),
        ({"n_positions": 8}, {}, "wpe.weight has the shape [9, 6], and needs [8, 6]"),
        ({"tie_word_embeddings": False}, {}, "lm_head.weight is missing"),
        ({}, {"lm_head.bias": np.ones(5)}, "lm_head.bias is no part"),
        ({}, {"score.weight": np.ones((2, 6))}, "--append-eos"),
        ({}, {"ln_f.bias": np.full(6, np.nan)}, "ln_f.bias has NaN"),
        ({}, {"transformer.ln_f.bias": np.ones(6)}, "with the prefix transformer. and without"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, config, tensors, said):
    path = folder(tmp_path, config, TENSORS | tensors)
    assert said in str(refusal(starfree.load, path, tokens=TOKENS))


def with_tokenizer(path, texts=("<pad>", "<s>", "</s>", "-", "b"), **config):
    folder(path, {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2} | config)
    vocabulary = {text: k for k, text in enumerate(texts)}
    (path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))
    return path


def test_a_tokenizer_names_the_ids(tmp_path):
    model = starfree.load(with_tokenizer(tmp_path))
    assert (model.alphabet, model.reading.tokens) == (("-", "b"), ("id 0", "BOS", "EOS", "-", "b"))
    assert starfree.load(tmp_path, tokens="-,-,EOS,x,y").reading.bos is False
    assert "--at first cannot be followed" in refusal(starfree.load, tmp_path, at="first").message
    shared = starfree.load(with_tokenizer(tmp_path, eos_token_id=1))
    assert shared.token_outputs == ("id 0", "EOS", "</s>", "-", "b")
    with_tokenizer(tmp_path, ("<pad>", "<s>", "</s>", "EOS", "b"))
    assert "calls id 3 EOS" in refusal(starfree.load, tmp_path).message


@pytest.mark.parametrize("tokens", ["a,b,BOS+EOS,c,-", "a,-,c,b,BOS", "EOS,c,-,a,b"])
@pytest.mark.parametrize("alphabet", [None, "a"])
@pytest.mark.parametrize("kind", ["transformer", "onnx"])
def test_the_outputs_of_the_ids_survive_a_conversion(tmp_path, tokens, alphabet, kind):
    if kind == "onnx":
        pytest.importorskip("onnxruntime")
    model = starfree.load(folder(tmp_path), tokens=tokens)
    length = {"max_length": 4} if kind == "onnx" else {}
    converted = starfree.convert(model, kind, alphabet=alphabet, **length)
    again = starfree.parse(converted.content(Budget()), kind)
    logits = [
        [starfree.run(m, "aa").margins[t][-1] for t in m.token_outputs] for m in (model, again)
    ]
    order = sorted if alphabet and kind == "onnx" else list  # its ids are then numbered anew
    assert order(logits[1]) == pytest.approx(order(logits[0]), abs=1e-4)
    assert again.gives_verdict == ("EOS" in tokens)


def test_without_eos_it_accepts_nothing(tmp_path):
    model = starfree.load(folder(tmp_path), tokens="a,b,BOS,-,-")
    assert "accepts nothing" in refusal(starfree.equivalent, model, "re:.*", max_length=2).message
    assert not any(starfree.run(model, word).accepted for word in ("", "a", "b", "ab"))
    assert starfree.equivalent(model, "re:.*", next_symbols=True, max_length=2).counterexample


def test_a_classifier_never_reads_an_eos_that_is_padding(tmp_path):
    with_tokenizer(tmp_path, pad_token_id=2)
    save_file(TENSORS | {"score.weight": np.ones((2, 6))}, tmp_path / "model.safetensors")
    assert starfree.load(tmp_path).reading.tokens == ("<pad>", "BOS", "id 2", "-", "b")
    assert "--append-eos" in refusal(starfree.load, tmp_path, append_eos=True).message


def test_shards_lie_in_the_folder_and_travel_with_it(tmp_path):
    from servers import serving

    wanted = logits_of(folder(tmp_path))
    (tmp_path / "model.safetensors").unlink()
    places = {name: f"{k % 2}.safetensors" for k, name in enumerate(TENSORS)}
    for file in set(places.values()):
        save_file({k: v for k, v in TENSORS.items() if places[k] == file}, tmp_path / file)
    (index := tmp_path / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": places})
    )
    assert logits_of(tmp_path) == wanted
    with serving() as server, starfree.connect(server.address) as client:
        result = client.empty(tmp_path, tokens=TOKENS, max_length=1)
    assert result.inputs[0].reading == starfree.load(tmp_path, tokens=TOKENS).reading
    index.write_text(json.dumps({"weight_map": {"wte.weight": "../0.safetensors"}}))
    assert "not a file of this folder" in refusal(starfree.load, tmp_path).message


def test_a_model_that_is_too_large_for_the_time_is_given_up_at_once(tmp_path):
    wide = {"h.0.mlp.c_fc.weight": (6, 10**6), "h.0.mlp.c_fc.bias": 10**6}
    wide["h.0.mlp.c_proj.weight"] = (10**6, 6)
    folder(tmp_path, {"n_inner": 10**6}, TENSORS | {k: np.ones(v, "f2") for k, v in wide.items()})
    result = starfree.empty(tmp_path, tokens=TOKENS, max_length=1, arithmetic="real", timeout=10)
    assert "about 13 million weights, which is too many" in result.reason


def test_a_folder_that_is_not_whole(tmp_path):
    def said(**options):
        return str(refusal(starfree.load, tmp_path, **options))

    assert "has no config.json" in said()
    folder(tmp_path)
    assert "--tokens a,b,BOS" in said()
    assert "give its folder" in str(refusal(starfree.load, tmp_path / "model.safetensors"))
    (tmp_path / "model.safetensors").write_bytes(b"PK\3\4" + bytes(20))
    assert "model.safetensors: this is a pickle" in said(tokens=TOKENS)
    (tmp_path / "config.json").write_text('{\n "n_head": }')
    assert "config.json:2:12: not JSON" in said(tokens=TOKENS)
    (tmp_path / "adapter_config.json").write_text("{}")
    assert "merge_and_unload" in said(tokens=TOKENS)
    (tmp_path / "adapter_config.json").unlink()
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    assert "pytorch_model.bin is a pickle, and is never opened" in said(tokens=TOKENS)
