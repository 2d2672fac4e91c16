"""Settings for counting programs."""

from typing import NamedTuple


class CountingSettings(NamedTuple):
    """How far a program is normalised and explored, and which proofs are tried."""

    most_cases: int = 64  # into which the choices of one comparison are split
    most_configurations: int = 200_000  # that are listed in search of a DFA
    most_control_states: int = 200  # of the automaton whose edges are counted in arithmetic
