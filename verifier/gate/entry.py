"""One check of a manifest, with its pattern expanded."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from starfree.api.targets import Target
from starfree.core.options import Options
from starfree.inputs.raw import RawInput

# Never a string: a file that is named like KIND:TEXT must not be taken for text.
Given: TypeAlias = Path | RawInput


@dataclass(frozen=True)
class Entry:
    name: str
    line: int  # of the manifest
    query: str
    inputs: tuple[Given, ...]
    compile: Target | None  # what the only input is converted to, and compared with
    expect: str
    word: str | None
    options: Options

    @property
    def files(self) -> list[Path]:
        return [given for given in (*self.inputs, self.options.assume) if isinstance(given, Path)]
