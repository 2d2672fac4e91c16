"""How many trained models are settled at length 100: proved, or refuted by a shortest word.

    python benchmarks/enclosures.py [PATTERN ...] [--limit SECONDS] [--models FOLDER]

Each model of `training.py` is asked what it was trained to say, with the default options and all
cores. One of three or four layers is set beside a PyTorch loop over the same words.
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

import numpy as np
from training import FOLDER, LENGTH, TASKS, Task, automaton, trained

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


def pytorch_reach(task: Task, path: Path, limit: float) -> int:
    """The length whose viable prefixes PyTorch would run in that time, by its speed on 512.

    A word gives the outputs of its prefixes too, so the shorter ones cost nothing.
    """
    import torch
    from transformers import AutoModelForCausalLM

    model, (successor, legal) = AutoModelForCausalLM.from_pretrained(path), automaton(task)
    words, seconds = np.eye(len(successor))[0], 0.0  # by state, and for one position
    for length in range(1, LENGTH + 1):
        steps = words[:, None] * legal[:, : len(task.symbols)]
        words = np.bincount(successor.ravel(), steps.ravel(), len(words))
        if length.bit_count() == 1:  # at each power of two
            began = time.perf_counter()
            with torch.inference_mode():
                model(torch.zeros((512, length + 1), dtype=torch.long), use_cache=False)
            seconds = (time.perf_counter() - began) / 512 / (length + 1)
        if words.sum() * (length + 1) * seconds > limit:
            return length - 1
    return LENGTH


def kind_of(task: Task) -> str:
    layers = {1: "One layer", 2: "Two layers"}.get(task.layers, "Three or four layers")
    return f"{layers}, {task.family}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN")
    parser.add_argument("--limit", type=float, default=60, metavar="SECONDS")
    parser.add_argument("--models", type=Path, default=FOLDER, metavar="FOLDER")
    parser.add_argument("--arithmetic", choices=["real", "float32"], default="float32")
    given, settled = parser.parse_args(), defaultdict(list)
    options = {"max_length": LENGTH, "timeout": given.limit, "arithmetic": given.arithmetic}
    print("| Model | Outcome | Seconds |\n|---|---|--:|")
    for task in TASKS:
        if any(fnmatch(task.name, pattern) for pattern in given.patterns):
            path = trained(task, given.models)
            result = starfree.equivalent(path, task.expression, **task.options, **options)
            found, said = result.counterexample, outcome(result)
            # A word is a shortest one if all that are shorter are right.
            shortest = found and (found.shortest or result.checked_up_to == len(found.symbols) - 1)
            settled[kind_of(task)].append(result.verdict == "proved" or bool(shortest))
            if task.layers > 2:
                said += f" (PyTorch: {pytorch_reach(task, path, given.limit)})"
            print(f"| `{task.name}` | {said} | {result.seconds:.1f} |", flush=True)
    print("\n| Models | Settled |\n|---|---|")
    for kind, each in sorted(settled.items()):
        print(f"| {kind} | {sum(each)} of {len(each)} |")


if __name__ == "__main__":
    main()
