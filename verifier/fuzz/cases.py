"""One question and the ways to answer it, as files that need no generator to be run again."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from starfree.core.errors import InputError
from starfree.core.options import EQUIVALENCE, Options
from starfree.core.words import Word, read_word
from starfree.fuzz.switches import random_switches, settings_of
from starfree.inputs.kinds import INPUT_KINDS
from starfree.inputs.raw import RawInput, fetch
from starfree.inputs.writing import write_file

_INDEX = "case.json"
_ROLES = {"equiv": ["left", "right"], "subset": ["left", "right"], "empty": ["left"]}


class CaseSide(NamedTuple):
    """One input of a case: its file, and what it should mean."""

    file: RawInput
    route: tuple[str, ...]  # the kinds that it is converted to in turn, before the check
    verdicts: dict[Word, bool]  # by the definitions


class Trial(NamedTuple):
    """One call of the checker: its engine and other options, and the switches to run it under."""

    options: dict[str, Any]
    switches: tuple[str, ...]

    @property
    def name(self) -> str:
        return "cross-check" if self.options.get("cross_check") else str(self.options["engine"])


def random_trials(rng: Random, calls: Iterable[dict[str, Any]]) -> tuple[Trial, ...]:
    """Each of these calls, under switches that are drawn for its engine."""
    return tuple(Trial(call, random_switches(rng, call["engine"])) for call in calls)


@dataclass(frozen=True)
class Case:
    """A question with all that is needed to examine it. `case.json` holds these fields."""

    query: str
    sides: dict[str, CaseSide]  # "left", "right" and "assume", as far as it has them
    options: dict[str, Any]  # those that change the question
    words: tuple[Word, ...]  # for the evaluators, besides all the short ones
    switches: tuple[str, ...]  # for the conversions and the peers' files
    trials: tuple[Trial, ...]
    peers: tuple[str, ...]


def file_name(role: str, kind: str) -> str:
    return role + INPUT_KINDS[kind][0]


def save_case(case: Case, folder: Path, found: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path=str(folder)) from None
    sides = {}
    for role, (file, route, verdicts) in case.sides.items():
        assert isinstance(file.content, bytes)
        write_file(folder / file.name, file.content)
        known = {str(word): accepted for word, accepted in verdicts.items()}
        sides[role] = {"file": file.name, "route": route, "verdicts": known}
    index = {
        "found": found,
        "query": case.query,
        "sides": sides,
        "options": case.options,
        "words": list(map(str, case.words)),
        "switches": case.switches,
        "trials": [trial._asdict() for trial in case.trials],
        "peers": case.peers,
    }
    write_file(folder / _INDEX, f"{json.dumps(index, indent=1)}\n".encode())


def load_case(folder: Path) -> Case:
    path = folder / _INDEX
    try:
        return _case(json.loads(fetch(path).content), folder)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        message = f"this is not a case that `starfree fuzz` saved: {error!r:.100}"
        raise InputError(message, path=str(path)) from None


def _case(index: dict[str, Any], folder: Path) -> Case:
    sides = {
        role: CaseSide(
            replace(fetch(folder / side["file"]), name=side["file"]),
            tuple(side["route"]),
            {read_word(word, ()): bool(accepted) for word, accepted in side["verdicts"].items()},
        )
        for role, side in index["sides"].items()
    }
    if [role for role in sides if role != "assume"] != _ROLES[index["query"]]:
        raise ValueError("the sides do not fit the query")
    trials = tuple(Trial(t["options"], _switches(t["switches"])) for t in index["trials"])
    for options in (index["options"], *(trial.options for trial in trials)):
        Options.of(options, EQUIVALENCE)
        if "emit" in options or "certificate" in options:
            raise ValueError("a case writes no file")
    words = tuple(read_word(word, ()) for word in index["words"])
    switches, peers = _switches(index["switches"]), tuple(index["peers"])
    return Case(index["query"], sides, index["options"], words, switches, trials, peers)


def _switches(names: list[str]) -> tuple[str, ...]:
    for name in names:
        settings_of(name)  # which refuses an unknown one
    return tuple(names)
