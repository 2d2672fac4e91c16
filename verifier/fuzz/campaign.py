"""A run of the fuzzer: examines random cases, and shrinks and saves those that fail."""

from __future__ import annotations

import pkgutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from starfree.fuzz.cases import load_case, save_case
from starfree.fuzz.counting_draws import random_counting_draw
from starfree.fuzz.draws import Draw
from starfree.fuzz.examination import CaseRecord, examine
from starfree.fuzz.generation import random_draw
from starfree.fuzz.model_draws import random_model_draw
from starfree.inputs.files import parse
from starfree.inputs.writing import write_file

_SHRINKING = 15  # steps' worth of time, for one case
_SHARES = {random_model_draw: 0.3, random_counting_draw: 0.1, random_draw: 0.6}  # of the cases


class SavedFault(NamedTuple):
    """A disagreement, and the folder whose case shows it."""

    suspect: str
    message: str
    key: str
    folder: Path


@dataclass
class Campaign:
    """Runs cases and counts the outcomes. `tick` is called often, to show progress."""

    seconds: float  # for each step of a case
    tick: Callable[[Campaign], None] = lambda _: None
    verdicts: Counter[str] = field(default_factory=Counter)  # of the cases without a disagreement
    asked: Counter[str] = field(default_factory=Counter)
    answered: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)  # the other cases, by key
    findings: list[SavedFault] = field(default_factory=list)  # the first for each key

    @property
    def cases(self) -> int:
        return self.verdicts.total() + self.faults.total()

    def search(self, seed: int, seconds: float, output: Path) -> Iterator[SavedFault]:
        """A seed fixes the cases. The clock decides how many are run, and which meet a limit."""
        _load_everything()
        deadline = time.monotonic() + seconds
        while not self.cases or time.monotonic() < deadline:
            name = f"{seed}-{self.cases}"
            draw = next_draw(Random(name))
            record = self._counted(self._examined(draw))
            if record.disagreement and self.faults[record.disagreement.key] == 1:
                yield self._saved(*self._shrunk(draw, record), output / name)

    def replay(self, folder: Path) -> None:
        case = load_case(folder)
        record = self._counted(examine(partial(copy, case), self.seconds, lambda: self.tick(self)))
        if found := record.disagreement:
            self.findings.append(SavedFault(found.suspect, found.message, found.key, folder))

    def _examined(self, draw: Draw) -> CaseRecord:
        return examine(draw.case, self.seconds, lambda: self.tick(self))

    def _counted(self, record: CaseRecord) -> CaseRecord:
        self.asked += record.asked
        self.answered += record.answered
        if record.disagreement:
            self.faults[record.disagreement.key] += 1
        else:
            self.verdicts[record.verdict] += 1
        return record

    def _shrunk(self, draw: Draw, record: CaseRecord) -> tuple[Draw, CaseRecord]:
        """Take each smaller draw that keeps the fault, until a whole pass finds none."""
        assert record.disagreement is not None
        key, deadline = record.disagreement.key, time.monotonic() + _SHRINKING * self.seconds
        tried, changed = 0, False
        while time.monotonic() < deadline:
            smaller = next(islice(draw.smaller(), tried, None), None)
            if smaller is None:
                if not changed:
                    break
                tried, changed = 0, False
                continue
            new = self._examined(smaller)
            if new.disagreement and new.disagreement.key == key:
                draw, record, changed = smaller, new, True
            else:
                tried += 1
        return draw, record

    def _saved(self, draw: Draw, record: CaseRecord, folder: Path) -> SavedFault:
        found = record.disagreement
        assert found is not None
        saved = SavedFault(found.suspect, found.message, found.key, folder)
        save_case(draw.case(), folder, f"{saved.suspect}: {saved.message}")
        for file in record.converted.values():
            assert isinstance(file.content, bytes)
            write_file(folder / file.name, file.content)
        self.findings.append(saved)
        return saved


def next_draw(rng: Random) -> Draw:
    (draw,) = rng.choices(list(_SHARES), list(_SHARES.values()))
    return draw(rng)


def _load_everything() -> None:
    """Import all that a case may need, and build the parsers, so that no child does it again."""
    for name in ("automata", "circuit", "engines", "languages", "logic", "sat", "smt", "translate"):
        package = import_module(f"starfree.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for kind, text in {"brasp": "Y(i) := 1", "fo": "1", "ltl": "1", "re": "a"}.items():
        parse(text, kind)
