"""Writes output files, so that each is either whole or left as it was."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import cast

from starfree.core.errors import InputError
from starfree.inputs.raw import STANDARD_INPUT, Path, RawInput, cause_of, path_name
from starfree.languages.spec import Spec


def require_not_input(output: str, inputs: Iterable[object]) -> None:
    for given in inputs:
        path = given.name if isinstance(given, Spec) else given
        if isinstance(given, RawInput) and given.name == STANDARD_INPUT:
            path = 0  # which the shell may have redirected from a file
        with suppress(OSError, ValueError):
            is_file = isinstance(path, int | str | os.PathLike) and os.path.isfile(path)
            if is_file and os.path.samefile(output, cast("int | Path", path)):
                raise InputError("this is an input, and will not be written over", path=output)


def require_separate(outputs: Sequence[str], inputs: Sequence[object]) -> None:
    """No output is an input, or another output."""
    for output in outputs:
        require_not_input(output, inputs)
    with suppress(ValueError):  # a name with a null character is refused when it is written
        if len(set(map(os.path.realpath, outputs))) < len(outputs):
            raise InputError("this would be written more than once", path=outputs[-1])


def temporary_name() -> str:
    return f".starfree-{os.urandom(8).hex()}"


def remove_temporary(path: str, temporary: str) -> None:
    """Remove what `write_file` leaves if its process is killed."""
    with suppress(OSError, ValueError):
        os.remove(os.path.join(os.path.dirname(os.path.realpath(path)), temporary))


def write_file(path: Path, content: bytes, temporary: str | None = None) -> None:
    """The content goes to a file named `temporary` in the same folder, which is then renamed."""
    name = path_name(path)
    try:
        if os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device
            with open(name, "wb") as file:
                file.write(content)
        else:
            _replace(os.path.realpath(name), content, temporary or temporary_name())
    except (OSError, ValueError) as error:
        folder = os.path.dirname(name)
        hint = f"make the folder {folder} first" if folder and not os.path.exists(folder) else None
        raise InputError(f"cannot be written: {cause_of(error)}", hint, name) from None


def _replace(target: str, content: bytes, name: str) -> None:
    if os.path.exists(target) and not os.access(target, os.W_OK):  # a rename would not ask
        raise PermissionError("the file is read-only")
    temporary = os.path.join(os.path.dirname(target), name)
    try:
        with open(temporary, "xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(temporary, os.stat(target).st_mode)
        os.replace(temporary, target)
    finally:
        remove_temporary(target, name)
