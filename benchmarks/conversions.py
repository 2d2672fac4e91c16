"""From a DFA to a transformer, and to the other kinds. Every output is proved equal to its DFA."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from timing import STARFREE, once

import starfree

LIMIT = 60


def table(
    states: Sequence[str], symbols: str, step: Callable[[str, str], str], final: Sequence[str]
) -> str:
    """The first state is the initial one, and a step to no state rejects."""
    known = set(states)
    rows = {q: {s: step(q, s) for s in symbols if step(q, s) in known} for q in states}
    fields = {"states": states, "input_symbols": list(symbols), "transitions": rows}
    return json.dumps({**fields, "initial_state": states[0], "final_states": final})


def brackets(depth: int) -> str:
    depths = [str(k) for k in range(depth + 1)]
    return table(depths, "lr", lambda q, s: str(int(q) + (1 if s == "l" else -1)), ["0"])


def from_the_end(place: int) -> str:
    windows = ["".join(window) for window in product("ba", repeat=place)]
    return table(windows, "ab", lambda q, s: q[1:] + s, [q for q in windows if q[0] == "a"])


CASES = {
    "Dyck-1 of depth 8": brackets(8),
    "Dyck-1 of depth 16": brackets(16),
    "the 6th symbol from the end is a": from_the_end(6),
    "the 10th symbol from the end is a": from_the_end(10),
}


def seconds(*arguments: object) -> float:
    timed = once([STARFREE, *arguments, "--timeout", LIMIT], LIMIT + 10)
    if timed.code:
        sys.exit(f"{arguments} ended with {timed.code}\n{timed.output}")
    return timed.seconds


def row(name: str, folder: Path) -> str:
    source, model = folder / "source.json", folder / "model.safetensors"
    source.write_text(CASES[name])
    converted = seconds("convert", source, "--to", "transformer", "-o", model)
    proved = seconds("equiv", model, source)
    cells = [starfree.info(source).states, starfree.info(model).attention_depth]
    sizes = (len(str(starfree.convert(source, to, verify=True))) for to in ("brasp", "ltl", "fo"))
    shown = [name, *cells, f"{converted:.2f} s", f"{proved:.2f} s", *(f"{n:,}" for n in sizes)]
    return f"| {' | '.join(map(str, shown))} |"


def main() -> None:
    print("| DFA | States | Attention layers | To a transformer | Proof | B-RASP | LTL | FO |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name in CASES:
            print(row(name, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
