"""Random causal softmax models, and their forward pass written straight from the definitions."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from starfree.languages.brasp.program import MASKS
from starfree.models.activations import ACTIVATIONS
from starfree.models.format.layout import (
    NORMS,
    HeadLayout,
    LayerLayout,
    Layout,
    NormLayout,
    Positions,
    usual_rows,
)
from starfree.models.format.tensors import assemble

PRECISE = np.longdouble  # 11 bits more than float64 on x86, and 60 more on ARM Linux
HAZARDS = ["none", "huge scores", "tiny variances", "underflow", "uniform"]
LONGEST = 8


def random_model(rng, symbols, hazard="none", layers=None):
    """Its read-out has one row. A hazard makes it hard to bound in one way."""
    normal = np.random.default_rng(rng.getrandbits(64)).normal
    width, bos, eos = rng.randint(2, 6), rng.random() < 0.6, rng.random() < 0.15
    rows, tensors = usual_rows(tuple(symbols), bos, eos), {}
    flat = hazard == "tiny variances"
    size = 10.0 ** -rng.randint(2, 6) if flat else 1.0

    def linear(name, outputs, inputs, scale=1.0):
        if hazard == "underflow" and rng.random() < 0.3:
            scale = rng.choice([1e-22, 1e-42, 1e-160, 1e-310])
        tensors[f"{name}.weight"] = normal(0, scale / inputs**0.5, (outputs, inputs))
        tensors[f"{name}.bias"] = normal(0, scale * 0.3, outputs)

    def norm(name, places):
        if rng.random() < 0.25:
            return None
        tensors[f"{name}.weight"] = normal(1, 0.5, width)
        tensors[f"{name}.bias"] = normal(0, 0.3, width)
        eps = rng.choice([1e-5, 1e-12] if flat else [1e-5, 0.1])
        return NormLayout(rng.choice(NORMS), eps, rng.choice(places))

    def head(name):
        inner, sharpness = rng.randint(1, 3), rng.choice([0.3, 1, 1, 3])
        if hazard == "huge scores":
            sharpness = rng.choice([10, 100, 1e3, 1e6])
        linear(f"{name}.query", inner, width, 0 if hazard == "uniform" else sharpness)
        linear(f"{name}.key", inner, width)
        linear(f"{name}.value", inner, width)
        linear(f"{name}.out", width, inner, size)
        slope = rng.choice([0, 0, 0.5, -0.25, 2] + [900] * (hazard == "huge scores"))
        return HeadLayout(rng.choice(["j<=i", "j<=i", "j<i"]), None, rng.choice([1, 0.3]), slope)

    def layer(name, heads):
        places, ffn_norm = [rng.choice(["before", "before", "after"])], None
        if rng.random() < 0.8:
            hidden = rng.randint(1, 8)
            linear(f"{name}.ffn.up", hidden, width, rng.choice([1, 1, 4, 20]))
            linear(f"{name}.ffn.down", width, hidden, size)
            ffn_norm = norm(f"{name}.ffn_norm", places)
        return LayerLayout(
            tuple(head(f"{name}.heads.{k}") for k in range(heads)),
            rng.choice(["relu", "gelu", "gelu_tanh"]),
            norm(f"{name}.attention_norm", places) if heads else None,
            ffn_norm,
        )

    tensors["embedding.weight"] = normal(flat * rng.random(), size, (len(rows), width))
    positions = rng.choice([(), (Positions("absolute", 0),), (Positions("periodic", 1),)])
    for table in positions:
        count = LONGEST + 2 if table.kind == "absolute" else rng.randint(2, 3)
        tensors["positions.0.weight"] = normal(0, size * rng.choice([0.1, 1]), (count, width))
    counts = [
        rng.choice([0, 1, 1, 1, 2, 2, 4]) for _ in range(layers or rng.choice([1, 1, 2, 2, 3]))
    ]
    layout = Layout(
        tuple(symbols),
        rng.choice([">0", ">=0"]),
        tuple(layer(f"layers.{k}", heads) for k, heads in enumerate(counts)),
        rows,
        bos,
        eos,
        positions=positions,
        final_norm=norm("final_norm", ["before"]),
    )
    linear("output", 1, width)
    return assemble("model", layout, tensors)


def with_newer_operations(rng, model, causal=True):
    """The model with some of the operations of format 3 and, unless `causal`, with any masks."""
    normal, tensors = np.random.default_rng(rng.getrandbits(64)).normal, dict(model.tensors)
    width = tensors["embedding.weight"].shape[1]

    def fill(name, *shape):
        tensors[f"{name}.weight"] = normal(len(shape) == 1, 0.7, shape)
        tensors[f"{name}.bias"] = normal(0, 0.3, shape[0])

    def norm(name, width):
        if rng.random() < 0.6:
            return None
        fill(name, width)
        return NormLayout(rng.choice(NORMS), rng.choice([1e-5, 0.1]))

    def head(name, rule):
        planes = len(tensors[f"{name}.query.weight"]) // 2 * (rng.random() < 0.8)
        rotary = tuple(rng.choice([1, 0.1, 1e-3, 2.5]) for _ in range(planes))
        return rule._replace(rotary=rotary, mask=rule.mask if causal else rng.choice([*MASKS]))

    def layer(name, old):
        if gated := f"{name}.ffn.up.weight" in tensors and rng.random() < 0.5:
            fill(f"{name}.ffn.gate", *tensors[f"{name}.ffn.up.weight"].shape)
        return old._replace(
            heads=tuple(head(f"{name}.heads.{k}", rule) for k, rule in enumerate(old.heads)),
            activation=rng.choice([*ACTIVATIONS]),
            gated=gated,
            parallel=all(n.place == "before" for n in old.norms.values()) and rng.random() < 0.5,
        )

    if hidden := rng.choice([*ACTIVATIONS]) if rng.random() < 0.4 else None:
        fill("hidden", width, width)
    layout = replace(
        model.layout,
        layers=tuple(layer(f"layers.{k}", old) for k, old in enumerate(model.layout.layers)),
        embedding_norm=norm("embedding_norm", width),
        mean=not causal and rng.random() < 0.4,
        hidden=hidden,
        hidden_norm=hidden and norm("hidden_norm", width),
    )
    return assemble(model.name, layout, tensors)


def with_read_out(model, names, weight, bias):
    read_out = {"output.weight": np.array(weight, float), "output.bias": np.array(bias, float)}
    layout = replace(model.layout, outputs=tuple(names))
    return assemble(model.name, layout, {**model.tensors, **read_out})


def words_of(symbols, length):
    return ["".join(word) for word in product(symbols, repeat=length)]


def forward(model, words, dtype=PRECISE):
    """Each stage by name, as words × positions × width, for words that are equally long."""
    layout, stages = model.layout, {}
    tensors = {name: tensor.astype(dtype) for name, tensor in model.tensors.items()}

    def linear(name, x):
        return x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)

    def norm(name, rule, place, x):
        if rule is None or rule.place != place:
            return x
        x = x - x.mean(-1, keepdims=True) if rule.kind == "layer" else x
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + dtype(rule.eps))
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    def head(name, rule, x):
        for part in ("query", "key", "value"):
            stages[f"{name}.{part}"] = linear(f"{name}.{part}", x)
        for part in ("query", "key") if rule.rotary else ():
            count = len(rule.rotary)
            one, other, rest = np.split(stages[f"{name}.{part}"], [count, 2 * count], -1)
            angles = np.outer(index.astype(dtype), np.array(rule.rotary, dtype))
            cos, sin = np.cos(angles), np.sin(angles)
            turned = one * cos - other * sin, other * cos + one * sin, rest
            stages[f"{name}.{part}"] = np.concatenate(turned, -1)
        scores = stages[f"{name}.query"] @ stages[f"{name}.key"].swapaxes(1, 2)
        distance = (index[:, None] - index).astype(dtype)
        seen = np.array(MASKS[rule.mask])[1 - np.sign(distance).astype(int)]
        distance = abs(distance)
        scores = np.where(seen, dtype(rule.scale) * scores - dtype(rule.slope) * distance, -np.inf)
        weights = np.where(seen, np.exp(scores - scores.max(-1, keepdims=True)), 0)
        weights /= np.where(seen.any(-1)[:, None], weights.sum(-1, keepdims=True), 1)
        stages[f"{name}.fetched"] = weights @ stages[f"{name}.value"]
        return linear(f"{name}.out", stages[f"{name}.fetched"])

    marked = [["BOS"] * layout.bos + list(word) + ["EOS"] * layout.eos for word in words]
    x = tensors["embedding.weight"][[[layout.rows.index(s) for s in word] for word in marked]]
    index = np.arange(x.shape[1])
    for table in layout.positions:
        rows = tensors["positions.0.weight"]
        x = x + rows[(index + 1 - layout.bos - table.first) % len(rows)]
    with np.errstate(all="ignore"):
        x = norm("embedding_norm", layout.embedding_norm, "before", x)
        for number, layer in enumerate(layout.layers):
            name, start = f"layers.{number}", x
            stages[f"{name}.heads"] = x
            read = norm(f"{name}.attention_norm", layer.attention_norm, "before", x)
            x = x + sum(head(f"{name}.heads.{k}", h, read) for k, h in enumerate(layer.heads))
            x = norm(f"{name}.attention_norm", layer.attention_norm, "after", x)
            if f"{name}.ffn.up.weight" in tensors:
                read = start if layer.parallel else x
                read = norm(f"{name}.ffn_norm", layer.ffn_norm, "before", read)
                up = linear(f"{name}.ffn.up", read)
                if layer.gated:
                    hidden = activation(layer.activation, linear(f"{name}.ffn.gate", read)) * up
                else:
                    hidden = activation(layer.activation, up)
                x = x + linear(f"{name}.ffn.down", hidden)
                x = norm(f"{name}.ffn_norm", layer.ffn_norm, "after", x)
        x = norm("final_norm", layout.final_norm, "before", x)
        if layout.mean:
            x = np.broadcast_to(x.mean(1, keepdims=True), x.shape)
        if layout.hidden:
            x = activation(layout.hidden, linear("hidden", x))
        stages["features"] = norm("hidden_norm", layout.hidden_norm, "before", x)
        stages["output"] = linear("output", stages["features"])
    return stages


_ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)).astype(x.dtype)),
    "gelu_tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "tanh": np.tanh,
}


def activation(name, x):
    return _ACTIVATIONS[name](x)
