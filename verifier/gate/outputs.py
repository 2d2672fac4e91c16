"""The guard on the files that a run of the gate writes."""

from __future__ import annotations

import os
from collections.abc import Sequence

from starfree.core.errors import InputError
from starfree.gate.entry import Entry
from starfree.inputs.raw import Path


def require_safe_outputs(manifest: str, entries: Sequence[Entry], junit: str | None) -> None:
    """No output is an input of any check, even a missing one, and none is written twice."""
    outputs = [*(output for entry in entries for output in entry.outputs), junit]
    inputs = {_identity(manifest), *(_identity(path) for entry in entries for path in entry.files)}
    taken = set()
    for output in (output for output in outputs if output is not None):
        identity = _identity(output)
        if identity in inputs:
            raise InputError("this is an input, and will not be written over", path=output)
        if identity in taken:
            hint = "give each check its own emit and certificate, or put {stem} in them"
            raise InputError("this would be written more than once", hint, output)
        taken.add(identity)


def _identity(path: Path) -> tuple[int, int] | str:
    try:
        facts = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return facts.st_dev, facts.st_ino
