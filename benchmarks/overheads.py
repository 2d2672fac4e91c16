"""What starfree spends beside the engine that answers: on starting, and on the other engines.

python benchmarks/overheads.py [PAIR ...]
"""

from __future__ import annotations

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import families
from timing import STARFREE, once

_EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
_PAIRS = (
    "stair_512",
    "counter_12",
    "dyck2_deeper_12",
    "recall_26",
    "reworked_2000",
    "registers_24",
)
_ENGINES = ("automaton", "induction", "bounded")
_LIMIT = 10


def start_up() -> str:
    proof = [STARFREE, "equiv", _EXAMPLES / "dyck2.brasp", _EXAMPLES / "dyck2.fo"]
    commands = [sys.executable, "-c", "pass"], proof
    rounds = [[once(command, _LIMIT).seconds for command in commands] for _ in range(15)]
    bare, ours = map(median, zip(*rounds, strict=True))
    return f"The first proof takes {ours:.3f} s, {ours / bare:.1f} times `python -c pass`.\n"


def row(name: str, folder: Path) -> str:
    pair, files = families.named(name), [folder / "a.brasp", folder / "b.brasp"]
    for path, text in zip(files, pair[:2], strict=True):
        path.write_text(text)
    check, verdict = [STARFREE, "equiv", *files], int(pair.shortest is not None)
    auto = once(check, _LIMIT)
    if auto.code != verdict:
        sys.exit(f"{name}: {auto.output}")
    best, seconds = "none", 2 * auto.seconds  # a slower engine is of no interest
    for engine in _ENGINES:
        bound = ["--bound", pair.shortest] if engine == "bounded" and pair.shortest else []
        if (alone := once([*check, "--engine", engine, *bound], seconds)).code == verdict:
            best, seconds = engine, alone.seconds
    ratio = auto.seconds / seconds
    return f"| `{name}` | {auto.seconds:.2f} | {best} | {seconds:.2f} | {ratio:.1f} |"


def main() -> None:
    print(start_up())
    print("| | `auto`, s | Best engine | Alone, s | Ratio |\n|---|--:|---|--:|--:|")
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or _PAIRS:
            print(row(name, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
