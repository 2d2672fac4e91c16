"""Each architecture against `transformers`, logit by logit, and every key of its config class."""

import dataclasses
import json
import re
from importlib import import_module
from pathlib import Path

import pytest
from helpers import refusal, seeded

import starfree
from starfree.models.importers.huggingface import ARCHITECTURES
from starfree.models.quick import approximate_logits
from starfree.runtime.budget import Budget

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SIZES = {"vocab_size": 5, "hidden_size": 8, "num_hidden_layers": 2, "max_position_embeddings": 12}
IDS = {"bos_token_id": 2, "eos_token_id": 4, "pad_token_id": None}
ACTIVATIONS = ["relu", "gelu", "gelu_new", "gelu_pytorch_tanh", "gelu_python", "silu", "swish"]
BOTH, EPSILONS = [False, True], [1e-12, 1e-5, 0.1]
LLAMA = {
    "hidden_act": ACTIVATIONS,
    "intermediate_size": [5],
    "num_attention_heads": [4, 2],
    "num_key_value_heads": [1, 2],
    "head_dim": [2, 4, 6],
    "rms_norm_eps": EPSILONS,
    "rope_theta": [10000.0, 3.0, 1e6],
}
SETTINGS = {
    "gpt2": {
        "activation_function": ACTIVATIONS,
        "n_head": [1, 2],
        "n_inner": [None, 5],
        "layer_norm_epsilon": EPSILONS,
        "scale_attn_weights": BOTH,
        "scale_attn_by_inverse_layer_idx": BOTH,
    },
    "llama": LLAMA | {"attention_bias": BOTH, "mlp_bias": BOTH, "pretraining_tp": [1, 2]},
    "mistral": LLAMA | {"sliding_window": [None, 9, 4096]},
    "qwen2": LLAMA
    | {"use_sliding_window": BOTH, "sliding_window": [9], "max_window_layers": [1, 2]},
    "gpt_neox": {
        "hidden_act": ACTIVATIONS,
        "intermediate_size": [5],
        "num_attention_heads": [1, 2],
        "layer_norm_eps": EPSILONS,
        "use_parallel_residual": BOTH,
        "attention_bias": BOTH,
        "rotary_pct": [0.25, 0.5, 1.0],
        "rotary_emb_base": [10000, 7],
        "is_decoder": BOTH,
    },
    "bert": {
        "hidden_act": ACTIVATIONS,
        "intermediate_size": [5],
        "num_attention_heads": [1, 2],
        "layer_norm_eps": EPSILONS,
        "type_vocab_size": [1, 2],
        "is_decoder": [False, False, True],
    },
}


def random_model(model_type, head, **settings):
    config = transformers.AutoConfig.for_model(model_type, **SIZES | IDS | settings)
    if model_type == "bert" and head == "CausalLM" and not config.is_decoder:
        head = "MaskedLM"
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config)
    for weight in model.eval().requires_grad_(False).parameters():
        weight.normal_(0, 0.6)
    return model


@pytest.mark.parametrize("head", ["CausalLM", "SequenceClassification", "TokenClassification"])
@pytest.mark.parametrize("model_type", ARCHITECTURES)
@seeded(2)
def test_every_logit_is_that_of_transformers(rng, tmp_path, model_type, head):
    torch.manual_seed(rng.getrandbits(32))
    settings = {key: rng.choice(values) for key, values in SETTINGS[model_type].items()}
    settings |= {"tie_word_embeddings": rng.choice(BOTH), "num_labels": rng.choice([1, 2, 3])}
    theirs = random_model(model_type, head, **settings)
    theirs.save_pretrained(tmp_path, max_shard_size=rng.choice([1000, 10**6]))
    bos, eos = rng.choice(BOTH), head != "CausalLM" and rng.choice(BOTH)
    tokens = ["a", "b", "BOS" if bos else "-", "-", "EOS" if eos or head == "CausalLM" else "-"]
    ours = starfree.load(tmp_path, tokens=tokens, append_eos=eos)
    ours = starfree.parse(ours.content(Budget()), "transformer")
    assert (ours.float_type, ours.reading.tokens[3]) == ("float32", "id 3")
    theirs = type(theirs).from_pretrained(tmp_path).double().requires_grad_(False)
    for word in ("a", "ba", "abbabaa"):
        ids = [2] * bos + ["ab".index(symbol) for symbol in word] + [4] * eos
        wanted = theirs(torch.tensor([ids])).logits[0].numpy()
        found = approximate_logits(ours, ours.word(word), Budget())
        if head == "CausalLM":
            found = found[:, [ours.output_names.index(name) for name in ours.token_outputs]]
        if head == "SequenceClassification":
            found = found[ours.read_at]
        # Even in a float64 model, transformers has its rotations and RMS norms in float32.
        exact = model_type in ("gpt2", "bert")
        assert found == pytest.approx(wanted, abs=1e-10 if exact else 2e-5), settings


