"""BERT, on one sentence: every token has the type 0."""

from __future__ import annotations

from starfree.models.importers.huggingface.config import COMMON, Config, Keys
from starfree.models.importers.huggingface.weights import Architecture, Parts, ReadOut, Weights
from starfree.models.importers.parts import Layer, Linear, MultiHead, Positions

_KEYS = COMMON | Keys(
    followed={
        "vocab_size": 30522,
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "num_attention_heads": 12,
        "intermediate_size": 3072,
        "hidden_act": "gelu",
        "max_position_embeddings": 512,
        "type_vocab_size": 2,
        "layer_norm_eps": 1e-12,
        "is_decoder": False,
        "tie_word_embeddings": True,
        "pad_token_id": 0,
    },
    harmless=("hidden_dropout_prob", "attention_probs_dropout_prob", "gradient_checkpointing"),
    refused={"position_embedding_type": "absolute", "embedding_size": None},
)
_WORDS, _HEAD = "embeddings.word_embeddings.weight", "cls.predictions"


def _parts(config: Config, weights: Weights) -> Parts:
    width, hidden = config.size("hidden_size"), config.size("intermediate_size")
    size, eps = (
        config.quotient("hidden_size", "num_attention_heads"),
        config.epsilon("layer_norm_eps"),
    )

    def layer(name: str) -> Layer:
        heads = MultiHead(
            query=weights.linear(f"{name}.attention.self.query", width, width),
            key=weights.linear(f"{name}.attention.self.key", width, width),
            value=weights.linear(f"{name}.attention.self.value", width, width),
            out=weights.linear(f"{name}.attention.output.dense", width, width),
            heads=width // size,
            mask="j<=i" if config.flag("is_decoder") else "1",
            scale=size**-0.5,
        )
        return Layer(
            [heads],
            up=weights.linear(f"{name}.intermediate.dense", hidden, width),
            down=weights.linear(f"{name}.output.dense", width, hidden),
            activation=config.activation("hidden_act"),
            attention_norm=weights.norm(f"{name}.attention.output.LayerNorm", width, eps),
            ffn_norm=weights.norm(f"{name}.output.LayerNorm", width, eps),
            norm_place="after",
        )

    places, types = (
        weights.take(f"embeddings.{name}_embeddings.weight", config.size(key), width)
        for name, key in (
            ("position", "max_position_embeddings"),
            ("token_type", "type_vocab_size"),
        )
    )
    classifies = "classifier.weight" in weights
    return Parts(
        weights.tied(_WORDS, f"{_HEAD}.decoder.weight", config, config.size("vocab_size"), width),
        [layer(f"encoder.layer.{k}") for k in range(config.size("num_hidden_layers", least=0))],
        (_classifier if classifies else _language_head)(config, weights, width),
        lambda first: [
            Positions(places, kind="absolute", first=first),
            Positions(types[:1], kind="periodic", first=first),
        ],
        embedding_norm=weights.norm("embeddings.LayerNorm", width, eps),
    )


def _classifier(config: Config, weights: Weights, width: int) -> ReadOut:
    """Older files keep a pooler that a classifier of tokens does not use, so the class decides."""
    output = weights.linear("classifier", None, width)
    if config.names_class("ForSequenceClassification"):
        pooler = weights.linear("pooler.dense", width, width)
        return ReadOut(output, False, "first", {"hidden": pooler, "hidden_activation": "tanh"})
    if "pooler.dense.weight" in weights and not config.names_class("ForTokenClassification"):
        hint = "it names BertForSequenceClassification or BertForTokenClassification"
        raise config.unsupported("architectures", hint)
    weights.ignore("pooler.")
    return ReadOut(output, False, None)


def _language_head(config: Config, weights: Weights, width: int) -> ReadOut:
    count, eps = config.size("vocab_size"), config.epsilon("layer_norm_eps")
    hidden = {
        "hidden": weights.linear(f"{_HEAD}.transform.dense", width, width),
        "hidden_activation": config.activation("hidden_act"),
        "hidden_norm": weights.norm(f"{_HEAD}.transform.LayerNorm", width, eps),
    }
    bias = f"{_HEAD}.decoder.bias" if f"{_HEAD}.decoder.bias" in weights else f"{_HEAD}.bias"
    output = Linear(
        weights.tied(f"{_HEAD}.decoder.weight", _WORDS, config, count, width),
        weights.tied(bias, f"{_HEAD}.bias", config, count),
    )
    weights.ignore("pooler.", "cls.seq_relationship.", f"{_HEAD}.bias")
    return ReadOut(output, True, "last" if config.flag("is_decoder") else None, hidden)


BERT = Architecture(_KEYS, "bert.", r"embeddings\.(position|token_type)_ids", _parts)
