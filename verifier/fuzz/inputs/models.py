"""Random transformers as plain arrays, and their meaning in fractions."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from fractions import Fraction
from random import Random
from typing import Any, Self, TypeAlias

import numpy as np
from safetensors.numpy import save

from starfree.fuzz.inputs.programs import MASKS, OTHER_TIE
from starfree.fuzz.inputs.sample import SIGNATURES, Letters, Names, SampleInput

Array: TypeAlias = Any

_exactly = np.frompyfunc(Fraction, 1, 1)


@dataclass(frozen=True)
class Model(SampleInput):
    kind = "transformer"
    metadata: dict[str, Any]
    tensors: dict[str, Array]

    @property
    def judges_empty(self) -> bool:
        return bool(self.metadata.get("bos") or self.metadata.get("eos"))

    @property
    def vectors(self) -> list[str]:
        return list(self.metadata["outputs"])

    def __bytes__(self) -> bytes:
        return save(self.tensors, {"starfree": json.dumps(self.metadata)})

    def forward(self, word: Letters) -> tuple[list[Array], dict[str, list[int | None]]]:
        """The outputs at each position, and where each head attends."""
        about = self.metadata
        weights = {name: _exactly(tensor.astype(float)) for name, tensor in self.tensors.items()}
        letters = [*[("BOS", ())] * about["bos"], *word, *[("EOS", ())] * about["eos"]]

        def linear(name: str, x: Array) -> Array:
            return weights[f"{name}.weight"].dot(x) + weights.get(f"{name}.bias", 0)

        xs, attention = {}, dict[str, list[int | None]]()
        for i, (symbol, props) in enumerate(letters, 1 - about["bos"]):
            xs[i] = weights["embedding.weight"][about["rows"].index(symbol)]
            own = (k for k, prop in enumerate(self.props) if prop in props)
            xs[i] = sum((weights["props.weight"][k] for k in own), xs[i])
            for k, table in enumerate(about["positions"]):
                rows = weights[f"positions.{k}.weight"]
                xs[i] = xs[i] + rows[(i - table["first"]) % len(rows)]
        for number, layer in enumerate(about["layers"]):
            cs = dict(xs)
            for k, head in enumerate(layer["heads"]):
                name = f"layers.{number}.heads.{k}"
                order = sorted(xs, reverse=head["tie"] == "rightmost")
                keys = {j: linear(f"{name}.key", x) for j, x in xs.items()}
                for i, x in xs.items():
                    query = linear(f"{name}.query", x)
                    scores = {j: query.dot(keys[j]) for j in order if MASKS[head["mask"]](i, j)}
                    best = max(scores, key=scores.__getitem__) if scores else None
                    value = linear(f"{name}.value", x if best is None else xs[best]) * bool(scores)
                    cs[i] = cs[i] + linear(f"{name}.out", value)
                    attention.setdefault(name, []).append(best)
            xs, block = cs, f"layers.{number}.ffn"
            if f"{block}.up.weight" in weights:
                hidden = {i: np.maximum(linear(f"{block}.up", c), 0) for i, c in cs.items()}
                xs = {i: c + linear(f"{block}.down", hidden[i]) for i, c in cs.items()}
        return [linear("output", x) for x in xs.values()], attention

    def trace(self, word: Letters) -> dict[str, list[bool]]:
        outputs, strict = self.forward(word)[0], self.metadata["accept"] == ">0"
        names = enumerate(self.vectors)
        return {name: [y[k] > 0 if strict else y[k] >= 0 for y in outputs] for k, name in names}

    def accepts(self, word: Letters) -> bool:
        return self.trace(word)[self.vectors[0]][0 if self.metadata["at"] == "first" else -1]

    def rewritten(self, rng: Random) -> Self:
        """Scores and outputs are scaled, and hidden coordinates change places."""

        def changed(name: str, tensor: Array) -> Array:
            part, role = name.split(".")[-2:]
            if part in ("query", "output"):
                return tensor * 2
            if part in ("value", "up"):
                return tensor[::-1].copy()
            return (
                tensor[:, ::-1].copy() if part in ("out", "down") and role == "weight" else tensor
            )

        return replace(self, tensors={name: changed(name, t) for name, t in self.tensors.items()})

    def mutated(self, rng: Random) -> Self:
        new = deepcopy(self)
        heads = [head for layer in new.metadata["layers"] for head in layer["heads"]]
        if heads and rng.random() < 0.4:
            head = rng.choice(heads)
            changes = [{"tie": OTHER_TIE[head["tie"]]}, {"mask": rng.choice(list(MASKS))}]
            head.update(rng.choice(changes))
            return new
        name = rng.choice(list(new.tensors))
        tensor = new.tensors[name] = new.tensors[name].astype(np.float64)
        tensor.flat[rng.randrange(tensor.size)] += rng.choice([1, -1, 2**-40, -(2**-40)])
        return new

    def trapped(self, rng: Random, factor: Letters) -> Self:
        """So few layers cannot find a factor. A compiled program can."""
        return self.mutated(rng)

    def smaller(self) -> Iterator[Self]:
        layers = self.metadata["layers"]
        if layers:
            yield self._without(f"layers.{len(layers) - 1}.", layers=layers[:-1])
        if self.metadata["positions"]:
            yield self._without("positions.", positions=[])
        for k in range(len(layers)):
            if f"layers.{k}.ffn.up.weight" in self.tensors:
                yield self._without(f"layers.{k}.ffn.")
        yield from (self._without(name) for name in self.tensors if name.endswith(".bias"))
        for name, tensor in self.tensors.items():
            for plainer in (np.zeros_like(tensor), np.round(tensor)):
                if (plainer != tensor).any():
                    yield replace(self, tensors={**self.tensors, name: plainer})

    def _without(self, prefix: str, **metadata: object) -> Self:
        kept = {name: t for name, t in self.tensors.items() if not name.startswith(prefix)}
        return replace(self, metadata=self.metadata | metadata, tensors=kept)


def random_model(rng: Random, dense: bool, signature: Names | None = None) -> Model:
    """Dense ones have Gaussian weights. The others have small ones, so that scores tie."""
    few = [names for names in SIGNATURES if len(names[0]) < 4] + [("ab", "")] * 4
    symbols, props = signature or rng.choice(few)
    bos, eos, width = rng.random() < 0.3, rng.random() < 0.3, rng.randint(2, 4)
    rows = [*(symbols or [""]), *["BOS"] * bos, *["EOS"] * eos, *[None] * rng.randint(0, 1)]
    rng.shuffle(rows)
    tensors, dtype = {}, rng.choice(["float16", "float32", "float64"])

    def draw() -> float:
        return rng.gauss(0, 1) if dense else rng.choice([0, 0, 0, 1, 1, -1, -0.5])

    def fill(name: str, *shape: int) -> None:
        tensors[name] = np.array([draw() for _ in range(math.prod(shape))], dtype).reshape(shape)

    def linear(name: str, outputs: int, inputs: int) -> None:
        fill(f"{name}.weight", outputs, inputs)
        if rng.random() < 0.5:
            fill(f"{name}.bias", outputs)

    fill("embedding.weight", len(rows), width)
    if props:
        fill("props.weight", len(props), width)
    positions = [{"kind": "periodic", "first": rng.randint(-1, 2)}] * (rng.random() < 0.25)
    if positions:
        fill("positions.0.weight", 2, width)
    layers = []
    few_letters = len(rows) * 2 ** len(props) * (1 + len(positions)) <= 3
    counts = rng.choice([[2], [1, 1], [1, 1]] if few_letters else [[], [1], [0, 1]])
    for number, count in enumerate(counts):
        heads = [
            {"mask": rng.choice(list(MASKS)), "tie": rng.choice(list(OTHER_TIE))}
            for _ in range(count)
        ]
        layers.append({"heads": heads})
        for head in (f"layers.{number}.heads.{k}" for k in range(count)):
            for part in ("query", "key", "value"):
                linear(f"{head}.{part}", 2, width)
            linear(f"{head}.out", width, 2)
        if rng.random() < 0.7:
            linear(f"layers.{number}.ffn.up", 3, width)
            linear(f"layers.{number}.ffn.down", width, 3)
    linear("output", 2, width)
    metadata = {
        "format": 1,
        "alphabet": list(symbols),
        "accept": rng.choice([">0", ">=0"]),
        "layers": layers,
        "bos": bos,
        "eos": eos,
        "at": rng.choice(["first", "last", "last"]),
        "props": list(props),
        "rows": rows,
        "positions": positions,
        "outputs": ["Y", "Z"],
    }
    return Model(symbols, props, metadata, tensors)
