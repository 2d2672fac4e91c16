"""Llama, and Mistral and Qwen2, which differ from it in their biases and sliding windows."""

from __future__ import annotations

from dataclasses import replace

from starfree.models.importers.huggingface.config import COMMON, ROTARY, Config, Keys
from starfree.models.importers.huggingface.weights import Architecture, Parts, Weights, decoder_ends
from starfree.models.importers.parts import Layer, MultiHead

_KEYS = (COMMON | ROTARY) | Keys(
    followed={
        "vocab_size": 32000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "head_dim": None,
        "hidden_act": "silu",
        "rms_norm_eps": 1e-6,
        "rope_theta": 10000.0,
        "tie_word_embeddings": False,
        "token_classification_bias": True,
    },
    # Rotary positions go on past `max_position_embeddings`.
    harmless=("max_position_embeddings",),
    refused={"partial_rotary_factor": 1},
)
_MARKERS = {"bos_token_id": 1, "eos_token_id": 2}
_LLAMA = {"intermediate_size": 11008, "num_key_value_heads": None, **_MARKERS}
_LLAMA |= {"attention_bias": False, "mlp_bias": False}
_MISTRAL = {
    "intermediate_size": 14336,
    "num_key_value_heads": 8,
    "sliding_window": 4096,
    **_MARKERS,
}
_QWEN2 = {"vocab_size": 151936, "intermediate_size": 22016, "num_key_value_heads": 32}
_QWEN2_WINDOW = {"use_sliding_window": False, "sliding_window": 4096, "max_window_layers": 28}


def _parts(config: Config, weights: Weights, biased: str) -> Parts:
    """`biased` has the first letters of the attention's maps that have a bias, and "m" for MLP."""
    width, hidden = config.size("hidden_size"), config.size("intermediate_size")
    count, eps = config.size("num_attention_heads"), config.epsilon("rms_norm_eps")
    size, groups = (
        config.size("head_dim", width // count),
        config.size("num_key_value_heads", count),
    )

    def layer(name: str) -> Layer:
        query, key, value = (
            weights.linear(f"{name}.self_attn.{part}_proj", heads * size, width, part in biased)
            for part, heads in (("q", count), ("k", groups), ("v", groups))
        )
        heads = MultiHead(
            query=query,
            key=key,
            value=value,
            out=weights.linear(f"{name}.self_attn.o_proj", width, count * size, "o" in biased),
            heads=count,
            mask="j<=i",
            scale=size**-0.5,
            rotary=config.rotary(size, "rope_theta"),
        )
        return Layer(
            [heads],
            gate=weights.linear(f"{name}.mlp.gate_proj", hidden, width, "m" in biased),
            up=weights.linear(f"{name}.mlp.up_proj", hidden, width, "m" in biased),
            down=weights.linear(f"{name}.mlp.down_proj", width, hidden, "m" in biased),
            activation=config.activation("hidden_act"),
            attention_norm=weights.norm(f"{name}.input_layernorm", width, eps, "rms"),
            ffn_norm=weights.norm(f"{name}.post_attention_layernorm", width, eps, "rms"),
            norm_place="before",
        )

    if "score.bias" in weights and not config.flag("token_classification_bias"):
        raise config.unsupported("token_classification_bias", "the file has the tensor score.bias")
    embedding, read_out = decoder_ends(config, weights, "embed_tokens.weight", width)
    layers = [layer(f"layers.{k}") for k in range(config.size("num_hidden_layers", least=0))]
    return Parts(embedding, layers, read_out, final_norm=weights.norm("norm", width, eps, "rms"))


def _llama(config: Config, weights: Weights) -> Parts:
    biased = "qkvo" * config.flag("attention_bias") + "m" * config.flag("mlp_bias")
    return _parts(config, weights, biased)


def _mistral(config: Config, weights: Weights) -> Parts:
    """A window hides nothing on a word that fits in it, and longer words get no verdict."""
    window = None if config["sliding_window"] is None else config.size("sliding_window")
    return replace(_parts(config, weights, ""), context=window)


def _qwen2(config: Config, weights: Weights) -> Parts:
    count, kinds = config.size("num_hidden_layers", least=0), config["layer_types"]
    windowed = config.flag("use_sliding_window") and config["sliding_window"] is not None
    allowed = ["full_attention", *["sliding_attention"] * windowed]
    if kinds is None:
        windowed = windowed and config.size("max_window_layers", least=0) < count
    elif isinstance(kinds, list) and all(kind in allowed for kind in kinds):
        windowed = "sliding_attention" in kinds
    else:
        raise config.unsupported("layer_types", f"each is {' or '.join(allowed)}")
    window = config.size("sliding_window") if windowed else None
    return replace(_parts(config, weights, "qkv"), context=window)


_BUFFERS = r".*rotary_emb\.inv_freq"
LLAMA = Architecture(_KEYS | Keys(_LLAMA, ("pretraining_tp",), {}), "model.", _BUFFERS, _llama)
MISTRAL = Architecture(_KEYS | Keys(_MISTRAL, (), {}), "model.", _BUFFERS, _mistral)
_QWEN2_KEYS = Keys({**_QWEN2, **_QWEN2_WINDOW, "layer_types": None}, (), {})
QWEN2 = Architecture(_KEYS | _QWEN2_KEYS, "model.", _BUFFERS, _qwen2)
