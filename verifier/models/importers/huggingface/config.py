"""The settings in a `config.json`. Each is followed, known to be harmless, or refused by name."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from starfree.core import input_limits
from starfree.core.errors import InputError
from starfree.models.importers.huggingface.tokenizer import SpecialIds
from starfree.models.importers.parts import Rotary

OTHER_MODELS = "export any other model to ONNX, and give the .onnx file"
ACTIVATIONS = {
    "relu": "relu",
    **dict.fromkeys(("silu", "swish"), "silu"),
    **dict.fromkeys(("gelu", "gelu_python"), "gelu"),
    **dict.fromkeys(
        ("gelu_new", "gelu_pytorch_tanh", "gelu_python_tanh", "gelu_accurate"), "gelu_tanh"
    ),
}
# The last version of `transformers` whose settings were gone through. It ignores any key that is
# not named here or by an architecture. A later one may not.
_EXAMINED = (5, 27)


class Keys(NamedTuple):
    """What is done with the keys of one config class."""

    followed: Mapping[str, object]  # with their defaults in `transformers`
    harmless: Collection[str]  # they concern training, speed or another head
    refused: Mapping[str, object]  # with the one value that is allowed beside null, false and {}

    def __or__(self, other: Keys) -> Keys:
        """The other's use of a key takes the place of this one's."""
        named = {*other.followed, *other.harmless}
        refused = {key: value for key, value in self.refused.items() if key not in named}
        followed, harmless = {**self.followed, **other.followed}, {*self.harmless, *other.harmless}
        return Keys(followed, harmless, refused | {**other.refused})


COMMON = Keys(
    followed=dict.fromkeys(
        (
            *("model_type", "architectures", "transformers_version", "dtype", "torch_dtype"),
            *("id2label", "problem_type", "is_causal"),
            *("bos_token_id", "eos_token_id", "pad_token_id"),
        )
    ),
    harmless=(
        *("_name_or_path", "label2id", "num_labels", "initializer_range", "use_cache"),
        *("output_hidden_states", "output_attentions", "return_dict", "chunk_size_feed_forward"),
        *("attention_dropout", "hidden_dropout", "classifier_dropout", "is_decoder"),
    ),
    refused={
        **dict.fromkeys(("add_cross_attention", "is_encoder_decoder", "pruned_heads", "auto_map")),
        **dict.fromkeys(("quantization_config", "fusion_config", "per_layer_config")),
        **dict.fromkeys(("sliding_window", "attention_chunk_size", "layer_types")),
        **dict.fromkeys(("rope_scaling", "rope_parameters")),
        "transformers_weights": "model.safetensors",
    },
)
ROTARY = Keys({"rope_parameters": None, "rope_scaling": None}, (), {})


class Config:
    """Gives each followed setting, or its default, once its value has been checked."""

    def __init__(self, given: Mapping[str, Any], keys: Keys, path: str) -> None:
        self._given, self._keys, self._path = given, keys, path
        for key, allowed in keys.refused.items():
            if given.get(key) and given[key] != allowed:
                raise self.unsupported(key, OTHER_MODELS)
        version = re.findall(r"\d{1,9}", str(given.get("transformers_version")))
        if tuple(map(int, version[:2])) > _EXAMINED:
            for key in sorted(given.keys() - {*keys.followed, *keys.harmless, *keys.refused}):
                hint = "starfree does not know it; remove it, if it does not change the logits"
                raise self.unsupported(key, hint)

    def __getitem__(self, key: str) -> Any:
        return self._given.get(key, self._keys.followed[key])

    def unsupported(self, key: str, hint: str) -> InputError:
        value = json.dumps(self._given.get(key, self._keys.followed.get(key)))
        return InputError(f"the setting {key} = {value:.60} is not supported", hint, self._path)

    def size(self, key: str, otherwise: int | None = None, least: int = 1) -> int:
        """`otherwise` is what null stands for."""
        value = otherwise if self[key] is None else self[key]
        if type(value) is not int or not least <= value < 2**31:
            raise self.unsupported(key, f"it is a whole number, {least} or more")
        return value

    def quotient(self, total: str, count: str) -> int:
        if self.size(total) % self.size(count):
            message = f"{count}, {self[count]}, does not divide {total}, {self[total]}"
            raise InputError(message, path=self._path)
        return self.size(total) // self.size(count)

    def flag(self, key: str) -> bool:
        if not isinstance(value := self[key], bool):
            raise self.unsupported(key, "it is true or false")
        return value

    def epsilon(self, key: str) -> float:
        if type(value := self[key]) not in (int, float) or not 0 <= value < input_limits.NUMBER:
            raise self.unsupported(key, "it is a small number that is not negative")
        return float(value)

    def activation(self, key: str) -> str:
        if not isinstance(value := self[key], str) or value not in ACTIVATIONS:
            raise self.unsupported(key, f"these are: {', '.join(ACTIVATIONS)}")
        return ACTIVATIONS[value]

    def rotary(self, head_size: int, base_key: str, share_key: str | None = None) -> Rotary:
        """The two keys are the older places of the base, and of the share that is rotated."""
        key = "rope_scaling" if self["rope_scaling"] else "rope_parameters"
        if not isinstance(given := self[key] or {}, dict):
            raise self.unsupported(key, "it is an object")
        base = given.get("rope_theta", self[base_key])
        share = given.get("partial_rotary_factor", self[share_key] if share_key else 1)
        known = {"rope_type", "type", "rope_theta", "partial_rotary_factor"}
        if (
            given.get("rope_type", given.get("type", "default")) != "default"
            or given.keys() - known
        ):
            raise self.unsupported(key, f"scaled rotary positions are not; {OTHER_MODELS}")
        if type(base) not in (int, float) or not 1 <= base < 2**100:
            raise self.unsupported(
                key if "rope_theta" in given else base_key, "the base is 1 or more"
            )
        if type(share) not in (int, float) or not (0 < share <= 1 if share_key else share == 1):
            raise self.unsupported(key if given else share_key or key, "that share is not rotated")
        return Rotary.from_base(int(head_size * share), base, pairs="halves")

    def special_ids(self, count: int) -> SpecialIds:
        """An id outside the vocabulary means nothing."""

        def ids(key: str) -> tuple[int, ...]:
            value = self[key]
            given = value if isinstance(value, list) and key == "eos_token_id" else [value]
            if not all(k is None or type(k) is int for k in given):
                raise self.unsupported(key, "it is a whole number, or null")
            return tuple(dict.fromkeys(k for k in given if k is not None and 0 <= k < count))

        bos, pad = (next(iter(ids(key)), None) for key in ("bos_token_id", "pad_token_id"))
        return SpecialIds(bos, ids("eos_token_id"), pad)

    def labels(self, count: int) -> list[str]:
        """The names of a classifier's classes."""
        if count > 1 and self["problem_type"] not in (None, "single_label_classification"):
            raise self.unsupported("problem_type", "its outputs must be classes, or be one")
        given = self["id2label"] or {str(k): f"LABEL_{k}" for k in range(count)}
        labels = [given.get(str(k)) for k in range(count)] if isinstance(given, dict) else []
        named = [label for label in labels if isinstance(label, str)]
        if count > 2 and not len(set(named)) == len(given) == count:
            raise self.unsupported("id2label", f"it gives each of {count} classes its own name")
        return named

    def names_class(self, ending: str) -> bool:
        return f"{ending}'" in repr(self["architectures"])