def keys_of(model_type):
    keys, *_, aliases = ARCHITECTURES[model_type]
    return {*keys.followed, *keys.harmless, *keys.refused, *aliases}


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_every_setting_is_followed_or_harmless_or_refused(model_type):
    """It fails when the library adds one. Read what that does, and put it among the keys."""
    config = transformers.AutoConfig.for_model(model_type)
    declared = {*config.to_dict(), *config.attribute_map}
    if dataclasses.is_dataclass(config):
        declared |= {field.name for field in dataclasses.fields(config)}
    source = import_module(f"transformers.models.{model_type}.modeling_{model_type}").__file__
    uses = r'\bconfig\.([a-z]\w*)\b(?!\()|attr\((?:self\.)?config, "([a-z]\w*)"'
    used = {a or b for a, b in re.findall(uses, Path(source).read_text())}
    assert (declared | used) - keys_of(model_type) == set()


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_the_defaults_are_those_of_transformers(model_type):
    fields = dataclasses.fields(type(transformers.AutoConfig.for_model(model_type)))
    followed = ARCHITECTURES[model_type].keys.followed
    theirs = {field.name: field.default for field in fields if field.name in followed}
    assert {key: followed[key] for key in theirs} == theirs


def edited(path, model_type, head="CausalLM", **changes):
    settings = {key: values[0] for key, values in SETTINGS[model_type].items()}
    random_model(model_type, head, **settings).save_pretrained(path)
    config = json.loads((path / "config.json").read_text())
    (path / "config.json").write_text(json.dumps(config | changes))
    return path


@pytest.mark.parametrize(
    ("model_type", "changes"),
    [
        ("llama", {"rope_parameters": {"rope_type": "yarn", "factor": 2.0}}),
        ("llama", {"rope_scaling": {"type": "linear", "factor": 2.0}}),
        ("llama", {"partial_rotary_factor": 0.5}),
        ("llama", {"is_causal": False}),
        ("llama", {"sliding_window": 4}),
        ("llama", {"new_setting": 1, "transformers_version": "99.0.0"}),
        ("mistral", {"layer_types": ["full_attention", "sliding_attention"]}),
        ("qwen2", {"layer_types": ["chunked_attention"] * 2}),
        ("gpt_neox", {"rope_theta": 5.0}),
        ("bert", {"position_embedding_type": "relative_key"}),
        ("bert", {"hidden_act": "mish"}),
    ],
)
def test_a_setting_that_is_not_followed_is_named(tmp_path, model_type, changes):
    error = refusal(starfree.load, edited(tmp_path, model_type, **changes), tokens="a,b,BOS,-,EOS")
    assert f"config.json: the setting {next(iter(changes))} = " in str(error)


def test_a_stored_bias_that_the_settings_turn_off_is_refused(tmp_path):
    edited(tmp_path, "llama", "TokenClassification", token_classification_bias=False)
    assert "score.bias" in str(refusal(starfree.load, tmp_path, tokens="a,b,BOS,-,-"))


def test_a_sliding_window_limits_the_length(tmp_path):
    model = starfree.load(edited(tmp_path, "mistral", sliding_window=4), tokens="a,b,BOS,-,EOS")
    assert model.longest == 3
    assert "--max-length 3" in refusal(starfree.empty, model, max_length=4).hint


def test_the_tokenizer_of_a_bert_says_what_goes_around_a_word(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    vocabulary = {"[PAD]": 0, "a": 1, "[CLS]": 2, "b": 3, "[SEP]": 4}
    ids = {"bos_token_id": None, "eos_token_id": None, "pad_token_id": 0}
    edited(tmp_path, "bert", "SequenceClassification", **ids)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[PAD]"))
    for processor in (
        tokenizers.processors.BertProcessing(("[SEP]", 4), ("[CLS]", 2)),
        tokenizers.processors.TemplateProcessing(
            "[CLS] $A [SEP]", None, [("[CLS]", 2), ("[SEP]", 4)]
        ),
    ):
        tokenizer.post_processor = processor
        tokenizer.save(str(tmp_path / "tokenizer.json"))
        assert starfree.load(tmp_path).reading.to_json() == {
            "tokens": ["id 0", "a", "BOS", "b", "EOS"],
            "bos": True,
            "eos": True,
            "at": "first",
            "outputs": "classes",
            "accept": ">0",
        }


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_the_stored_type_is_kept(tmp_path, name):
    random_model("gpt2", "CausalLM", n_head=2).to(getattr(torch, name)).save_pretrained(tmp_path)
    converted = starfree.convert(tmp_path, "transformer", tokens="a,b,BOS,-,EOS")
    assert starfree.parse(converted.content(Budget()), "transformer").float_type == name
