"""The settings in a GPT-2's `config.json`. One that starfree cannot follow is refused by name."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError

_ACTIVATIONS = {
    "relu": "relu",
    **dict.fromkeys(("gelu", "gelu_python"), "gelu"),
    **dict.fromkeys(
        ("gelu_new", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_accurate"), "gelu_tanh"
    ),
}
_ALIASES = {
    "hidden_size": "n_embd",
    "max_position_embeddings": "n_positions",
    "num_attention_heads": "n_head",
    "num_hidden_layers": "n_layer",
}
# With any of these, the model computes something else than the GPT-2 of `transformers`.
_UNSUPPORTED = (
    *("add_cross_attention", "is_encoder_decoder", "pruned_heads", "quantization_config"),
    *("auto_map", "sliding_window", "attention_chunk_size", "rope_scaling", "rope_parameters"),
)
_OTHER_MODELS = "export any other model to ONNX, and give the .onnx file"


class Gpt2Config(NamedTuple):
    """The settings that decide what a GPT-2 computes. The defaults are those of `transformers`."""

    vocab_size: int = 50257
    n_positions: int = 1024
    n_embd: int = 768
    n_layer: int = 12
    n_head: int = 12
    n_inner: int | None = None
    activation_function: str = "gelu_new"
    layer_norm_epsilon: float = 1e-5
    scale_attn_weights: bool = True
    scale_attn_by_inverse_layer_idx: bool = False
    tie_word_embeddings: bool = True

    @property
    def activation(self) -> str:
        return _ACTIVATIONS[self.activation_function]

    def scale(self, layer: int) -> float:
        """The factor on the scores, as the very float that `transformers` computes."""
        scale = (self.n_embd // self.n_head) ** -0.5 if self.scale_attn_weights else 1.0
        return float(scale / (layer + 1) if self.scale_attn_by_inverse_layer_idx else scale)


def read_config(content: bytes) -> Gpt2Config:
    try:
        given = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", line=error.lineno, column=error.colno) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from None
    if not isinstance(given, dict):
        raise InputError("this must be a JSON object")
    for key, usual in (("model_type", "gpt2"), ("is_causal", True)):
        if given.get(key, usual) != usual:
            raise _unsupported(key, given[key], _OTHER_MODELS)
    for key in _UNSUPPORTED:
        if given.get(key):
            raise _unsupported(key, given[key], _OTHER_MODELS)
    given |= {name: given[alias] for alias, name in _ALIASES.items() if alias in given}
    config = Gpt2Config(**{key: given[key] for key in Gpt2Config._fields if key in given})
    for key, value in config._asdict().items():
        _check(key, value)
    if config.n_embd % config.n_head:
        raise InputError(f"n_head, {config.n_head}, does not divide n_embd, {config.n_embd}")
    return config


def _check(key: str, value: Any) -> None:
    default = Gpt2Config._field_defaults[key]
    if isinstance(default, str):
        if not isinstance(value, str) or value not in _ACTIVATIONS:
            raise _unsupported(key, value, f"these are: {', '.join(_ACTIVATIONS)}")
    elif isinstance(default, bool):
        if not isinstance(value, bool):
            raise _unsupported(key, value, "it is true or false")
    elif isinstance(default, float):
        if type(value) not in (int, float) or not 0 <= value < input_limits.NUMBER:
            raise _unsupported(key, value, "it is a small number that is not negative")
    elif value is not default:
        least = int(key != "n_layer")
        if type(value) is not int or not least <= value <= input_limits.NUMBER:
            hint = f"it is a whole number from {least} to {input_limits.NUMBER:,}"
            raise _unsupported(key, value, hint)


def _unsupported(key: str, value: object, hint: str) -> InputError:
    return InputError(f"the setting {key} = {json.dumps(value):.60} is not supported", hint)
