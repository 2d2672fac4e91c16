"""What each tool's output says, in one form, so that any two answers can be compared."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from starfree.fuzz.peers import mona_shortest


class Answer(NamedTuple):
    """Bounds on the length of a shortest difference, or on the states of a minimal DFA."""

    least: int
    most: int


EQUIVALENT = Answer(-1, -1)
DIFFERENT = Answer(0, sys.maxsize)


def exactly(number: int | None) -> Answer:
    return EQUIVALENT if number is None else Answer(number, number)


def agree(answers: Iterable[Answer]) -> bool:
    known = list(answers)
    return all(one.least <= other.most for one in known for other in known)


def of_check(output: str) -> Answer | None:
    result = json.loads(output)
    if result["verdict"] != "refuted":
        return EQUIVALENT if result["verdict"] == "proved" else None
    found = result["counterexample"]
    return exactly(found["length"]) if found.get("shortest", True) else None


def of_gate(output: str) -> Answer | None:
    (check,) = json.loads(output)["checks"]
    return {"passed": EQUIVALENT, "failed": DIFFERENT}.get(check["status"])


def of_info(output: str) -> Answer | None:
    states = json.loads(output)["states"]
    return None if states is None else exactly(states)


def of_mona(output: str) -> Answer:
    length = mona_shortest(output)
    return Answer(0, 1) if length == 1 else exactly(length)  # it has no empty word


def of_abc(output: str) -> Answer | None:
    """ABC does not promise a shortest word, so only its verdict counts."""
    if re.search(r"was asserted in frame|Networks are (?i:not equivalent)", output):
        return DIFFERENT
    if re.search(r"Property proved|Networks are equivalent", output):
        return EQUIVALENT
    if "UNDECIDED" not in output:
        raise ValueError(f"ABC gave no answer: {output[-300:]}")
    return None


def of_spot(output: str) -> Answer:
    """Each leaf of Spot's diagrams is a state. The initial state may be one more."""
    counts = re.findall(r"(?m)^(?:terminal|constant) nodes: (\d+)", output)
    if len(counts) != 2:
        raise ValueError(f"Spot gave no answer: {output[-300:]}")
    leaves = sum(map(int, counts))
    return Answer(leaves, leaves + 1)
