"""Random models whose attention is hard or nearly so, and whose margins are often barely enough."""

import numpy as np
from shuffled_float32 import Shuffled

from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble

MASKS = ["1", "j<i", "j<=i", "i<j", "i<=j"]


def model_of(tensors, layers, alphabet="ab", **about):
    entry = {"format": 2, "alphabet": list(alphabet), "accept": ">0", "layers": layers, **about}
    arrays = {name: np.asarray(rows, float) for name, rows in tensors.items()}
    return assemble("<model>", read_layout(entry), arrays)


def random_model(rng, softmax):
    """Small integers make ties, and a little noise on some of them makes near ties."""
    width, bos, eos = rng.choice([2, 3, 4]), rng.random() < 0.5, rng.random() < 0.15
    noise, tensors = rng.choice([0, 0, 1e-12, 1e-7, 1e-3, 0.02, 0.5]), {}
    real = rng.random() < (0.25 if softmax else 0.6)  # with norms and GELU

    def fill(name, *shape):
        size = range(int(np.prod(shape)))
        numbers = [rng.choice([0, 0, 0, 1, 1, -1, 2]) for _ in size]
        jitter = [rng.gauss(0, noise) * (rng.random() < 0.3) for _ in size]
        tensors[name] = np.float32(np.add(numbers, jitter)).reshape(shape)

    def affine(name, *shape):
        fill(f"{name}.weight", *shape)
        if rng.random() < 0.5:
            fill(f"{name}.bias", shape[0])

    def norm(name):
        affine(name, width)
        return {"kind": rng.choice(["layer", "rms"]), "eps": rng.choice([1e-5, 0.1])}

    def head(name):
        size = rng.randint(1, 2)
        for part in ("query", "key", "value"):
            affine(f"{name}.{part}", size, width)
        affine(f"{name}.out", width, size)
        if not softmax or rng.random() < 0.1:
            return {"mask": rng.choice(MASKS), "tie": rng.choice(["leftmost", "rightmost"])}
        slope = rng.choice([0, 0, 0, 3, -3, 12])
        scale = rng.choice([1, 1, -1]) * (rng.choice([3, 4, 6, 12, 40]) + 5 * abs(slope))
        return {"mask": rng.choice(MASKS), "attention": "softmax", "scale": scale, "slope": slope}

    def layer(name, heads):
        about = {"heads": [head(f"{name}.heads.{k}") for k in range(heads)]}
        keys = ["attention_norm"]
        if rng.random() < 0.7:
            affine(f"{name}.ffn.up", 3, width)
            affine(f"{name}.ffn.down", width, 3)
            about["activation"] = rng.choice(["relu", "gelu", "gelu_tanh"]) if real else "relu"
            keys.append("ffn_norm")
        for key in (key for key in keys if real and rng.random() < 0.5):
            about[key] = norm(f"{name}.{key}") | {"place": rng.choice(["before", "after"])}
        return about

    fill("embedding.weight", 2 + bos + eos, width)
    about = {"bos": bos, "eos": eos, "accept": rng.choice([">0", ">=0"])}
    if rng.random() < 0.3:
        fill("positions.0.weight", 2, width)
        about["positions"] = [{"kind": "periodic", "first": rng.randint(0, 1)}]
    if real and rng.random() < 0.3:
        about["final_norm"] = norm("final_norm")
    affine("output", 4, width)
    about["outputs"] = ["Y", {"name": "C", "values": ["p", "q", "r"]}]
    shape = rng.choice([[1], [1], [2], [1, 1]])
    layers = [layer(f"layers.{k}", heads) for k, heads in enumerate(shape)]
    return model_of(tensors, layers, at=rng.choice(["first", "last"]), **about)


def with_probes(model, rows, thresholds):
    """The model with a Boolean output for each row of its read-out that exceeds a threshold."""
    weight, bias = model.graph.logits.linear
    tensors = {
        **model.tensors,
        "output.weight": weight[rows],
        "output.bias": bias[rows] - thresholds,
    }
    about = model.layout.to_json() | {"outputs": [f"T{k}" for k in range(len(rows))], "format": 2}
    return assemble("<probes>", read_layout(about), tensors)


def float32_logits(model, word, rng):
    """One float32 evaluation, whose sums are taken in random orders."""
    return model.float32_graph.run(Shuffled(model.tokens(word), rng))
