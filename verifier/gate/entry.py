"""One check of a manifest, with its pattern expanded."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from starfree.api.targets import Target
from starfree.core.options import SAMPLES, SECOND_CERTIFICATE, Options
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import RawInput

# Never a string: a file that is named like KIND:TEXT must not be taken for text.
Given: TypeAlias = Path | RawInput


def compiled_name(target: Target) -> str:
    return f"compiled{INPUT_KINDS[target.kind][0]}"


class ErrorLimit(NamedTuple):
    """What `query = "errors"` asks. Only the rigorous bounds are held against the rate."""

    max_error_rate: float = 0  # the share of the words of each length that may be wrong
    samples: int = SAMPLES
    seed: int = 0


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
    error_limit: ErrorLimit | None = None

    @property
    def files(self) -> list[Path]:
        return [given for given in (*self.inputs, self.options.assume) if isinstance(given, Path)]

    @property
    def outputs(self) -> list[str]:
        """The files that it may write."""
        if self.compile is None or (certificate := self.options.certificate) is None:
            return self.options.outputs
        more = (SECOND_CERTIFICATE, f".{compiled_name(self.compile)}")
        return [*self.options.outputs, *(certificate + ending for ending in more)]
