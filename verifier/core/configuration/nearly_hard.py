"""Settings of the translation of weights whose cases carry error bounds."""

from typing import NamedTuple


class NearlyHardSettings(NamedTuple):
    """Each trades the size of the program against the number of words that it leaves in doubt."""

    enabled: bool = True  # under `auto`
    grid_bits: int = 36  # inexact midpoints are rounded to so many binary places, and so can merge
    small_radius: float = 2.0**-14  # cases with greater radii merge only if those are alike
    near: float = 0.25  # softmax scores that are closer than this are one level
    max_spread: float = 0.25  # the half-width of a level whose positions count as tied
    max_leak: float = 0.25  # the weight outside the chosen positions, relative to one of them
    trial_queries: int = 12  # a head is given up if most of its first queries are not nearly hard
    max_cases: int = 20_000  # of one split
    max_means: int = 3000  # the combinations of counts that one head may average
    # Where a model counts:
    sweep: bool = True  # first merge the vectors that both sides have up to that length
    bounded_first: int = 24  # up to this length, bounded search has half of the time to itself
