"""Settings of the constructions of automata from formulas."""

from typing import NamedTuple


class ConstructionSettings(NamedTuple):
    """Several constructions of one automaton take turns. These say which ones, and for how long."""

    quantum: float = 0.02  # seconds in one turn
    only: int | None = None  # the index of the one construction to run, in place of all in turn
    many_props: int = 8  # with more, progression is also tried on a whole Boolean combination
    # In the top-down construction, a connective that reads more tracks gets a track of its own.
    connective_tracks: int = 8
    shared_connective_tracks: int = 2  # the same, for a connective that is used more than once
    max_tracks: int = 10_000  # the kernel's stack grows with them
    backward: bool | None = None  # if set, whether the automaton engine reads words from the end
