"""The random inputs of each kind, and their relatives."""

import pytest
from helpers import seeded

import starfree
from starfree.fuzz.generation import random_sample
from starfree.fuzz.inputs.sample import letters, short_words
from starfree.fuzz.referee import as_word
from starfree.inputs.kinds import KINDS


@pytest.mark.parametrize("kind", [*KINDS, "crasp"])
@seeded(8)
def test_the_generators_keep_their_promises(rng, kind):
    sample = random_sample(rng, kind, ("ab", ""))
    factor = rng.choices(letters("ab", ""), k=7)
    same = [sample.rewritten(rng), *[sample.trapped(rng, factor)] * (kind != "transformer")]
    for word in short_words(sample, 15)[not sample.judges_empty :]:
        assert {other.accepts(word) for other in same} == {sample.accepts(word)}
    smaller = list(sample.smaller())
    for less in rng.sample(smaller, min(len(smaller), 8)):
        assert starfree.parse(bytes(less), kind).accepts(as_word(factor[:3])) == less.accepts(
            factor[:3]
        )


@pytest.mark.parametrize("kind", [*KINDS, "crasp"])
@seeded(4)
def test_a_sample_ignores_the_propositions_that_it_lacks(rng, kind):
    sample = random_sample(rng, kind, ("ab", ""))
    for length in range(1, 6):
        word = rng.choices(letters("ab", "pq"), k=length)
        assert sample.accepts(word) == sample.accepts([(symbol, ()) for symbol, _ in word])
