"""How a model was read, as a result states it."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

_PLACES = {
    "first": "at the first position",
    "last": "at the last position",
    "mean": "from the mean over all positions",
    "word": "once for the whole word",
}
_THRESHOLDS = {">0": "above 0", ">=0": "0 or more", ">1/2": "above 1/2"}


@dataclass(frozen=True)
class Reading:
    """What goes in around the word, where the output is taken, and how that becomes an answer."""

    tokens: tuple[str, ...]  # by id: a symbol, "BOS", "EOS", "BOS+EOS", or "id N" if it is unused
    bos: bool  # whether BOS is put before the word
    eos: bool  # whether EOS is put after it
    at: str  # a key of _PLACES
    outputs: str  # "one", "classes", or "tokens" if there is one for each token
    accept: str | None  # a key of _THRESHOLDS, or None if the model accepts and rejects nothing

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"tokens": list(self.tokens)}

    def __str__(self) -> str:
        given = " ".join(["BOS"] * self.bos + ["word"] + ["EOS"] * self.eos)
        return f"gets [{given}], is read {_PLACES.get(self.at, self.at)}, and {self._answer()}"

    def _answer(self) -> str:
        if self.outputs == "classes":
            two = "accepts if the second class is greater"
            return two if self.accept else "answers with its greatest class"
        if self.accept is None:
            return "has an output for each token, but accepts nothing"
        output = "the output of EOS" if self.outputs == "tokens" else "its output"
        return f"accepts if {output} is {_THRESHOLDS.get(self.accept, self.accept)}"
