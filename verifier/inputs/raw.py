"""Gets the content of an input from a file, a stream or `KIND:TEXT`, without parsing it."""

from __future__ import annotations

import io
import os
import select
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, TypeAlias

from starfree.core import input_limits
from starfree.core.errors import InputError, located, suggestion
from starfree.inputs.kinds import BINARY_KINDS, INPUT_FORMS, INPUT_KINDS, kind_of, require_kind

Path: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "<stdin>"


@dataclass(frozen=True)
class RawInput:
    """The content of an input, not yet parsed."""

    kind: str
    name: str
    content: str | bytes


def fetch(given: RawInput | Path) -> RawInput:
    if isinstance(given, RawInput):
        return given
    return _inline(given) or read_file(given)


def _inline(given: Path) -> RawInput | None:
    """The input, if it is given as KIND:TEXT."""
    kind, colon, text = given.partition(":") if isinstance(given, str) else ("", "", "")
    return RawInput(kind, f"<{kind}>", text) if colon and kind in INPUT_KINDS else None


def read_file(path: Path) -> RawInput:
    """The content of a file, whose name gives its kind, or of a model's folder."""
    name = path_name(path)
    if kind_of(name) is None and os.path.isdir(name):
        return RawInput("transformer", name, _packed(name))
    if not os.path.lexists(name):
        if inline := _inline(name):
            hint = f'a text is read by starfree.parse(text, "{inline.kind}")'
            raise InputError("there is no such file", hint, name[:200])
        if not os.path.splitext(name)[1]:  # a mistyped folder, or a text without its kind
            hint = _similar(name.rstrip("/")) or INPUT_FORMS
            raise InputError("there is no such file or folder", hint, name[:200] or '""')
    kind = require_kind(name)
    content = _content(name, kind)
    if kind == "onnx":
        from starfree.models.blackbox.onnx_graph import self_contained

        with located(name):
            content = self_contained(content, os.path.dirname(name))
    return RawInput(kind, name, content)


def _packed(name: str) -> bytes:
    from starfree.models.importers import folder

    paths = {file: os.path.join(name, file) for file in folder.main_files(name)}
    if index := paths.get(folder.INDEX):
        with located(index):
            shards = folder.shards(_content(index, require_kind(index)))
        paths |= {file: os.path.join(name, file) for file in shards}
    _require_size(sum(map(os.path.getsize, filter(os.path.isfile, paths.values()))), name)
    return folder.pack({file: _content(path, require_kind(path)) for file, path in paths.items()})


def _require_size(size: int, name: str) -> None:
    if size > (limit := input_limits.WEIGHT_BYTES):
        raise InputError(f"the limit for weights is {limit >> 20} MiB", path=name)


def _content(name: str, kind: str) -> bytes:
    try:
        with open(name, "rb") as file:
            return read_stream(file, kind, name)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {cause_of(error)}", _similar(name), name) from None


def read_stream(stream: BinaryIO, kind: str, name: str) -> bytes:
    """Enough of a stream to read it, or to see that it is past the limit."""
    limit = input_limits.WEIGHT_BYTES if kind in BINARY_KINDS else input_limits.TEXT_BYTES
    if kind in BINARY_KINDS:
        _require_size(size := os.fstat(stream.fileno()).st_size, name)
        if size:  # a regular file, which is best read without a copy
            return stream.read(size)
    content = io.BytesIO()
    # In blocks, since `read` allocates all that it may return.
    while content.tell() <= limit and (block := stream.read(2**20)) != b"":
        if block:
            content.write(block)
        else:  # a non-blocking pipe that is empty has not ended
            select.select([stream], [], [])
    return content.getvalue()


def path_name(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        hint = "starfree.blackbox makes an input of a function, and starfree.torch of a module"
        message = f"expected an input or a path, not a {type(path).__name__}"
        raise InputError(message, hint if callable(path) else None)
    return os.fsdecode(path)


def cause_of(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()


def _similar(name: str) -> str | None:
    with suppress(OSError, ValueError):
        if not os.path.exists(name):
            return suggestion(os.path.basename(name), os.listdir(os.path.dirname(name) or "."))
    return None
