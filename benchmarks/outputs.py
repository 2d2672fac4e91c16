"""Programs that output symbols: proofs between them, through the compiler, and `simplify`."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from string import ascii_lowercase

from families import refactored
from timing import STARFREE, once

import starfree
from starfree.brasp import Builder

LIMIT = 60
TRAINING = Path(__file__).parent.parent / "examples" / "train_and_verify.py"


def induction_head(symbols: str) -> starfree.Spec:
    """Finds a position whose predecessor is the current symbol, and outputs the symbol there."""
    b = Builder(symbols)
    i, j, token = b.i, b.j, b.token
    previous = b.rightmost("Prev", j < i, True, token(j), "none")
    return b.build(b.rightmost("Out", j <= i, previous(j) == token(i), token(j), "none"))


def induction_head_ahead(symbols: str) -> starfree.Spec:
    """Finds an earlier copy of the current symbol, and outputs its successor."""
    b = Builder(symbols)
    i, j, token = b.i, b.j, b.token
    following = b.leftmost("Next", i < j, True, token(j), "none")
    return b.build(b.rightmost("Out", j < i, token(j) == token(i), following(j), "none"))


def keyed(bits: int) -> starfree.Spec:
    """The bit `v` that follows the last earlier position with the same key."""
    names = [f"k{n}" for n in range(bits)]
    b = Builder(props=[*names, "v"])
    i, j = b.i, b.j
    following = b.leftmost("N", i < j, True, b.prop("v")(j), False)
    same_key = b.all(bit(i) == bit(j) for bit in map(b.prop, names))
    return b.build(b.rightmost("Y", j < i, same_key, following(j), False))


def seconds(folder: Path, *arguments: object) -> float:
    """Of a command that must succeed: a check only does if it proves its claim."""
    timed = once([STARFREE, *arguments], LIMIT + 10, folder=folder)
    if timed.code:
        sys.exit(f"{arguments} ended with {timed.code}\n{timed.output}")
    return timed.seconds


def time_proofs(folder: Path) -> None:
    starfree.save(induction_head(ascii_lowercase), folder / "head.brasp")
    starfree.save(induction_head_ahead(ascii_lowercase), folder / "ahead.brasp")
    starfree.save(keyed(8), folder / "keyed.brasp")
    (folder / "starfree.toml").write_text(
        '[[check]]\nleft = "keyed.brasp"\ncompile = "transformer"'
    )
    works = {
        "The two induction heads over 26 symbols, proved equal": [
            ["equiv", "head.brasp", "ahead.brasp"]
        ],
        "One of them compiled, and its weights proved equal to the other": [
            ["convert", "head.brasp", "--to", "transformer", "-o", "head.safetensors"],
            ["equiv", "head.safetensors", "ahead.brasp"],
        ],
        "A score of 8 equalities through the compiler gate": [["gate"]],
    }
    print("| Work | Time |\n|---|---|")
    for name, commands in works.items():
        print(f"| {name} | {sum(seconds(folder, *line) for line in commands):.1f} s |", flush=True)


def size(path: Path) -> str:
    lines = [line for line in path.read_text("utf-8").splitlines() if ":=" in line]
    return f"{len(lines)} ({sum('most [' in line for line in lines)})"


def time_simplification(folder: Path) -> None:
    (folder / "reworded.brasp").write_text(refactored(80).right, "utf-8")
    training = [sys.executable, str(TRAINING), "--save", "trained.safetensors"]
    subprocess.run(training, cwd=folder, check=True, capture_output=True)
    seconds(folder, "convert", "trained.safetensors", "--to", "brasp", "-o", "trained.brasp")
    print("| Program | Operations (attentions) | After `simplify` | Time |\n|---|---|---|---|")
    for name, file in {
        "A random program of 80 attentions, each put in other words": "reworded.brasp",
        "The model of `examples/train_and_verify.py`, as a program": "trained.brasp",
    }.items():
        took = seconds(folder, "simplify", file, "-o", "simple.brasp")
        sizes = f"{size(folder / file)} | {size(folder / 'simple.brasp')}"
        print(f"| {name} | {sizes} | {took:.1f} s |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        time_proofs(Path(folder))
        print()
        time_simplification(Path(folder))


if __name__ == "__main__":
    main()
