"""GPT-2."""

from __future__ import annotations

from starfree.models.importers.huggingface.config import COMMON, Config, Keys
from starfree.models.importers.huggingface.weights import Architecture, Parts, Weights, decoder_ends
from starfree.models.importers.parts import Fused, Layer, Linear, Positions

_KEYS = COMMON | Keys(
    followed={
        "vocab_size": 50257,
        "n_positions": 1024,
        "n_embd": 768,
        "n_layer": 12,
        "n_head": 12,
        "n_inner": None,
        "activation_function": "gelu_new",
        "layer_norm_epsilon": 1e-5,
        "scale_attn_weights": True,
        "scale_attn_by_inverse_layer_idx": False,
        "tie_word_embeddings": True,
        "bos_token_id": 50256,
        "eos_token_id": 50256,
    },
    harmless=(
        *("resid_pdrop", "embd_pdrop", "attn_pdrop", "reorder_and_upcast_attn", "summary_type"),
        *("summary_use_proj", "summary_activation", "summary_proj_to_labels"),
        *("summary_first_dropout", "summary_last_dropout", "n_ctx", "task_specific_params"),
    ),
    refused={},
)
_ALIASES = {
    "hidden_size": "n_embd",
    "max_position_embeddings": "n_positions",
    "num_attention_heads": "n_head",
    "num_hidden_layers": "n_layer",
}


def _parts(config: Config, weights: Weights) -> Parts:
    width, eps = config.size("n_embd"), config.epsilon("layer_norm_epsilon")
    hidden, head_size = config.size("n_inner", 4 * width), config.quotient("n_embd", "n_head")
    scale = head_size**-0.5 if config.flag("scale_attn_weights") else 1.0

    def linear(name: str, rows: int, columns: int) -> Linear:  # GPT-2 stores in × out
        weight = weights.take(f"{name}.weight", columns, rows)
        return Linear(weight.T, weights.take(f"{name}.bias", rows))

    def layer(number: int) -> Layer:
        name = f"h.{number}"
        heads = Fused(
            in_proj=linear(f"{name}.attn.c_attn", 3 * width, width),
            out_proj=linear(f"{name}.attn.c_proj", width, width),
            heads=config.size("n_head"),
            mask="j<=i",
            scale=scale / (number + 1 if config.flag("scale_attn_by_inverse_layer_idx") else 1),
        )
        return Layer(
            [heads],
            up=linear(f"{name}.mlp.c_fc", hidden, width),
            down=linear(f"{name}.mlp.c_proj", width, hidden),
            activation=config.activation("activation_function"),
            attention_norm=weights.norm(f"{name}.ln_1", width, eps),
            ffn_norm=weights.norm(f"{name}.ln_2", width, eps),
            norm_place="before",
        )

    embedding, read_out = decoder_ends(config, weights, "wte.weight", width)
    table = weights.take("wpe.weight", config.size("n_positions"), width)
    return Parts(
        embedding,
        [layer(number) for number in range(config.size("n_layer", least=0))],
        read_out,
        lambda first: [Positions(table, kind="absolute", first=first)],
        final_norm=weights.norm("ln_f", width, eps),
    )


GPT2 = Architecture(_KEYS, "transformer.", r"h\.\d+\.attn\.(masked_)?bias", _parts, _ALIASES)
