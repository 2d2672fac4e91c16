"""The translation with error bounds, against the plain evaluator."""

from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest
from helpers import seeded, short_texts
from nearly_hard_models import float32_logits, model_of, random_model, with_probes

import starfree
from starfree import Undecided
from starfree.models.graph import NoRule
from starfree.models.quick import approximate_logits
from starfree.models.rounding import FLOAT32
from starfree.runtime.budget import Budget
from starfree.translate.nearly_hard_to_brasp import heads, nearly_hard_to_brasp
from starfree.translate.nearly_hard_to_brasp.roundoff import WeightedSum, rounded
from starfree.translate.nearly_hard_to_brasp.tables import ALWAYS, exactly

LONGEST = 4
MODELS = 20  # for each seed


@pytest.fixture(autouse=True)
def _small(configure):
    configure({"nearly_hard.max_cases": 100, "nearly_hard.max_means": 80, "cases.sample_words": 8})


def with_close_thresholds(rng, model, words):
    """The model with outputs that compare its logits with numbers very near ones that they take."""
    rows = [rng.randrange(4) for _ in range(8)]
    seen = [rng.choice(approximate_logits(model, rng.choice(words), Budget()))[row] for row in rows]
    offsets = [rng.choice([-1, 1]) * 10 ** -rng.uniform(1, rng.choice([9, 13])) for _ in rows]
    return with_probes(model, rows, np.add(seen, offsets))


def allowed(approximation, word):
    """For each output and value, where the model may have it. None if the word is in doubt."""
    program = approximation.program
    trace = program.evaluate(word, Budget()).trace
    vectors = [trace.get(operation.name) for operation in program.operations]
    if any(vectors[k][0] for k in approximation.doubts.values()):
        return None
    return {key: vectors[k] for key, k in approximation.may.items()}


def float32_trace(model, word, rng):
    logits, layout, trace = float32_logits(model, word, rng), model.layout, {}
    for name, rows in layout.output_rows.items():
        if name in layout.categories:
            trace[name] = [layout.categories[name][k] for k in logits[:, rows].argmax(1)]
        else:
            column = logits[:, rows[0]]
            trace[name] = (column > 0 if layout.accept == ">0" else column >= 0).tolist()
    return trace


def values_ruled_out(rng, softmax, float32):
    """Checks one random model. A translation that gives up rules nothing out."""
    model = random_model(rng, softmax)
    texts = rng.sample(short_texts("ab", LONGEST)[1:], 5) + [rng.choices("ab", k=9)] * (not softmax)
    words, ruled_out = list(map(model.word, texts)), 0
    if rng.random() < 0.7:
        model = with_close_thresholds(rng, model, words)
    try:
        translation = nearly_hard_to_brasp(model, LONGEST if softmax else None, float32, Budget(20))
    except Undecided as stop:
        if stop.limit is not None:
            raise
        return 0
    for word in words:
        if (may := allowed(translation, word)) is None:
            continue
        traces = [float32_trace(model, word, rng)] if float32 else []
        with suppress(Undecided):
            traces.append(model.evaluate(word, Budget(20)).trace)
        for trace in traces:
            for name, values in trace.items():
                assert all(may[name, v][k] for k, v in enumerate(values)), (word, name)
        ruled_out += sum(not holds for vector in may.values() for holds in vector)
    return ruled_out


@pytest.mark.parametrize("float32", [False, True], ids=["real", "float32"])
@pytest.mark.parametrize("softmax", [False, True], ids=["hard", "softmax"])
@seeded(2)
def test_the_value_of_an_output_is_among_those_that_the_bounds_allow(rng, softmax, float32):
    rng.seed(f"{rng.random()} {softmax} {float32}")
    counts = [values_ruled_out(rng, softmax, float32) for _ in range(MODELS)]
    assert sum(map(bool, counts)) >= MODELS // 4  # bounds that leave everything open show nothing


CANCELLING = [[2**27, 2, -(2**27), 0]]  # of three ones: 2 over the reals, and perhaps 0 in float32
WRITES = [[0], [0], [0], [1]]
SCORED = {
    "heads.0.query": np.diag([2**14, 2, -(2**14), 0]),  # only the products of these two are rounded
    "heads.0.key": np.diag([2**13, 1, 2**13, 0]),
    "heads.0.value": [[0, 2, 0, 0]],
    "heads.0.out": WRITES,
}


