"""An input that is written in another tool's notation is read with the same language."""

from contextlib import suppress

import pytest
from helpers import seeded

import starfree
from starfree.fuzz.generation import random_sample
from starfree.fuzz.inputs.notations import NOTATIONS, Inexpressible
from starfree.fuzz.inputs.sample import short_words
from starfree.fuzz.referee import as_word


@pytest.mark.parametrize("notation", NOTATIONS)
@seeded(8)
def test_the_language_is_kept(rng, notation, tmp_path):
    (extension, write), text = NOTATIONS[notation], None
    while text is None:
        sample = random_sample(rng, rng.choice(["re", "re", "dfa", "ltl"]), ("abc", ""))
        with suppress(Inexpressible):
            text = write(sample)
    (path := tmp_path / f"input{extension}").write_text(text, "utf-8")
    spec, words = starfree.load(path), short_words(sample, 40)[not sample.judges_empty :]
    assert [spec.accepts(as_word(word)) for word in words] == list(map(sample.accepts, words))
