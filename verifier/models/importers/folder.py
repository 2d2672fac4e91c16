"""A Hugging Face model folder as one string of bytes, so that it travels as any other input."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from starfree.core.errors import InputError

CONFIG, TOKENIZER = "config.json", "tokenizer.json"
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"

_ADAPTER = "adapter_config.json"
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_MAGIC = b"starfree model folder\0"  # as the start of a safetensors file, an impossible size
_NAMED = b"\xff" * 8  # after the magic, in place of the size of config.json: the files have names


def holds_model(folder: os.PathLike[str]) -> bool:
    """Whether it has a model's weights, be they in a form that can be read or not."""
    names = CONFIG, WEIGHTS, INDEX, *_PICKLES
    has = {name for name in names if os.path.exists(os.path.join(folder, name))}
    return CONFIG in has and len(has) > 1


def main_files(folder: str) -> list[str]:
    """The files that `transformers` would load, other than the shards that an index names."""

    def has(name: str) -> bool:
        return os.path.lexists(os.path.join(folder, name))

    if has(_ADAPTER):
        hint = "merge it into the weights with merge_and_unload(), and save that in a new folder"
        raise InputError(f"this folder has an adapter, {_ADAPTER}", hint, folder)
    weights = INDEX if has(INDEX) and not has(WEIGHTS) else WEIGHTS
    for name in (CONFIG, weights):
        if has(name):
            continue
        hint = f"a folder is read as a Hugging Face model, from {CONFIG} and {WEIGHTS}"
        if name == WEIGHTS and any(map(has, _PICKLES)):
            hint = (
                "pytorch_model.bin is a pickle, and is never opened: "
                "load the model yourself, and save it again with save_pretrained"
            )
        raise InputError(f"this folder has no {name}", hint, folder)
    return [CONFIG, weights, *[TOKENIZER] * has(TOKENIZER)]


def shards(index: bytes) -> list[str]:
    """The files that an index names. All lie in its own folder."""
    places = json_object(index).get("weight_map")
    if not isinstance(places, dict) or not places:
        raise InputError("this has no weight_map")
    for name in places.values():
        if not isinstance(name, str) or name != os.path.basename(name):
            raise InputError(f"the shard {name!r:.60} is not a file of this folder")
        if not name.endswith(".safetensors"):
            raise InputError(f"the shard {name!r:.60} is not a .safetensors file")
    return sorted(set(places.values()))


def json_object(content: bytes) -> dict[str, Any]:
    try:
        given = json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON: {error.msg}", line=error.lineno, column=error.colno) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"not JSON: {error}") from None
    if not isinstance(given, dict):
        raise InputError("this must be a JSON object")
    return given


def pack(files: Mapping[str, bytes]) -> bytes:
    """Each part follows its size. The two files that most folders consist of need no names."""
    if files.keys() == {CONFIG, WEIGHTS}:
        return b"".join([_MAGIC, *_sized(files[CONFIG]), files[WEIGHTS]])
    parts = (part for name, content in files.items() for part in (os.fsencode(name), content))
    return b"".join([_MAGIC, _NAMED, *(piece for part in parts for piece in _sized(part))])


def _sized(part: bytes) -> tuple[bytes, bytes]:
    return len(part).to_bytes(8, "little"), part


def is_packed(content: bytes) -> bool:
    return content.startswith(_MAGIC)


def unpack(content: bytes) -> dict[str, bytes]:
    def part(start: int) -> tuple[bytes, int]:
        end = start + 8 + int.from_bytes(content[start : start + 8], "little")
        return content[start + 8 : end], end

    if not content.startswith(_MAGIC + _NAMED):
        config, end = part(len(_MAGIC))
        return {CONFIG: config, WEIGHTS: content[end:]}
    files, end = {}, len(_MAGIC + _NAMED)
    while end < len(content):
        name, end = part(end)
        if not name:
            raise InputError("this packed folder is damaged")
        files[os.fsdecode(name)], end = part(end)
    return files
