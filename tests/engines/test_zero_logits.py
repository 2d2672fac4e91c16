"""A logit that is exactly 0 has no rounding error, and the model's `accept` decides it."""

import pytest
from nearly_hard_models import model_of
from small_models import loaded, previous_is_a

import starfree


def with_dead_read_out(accept):
    """A softmax model without positions. No hidden unit ever fires, so its logit is always 0."""
    tensors = {
        f"layers.0.heads.0.{part}.weight": [[1]] for part in ("query", "key", "value", "out")
    }
    tensors |= {"embedding.weight": [[1], [2]], "output.weight": [[1]]}
    tensors |= {"hidden.weight": [[1]], "hidden.bias": [-100]}
    layers = [{"heads": [{"mask": "1", "attention": "softmax", "scale": 1.0}]}]
    return model_of(tensors, layers, accept=accept, hidden="relu")


@pytest.mark.parametrize("accept", [">0", ">=0"])
def test_a_hard_model_in_float32(accept):
    model = loaded(previous_is_a({"accept": accept}, output_bias=[-1]))
    result = starfree.empty(model, max_length=4, arithmetic="float32", engine="evaluation", jobs=1)
    assert result.verdict == ("proved" if accept == ">0" else "refuted")


@pytest.mark.parametrize("engine", ["evaluation", "enclosure"])
@pytest.mark.parametrize("arithmetic", ["real", "float32"])
@pytest.mark.parametrize("accept", [">0", ">=0"])
def test_a_softmax_model(accept, arithmetic, engine):
    options = {"max_length": 4, "arithmetic": arithmetic, "engine": engine, "jobs": 1}
    result = starfree.empty(with_dead_read_out(accept), **options)
    assert result.verdict == ("proved" if accept == ">0" else "refuted")
