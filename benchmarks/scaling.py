"""How reading, running and `empty` grow with the program and the word. Every answer is checked."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from timing import STARFREE, once

import starfree

T = TypeVar("T")

# Each operation reads the one before it, and makes the shortest word one letter longer.
CHAINS = {
    "previous": "rightmost [j<i, 1] P{}(j) : 0",
    "earlier": "rightmost [j<i, P{}(j)] 1 : 0",
    "previous a": "rightmost [j<i, Q_a(j)] Q_a(i) & P{}(j) : 0",
    "same symbol": "rightmost [j<i, Q_a(i) <-> Q_a(j)] P{}(j) : 0",
}


def chain(kind: str, operations: int) -> str:
    lines = (f"P{k + 1}(i) := {CHAINS[kind].format(k)}\n" for k in range(operations))
    return "alphabet a b\nP0(i) := Q_a(i)\n" + "".join(lines)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def read_and_run(operations: int, length: int) -> tuple[float, float]:
    text, word = chain("previous a", operations), "ba" * (length // 2)
    reading, program = timed(lambda: starfree.parse(text, "brasp"))
    running, run = timed(lambda: starfree.run(program, word, timeout=600))
    if run.accepted != (length // 2 > operations):
        sys.exit(f"a wrong verdict for {operations} operations on {length} letters")
    return reading, running


def mean_of_ten(size: tuple[int, int]) -> tuple[float, float]:
    """They last as long as one large run. A single one could fit into a machine's quiet moment."""
    reading, running = zip(*(read_and_run(*size) for _ in range(10)), strict=True)
    return sum(reading) / 10, sum(running) / 10


def growth(small: tuple[int, int], large: tuple[int, int], runs: int) -> str:
    """The least CPU time of each. The two sizes take turns, so a busy machine slows both alike."""
    rounds = [[mean_of_ten(small), read_and_run(*large)] for _ in range(runs)]
    rows, totals = [], []
    for (operations, length), times in zip((small, large), zip(*rounds, strict=True), strict=True):
        reading, running = map(min, zip(*times, strict=True))
        rows.append(f"| {operations:,} | {length:,} | {reading:.2f} s | {running:.2f} s |")
        totals.append(reading + running)
    return f"{rows[0]} |\n{rows[1]} {totals[1] / totals[0]:.1f} |"


def shortest_word(kind: str, operations: int, folder: Path) -> str:
    path = folder / "chain.brasp"
    path.write_text(chain(kind, operations))
    done = once([STARFREE, "empty", path, "--json", "--timeout", 60], 70)
    if done.code != 1:
        return f"| {kind} | no answer | |"
    found = json.loads(done.output)["counterexample"]
    if found["length"] != operations + 1 or not found["shortest"]:
        sys.exit(f"{kind}: a wrong answer, of length {found['length']}")
    return f"| {kind} | {done.seconds:.1f} s | {done.megabytes:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=199_990, help="of the largest program")
    parser.add_argument("--length", type=int, default=2_000_000, help="of the longest word")
    parser.add_argument("--chain", type=int, default=8000, help="operations, for `empty`")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(f"| Chain of {arguments.chain:,} | `empty` | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for kind in CHAINS:
            print(shortest_word(kind, arguments.chain, Path(folder)), flush=True)
    read_and_run(1, 2)  # imports, and the parser's tables
    operations, length, runs = arguments.operations, arguments.length, arguments.runs
    print("\n| Operations | Letters | Reading | Running | Ratio of totals |\n|---|---|---|---|---|")
    print(growth((operations // 10, 100), (operations, 100), runs), flush=True)
    print(growth((100, length // 10), (100, length), runs))


if __name__ == "__main__":
    main()
