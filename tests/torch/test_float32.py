"""The float32 bounds hold what PyTorch's own kernels compute, on weights that make them err."""

import numpy as np
import pytest
from helpers import seeded

from starfree.models.domains.entrywise import Entrywise
from starfree.models.float32 import float32_logits
from starfree.models.importers.builder import assembled
from starfree.models.importers.parts import Positions
from starfree.models.rounding import FLOAT32
from starfree.runtime.budget import Budget

torch = pytest.importorskip("torch")
nn = torch.nn
EncoderParts = pytest.importorskip("starfree.models.importers.encoder_parts").EncoderParts


def strained_module(rng):
    """Means that dwarf the variance, saturated or flat softmax, and tiny or huge activations."""
    torch.manual_seed(rng.getrandbits(32))
    width = rng.choice((2, 4, 16, 34))
    layer = nn.TransformerEncoderLayer(
        width,
        rng.choice((1, 2)),
        rng.choice((1, 8, 64)),
        activation=rng.choice(("relu", "gelu")),
        layer_norm_eps=rng.choice((1e-12, 1e-5, 0.1)),
        batch_first=True,
        norm_first=rng.random() < 0.5,
    )
    encoder = nn.TransformerEncoder(layer, rng.randint(1, 2), enable_nested_tensor=False)
    parts = [nn.Embedding(2, width), nn.Embedding(40, width), encoder, nn.Linear(width, 3)]
    module = nn.ModuleList(parts).eval().requires_grad_(False)
    for weight in module.parameters():
        weight.normal_(rng.choice((0,) * 8 + (1, 30)), rng.choice((0.3,) * 6 + (1e-20, 1e-3, 10)))
    return module


@np.errstate(all="ignore")
def shares_of_the_bounds(rng):
    """The greatest error of three kinds of kernel, as a share of the ball and of the ellipsoid."""
    embedding, places, encoder, output = module = strained_module(rng)
    causal, parts = rng.random() < 0.5, EncoderParts(module, 2, None)
    layers = parts.layers("j<=i" if causal else "1")
    tables = [Positions(places, kind="absolute", first=1)]
    model = assembled(
        rows=["a", "b"],
        embedding=embedding,
        layers=layers,
        output=output,
        at="last",
        accept=">0",
        positions=tables,
        outputs=[*"XYZ"],
    )
    ids = torch.randint(2, (rng.choice((1, 3, 9, 40)),))
    word, x = model.word(["ab"[k] for k in ids]), (embedding(ids) + places.weight[: len(ids)])[None]
    mask = nn.Transformer.generate_square_subsequent_mask(len(ids)) if causal else None
    with torch.no_grad():  # the fused layer, alone and in a batch
        found = [output(encoder(x.repeat(size, 1, 1), mask))[-1] for size in (1, 7)]
    found.append(output(encoder(x.requires_grad_(), mask))[0].detach())  # one operator at a time
    bounds = (
        model.graph.run(Entrywise(model.tokens(word), Budget(), FLOAT32)),
        list(float32_logits(model, word, Budget()))[-1],
    )
    with np.errstate(all="ignore"):
        errors = (
            abs(np.array([each.numpy() for each in found]) - b.middle) / b.radius for b in bounds
        )
        return [np.nan_to_num(error).max() for error in errors]


@seeded(3)
def test_the_bounds_hold_what_pytorch_computes(rng):
    shares = np.array([shares_of_the_bounds(rng) for _ in range(20)])
    assert 1e-3 < shares.max() <= 1
