"""Settings of the compiler from B-RASP to a transformer's weights."""

from typing import NamedTuple


class CompilerSettings(NamedTuple):
    """They choose among the ways to write a score as a dot product, and trade width for depth."""

    whole_score_splits: int = 8  # a score that needs no more is not split conjunct by conjunct
    conjunct_splits: float = 64  # allowed for each conjunct, beyond two for each symbol
    max_products: int = 128  # in a score that is multiplied out
    max_cubes: int = 6  # in a function that has no coordinate of its own
    inline_cost: int = 12  # up to which a function is written out wherever it is read
    max_conjuncts: int = 256  # that are gathered into one cube
