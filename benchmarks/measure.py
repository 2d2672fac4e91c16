"""Runs a suite. The tools take turns on each instance, so that a busy machine slows all alike."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from answers import EQUIVALENT, Answer, agree
from suites import Instance, Suite
from timing import once
from tools import Mode, Question, Tool

_MISSES = 2  # sizes in a row, after which a peer's mode skips the rest of a family


@dataclass(frozen=True)
class Run:
    """`outcome` is one of: solved; missed, at a limit; skipped, after misses; slower, than another
    mode of its tool, and stopped there; wrong; and error, when the output could not be read.
    """

    instance: str
    tool: str
    mode: str
    outcome: str
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    megabytes: float = 0.0
    answer: Answer | None = None
    remark: str = ""


def measure(suite: Suite, repeats: int) -> Iterator[list[Run]]:
    """The runs of each instance: for each mode of each tool, the one with the median time."""
    misses = Counter[tuple[str | None, str, str]]()
    for instance in suite.instances:
        skipped = {
            key[1:] for key, n in misses.items() if key[0] == instance.family and n >= _MISSES
        }
        with tempfile.TemporaryDirectory() as name:
            files, expected = instance.prepare(Path(name))
            if expected == EQUIVALENT:
                modes = ((tool.name, mode) for tool in suite.tools for mode in tool.modes)
                skipped |= {(tool, mode.name) for tool, mode in modes if mode.only_refutes}
            question = Question(files, Path(name), suite.limit, cores=1)
            runs = [
                run
                for _ in range(repeats)
                for tool in suite.tools
                for run in _turn(instance, tool, question._replace(cores=tool.cores), skipped)
            ]
        medians = _medians(_checked(runs, expected))
        peers = {tool.name for tool in suite.tools if tool.is_peer}
        for run in medians:
            if instance.family is not None and run.tool in peers and run.outcome != "skipped":
                key = (instance.family, run.tool, run.mode)
                misses[key] = misses[key] + 1 if run.outcome == "missed" else 0
        yield medians


def _turn(
    instance: Instance, tool: Tool, question: Question, skipped: set[tuple[str, str]]
) -> Iterator[Run]:
    best = question.limit
    for mode in tool.modes:
        run = Run(instance.name, tool.name, mode.name, "skipped")
        if (tool.name, mode.name) not in skipped:
            run = _run(run, tool, mode, question._replace(limit=best))
        if run.outcome == "missed" and best < question.limit:
            run = replace(run, outcome="slower")
        if run.outcome == "solved":
            best = run.seconds
        yield run


def _run(run: Run, tool: Tool, mode: Mode, question: Question) -> Run:
    try:
        command = [tool.program, *mode.arguments(question)]
        timed = once(command, question.limit, tool.cores, question.folder)
        seconds, cpu, memory = (
            round(x, 4) for x in (timed.seconds, timed.cpu_seconds, timed.megabytes)
        )
        run = replace(run, outcome="missed", seconds=seconds, cpu_seconds=cpu, megabytes=memory)
        if timed.seconds > question.limit or (timed.code and tool.is_peer):
            return replace(run, remark=f"exit {timed.code}: {timed.output[-200:]}".strip())
        if timed.code not in (0, 1, 3):
            raise ValueError(f"exit {timed.code}: {timed.output[-300:]}")
        answer = tool.read(timed.output)
    except ValueError as error:
        return replace(run, outcome="error", remark=str(error))
    return run if answer is None else replace(run, outcome="solved", answer=answer)


def _checked(runs: list[Run], expected: Answer | None) -> list[Run]:
    """Where the answer is not known, all the runs that contradict another are wrong."""
    standard = [expected] if expected else [run.answer for run in runs if run.answer]
    return [
        run
        if run.answer is None or all(agree([run.answer, other]) for other in standard)
        else replace(run, outcome="wrong")
        for run in runs
    ]


def _medians(runs: list[Run]) -> list[Run]:
    """No fault is lost: a run that has one stands for its mode."""
    by_mode: dict[tuple[str, str], list[Run]] = {}
    for run in sorted(runs, key=lambda run: (run.outcome != "solved", run.seconds)):
        by_mode.setdefault((run.tool, run.mode), []).append(run)
    order = dict.fromkeys((run.tool, run.mode) for run in runs)
    return [
        next(filter(is_fault, by_mode[key]), by_mode[key][len(by_mode[key]) // 2]) for key in order
    ]


def is_fault(run: Run) -> bool:
    return run.outcome in ("wrong", "error")


def best_runs(runs: list[Run]) -> dict[str, dict[str, Run]]:
    """For each tool and instance, the run of the better mode, or else one with a fault."""
    best: dict[str, dict[str, Run]] = {}
    for run in runs:
        own = best.setdefault(run.tool, {})
        own[run.instance] = min(own.get(run.instance, run), run, key=_rank)
    return best


def solved(runs: dict[str, Run]) -> dict[str, Run]:
    return {name: run for name, run in runs.items() if run.outcome == "solved"}


def _rank(run: Run) -> tuple[bool, bool, bool, float]:
    return not is_fault(run), run.outcome != "solved", run.outcome == "skipped", run.seconds
