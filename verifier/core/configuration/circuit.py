"""Settings of the two-way circuit and of the SAT solvers that read it."""

from typing import NamedTuple


class CircuitSettings(NamedTuple):
    """An input whose circuit would pass one of the `max_` limits goes through its DFA."""

    max_cases: int = 1024  # into which one score is split, beyond two for each symbol
    few_cases: int = 64  # likewise, if its operation matters at only one position
    max_key_bits: int = 64  # of a score with more cases than that, for which an order is sought
    max_split_work: int = 200_000  # a score's parts at i, summed over its cases
    max_states: int = 4_000  # in one step towards the DFA of a part of an expression
    max_copies: int = 30_000  # of terms and states, since counts and definitions are written out
    max_modulus: int = 64  # of a counter that is kept as MOD when a circuit becomes a program
    enumerated_positions: int = 8192  # of the shortest words, which are all simulated first
    enumerated_bits: int = 2**26  # for those, over all nodes
    narrow_hits: int = 3  # different ones that a hit may read before IC3 splits its lookup
    fewest_cases: int = 6  # for which that is worth it
    split_lookups: int = 2000  # that such splitting may add
    fewest_steps: int = 4  # that a lookup reads the other way, from which it is retimed
    retimed_nodes: int = 100_000  # that retiming may add
    # CaDiCaL cannot be interrupted, so it gets as many conflicts at a time as take about so long.
    slice_seconds: float = 0.1
