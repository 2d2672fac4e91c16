"""The evaluation engine beside what a researcher would write instead.

    python benchmarks/evaluation.py [gpt2] [deep] [onnx] [planted]

prints a table for each part. It needs torch, transformers and the extra `onnx`, and Linux.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import planted_errors
import torch
from machine import machine
from numpy.typing import NDArray
from timing import STARFREE, Timed, once
from training import FOLDER, TASKS, Task, automaton, trained
from transformers import GPT2Config, GPT2LMHeadModel

import starfree

TOKENS, BOS, EOS = "a,b,BOS,EOS", 2, 3
BATCHES = (64, 256, 1024, 4096)  # a loop gets the best of these
ARITHMETICS = "real", "float32"
CORES = sorted({1, len(os.sched_getaffinity(0))})
_TRAINED = {task.name: task for task in TASKS}
# Trained models, each with a length up to which it is run.
DEEP = {
    _TRAINED["dyck2_3x2_w32_greedy"]: 26,
    _TRAINED["dyck2_4x4_w64"]: 24,
    _TRAINED["dyck2_4x4_w128"]: 22,
    _TRAINED["dyck2_3x4_w256_greedy"]: 22,
    Task("dyck2", 6, 4, 256, greedy=True, steps=50): 20,
}

Words = NDArray[np.int64]


def gpt2(length: int) -> Any:
    """Two layers of width 16, with random weights and a read-out that accepts every word.

    No engine can stop early on it, and the cost of a forward pass does not depend on the weights.
    """
    torch.manual_seed(0)
    sizes = {"n_layer": 2, "n_embd": 16, "n_head": 2, "n_positions": length + 1, "vocab_size": 4}
    rest = {"bos_token_id": BOS, "eos_token_id": EOS, "initializer_range": 0.3}
    model: Any = GPT2LMHeadModel(
        GPT2Config.from_dict(sizes | rest | {"tie_word_embeddings": False})
    )
    model.eval().requires_grad_(False)
    model.transformer.ln_f.bias[0], model.lm_head.weight[:, 0] = 10, 3
    return model


def batches(length: int, size: int, count: int | None = None) -> Iterator[Words]:
    """The words of one length over two symbols, after BOS; or so many of them."""
    count = min(count or 2**length, 2**length)
    for start in range(0, count, size):
        numbers = np.arange(start, min(start + size, count))
        yield np.insert(numbers[:, None] >> np.arange(length)[::-1] & 1, 0, BOS, axis=1)


def loop(accepts: Callable[[Words], Any], longest: int) -> list[float]:
    """The seconds that it takes to check every word, for each length."""

    def seconds(length: int, size: int, count: int | None = None) -> float:
        began = time.perf_counter()
        assert all(accepts(words).all() for words in batches(length, size, count))
        return time.perf_counter() - began

    best = min(BATCHES, key=lambda size: seconds(longest, size, 2 * max(BATCHES)))
    return [seconds(length, best) for length in range(1, longest + 1)]


def proof(model: Path, length: int, cores: int, *more: str) -> Timed:
    """The whole command, from the start of Python."""
    options = ["--tokens", TOKENS, "--max-length", length, "--engine", "evaluation", *more]
    done = once([STARFREE, "equiv", model, "re:[ab]*", *options, "--timeout", 900], 1000, cores)
    assert done.output.startswith("proved"), done.output
    return done


def against_pytorch(folder: Path, length: int) -> None:
    model = gpt2(length)
    model.save_pretrained(folder)

    @torch.inference_mode()
    def accepts(words: Words) -> Any:
        return model(torch.from_numpy(words), use_cache=False).logits[:, -1, EOS] > 0

    print(f"\nAll words up to length {length}.\n")
    print("| Cores | PyTorch | The longest words only | starfree, real | float32 |")
    print("|---|---|---|---|---|")
    for cores in CORES:
        torch.set_num_threads(cores)
        theirs = loop(accepts, length)
        ours = (proof(folder, length, cores, "--arithmetic", each).seconds for each in ARITHMETICS)
        cells = (f"{each:.1f} s" for each in (sum(theirs), theirs[-1], *ours))
        print(f"| {cores} | {' | '.join(cells)} |", flush=True)
    lengths = range(length - 6, length + 1, 2)
    peaks = (f"{proof(folder, n, 1).megabytes:.0f} MB" for n in lengths)
    print(f"\nPeak memory on one core at the lengths {list(lengths)}: {', '.join(peaks)}.")


def deep_models(folder: Path) -> None:
    """On one core. PyTorch runs the longest viable prefixes, which show the shorter ones too."""
    print("\n| Model | Length | PyTorch | starfree, real | float32 |\n|---|---|---|---|---|")
    torch.set_num_threads(1)
    for task, length in DEEP.items():
        path, (successor, legal) = trained(task, folder), automaton(task)
        words, states = np.full((1, 1), BOS), np.zeros(1, int)
        for _ in range(length):
            rows, letters = np.nonzero(legal[states, :BOS])
            words, states = np.c_[words[rows], letters], successor[states[rows], letters]
        model, began = GPT2LMHeadModel.from_pretrained(path), time.perf_counter()
        with torch.inference_mode():
            for start in range(0, len(words), BATCHES[0]):
                model(torch.from_numpy(words[start : start + BATCHES[0]]), use_cache=False)
        cells = [f"{time.perf_counter() - began:.1f} s"]
        options = task.options | {"max_length": length, "engine": "evaluation", "timeout": 60}
        for arithmetic in ARITHMETICS:
            result = starfree.equivalent(
                path, task.expression, **options, arithmetic=arithmetic, jobs=1
            )
            reached = "" if result.verdict == "proved" else f" after {result.checked_up_to}"
            cells.append(f"{result.verdict}{reached}, {result.seconds:.1f} s")
        print(f"| `{task.name}` | {length} | {' | '.join(cells)} |", flush=True)


class LastLogit(torch.nn.Module):
    """The output EOS of a GPT-2."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> Any:
        mask = torch.full((1, 1, ids.shape[1], ids.shape[1]), -1e30).triu(1)
        return self.model(ids, attention_mask=mask, use_cache=False).logits[:, -1, EOS]


