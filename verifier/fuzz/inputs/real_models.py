"""Random transformers with softmax, norms and GELU, and their meaning in plain floats."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any, Self

import numpy as np

from starfree.fuzz.inputs.models import Array, Model
from starfree.fuzz.inputs.programs import MASKS
from starfree.fuzz.inputs.sample import Letters, Names, spliced
from starfree.models.transformer import Transformer

_ROWS = 12  # of an absolute position table: more than any word of a case needs
_ACTIVATIONS: dict[str, Callable[[float], float]] = {
    "relu": lambda x: max(x, 0.0),
    "gelu": lambda x: x / 2 * (1 + math.erf(x / math.sqrt(2))),
    "gelu_tanh": lambda x: x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / 2 * (1 + math.tanh(x / 2)),
    "tanh": math.tanh,
}


@dataclass(frozen=True)
class RealModel(Model):
    """A model of format 3. Rounding decides its verdict where an output is very near 0."""

    dtype: str = "float64"  # that it is run in

    @classmethod
    def of(cls, model: Transformer, dtype: str) -> RealModel:
        """A model that has been read, for running it by the definitions."""
        layout = model.layout
        usual = {"bos": False, "eos": False, "positions": [], "rows": list(layout.rows)}
        tensors = {name: tensor.astype(dtype) for name, tensor in model.tensors.items()}
        names = "".join(layout.alphabet), "".join(layout.props)
        return cls(*names, usual | layout.to_json(), tensors, dtype)

    @np.errstate(all="ignore")
    def forward(self, word: Letters) -> tuple[list[Array], dict[str, list[int | None]]]:
        about = self.metadata
        xs = self._normalised(self._embedded(word), "", about, "embedding_norm", "before")
        for number, layer in enumerate(about["layers"]):
            name, start = f"layers.{number}", xs
            read = self._normalised(xs, name, layer, "attention_norm", "before")
            for k, head in enumerate(layer["heads"]):
                xs = xs + self._attention(read, f"{name}.heads.{k}", head)
            xs = self._normalised(xs, name, layer, "attention_norm", "after")
            if f"{name}.ffn.up.weight" in self.tensors:
                read = start if layer.get("parallel") else xs
                read = self._normalised(read, name, layer, "ffn_norm", "before")
                xs = xs + self._feed_forward(read, f"{name}.ffn", layer)
                xs = self._normalised(xs, name, layer, "ffn_norm", "after")
        xs = self._normalised(xs, "", about, "final_norm", "before")
        if about.get("mean"):
            xs = np.broadcast_to(xs.mean(axis=0), xs.shape)
        if "hidden" in about:
            xs = self._activated(about["hidden"], self._linear(xs, "hidden"))
        xs = self._normalised(xs, "", about, "hidden_norm", "before")
        return list(self._linear(xs, "output")), {}

    def _embedded(self, word: Letters) -> Array:
        about, xs = self.metadata, []
        inner = [(symbol if self.symbols else "", props) for symbol, props in word]
        letters = [*[("BOS", ())] * about["bos"], *inner, *[("EOS", ())] * about["eos"]]
        for i, (symbol, props) in enumerate(letters, 1 - about["bos"]):
            parts = [self.tensors["embedding.weight"][about["rows"].index(symbol)]]
            own = (k for k, prop in enumerate(self.props) if prop in props)
            parts += [self.tensors["props.weight"][k] for k in own]
            for k, table in enumerate(about["positions"]):
                rows = self.tensors[f"positions.{k}.weight"]
                parts.append(rows[(i - table["first"]) % len(rows)])
            xs.append(np.sum(parts, axis=0, dtype=self.dtype))
        return np.array(xs)

    def _linear(self, xs: Array, name: str) -> Array:
        return xs @ self.tensors[f"{name}.weight"].T + self.tensors.get(f"{name}.bias", 0)

    def _activated(self, activation: str, xs: Array) -> Array:
        return np.vectorize(_ACTIVATIONS[activation], [self.dtype])(xs.astype(float))

    def _feed_forward(self, xs: Array, name: str, layer: dict[str, Any]) -> Array:
        activation, up = layer.get("activation", "relu"), self._linear(xs, f"{name}.up")
        if layer.get("gated"):
            hidden = self._activated(activation, self._linear(xs, f"{name}.gate")) * up
        else:
            hidden = self._activated(activation, up)
        return self._linear(hidden, f"{name}.down")

    def _attention(self, xs: Array, name: str, head: dict[str, Any]) -> Array:
        query, key, value = (self._linear(xs, f"{name}.{k}") for k in ("query", "key", "value"))
        query, key = (_rotated(each, head.get("rotary", [])) for each in (query, key))
        means = np.zeros_like(value)
        for i in range(len(xs)):
            if not (seen := [j for j in range(len(xs)) if MASKS[head["mask"]](i, j)]):
                continue
            scores = key[seen] @ query[i]
            if "tie" in head:
                best = np.flatnonzero(scores == scores.max())
                means[i] = value[seen[best[0 if head["tie"] == "leftmost" else -1]]]
            else:
                distances = abs(i - np.array(seen, self.dtype))
                scores = head["scale"] * scores - head.get("slope", 0) * distances
                weights = np.exp(scores - scores.max())
                means[i] = weights @ value[seen] / weights.sum()
        return self._linear(means, f"{name}.out")

    def _normalised(self, xs: Array, at: str, about: dict[str, Any], key: str, place: str) -> Array:
        if (norm := about.get(key)) is None or norm.get("place", "before") != place:
            return xs
        if norm["kind"] == "layer":
            xs = xs - xs.mean(axis=1, keepdims=True)
        xs = xs / np.sqrt((xs**2).mean(axis=1, keepdims=True) + norm["eps"])
        name = f"{at}.{key}".lstrip(".")
        return xs * self.tensors[f"{name}.weight"] + self.tensors.get(f"{name}.bias", 0)

    def rewritten(self, rng: Random) -> Self:
        """The outputs are doubled."""
        doubled = {name: 2 * t for name, t in self.tensors.items() if name.startswith("output.")}
        return replace(self, tensors=self.tensors | doubled)

    def mutated(self, rng: Random) -> Self:
        name = rng.choice(list(self.tensors))
        factor = 1 + 10.0 ** -rng.randint(0, 9)
        return replace(self, tensors=self.tensors | {name: self.tensors[name] * np.float64(factor)})

    def smaller(self) -> Iterator[Self]:
        layers = tuple(self.metadata["layers"])
        for k, layer in enumerate(layers):
            for key in layer.keys() & {"attention_norm", "ffn_norm"}:
                less = {name: value for name, value in layer.items() if name != key}
                yield self._without(f"layers.{k}.{key}.", layers=list(spliced(layers, k, less)))
            if layer.get("gated"):  # the gate must go before the rest of its block can
                plain = list(spliced(layers, k, layer | {"gated": False}))
                yield self._without(f"layers.{k}.ffn.gate.", layers=plain)
        yield from super().smaller()


def _rotated(xs: Array, frequencies: list[float]) -> Array:
    """With n frequencies, the coordinates k and k + n turn by the k-th times the place."""
    turned, count = xs.copy(), len(frequencies)
    for k, frequency in enumerate(frequencies):
        angles = frequency * np.arange(len(xs), dtype=xs.dtype)
        turned[:, k] = xs[:, k] * np.cos(angles) - xs[:, k + count] * np.sin(angles)
        turned[:, k + count] = xs[:, k + count] * np.cos(angles) + xs[:, k] * np.sin(angles)
    return turned


def random_real_model(rng: Random, signature: Names, causal: bool = True) -> RealModel:
    """A `causal` one looks only back, and is read at the last position."""
    symbols, props = signature
    bos, eos, width = rng.random() < 0.6, rng.random() < 0.1, rng.choice([2, 3, 4, 6, 8])
    rows = [*(symbols or [""]), *["BOS"] * bos, *["EOS"] * eos]
    tensors, spread = {}, rng.choice([0.3, 0.7, 0.7, 2])
    dtype, style = rng.choice(["float32", "float64"]), rng.choice([None, "before", "after"])
    of_format_3 = rng.random() < 0.5

    def newer() -> bool:
        return of_format_3 and rng.random() < 0.35

    def fill(name: str, *shape: int) -> None:
        entries = [rng.gauss(0, spread) for _ in range(math.prod(shape))]
        tensors[name] = np.array(entries, dtype).reshape(shape)

    def affine(name: str, *shape: int) -> None:
        fill(f"{name}.weight", *shape)
        if rng.random() < 0.7:
            fill(f"{name}.bias", shape[0])

    def norm(name: str) -> dict[str, Any]:
        affine(name, width)
        return {"kind": rng.choice(["layer", "rms"]), "eps": rng.choice([1e-5, 1e-5, 0.1])}

    def head(name: str) -> dict[str, Any]:
        size = rng.randint(1, 3)
        for part in ("query", "key", "value"):
            affine(f"{name}.{part}", size, width)
        affine(f"{name}.out", width, size)
        mask = rng.choice(["j<=i", "j<=i", "j<i"] if causal else list(MASKS))
        scale, slope = rng.choice([0.5, 1, 1, 8, 300]), rng.choice([0, 0, 0, 0.5, 4])
        rule = {"mask": mask, "attention": "softmax", "scale": scale, "slope": slope}
        return rule | ({"rotary": [rng.choice([1, 0.1])]} if size > 1 and newer() else {})

    def layer(name: str) -> dict[str, Any]:
        heads = [head(f"{name}.heads.{k}") for k in range(rng.choice([1, 1, 2]))]
        about: dict[str, Any] = {"heads": heads, "activation": rng.choice(list(_ACTIVATIONS))}
        keys = ["attention_norm"]
        if rng.random() < 0.8:
            affine(f"{name}.ffn.up", width + 2, width)
            affine(f"{name}.ffn.down", width, width + 2)
            keys.append("ffn_norm")
            about |= {"gated": newer(), "parallel": style != "after" and newer()}
            if about["gated"]:
                affine(f"{name}.ffn.gate", width + 2, width)
        return about | {key: norm(f"{name}.{key}") | {"place": style} for key in keys if style}

    fill("embedding.weight", len(rows), width)
    if props:
        fill("props.weight", len(props), width)
    kinds = rng.choice([[], ["absolute"], ["periodic"]])
    for kind in kinds:
        fill("positions.0.weight", _ROWS if kind == "absolute" else rng.randint(2, 3), width)
    affine("output", 1, width)
    metadata = {
        "format": 3,
        "alphabet": list(symbols),
        "props": list(props),
        "rows": rows,
        "bos": bos,
        "eos": eos,
        "at": "last" if causal else rng.choice(["first", "last"]),
        "accept": rng.choice([">0", ">0", ">=0"]),
        "positions": [{"kind": kind, "first": 1 - bos} for kind in kinds],
        "layers": [layer(f"layers.{k}") for k in range(rng.choice([1, 1, 2, 2, 3]))],
        "outputs": ["Y"],
        "mean": not causal and newer(),
        **({"final_norm": norm("final_norm")} if rng.random() < 0.4 else {}),
        **({"embedding_norm": norm("embedding_norm")} if newer() else {}),
    }
    if newer():
        affine("hidden", width, width)
        metadata["hidden"] = rng.choice(list(_ACTIVATIONS))
        metadata |= {"hidden_norm": norm("hidden_norm")} if newer() else {}
    return RealModel(symbols, props, metadata, tensors)
