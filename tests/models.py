"""Random transformers as plain arrays, and their meaning in fractions. No starfree is used."""

import json
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from generators import SIGNATURES
from oracle import MASKS
from safetensors.numpy import save

exactly = np.frompyfunc(Fraction, 1, 1)


class Model(NamedTuple):
    symbols: str
    props: str
    metadata: dict
    tensors: dict

    kind = "transformer"

    @property
    def judges_empty(self):
        return self.metadata.get("bos") or self.metadata.get("eos")

    def __bytes__(self):
        return save(self.tensors, {"starfree": json.dumps(self.metadata)})

    def forward(self, word):
        """The outputs at each position, and where each head attends."""
        about, weights = (
            self.metadata,
            {k: exactly(t.astype(float)) for k, t in self.tensors.items()},
        )
        letters = {0: ("BOS", ())} if about["bos"] else {}
        letters |= dict(enumerate([*word, *[("EOS", ())] * about["eos"]], 1))

        def linear(name, x):
            return weights[f"{name}.weight"].dot(x) + weights.get(f"{name}.bias", 0)

        xs, attention = {}, {}
        for i, (symbol, props) in letters.items():
            xs[i] = weights["embedding.weight"][about["rows"].index(symbol)]
            xs[i] = sum((weights["props.weight"][self.props.index(p)] for p in props), xs[i])
            for k, table in enumerate(about["positions"]):
                rows = weights[f"positions.{k}.weight"]
                xs[i] = xs[i] + rows[(i - table["first"]) % len(rows)]
        for number, layer in enumerate(about["layers"]):
            cs = dict(xs)
            for k, head in enumerate(layer["heads"]):
                name, order = (
                    f"layers.{number}.heads.{k}",
                    sorted(xs, reverse=head["tie"] == "rightmost"),
                )
                keys = {j: linear(f"{name}.key", x) for j, x in xs.items()}
                for i, x in xs.items():
                    query = linear(f"{name}.query", x)
                    scores = {j: query.dot(keys[j]) for j in order if MASKS[head["mask"]](i, j)}
                    j = max(scores, key=scores.get, default=None)
                    value = linear(f"{name}.value", xs.get(j, x)) * (j is not None)
                    cs[i] = cs[i] + linear(f"{name}.out", value)
                    attention.setdefault(name, []).append(j)
            xs, block = cs, f"layers.{number}.ffn"
            if f"{block}.up.weight" in weights:
                hidden = {i: np.maximum(linear(f"{block}.up", c), 0) for i, c in cs.items()}
                xs = {i: c + linear(f"{block}.down", hidden[i]) for i, c in cs.items()}
        return [linear("output", x) for x in xs.values()], attention

    def trace(self, word):
        outputs, strict = self.forward(word)[0], self.metadata["accept"] == ">0"
        names = enumerate(self.metadata["outputs"])
        return {name: [y[k] > 0 if strict else y[k] >= 0 for y in outputs] for k, name in names}

    def accepts(self, word):
        return self.trace(word)["Y"][0 if self.metadata["at"] == "first" else -1]


def random_model(rng, dense):
    """Dense ones have Gaussian weights. The others have small ones, so that scores tie."""
    symbols, props = rng.choice([s for s in SIGNATURES if len(s[0]) < 4] + [("ab", "")] * 4)
    bos, eos, width = rng.random() < 0.3, rng.random() < 0.3, rng.randint(2, 4)
    rows = [*(symbols or [""]), *["BOS"] * bos, *["EOS"] * eos, *[None] * rng.randint(0, 1)]
    rng.shuffle(rows)
    tensors, dtype = {}, rng.choice([np.float16, np.float32, np.float64])

    def fill(name, *shape):
        draw = (
            (lambda: rng.gauss(0, 1)) if dense else (lambda: rng.choice([0, 0, 0, 1, 1, -1, -0.5]))
        )
        tensors[name] = np.array([draw() for _ in range(np.prod(shape))], dtype).reshape(shape)

    def linear(name, outputs, inputs):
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
    for number, count in enumerate(
        rng.choice([[2], [1, 1], [1, 1]] if few_letters else [[], [1], [0, 1]])
    ):
        heads = [
            {"mask": rng.choice(list(MASKS)), "tie": rng.choice(["leftmost", "rightmost"])}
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
