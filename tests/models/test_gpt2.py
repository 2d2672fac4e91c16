"""GPT-2 folders: against `transformers` logit by logit, and what is refused."""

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


@pytest.mark.parametrize(
    ("architecture", "tokens", "settings"),
    [
        ("GPT2LMHeadModel", TOKENS, {}),
        ("GPT2LMHeadModel", "EOS,b,-,c,a", {"tie_word_embeddings": False, "n_inner": 5}),
        ("GPT2LMHeadModel", TOKENS, {"scale_attn_weights": False, "activation_function": "relu"}),
        ("GPT2LMHeadModel", TOKENS, {"scale_attn_by_inverse_layer_idx": True, "n_head": 3}),
        ("GPT2LMHeadModel", TOKENS, {"activation_function": "gelu", "layer_norm_epsilon": 0.1}),
        ("GPT2LMHeadModel", TOKENS, {"activation_function": "gelu_pytorch_tanh"}),
        ("GPT2Model", "BOS,-,a,b,c", {}),
        ("GPT2ForSequenceClassification", TOKENS, {"num_labels": 1}),
    ],
)
def test_every_logit_is_that_of_transformers(tmp_path, architecture, tokens, settings):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    torch.manual_seed(0)
    given = CONFIG | {"n_layer": 2, "bos_token_id": None, "eos_token_id": None} | settings
    theirs = getattr(transformers, architecture)(transformers.GPT2Config(**given)).eval()
    for weight in theirs.requires_grad_(False).parameters():
        weight.normal_(0, 0.7)
    theirs.save_pretrained(tmp_path)
    theirs.double()
    ours, names = starfree.load(tmp_path, tokens=tokens), tokens.split(",")
    assert ours.longest == 9 - ("BOS" in names)
    for word in ("a", "ba", "abbabaab"):
        ids = torch.tensor([[names.index(s) for s in ["BOS"] * ("BOS" in names) + [*word]]])
        if hasattr(theirs, "score"):
            wanted = {"Y": theirs.score(theirs.transformer(ids)[0])[0, :, 0]}
            assert wanted["Y"][-1].item() == pytest.approx(theirs(ids).logits.item())
        else:
            found = theirs(ids)[0][0]
            logits = found @ theirs.wte.weight.T if architecture == "GPT2Model" else found
            wanted = {name: logits[:, k] for k, name in enumerate(names) if name != "-"}
        margins = starfree.run(ours, word).margins
        assert margins == {k: pytest.approx(v.tolist(), abs=1e-10) for k, v in wanted.items()}


def logits_of(path):
    model = starfree.load(path, tokens=TOKENS)
    return approximate_logits(model, model.word("abba"), Budget()).tolist()


@pytest.mark.parametrize(
    ("config", "tensors"),
    [
        ({"architectures": ["Other"]}, {f"transformer.{k}": v for k, v in TENSORS.items()}),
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
    run = starfree.run(saved, "ab")
    assert run.margins == starfree.run(path, "ab", tokens=TOKENS).margins
    assert list(run.margins) == ["EOS", "a", "b", "BOS"]
    assert run.accepted == (run.margins["EOS"][-1] > 0)


@pytest.mark.parametrize(
    ("config", "tensors", "said"),
    [
        ({"model_type": "llama"}, {}, 'config.json: the setting model_type = "llama"'),
        ({"add_cross_attention": True}, {}, "add_cross_attention = true is not supported"),
        ({"activation_function": "silu"}, {}, 'activation_function = "silu"'),
        ({"pruned_heads": {"0": [1]}}, {}, "pruned_heads"),
        ({"auto_map": {"AutoModel": "own.Model"}}, {}, "auto_map"),
        ({"n_head": 4}, {}, "n_head, 4, does not divide"),
        ({"n_head": 0}, {}, "n_head = 0"),
        ({"scale_attn_weights": "false"}, {}, "scale_attn_weights"),
        ({"layer_norm_epsilon": float("nan")}, {}, "layer_norm_epsilon = NaN"),
        ({"vocab_size": 6}, {}, "6 token ids, and --tokens names 5"),
        ({"n_layer": 2}, {}, "model.safetensors: the tensor h.1.attn.c_attn.weight is missing"),
        ({"n_layer": 0}, {}, "h.0.attn.c_attn.bias is no part"),
        ({"n_positions": 8}, {}, "wpe.weight has the shape [9, 6], and needs [8, 6]"),
        ({"tie_word_embeddings": False}, {}, "lm_head.weight is missing"),
        ({}, {"lm_head.bias": np.ones(5)}, "lm_head.bias is no part"),
        ({}, {"score.weight": np.ones((2, 6))}, "num_labels = 1"),
        ({}, {"ln_f.bias": np.full(6, np.nan)}, "ln_f.bias has NaN"),
        ({}, {"transformer.ln_f.bias": np.ones(6)}, "with the prefix transformer. and without"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, config, tensors, said):
    path = folder(tmp_path, config, TENSORS | tensors)
    assert said in str(refusal(starfree.load, path, tokens=TOKENS))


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
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    assert "pytorch_model.bin is a pickle, and is never opened" in said(tokens=TOKENS)
