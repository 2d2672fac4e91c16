"""How far the enclosure engine gets on trained models, beside running them on every word.

    python benchmarks/enclosures.py [PATTERN ...] [--limit SECONDS]

Each model of `training.py` is asked for its next symbols up to length 100, on one core. Evaluation
then gets the time that enclosure took, and at least a second.
"""

from __future__ import annotations

import argparse
from fnmatch import fnmatch
from functools import partial
from itertools import groupby

from training import LENGTH, TASKS, Task, trained

import starfree


def outcome(result: starfree.Result) -> str:
    if result.verdict == "proved":
        return f"proved to {LENGTH}"
    if (found := result.counterexample) is None:
        return f"unknown; right to {result.checked_up_to}"
    if found.shortest:
        return f"refuted by {in_powers(found.symbols)}, a shortest"
    return f"refuted at length {len(found.symbols)}; right to {result.checked_up_to}"


def in_powers(symbols: tuple[str, ...]) -> str:
    """`a{3} b` for aaab, or just the length where that would be long."""
    runs = [(symbol, len(list(run))) for symbol, run in groupby(symbols)]
    if len(runs) > 5:
        return f"a word of length {len(symbols)}"
    return "`" + " ".join(s if count == 1 else f"{s}{{{count}}}" for s, count in runs) + "`"


def row(task: Task, limit: float) -> str:
    check = partial(
        starfree.equivalent,
        trained(task),
        task.expression,
        tokens=task.tokens,
        next_symbols=True,
        max_length=LENGTH,
        jobs=1,
    )
    enclosed = check(engine="enclosure", timeout=limit)
    run = check(engine="evaluation", timeout=max(enclosed.seconds, 1))
    if {enclosed.verdict, run.verdict} == {"proved", "refuted"}:
        raise SystemExit(f"the engines contradict each other on {task.name}:\n{enclosed}\n{run}")
    return f"| `{task.name}` | {outcome(enclosed)} | {enclosed.seconds:.1f} | {outcome(run)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS")
    given = parser.parse_args()
    print("| Model | Enclosure | Seconds | Evaluation in that time |\n|---|---|--:|---|")
    for task in TASKS:
        if any(fnmatch(task.name, pattern) for pattern in given.patterns):
            print(row(task, given.limit), flush=True)


if __name__ == "__main__":
    main()
