"""A model that tracr has compiled as a transformer, checked against its own `apply`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from starfree.core.errors import InputError
from starfree.models.format.layout import FORMAT
from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble
from starfree.models.graph import Array
from starfree.models.importers.answers import Numbers, Tolerance
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget
from starfree.tracr.values import OUTPUT, RaspVocabulary, labels, symbol

# JAX compiles its operations anew for each length, so all samples have the greatest.
_SAMPLES = 8
# `apply` runs in float32, where the steps of a high `mlp_exactness` lose many digits.
_TOLERANCE = 0.02


def inputs_of(compiled: Any) -> tuple[RaspVocabulary, int]:
    """The vocabulary and the `max_seq_len` that the model was compiled for."""
    if not all(
        getattr(compiled, part, None) for part in ("params", "input_encoder", "output_encoder")
    ):
        message = f"this needs a model from compile_rasp_to_model, not {type(compiled).__name__}"
        raise InputError(message)
    encoder = compiled.input_encoder
    vocab = (t for t in encoder.encoding_map if t not in (encoder.bos_token, encoder.pad_token))
    return RaspVocabulary(vocab), len(_parameter(compiled, "pos_embed", "embeddings")) - 1


def applied(compiled: Any, tokens: list[Any]) -> list[Any]:
    return list(compiled.apply([compiled.input_encoder.bos_token, *tokens]).decoded[1:])


def imported(compiled: Any, budget: Budget) -> Transformer:
    (symbols, longest), config = inputs_of(compiled), compiled.model_config
    if config.layer_norm or getattr(config.activation_function, "__name__", None) != "relu":
        raise InputError(
            "tracr compiles to ReLU without layer norm, and this model has been changed"
        )
    encoder, values = compiled.input_encoder, getattr(compiled.output_encoder, "encoding_map", None)
    special = {encoder.bos_token: "BOS", encoder.pad_token: None}
    head = {"mask": "j<=i" if config.causal else "1", "attention": "softmax"}
    heads = [{**head, "scale": 1 / math.sqrt(config.key_size)}] * config.num_heads
    entry = {
        "format": FORMAT,
        "alphabet": symbols.names,
        "rows": [special.get(token, symbol(token)) for token in _in_order(encoder.encoding_map)],
        "bos": True,
        "accept": ">0",
        "layers": [{"heads": heads}] * config.num_layers,
        "positions": [{"kind": "absolute", "first": 0}],
        "outputs": [
            OUTPUT if values is None else {"name": OUTPUT, "values": labels(_in_order(values))}
        ],
    }
    model = assemble("<tracr>", read_layout(entry), _tensors(compiled))
    _require_agreement(model, compiled, symbols, longest, budget)
    return model


def _in_order(numbers: dict[Any, int]) -> list[Any]:
    return sorted(numbers, key=numbers.__getitem__)


def _parameter(compiled: Any, module: str, name: str) -> Array:
    """In the type that JAX computes with, which is not float64 unless that has been enabled."""
    import jax.numpy

    try:
        array = np.asarray(jax.numpy.asarray(compiled.params[module][name]))
    except KeyError:
        raise InputError(f"compiled.params has no {name} for {module}") from None
    if array.dtype.name in ("float16", "bfloat16"):
        message = f"{module} is held in {array.dtype.name}, and no bound covers half precision"
        raise InputError(message, "convert compiled.params to float32")
    return array if array.dtype == np.float64 else array.astype(np.float32)


def _tensors(compiled: Any) -> dict[str, Array]:
    """Haiku's weights are in × out, with the heads side by side."""
    config = compiled.model_config
    tensors = {
        "embedding.weight": _parameter(compiled, "token_embed", "embeddings"),
        "positions.0.weight": _parameter(compiled, "pos_embed", "embeddings"),
    }

    def add(ours: list[str], theirs: str, axis: int = 0) -> None:
        """One of Haiku's maps, cut into equal parts along its outputs (0) or its inputs (1)."""
        weight, bias = (_parameter(compiled, f"transformer/{theirs}", name) for name in "wb")
        biases = [bias] if axis else np.array_split(bias, len(ours))
        weights = np.array_split(weight.T, len(ours), axis)
        tensors.update(zip((f"{name}.weight" for name in ours), weights, strict=True))
        tensors.update(zip((f"{name}.bias" for name in ours), biases, strict=False))

    for k in range(config.num_layers):
        heads = [f"layers.{k}.heads.{number}" for number in range(config.num_heads)]
        for part in ("query", "key", "value"):
            add([f"{head}.{part}" for head in heads], f"layer_{k}/attn/{part}")
        add([f"{head}.out" for head in heads], f"layer_{k}/attn/linear", axis=1)
        add([f"layers.{k}.ffn.up"], f"layer_{k}/mlp/linear_1")
        add([f"layers.{k}.ffn.down"], f"layer_{k}/mlp/linear_2")
    return tensors | {
        "output.weight": _unembedding(compiled, tensors["embedding.weight"].shape[-1])
    }


def _unembedding(compiled: Any, width: int) -> Array:
    """It is no parameter, so it is read off from what it does to each coordinate."""
    import haiku

    def unembed(x: Array) -> Any:
        return compiled.get_compiled_model().unembed(x, use_unembed_argmax=False)

    columns = haiku.transform(unembed).apply({}, None, np.eye(width))
    return np.asarray(columns, np.float32).reshape(width, -1).T


def _require_agreement(
    model: Transformer, compiled: Any, symbols: RaspVocabulary, longest: int, budget: Budget
) -> None:
    for word in dict.fromkeys(symbols.samples([longest] * _SAMPLES)):
        budget.check()
        tokens = symbols.tokens(word)
        run = compiled.apply([compiled.input_encoder.bos_token, *tokens])
        logits = np.asarray(run.transformer_output)[0, 1:] @ model.tensors["output.weight"].T
        allowed = _TOLERANCE * (1 + np.abs(logits).max())
        # Where RASP gives None, all logits are 0 but for rounding. So near ties are no fault here.
        tolerance = Tolerance(allowed, scale=1, at_near_ties=1)
        difference = Numbers(False, logits).difference(model, word, tolerance)
        decoded, best = np.asarray(run.unembedded)[0, 1:], logits.max(1)
        chosen = logits[np.arange(longest), decoded] if model.categorical_output else decoded
        if difference or not (np.abs(chosen - best) <= allowed).all():
            detail = difference or "it does not decode its own logits"
            message = f"on {tokens} the model's apply differs from its weights: {detail}"
            hint = "either `forward` has been changed, or mlp_exactness is too high for float32"
            raise InputError(message, hint)
