"""Settings of the encodings for z3."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SmtSettings:
    """They choose between linear arithmetic and a case split on a model's activations."""

    weight_limit: int = 2**8  # arithmetic is used if every integer weight is smaller than this
