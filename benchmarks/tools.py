"""How starfree and each peer is asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import answers
from answers import Answer
from timing import MOST_MEGABYTES, STARFREE

import starfree

ABC, MONA, SPOT = "yosys-abc", "mona", "ltlf2dfa"


class Question(NamedTuple):
    files: tuple[Path, ...]
    folder: Path  # scratch space, and where the command runs
    limit: float
    cores: int


class Mode(NamedTuple):
    name: str
    arguments: Callable[[Question], Sequence[object]]
    only_refutes: bool = False  # so it is not run on a pair that is known to be equivalent


class Tool(NamedTuple):
    """It counts with the fastest of its modes."""

    name: str
    program: str
    modes: tuple[Mode, ...]
    read: Callable[[str], Answer | None]
    cores: int = 1

    @property
    def is_peer(self) -> bool:
        return self.program != STARFREE


def _ours(name: str, read: Callable[[str], Answer | None], *words: str, cores: int = 1) -> Tool:
    def arguments(question: Question) -> Sequence[object]:
        limits = ["--timeout", question.limit, "--memory", MOST_MEGABYTES]
        jobs = ["--jobs", 1] if question.cores == 1 and words[0] != "info" else []
        return [*words, *question.files, "--json", *limits, *jobs]

    return Tool(name, STARFREE, (Mode("", arguments),), read, cores)


def _emitted(question: Question, suffix: str) -> str:
    """The name of the file that `--emit` writes. Writing it is not timed."""
    path = question.folder / f"question{suffix}"
    if not path.exists():
        left, right = question.files
        starfree.equivalent(left, right, emit=path, engine="bounded", bound=0)
    if not path.exists():
        raise ValueError(f"the question could not be written as {suffix}")
    return path.name


def _abc(script: str) -> Mode:
    return Mode(script, lambda question: ["-c", f"read {_emitted(question, '.aig')}; {script}"])


def _spot(translation: str) -> Mode:
    """It prints only statistics, as listing its edges can take far longer than finding them."""
    options = [f"--translation={translation}", "--mtdfa-stats=nodes"]
    return Mode(translation, lambda question: [*options, "-F", *question.files])


CHECK = _ours("starfree", answers.of_check, "equiv")
CHECK_ON_TWO = _ours("starfree, two cores", answers.of_check, "equiv", cores=2)
AUTOMATON = _ours("automaton engine", answers.of_check, "equiv", "--engine", "automaton")
GATE = _ours("starfree", answers.of_gate, "gate")
GATE_ON_TWO = _ours("starfree, two cores", answers.of_gate, "gate", cores=2)
INFO = _ours("starfree", answers.of_info, "info", "--dialect", "spot")
BY_MONA = Tool("MONA", MONA, (Mode("", lambda q: ["-q", _emitted(q, ".mona")]),), answers.of_mona)
_OF_ABC = (_abc("bmc3")._replace(only_refutes=True), _abc("dc2; scorr; pdr -nct"), _abc("dprove"))
BY_ABC = Tool("ABC", ABC, _OF_ABC, answers.of_abc)
BY_SPOT = Tool("Spot", SPOT, (_spot("compositional"), _spot("direct")), answers.of_spot)
