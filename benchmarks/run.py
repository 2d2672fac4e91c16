"""Runs starfree beside MONA, ABC and Spot, and checks every answer.

It writes report.md, results.json and a cactus plot for each suite. Suites of an earlier run in the
same folder are kept, so a full run can be made in parts. It exits with 1 after a wrong answer.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

import suites
from machine import machine
from measure import Run, best_runs, is_fault, measure
from report import Results, cactus, cell, fault, markdown
from suites import Suite
from timing import once

_HERE = Path(__file__).resolve().parent
_SEEDED = {"brasp": suites.brasp, "hard": suites.hard}
_GENERATED = {
    "rules": suites.rules,
    "gate": suites.gate,
    "seeds": suites.gate_by_seed,
    "models": suites.models,
}
_FROM_FOLDER: dict[str, Callable[[Path], Suite]] = {"ltlf": suites.ltlf, "pairs": suites.pairs}
_SCRIPTS = {"scaling": "Scaling", "service": "The service", "conversions": "Conversions"}
_SUITES = [*_SEEDED, "rules", *_FROM_FOLDER, "gate", "seeds", "models", *_SCRIPTS]
_SCRIPT_SECONDS = 600
_START_UP_REPEATS = 5


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(_SUITES)}; all by default")
    add("--ltlf", type=Path, metavar="FOLDER", help="formulas in Spot's syntax, as NAME.ltlf")
    add("--pairs", type=Path, metavar="FOLDER", help="NAME_a.brasp and NAME_b.brasp")
    add("--only", action="append", metavar="PATTERN", help="instances such as 'dyck2_*'")
    add("--tool", action="append", metavar="PATTERN", help="columns such as MONA or 'starfree*'")
    add("--limit", type=float, metavar="SECONDS", help="for one run: 10, and 60 for the gate")
    add("--seed", type=int, default=0, metavar="N", help="of the random programs in brasp and hard")
    add("--repeats", type=int, default=1, metavar="N", help="take the median of so many runs")
    add("--out", type=Path, default=_HERE / "results", metavar="FOLDER")
    return parser


def _matches(name: str, patterns: Sequence[str] | None) -> bool:
    return patterns is None or any(fnmatch(name.lower(), pattern.lower()) for pattern in patterns)


def _selected(name: str, arguments: argparse.Namespace) -> Suite:
    if name in _SEEDED:
        suite = _SEEDED[name](arguments.seed)
    elif name in _GENERATED:
        suite = _GENERATED[name]()
    else:
        suite = _FROM_FOLDER[name](getattr(arguments, name).resolve())
    tools = []
    for tool in suite.tools:
        if not shutil.which(tool.program) or tool.cores > len(os.sched_getaffinity(0)):
            print(
                f"{name}: {tool.name} is left out, as this machine cannot run it", file=sys.stderr
            )
        elif _matches(tool.name, arguments.tool):
            tools.append(tool)
    instances = [one for one in suite.instances if _matches(one.name, arguments.only)]
    return Suite(suite.title, instances, tuple(tools), arguments.limit or suite.limit)


def _measured(name: str, suite: Suite, repeats: int, setting: str) -> Results:
    results = Results(name, suite.title, setting, suite.limit, repeats)
    if any(tool.is_peer for tool in suite.tools):
        (results.start_up,) = measure(suites.idle(suite), _START_UP_REPEATS)
    for runs in measure(suite, repeats):
        cells = (f"{tool}: {cell(*own.values())}" for tool, own in best_runs(runs).items())
        print(f"{runs[0].instance:20} {' | '.join(cells)}", flush=True)
        results.runs += runs
    faults = list(filter(is_fault, results.start_up + results.runs))
    print("".join(f"{fault(run)}\n" for run in faults), end="", file=sys.stderr)
    results.failed = bool(faults)
    return results


def _script(name: str, setting: str) -> Results:
    timed = once([sys.executable, _HERE / f"{name}.py"], _SCRIPT_SECONDS)
    print(timed.output, flush=True)
    return Results(name, _SCRIPTS[name], setting, text=timed.output, failed=timed.code != 0)


def _save(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "results.json"
    raw = json.loads(path.read_text()) if path.exists() else {}
    raw[results.suite] = asdict(results)
    path.write_text(json.dumps(raw, indent=1) + "\n")
    kept = [
        Results(**own | {key: [Run(**run) for run in own[key]] for key in ("runs", "start_up")})
        for own in map(raw.get, _SUITES)
        if own
    ]
    (folder / "report.md").write_text(markdown(kept), "utf-8")
    if results.has_plot:
        cactus(results, folder / f"{results.suite}.svg")


def main(words: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(words)
    possible = [name for name in _SUITES if name not in _FROM_FOLDER or getattr(arguments, name)]
    for name in set(arguments.suites) - set(possible):
        parser.error(f"{name} needs --{name} FOLDER" if name in _SUITES else f"no suite {name}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    narrowed = arguments.only or arguments.tool
    names = arguments.suites or [name for name in possible if not (narrowed and name in _SCRIPTS)]
    chosen = {name: _selected(name, arguments) for name in names if name not in _SCRIPTS}
    names = [n for n in names if n in _SCRIPTS or (chosen[n].instances and chosen[n].tools)]
    if not names:
        parser.error("nothing is left to run")
    setting, failed = machine(), False
    for name in names:
        if name in _SCRIPTS:
            results = _script(name, setting)
        else:
            results = _measured(name, chosen[name], arguments.repeats, setting)
        _save(results, arguments.out)
        failed |= results.failed
    print(f"The report is {arguments.out / 'report.md'}")
    return int(failed)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the running tool is ended
    sys.exit(main())
