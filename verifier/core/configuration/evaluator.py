"""Settings for running one word through a transformer that needs real arithmetic."""

from typing import NamedTuple


class EvaluatorSettings(NamedTuple):
    """Each precision is tried only where those before it leave a sign or an argmax open."""

    float64_first: bool = True  # in a quick run, which confirms nothing
    matrices: bool = True  # Arb's
    bits_per_layer: int = 48  # in those, and two layers' worth to spare
    precisions: tuple[int, ...] = (192, 1536)  # in bits
    scores_at_once: int = 2**16  # of one head, in float64
    ellipsoid_entries: int = 2**25  # of one value in the tightest bound, which is else left out
