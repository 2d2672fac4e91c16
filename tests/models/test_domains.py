"""Every operation in every domain against Arb. A domain that lacks a rule fails, or is listed."""

import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import seeded, sources_from
from softmax_models import forward, random_model, with_newer_operations, words_of

import starfree
from starfree.automata.explicit import Letter
from starfree.engines.evaluation.normwise.domain import Normwise
from starfree.engines.evaluation.normwise.local import LocalNormwise
from starfree.engines.evaluation.normwise.vectors import Vectors
from starfree.engines.evaluation.tokens import Tokeniser
from starfree.engines.evaluation.trie import Trie
from starfree.models.activations import ACTIVATIONS
from starfree.models.domains import ellipsoids
from starfree.models.domains.ellipsoids import Ellipsoid, Ellipsoids
from starfree.models.domains.entrywise import Entrywise
from starfree.models.domains.floats import Floats
from starfree.models.evaluator.matrices import matrix_logits
from starfree.models.evaluator.reals import real_logits
from starfree.models.format.tensors import assemble
from starfree.models.graph import Activate, Domain, NoRule, Operation, run
from starfree.models.rounding import FLOAT64
from starfree.runtime.budget import Budget

LETTERS = [Letter("a", ()), Letter("b", ())]
LENGTH = 4
WORDS = words_of("ab", LENGTH)


def on_trie(domain):
    def bounds(model, word, op):
        tokeniser = Tokeniser(model, LETTERS)
        words = tokeniser.with_markers(np.array([[*map("ab".index, w)] for w in WORDS]))
        trie = Trie(words, model.layout.causal, 3)
        middle, radius = domain(op, trie, tokeniser.at_nodes(trie))
        nodes = trie.node[WORDS.index("".join(word.symbols))]
        return middle[nodes], np.broadcast_to(radius, middle.shape)[nodes]

    return bounds


NORMWISE = {"normwise": Normwise, "local": LocalNormwise}


def normwise(kind):
    def bounds(op, trie, tokens):
        (found,) = run([op], kind(trie, tokens, FLOAT64, {}, Budget()))
        return found.middle.T, found.error[:, None]

    return on_trie(bounds)


def balls_on(trie, tokens):
    return Entrywise(tokens, Budget(), FLOAT64, trie)


def plain(model, word, op):
    (found,) = run([op], Floats(model.tokens(word), Budget()))
    return found, 1e-7 * (1 + abs(found))


# Each gives the middles and the radii of an operation's vectors on a word.
DOMAINS = {
    "matrices": lambda model, word, op: matrix_logits(op, model.tokens(word), 64, Budget())[:2],
    "balls": lambda model, word, op: run([op], Entrywise(model.tokens(word), Budget()))[0],
    "balls on a trie": on_trie(lambda op, trie, tokens: run([op], balls_on(trie, tokens))[0]),
    **{name: normwise(kind) for name, kind in NORMWISE.items()},
    "ellipsoids": on_trie(lambda op, *at: run([op], Ellipsoids(balls_on(*at)))[0].ball),
    "floats": plain,
}


def drawn(rng):
    model = with_newer_operations(rng, random_model(rng, "ab"), causal=rng.random() < 0.5)
    return model, model.word(rng.choice(WORDS))


def first_of_each_kind(model):
    kinds = {}
    for op in model.graph.operations:
        kinds.setdefault(op.activation if isinstance(op, Activate) else type(op), op)
    return kinds


@seeded(20)
@np.errstate(all="ignore")
def test_each_domain_holds_the_real_vectors(rng):
    model, word = drawn(rng)
    for op in {*first_of_each_kind(model).values(), model.graph.result}:
        true = real_logits(op, model.tokens(word), 200, Budget()).middle.astype(float)
        for name, domain in DOMAINS.items():
            middle, radius = domain(model, word, op)
            assert not (abs(middle - true) > radius + np.spacing(abs(true))).any(), (name, op.name)
            if op is not model.graph.result and op.name.startswith(("embedding", "layers.0")):
                assert (radius < 1e-5 * (1 + abs(true).max())).all()


def disturbed(rng, model, domain):
    """The result of a domain whose embedding is uncertain, and some of the results that it holds.

    Rounding is too small to show a wrong Lipschitz constant or a dropped term. This is not.
    """
    draws, size = np.random.default_rng(rng.getrandbits(32)), 10 ** rng.uniform(-5, -0.5)
    graph, tokens = model.graph, model.tokens(model.word(rng.choice(WORDS)))
    plain, trie = Floats(tokens, Budget()), Trie(tokens.row[None], model.layout.causal, 1)
    x = plain.lookup(graph.embedding)
    axes = draws.normal(0, size, (len(x), rng.choice([1, 1, 2]), x.shape[1]))
    if domain == "ellipsoids":
        start = {graph.embedding: Ellipsoid(x, axes, 1e-15 * abs(x))}
        middle, radius = run([graph.result], Ellipsoids(balls_on(trie, tokens)), start)[0].ball
    else:
        start = {graph.embedding: Vectors(x.T, np.linalg.norm(axes, axis=(1, 2)) * 1.001)}
        machine = NORMWISE[domain](trie, tokens, FLOAT64, {}, Budget())
        middle, radius = machine.rows(graph.logits, *run(graph.logits.inputs, machine, start))
    steps = draws.normal(size=(60, len(x), 1, axes.shape[1]))
    moved = x + (steps / np.linalg.norm(steps, axis=-1, keepdims=True) @ axes)[:, :, 0]
    return middle, radius, run([graph.result], plain, {graph.embedding: moved})[0]


