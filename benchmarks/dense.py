"""Transformers with dense random weights."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import starfree

WIDTH = 32


def write_dense(path: Path, masks: Sequence[str], heads: int, seed: int) -> None:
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
