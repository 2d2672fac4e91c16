"""Compiling and proving, dense models, and a model that is too large. Every answer is checked."""

from __future__ import annotations

import json
import sys
import tempfile
from itertools import product
from pathlib import Path

import families
import numpy as np
from safetensors.numpy import save_file
from timing import STARFREE, once

import starfree

COMPILED = ["dyck2_4", "stair_32", "recall_4"]
SPECIFICATION = "fo:exists x, y. x < y & Q_a(x) & Q_b(y)"
MASKS = [("j<i", "j<i"), ("j<=i", "j<=i"), ("i<j", "j<i"), ("1", "1")]
WIDTH = 32


def compile_and_prove(name: str, folder: Path) -> str:
    program, model = folder / f"{name}.brasp", folder / f"{name}.safetensors"
    program.write_text(families.named(name).left)
    compiled = once([STARFREE, "convert", program, "--to", "transformer", "-o", model], 70)
    proved = once([STARFREE, "equiv", model, program], 70)
    if compiled.code or proved.code:
        sys.exit(f"{name} was not proved\n{compiled.output}{proved.output}")
    return f"| `{name}` | {compiled.seconds:.2f} s | {proved.seconds:.2f} s |"


def write_dense(path: Path, masks: tuple[str, ...], heads: int, seed: int) -> None:
    """Gaussian float32 weights. The read-out's bias is set so that about half the words pass."""
    random, tensors = np.random.default_rng(seed), {}

    def linear(name: str, outputs: int, inputs: int) -> None:
        tensors[f"{name}.weight"] = random.normal(0, inputs**-0.5, (outputs, inputs))
        tensors[f"{name}.bias"] = random.normal(0, 0.1, outputs)

    tensors["embedding.weight"] = random.normal(0, 1, (3, WIDTH))
    for layer in range(len(masks)):
        for head, part in product(range(heads), ("query", "key", "value", "out")):
            linear(f"layers.{layer}.heads.{head}.{part}", WIDTH, WIDTH)
        linear(f"layers.{layer}.ffn.up", 4 * WIDTH, WIDTH)
        linear(f"layers.{layer}.ffn.down", WIDTH, 4 * WIDTH)
    linear("output", 1, WIDTH)
    layers = [{"heads": [{"mask": mask, "tie": "rightmost"}] * heads} for mask in masks]
    about = {"format": 1, "alphabet": ["a", "b", "c"], "accept": ">0", "layers": layers}
    words = ["".join(random.choice(list("abc"), 5)) for _ in range(9)]
    for step in 8.0 / 2 ** np.arange(7):
        single = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        save_file(single, path, {"starfree": json.dumps(about)})
        too_many = sum(map(starfree.load(path).accepts, words)) > len(words) // 2
        tensors["output.bias"] += -step if too_many else step


def dense(masks: tuple[str, str], folder: Path) -> str:
    path = folder / "dense.safetensors"
    write_dense(path, masks, heads=1, seed=0)
    cells, words = [], []
    for engine in ("auto", "automaton"):
        timed = once([STARFREE, "equiv", path, SPECIFICATION, "--json", "--engine", engine], 70)
        result = json.loads(timed.output)
        cells.append(f"{result['verdict']}, {timed.seconds:.1f} s")
        words += [result["counterexample"]] * (result["verdict"] != "unknown")
    if words and words[0] != words[-1]:
        sys.exit(f"the engines disagree on {masks}")
    states = json.loads(once([STARFREE, "info", path, "--json"], 70).output)["states"]
    return f"| `{masks[0]}`, `{masks[1]}` | {states} | {' | '.join(cells)} |"


def too_large(folder: Path) -> str:
    path = folder / "large.safetensors"
    write_dense(path, ("j<i", "i<j", "1", "j<i"), heads=2, seed=0)
    timed = once([STARFREE, "equiv", path, path, "--json", "--timeout", 10], 70)
    verdict = json.loads(timed.output)["verdict"]
    return (
        f"Four layers of two heads, against itself in 10 s: {verdict} after {timed.seconds:.1f} s."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| Program | Compile and save | Load and prove |\n|---|---|---|")
        for program in COMPILED:
            print(compile_and_prove(program, folder), flush=True)
        print("\n| Masks | States | `auto` | `automaton` |\n|---|---|---|---|")
        for masks in MASKS:
            print(dense(masks, folder), flush=True)
        print(f"\n{too_large(folder)}")


if __name__ == "__main__":
    main()
