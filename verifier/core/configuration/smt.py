"""Settings of the encodings for z3."""

from typing import NamedTuple


class SmtSettings(NamedTuple):
    """They choose between linear arithmetic and a case split on a model's activations."""

    weight_limit: int = 2**8  # arithmetic is used if every integer weight is smaller than this
