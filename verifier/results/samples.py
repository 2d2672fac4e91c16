"""A labelled word, as `sample` and `errors` give it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from starfree.core.words import Word


@dataclass(frozen=True)
class Sample(Word):
    """A word that `sample` drew."""

    accepted: bool
    # After each prefix, from the empty one to the whole word: the symbols that keep it viable, and
    # `EOS` if it is accepted.
    next_symbols: tuple[tuple[str, ...], ...] | None = None
    horizon: int | None = None  # in a counting language: the longest word that made one viable

    def to_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"symbols": list(self.symbols), "accepted": self.accepted}
        if any(self.props):
            found["props"] = list(map(list, self.props))
        if self.next_symbols is not None:
            found["next_symbols"] = list(map(list, self.next_symbols))
        if self.horizon is not None:
            found["horizon"] = self.horizon
        return found