@np.errstate(all="ignore")
def share_of_the_bound(rng, domain):
    model = random_model(rng, "ab", layers=rng.choice([1, 1, 2]))
    if rng.random() < 0.6:
        model = with_newer_operations(rng, model, causal=False)
    middle, radius, results = disturbed(rng, model, domain)
    return np.nan_to_num(abs(results - middle) / (radius + 1e-12)).max()


@seeded(2)
@pytest.mark.parametrize("domain", ["ellipsoids", "normwise", "local"])
def test_a_bound_covers_a_disturbed_input(rng, domain):
    shares = [share_of_the_bound(rng, domain) for _ in range(100)]
    assert 0.3 < max(shares) <= 1


@pytest.mark.parametrize(
    ("domain", "owner", "name", "change"),
    [
        ("ellipsoids", ellipsoids._Head, "fetched", lambda m, moved, *rest: (m, 0 * moved, *rest)),
        ("ellipsoids", ellipsoids._Head, "fetched", lambda m, a, mixed, b: (m, a, mixed / 4, b)),
        (
            "ellipsoids",
            ellipsoids,
            "linearised",
            lambda slope, offset, error: (slope, offset, 0 * error),
        ),
    ],
)
def test_a_planted_bug_in_a_bound_is_caught(domain, owner, name, change, monkeypatch):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **more: change(*original(*given, **more)))
    assert any(share_of_the_bound(rng, domain) > 1 for rng in sources_from(0, 3000))


def test_those_models_have_every_operation():
    models = (
        drawn(random.Random(f"test_each_domain_holds_the_real_vectors {k}")) for k in range(20)
    )
    kinds = set().union(*(first_of_each_kind(model) for model, _ in models))
    assert kinds == {*Operation.__subclasses__(), *ACTIVATIONS} - {Activate}


@seeded(20)
def test_the_graph_is_the_definition(rng):
    """The reference is written from the manual, and does not read the graph."""
    model, word = drawn(rng)
    found = starfree.run(starfree.parse(model.content(Budget()), "transformer"), word).margins["Y"]
    assert found == pytest.approx(forward(model, [word.symbols])["output"][0, :, 0], abs=1e-9)


@seeded(8)
def test_pytorch_computes_the_graph(rng):
    module = pytest.importorskip("starfree.torch", exc_type=ImportError).Transformer
    model, word = drawn(rng)
    found = module.load(model).trace([word, "a"])[0].detach().numpy()
    assert found == pytest.approx(forward(model, [word.symbols])["output"][0], abs=1e-9)


@seeded(8)
def test_the_onnx_export_computes_the_graph(rng):
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnx")
    from starfree.models.exporters.onnx import write_onnx

    model, word = drawn(rng)
    while model.layout.eos:
        model, word = drawn(rng)
    session = runtime.InferenceSession(write_onnx(model, Budget()))
    (found,) = session.run(["logits"], {"ids": model.tokens(word).row[None]})
    assert found == pytest.approx(forward(model, [word.symbols])["output"], abs=2e-3, rel=2e-3)


@seeded(3)
def test_a_domain_refuses_what_it_has_no_rule_for(rng):
    for op in first_of_each_kind(drawn(rng)[0]).values():
        with pytest.raises(NoRule, match=f"no rule for the step {op.name}"):
            Domain().apply(op, [None] * len(op.inputs))


@seeded(6)
@pytest.mark.parametrize("engine", ["evaluation", "enclosure"])
def test_two_classes_accept_where_the_second_logit_is_greater(rng, engine):
    one = random_model(rng, "ab", layers=1)
    common = np.array([rng.gauss(0, 1) for _ in one.tensors["output.weight"][0]])
    rows = {"output.weight": np.vstack([common, common + one.tensors["output.weight"]])}
    rows["output.bias"] = np.append(5, 5 + one.tensors["output.bias"])
    two = assemble("two", replace(one.layout, two_classes=("Y",)), one.tensors | rows)
    assert starfree.parse(two.content(Budget()), "transformer").layout == two.layout
    results = (
        starfree.subset("re:.*b", model, max_length=5, engine=engine) for model in (one, two)
    )
    assert len({(result.verdict, str(result.counterexample)) for result in results}) == 1