@pytest.mark.parametrize(
    ("heads", "maps"),
    [
        ([], {"ffn.up": CANCELLING, "ffn.down": WRITES}),
        ([{"mask": "1", "tie": "rightmost"}], SCORED),
        ([{"mask": "1", "attention": "softmax", "scale": 10}], SCORED),
    ],
    ids=["hidden unit", "hard score", "soft score"],
)
@seeded(1)
def test_a_sum_that_cancels_in_float32_is_within_the_bounds(rng, heads, maps):
    """Random models seldom show one source of error alone, since the others cover it."""
    tensors = {f"layers.0.{name}.weight": weight for name, weight in maps.items()}
    tensors |= {"embedding.weight": [[1, 1, 1, 0], [1, 0, 1, 0]], "output.weight": [[0, 0, 0, 1]]}
    model = model_of(tensors | {"output.bias": [-1.5]}, [{"heads": heads}], at="first")
    word = model.word("ab")
    assert {float32_trace(model, word, rng)["Y"][0] for _ in range(20)} == {False, True}
    assert not allowed(nearly_hard_to_brasp(model, 2, False, Budget(20)), word)["Y", False][0]
    may = allowed(nearly_hard_to_brasp(model, 2, True, Budget(20)), word)
    assert may is None or (may["Y", False][0], may["Y", True][0]) == (True, True)


@pytest.mark.parametrize(
    "b_differs", [False, True], ids=["one value", "the value of the top level"]
)
@seeded(1)
def test_the_rounding_of_a_long_softmax_mean_is_within_the_bounds(rng, b_differs):
    """The mean of 100 copies of this value drifts by more than all other errors together."""
    value, longest = 1 + 31 * 2.0**-23, 100
    maps = {"query": [[0, 0, 0]], "key": [[1, 0, 0]], "value": [[0, 1, 0]], "out": [[0], [0], [1]]}
    tensors = {f"layers.0.heads.0.{name}.weight": weight for name, weight in maps.items()}
    tensors["embedding.weight"] = np.float32([[1, value, 0], [0, value * (not b_differs), 0]])
    tensors["layers.0.heads.0.query.bias"] = [1]
    layers = [{"heads": [{"mask": "1", "attention": "softmax", "scale": 64}]}]

    def above(threshold):
        read_out = {"output.weight": [[0, 0, 1]], "output.bias": [-threshold]}
        return model_of(tensors | read_out, layers, at="first")

    word = above(0).word("a" * longest)
    drift = float(float32_logits(above(0), word, rng)[0, 0]) - value
    model = above(value + 0.8 * drift)
    assert float32_trace(model, word, rng)["Y"][0] == (drift > 0)
    real, float32 = (nearly_hard_to_brasp(model, longest, f, Budget(60)) for f in (False, True))
    assert not allowed(real, word)["Y", drift > 0][0]
    assert allowed(float32, word)["Y", drift > 0][0]


@pytest.mark.parametrize(("longest", "is_counted"), [(4, True), (40, False)])
def test_a_mean_of_too_many_values_is_given_up_before_they_are_combined(
    longest, is_counted, monkeypatch
):
    """A trained head often spreads its weight evenly, over values that differ at each position."""
    maps = {"query": [[0]], "key": [[0]], "value": [[1]], "out": [[1]]}
    tensors = {f"layers.0.heads.0.{name}.weight": weight for name, weight in maps.items()}
    tensors |= {"embedding.weight": [[0], [1]], "output.weight": [[1]]}
    tensors["positions.0.weight"] = np.sqrt(np.arange(longest))[:, None]
    layers = [{"heads": [{"mask": "j<=i", "attention": "softmax", "scale": 1}]}]
    model = model_of(tensors, layers, positions=[{"kind": "absolute", "first": 1}])
    monkeypatch.setattr(heads, "split", split := Mock(wraps=heads.split))
    doubts = nearly_hard_to_brasp(model, longest, False, Budget(60)).doubts
    assert any("averages too many" in reason for reason in doubts) != is_counted
    assert split.call_count == 1 + is_counted  # the values, and then their sums


@pytest.mark.parametrize("step", ["rotary", "gated"])
def test_a_step_without_a_rule_leaves_the_model_to_the_other_engines(step):
    maps = [f"heads.0.{part}" for part in ("query", "key", "value", "out")]
    maps += ["ffn.up", "ffn.down", *["ffn.gate"] * (step == "gated")]
    tensors = {f"layers.0.{name}.weight": np.eye(2) for name in maps}
    tensors |= {"embedding.weight": np.eye(2), "output.weight": [[1, 1]]}
    head = {"mask": "j<=i", "attention": "softmax", "scale": 40}
    layer = {"heads": [head | {"rotary": [1]} if step == "rotary" else head]}
    model = model_of(tensors, [layer | {"gated": step == "gated"}], at="last")
    with pytest.raises(NoRule, match="has no rule"):
        nearly_hard_to_brasp(model, 3, False, Budget(20))
    assert starfree.equivalent(model, "re:[ab]+", max_length=3, jobs=1)


def test_a_wide_map_of_a_one_hot_vector_is_rounded_as_a_narrow_one():
    def error(width):
        weight, x = np.full((1, width), 0.1), exactly(np.eye(width))
        return rounded({ALWAYS: exactly([0])}, [WeightedSum(weight, [x])], FLOAT32)[ALWAYS].radius

    assert error(200) == error(2) > abs(np.float64(np.float32(0.1)) - 0.1)
