"""A Hugging Face model folder as one string of bytes, so that it travels as any other input."""

from __future__ import annotations

import os
from pathlib import Path

from starfree.core.errors import InputError

CONFIG, WEIGHTS = "config.json", "model.safetensors"

_MAGIC = b"starfree model folder\0"  # as the start of a safetensors file, an impossible size
_INSTEAD = {
    "pytorch_model.bin": "pytorch_model.bin is a pickle, and is never opened: "
    "load the model yourself, and save it again with save_pretrained",
    "model.safetensors.index.json": "the weights are in shards: "
    "save them as one file, with a greater max_shard_size",
}


def holds_model(folder: os.PathLike[str]) -> bool:
    """Whether it has a model's weights, be they in a form that can be read or not."""
    has = {name for name in (CONFIG, WEIGHTS, *_INSTEAD) if os.path.exists(Path(folder, name))}
    return CONFIG in has and len(has) > 1


def require_files(folder: str) -> None:
    for name in (CONFIG, WEIGHTS):
        if not os.path.exists(os.path.join(folder, name)):
            hints = (
                hint for n, hint in _INSTEAD.items() if os.path.exists(os.path.join(folder, n))
            )
            usual = f"a folder is read as a Hugging Face GPT-2, from {CONFIG} and {WEIGHTS}"
            hint = next(hints, usual) if name == WEIGHTS else usual
            raise InputError(f"this folder has no {name}", hint, folder)


def pack(config: bytes, weights: bytes) -> bytes:
    return b"".join([_MAGIC, len(config).to_bytes(8, "little"), config, weights])


def is_packed(content: bytes) -> bool:
    return content.startswith(_MAGIC)


def unpack(content: bytes) -> tuple[bytes, bytes]:
    start = len(_MAGIC) + 8
    end = start + int.from_bytes(content[len(_MAGIC) : start], "little")
    return content[start:end], content[end:]
