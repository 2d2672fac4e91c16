"""Where a part of a JSON text is. `json` keeps no positions, so an error looks its own up."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TypeAlias

from starfree.core.names import QUOTED
from starfree.runtime.budget import Budget

Path: TypeAlias = tuple[str | int, ...]  # the keys and indices that lead to a value

_TOKEN = re.compile(rf'({QUOTED})\s*+:|{QUOTED}|[\[\]{{}},]|[^\s\[\]{{}},"]++')
_DEEPEST = 4  # one in a list of a transition's targets


def _places(text: str, budget: Budget) -> Iterator[tuple[Path, bool, int]]:
    """The path and offset of each key and value, and whether it is a key."""
    path: list[str | int] = []
    for token in _TOKEN.finditer(text):
        budget.tick()
        if token[0] in ("]", "}"):
            path.pop()
        elif token[0] == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else ""
        else:
            if token[1]:
                path[-1] = json.loads(token[1])
            if len(path) <= _DEEPEST:
                yield tuple(path), bool(token[1]), token.start()
            if token[0] in ("[", "{"):
                path.append(0 if token[0] == "[" else "")


def offset_of(path: Path, key: bool, text: str, budget: Budget) -> int:
    """The offset of the value at the path or, with `key`, of its key."""
    return next(place[2] for place in _places(text, budget) if place[:2] == (path, key))


def repeated_key(text: str, budget: Budget) -> int | None:
    """The offset of the first key that its object already has."""
    seen: set[Path] = set()
    for path, key, offset in _places(text, budget):
        if key:
            if path in seen:
                return offset
            seen.add(path)
    return None
