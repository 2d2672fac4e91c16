"""Random models whose attention is hard or nearly so, and whose margins are often barely enough."""

from dataclasses import replace

import numpy as np
from shuffled_float32 import Shuffled

from starfree.models.activations import ACTIVATIONS
from starfree.models.format.metadata import read_layout
from starfree.models.format.tensors import assemble
from starfree.models.graph import Affine

MASKS = ["1", "j<i", "j<=i", "i<j", "i<=j"]


def model_of(tensors, layers, alphabet="ab", **about):
    entry = {"format": 3, "alphabet": list(alphabet), "accept": ">0", "layers": layers, **about}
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
            about["activation"] = rng.choice([*ACTIVATIONS]) if real else "relu"
            keys.append("ffn_norm")
            if rng.random() < 0.3:  # a steep step, as tracr makes it: two great units that cancel
                up, down = tensors[f"{name}.ffn.up.weight"], tensors[f"{name}.ffn.down.weight"]
                up[:2], down[:, 1] = up[0] * rng.choice([100, 3333.3]), -down[:, 0]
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
    model = model_of(tensors, layers, at=rng.choice(["first", "last"]), **about)
    newer = {"mean": softmax and rng.random() < 0.15}
    if rng.random() < 0.15:
        newer["hidden"] = rng.choice([*ACTIVATIONS])
        affine("hidden", width, width)
    if not real and rng.random() < 0.2:
        newer["layers"] = tuple(each._replace(parallel=True) for each in model.layout.layers)
    return assemble(model.name, replace(model.layout, **newer), tensors)


def with_probes(model, rows, thresholds):
    """The model with a Boolean output for each row of its read-out that exceeds a threshold."""
    layout = replace(model.layout, outputs=tuple(f"T{k}" for k in range(len(rows))), categories={})
    return replace(model, layout=layout, margins=Affine(np.eye(4)[rows], -thresholds), _exact=[])


def float32_logits(model, word, rng):
    """One float32 evaluation, whose sums are taken in random orders."""
    with np.errstate(all="ignore"):
        logits = model.float32_graph.run(Shuffled(model.tokens(word), rng))
    return logits if model.margins is None else logits @ model.margins.weight.T + model.margins.bias
