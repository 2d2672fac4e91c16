"""GPT-NeoX, which is also Pythia."""

from __future__ import annotations

from starfree.models.graph import Array
from starfree.models.importers.huggingface.config import COMMON, ROTARY, Config, Keys
from starfree.models.importers.huggingface.weights import Architecture, Parts, Weights, decoder_ends
from starfree.models.importers.parts import Fused, Layer, Linear

_KEYS = (COMMON | ROTARY) | Keys(
    followed={
        "vocab_size": 50432,
        "hidden_size": 6144,
        "num_hidden_layers": 44,
        "num_attention_heads": 64,
        "intermediate_size": 24576,
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-5,
        "use_parallel_residual": True,
        "attention_bias": True,
        "rotary_emb_base": 10000.0,
        "rotary_pct": 0.25,
        "tie_word_embeddings": False,
        "bos_token_id": 0,
        "eos_token_id": 2,
        **dict.fromkeys(("rope_theta", "partial_rotary_factor")),
    },
    harmless=("max_position_embeddings",),  # rotary positions go on past it
    refused={"head_dim": None},
)
_BUFFERS = r".*(attention\.(masked_)?bias|rotary_emb\.inv_freq)"


def _parts(config: Config, weights: Weights) -> Parts:
    width, hidden = config.size("hidden_size"), config.size("intermediate_size")
    count, eps = config.size("num_attention_heads"), config.epsilon("layer_norm_eps")
    size, biased = (
        config.quotient("hidden_size", "num_attention_heads"),
        config.flag("attention_bias"),
    )
    for key, other in (("rope_theta", "rotary_emb_base"), ("partial_rotary_factor", "rotary_pct")):
        if config[key] not in (None, config[other]):
            raise config.unsupported(key, f"versions of transformers read either this or {other}")

    def regrouped(name: str, *columns: int) -> Array:
        """Its rows are the query, key and value of one head after another."""
        by_head = weights.take(name, 3 * width, *columns).reshape(count, 3, size, *columns)
        return by_head.swapaxes(0, 1).reshape(3 * width, *columns)

    def layer(name: str) -> Layer:
        fused = f"{name}.attention.query_key_value"
        bias = regrouped(f"{fused}.bias") if biased else None
        heads = Fused(
            in_proj=Linear(regrouped(f"{fused}.weight", width), bias),
            out_proj=weights.linear(f"{name}.attention.dense", width, width, biased),
            heads=count,
            mask="j<=i",
            scale=size**-0.5,
            rotary=config.rotary(size, "rotary_emb_base", "rotary_pct"),
        )
        return Layer(
            [heads],
            up=weights.linear(f"{name}.mlp.dense_h_to_4h", hidden, width),
            down=weights.linear(f"{name}.mlp.dense_4h_to_h", width, hidden),
            activation=config.activation("hidden_act"),
            attention_norm=weights.norm(f"{name}.input_layernorm", width, eps),
            ffn_norm=weights.norm(f"{name}.post_attention_layernorm", width, eps),
            norm_place="before",
            parallel=config.flag("use_parallel_residual"),
        )

    head = "lm_head.weight" if "lm_head.weight" in weights else "embed_out.weight"
    embedding, read_out = decoder_ends(config, weights, "embed_in.weight", width, head)
    layers = [layer(f"layers.{k}") for k in range(config.size("num_hidden_layers", least=0))]
    return Parts(
        embedding, layers, read_out, final_norm=weights.norm("final_layer_norm", width, eps)
    )


GPT_NEOX = Architecture(_KEYS, "gpt_neox.", _BUFFERS, _parts)