def bare_onnxruntime(path: Path, cores: int) -> Callable[[Words], Any]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = cores
    session = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])
    return lambda words: session.run(None, {"ids": words})[0] > 0


def against_onnxruntime(folder: Path, length: int) -> None:
    path, example = folder / "model.onnx", torch.zeros((2, 3), dtype=torch.long)
    model = gpt2(length)
    model.set_attn_implementation("eager")
    with warnings.catch_warnings(action="ignore"):
        axes = {"ids": {0: "batch", 1: "length"}}
        wrapped = LastLogit(model).eval()
        torch.onnx.export(
            wrapped, (example,), path, input_names=["ids"], dynamic_axes=axes, dynamo=False
        )
    print(f"\nThe same model as ONNX, on all words up to length {length}.\n")
    print("| Cores | starfree | onnxruntime | Ratio |\n|---|---|---|---|")
    for cores in CORES:
        theirs = sum(loop(bare_onnxruntime(path, cores), length))
        ours = proof(path, length, cores).seconds
        print(f"| {cores} | {ours:.1f} s | {theirs:.1f} s | {ours / theirs:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["gpt2", "deep", "onnx", "planted"])
    parser.add_argument("--length", type=int, default=20, help="for GPT-2; ONNX goes to 2 less")
    parser.add_argument("--seconds", type=float, default=10, help="for each planted error")
    parser.add_argument("--models", type=Path, default=FOLDER, help="where trained ones are kept")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if "gpt2" in options.parts:
            against_pytorch(Path(folder), options.length)
        if "deep" in options.parts:
            deep_models(options.models)
        if "onnx" in options.parts:
            against_onnxruntime(Path(folder), options.length - 2)
    if "planted" in options.parts:
        planted_errors.report(options.seconds)


if __name__ == "__main__":
    main()
