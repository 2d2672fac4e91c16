"""The weights of softmax heads, and their picture."""

from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import EXAMPLES, command, seeded
from softmax_models import forward, random_model

import starfree


@seeded(8)
def test_the_weights_give_what_each_head_fetches(rng):
    model, word = random_model(rng, "ab"), "abbab"
    weights, stages = starfree.run(model, word).to_json().get("weights", {}), forward(model, [word])
    assert len(weights) == len(model.layout.heads)
    for name, rows in weights.items():
        assert np.allclose(rows @ stages[f"{name}.value"][0], stages[f"{name}.fetched"][0])


def test_symbols_stay_text_in_the_picture(tmp_path):
    pytest.importorskip("matplotlib")
    picture, tokens = tmp_path / "heads.svg", '"$x^$","<b>",BOS,EOS'
    asked = "run", EXAMPLES / "gpt2_dyck2", '"$x^$" "<b>"', "--tokens", tokens, "--plot"
    assert command(*asked, picture).returncode == 0
    text = "".join(ElementTree.parse(picture).getroot().itertext())
    assert all(label in text for label in ("$x^$", "<b>", "layers.0.heads.0"))
    assert ".png" in command(*asked, tmp_path / "heads.txt").stderr
