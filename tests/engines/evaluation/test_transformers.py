"""The batched forward passes, against the plain evaluator."""

import json
from itertools import product

import numpy as np
import pytest
from helpers import seeded
from safetensors.numpy import save

import starfree
from starfree.automata.explicit import letters_of
from starfree.core.words import Signature
from starfree.engines.evaluation.batch import Batch, Request
from starfree.engines.evaluation.normwise.local import LocalNormwise
from starfree.engines.evaluation.normwise.vectors import Norms, Vectors, longest
from starfree.engines.evaluation.runners import holding
from starfree.engines.evaluation.tokens import Tokeniser
from starfree.engines.evaluation.transformers import TransformerRunner
from starfree.engines.evaluation.trie import Trie
from starfree.languages.brasp.program import MASKS
from starfree.models.graph import Affine, run
from starfree.models.rounding import FLOAT64
from starfree.questions.claim import Outcome
from starfree.questions.expectation import word_of
from starfree.runtime.budget import Budget


def random_transformer(rng, kind, width=3):
    """`kind` is "softmax", "mixed" or "ties": hard attention with small whole weights."""
    draws, tensors = np.random.default_rng(rng.getrandbits(32)), {}
    bos, eos, real = rng.random() < 0.5, rng.random() < 0.2, kind != "ties"
    masks = ["j<i", "j<=i"] if rng.random() < 0.7 else list(MASKS)

    def fill(name, *shape, bias=True):
        for part, size in [("weight", shape), ("bias", shape[:1])][: 1 + bias]:
            numbers = draws.normal(size=size) if real else draws.integers(-1, 2, size)
            tensors[f"{name}.{part}"] = numbers.astype(np.float32)

    def head(name):
        for part in ("query", "key", "value"):
            fill(f"{name}.{part}", 2, width)
        fill(f"{name}.out", width, 2)
        if kind == "softmax" or (real and rng.random() < 0.5):
            rule = {"attention": "softmax", "scale": 0.7, "slope": rng.choice([0, 0.5])}
        else:
            rule = {"tie": rng.choice(["leftmost", "rightmost"])}
        return {"mask": rng.choice(masks), **rule}

    def layer(name):
        about = {"heads": [head(f"{name}.heads.{k}") for k in range(rng.randint(1, 2))]}
        fill(f"{name}.ffn.up", 4, width)
        fill(f"{name}.ffn.down", width, 4)
        for norm in ("attention_norm", "ffn_norm"):
            if real and rng.random() < 0.6:
                fill(f"{name}.{norm}", width)
                place = rng.choice(["before", "after"])
                about[norm] = {"kind": rng.choice(["layer", "rms"]), "eps": 1e-5, "place": place}
        return about | {"activation": rng.choice(["relu", "gelu", "gelu_tanh"][: 1 + 2 * real])}

    fill("embedding", 2 + bos + eos, width, bias=False)
    fill("positions.0", 3, width, bias=False)
    fill("output", 5, width)
    about = {
        "format": 2,
        "alphabet": ["a", "b"],
        "accept": rng.choice([">0", ">=0"]),
        "bos": bos,
        "eos": eos,
        "at": rng.choice(["first", "last", "last", "last"]),
        "positions": [{"kind": "periodic", "first": 1}],
        "layers": [layer(f"layers.{k}") for k in range(rng.randint(1, 2))],
        "outputs": ["Y", "Z", {"name": "C", "values": ["x", "y", "z"]}],
    }
    return starfree.parse(save(tensors, {"starfree": json.dumps(about)}), "transformer")


LETTERS = letters_of(Signature(("a", "b"), ()), Budget())
WORDS = np.array(list(product(range(2), repeat=5)))


def some_words(rng, count=6):
    return WORDS[sorted(rng.sample(range(len(WORDS)), count))]


@pytest.mark.parametrize("kind", ["softmax", "mixed", "ties"])
@seeded(8)
def test_sure_signs_are_those_of_the_plain_evaluator(rng, kind, configure):
    configure(
        {"evaluation.tile": rng.choice([1, 3, 8]), "evaluation.trust_normwise": rng.random() < 0.5}
    )
    model, words, budget = random_transformer(rng, kind), some_words(rng), Budget()
    everywhere = Request([Outcome("Z"), *(Outcome("C", value) for value in "xyw")], True)
    request = rng.choice([Request(), Request([Outcome("Z"), Outcome("Y")]), everywhere])
    runner = TransformerRunner(model, LETTERS, request, False, budget)
    batch = Batch.prefixes(words, 2) if runner.shares_prefixes else Batch.whole(words)
    logits, sure = runner.run(batch, np.ones(len(batch.rows), bool), budget)
    assert sure.all() or (kind == "mixed" and sure.any())
    for case in np.flatnonzero(sure):
        word = word_of(LETTERS, batch.case(case))
        assert (logits[case] > 0).tolist() == holding(model, word, request, budget)


@seeded(30)
@np.errstate(all="ignore")
def test_the_fast_pass_covers_a_disturbed_input_under_hard_attention(rng):
    model, size = random_transformer(rng, "mixed", rng.choice([1, 2])), 10 ** rng.uniform(-6, 0)
    tokeniser, graph = Tokeniser(model, LETTERS), model.graph
    trie = Trie(tokeniser.with_markers(WORDS), model.layout.causal, 4)
    domain = LocalNormwise(trie, tokeniser.at_nodes(trie), FLOAT64, {}, Budget())
    start = domain.lookup(graph.embedding)
    shift = size * np.random.default_rng(0).choice([-1, 1], start.middle.shape)
    moved = Vectors(start.middle + shift, start.error + longest(shift))
    plain, disturbed = (
        run([graph.result], domain, {graph.embedding: x})[0] for x in (start, moved)
    )
    distance = np.linalg.norm(plain.middle - disturbed.middle, axis=0)
    assert not (distance > plain.error + disturbed.error).any()


@pytest.mark.parametrize("scale", [1.0, 1e-200, 1e40])
@seeded(4)
def test_the_spectral_bound_is_above_the_greatest_singular_value_and_near_it(rng, scale):
    draw, mean = np.random.default_rng(rng.getrandbits(32)), rng.choice([0, 3, 30])
    weight = draw.normal(mean, size=(16, rng.randint(1, 64)))  # the mean is a part of rank one
    bound = Norms.of(Affine(weight * scale, np.zeros(16))).spectral
    true = np.linalg.norm(weight, 2) * scale
    assert true <= bound <= max(1.1 * true, 1e-100)


def test_a_trie_has_one_node_for_each_prefix():
    trie = Trie(WORDS, True, 1)
    assert len(trie.depth) == 2 + 4 + 8 + 16 + 32
    assert (trie.allowed("j<=i").sum(axis=0).ravel() == trie.depth + 1).all()
