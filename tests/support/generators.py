"""Random programs and formulas, alone and in pairs."""

from starfree.fuzz.inputs.formulas import random_formula
from starfree.fuzz.inputs.programs import random_program
from starfree.fuzz.inputs.sample import short_words


def random_input(rng, signature=None):
    return rng.choice([random_program, random_program, random_formula])(rng, signature)


def random_pair(rng):
    """Two inputs, and whether they are known to be equivalent."""
    left, roll = random_input(rng), rng.random()
    while len({left.accepts(word) for word in short_words(left, 40)[1:]}) < 2:  # most are constant
        left = random_input(rng)
    if roll < 0.15:
        return left, random_input(rng, (left.symbols, left.props)), False
    if roll < 0.45:
        return left, left.rewritten(rng), True
    return left, left.mutated(rng).rewritten(rng), False
