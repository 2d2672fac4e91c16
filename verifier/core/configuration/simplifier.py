"""Settings of `simplify`."""

from typing import NamedTuple


class SimplifierSettings(NamedTuple):
    """They decide how small the program gets, and how soon. It is proved whatever they are."""

    short_positions: int = 4000  # in the sample of all short words
    random_words: int = 400
    longest_word: int = 24  # of the random ones
    neighbours: int = 40  # words like a counterexample that are added with it
    passes: int = 8  # through the program, with shallow windows and then with any
    step_share: float = 0.025  # of the search's time, for the proof of one step
