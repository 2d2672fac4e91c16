"""The automaton engine beside MONA, the start-up cost, and the limits. Every answer is checked."""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

import families
from timing import STARFREE, Timed, once, side_by_side

import starfree

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DEFAULT = ["dyck2_8", "stair_128", "recall_5", "counter_6"]


def mona_shortest(output: str) -> int | None:
    """The length of MONA's counterexample, or None if it found the formula valid."""
    if "Formula is valid" in output:
        return None
    found = re.search(r"counter-example of least length \((\d+)\)", output)
    if found is None:
        raise ValueError(f"MONA gave no answer: {output[-300:]}")
    return max(1, int(found[1]))  # it says 0 when the formula is constant


def our_shortest(timed: Timed) -> int | None:
    found = json.loads(timed.output)["counterexample"]
    return None if found is None else int(found["length"])


def write_pair(name: str, folder: Path) -> list[Path]:
    paths = [folder / f"{name}_{side}.brasp" for side in "ab"]
    for path, text in zip(paths, families.named(name)[:2], strict=True):
        path.write_text(text)
    return paths


def compare(name: str, folder: Path, runs: int, limit: float) -> str:
    left, right = write_pair(name, folder)
    question = folder / f"{name}.mona"
    starfree.equivalent(left, right, emit=question, engine="bounded", bound=0)
    command = [
        STARFREE,
        "equiv",
        left,
        right,
        "--engine",
        "automaton",
        "--json",
        "--timeout",
        limit,
    ]
    ours, mona = side_by_side([command, ["mona", "-q", question]], runs, limit + 1)
    done = [ours.code in (0, 1), mona.code == 0]
    wanted = families.named(name).shortest
    if (done[0] and our_shortest(ours) != wanted) or (
        done[1] and mona_shortest(mona.output) != wanted
    ):
        sys.exit(f"{name}: a wrong answer\n{ours.output}\n{mona.output[:500]}")
    cells = [
        f"{timed.seconds:.2f} s" if finished else "no answer"
        for timed, finished in zip((ours, mona), done, strict=True)
    ]
    ratio = f"{ours.seconds / mona.seconds:.2f}" if all(done) else ""
    return f"| `{name}` | {cells[0]} | {cells[1]} | {ratio} |"


def start_up(runs: int) -> str:
    example = [STARFREE, "equiv", EXAMPLES / "dyck2.brasp", EXAMPLES / "dyck2.fo"]
    imports = [sys.executable, "-c", "import lark, pysat.solvers"]
    ours, floor = side_by_side([example, imports], 4 * runs + 1, 10)
    if ours.code != 0:
        sys.exit(f"the first example was not proved\n{ours.output}")
    return (
        f"The first example takes {ours.seconds:.3f} s, and importing lark and PySAT"
        f" {floor.seconds:.3f} s: a ratio of {ours.seconds / floor.seconds:.2f}."
    )


def blow_up(folder: Path) -> str:
    options = ["--engine", "automaton", "--timeout", 5, "--memory", 500]
    timed = once([STARFREE, "equiv", *write_pair("window_64", folder), *options], 20)
    return (
        f"`window_64` with `{' '.join(map(str, options))}` exits with {timed.code} after"
        f" {timed.seconds:.1f} s, at a peak of {timed.megabytes:.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "pairs", nargs="*", default=DEFAULT, help=f"of {', '.join(families.FAMILIES)}"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--limit", type=float, default=30, help="seconds for one run")
    arguments = parser.parse_args()
    if not shutil.which("mona"):
        sys.exit("this needs `mona` on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        print("| Pair | starfree | MONA | Ratio of times |\n|---|---|---|---|")
        for name in arguments.pairs:
            print(compare(name, Path(folder), arguments.runs, arguments.limit), flush=True)
        print(f"\n{start_up(arguments.runs)}\n{blow_up(Path(folder))}")


if __name__ == "__main__":
    main()
