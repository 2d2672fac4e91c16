"""Settings of `simplify`."""

from typing import NamedTuple


class SimplifierSettings(NamedTuple):
    """They decide how small the program gets, and how soon. It is proved whatever they are."""

    short_positions: int = 4000  # in the sample of all short words
    random_words: int = 400
    longest_word: int = 24  # of the random ones
    neighbours: int = 40  # words like a counterexample that are added with it
    passes: int = 8  # through the program, with shallow windows and then with any
    attention_cost: int = 5  # in atoms; any other line costs 1
    max_literals: int = 40  # in a term that is made anew, or searched for a redundant part
    short_line: int = 4  # atoms, up to which a vector that is read once is written in
    fused: int = 3  # attentions that are tried in place of a position-wise operation
    window: int = 48  # earlier vectors that a new term may be made of
    step_share: float = 0.025  # of the search's time, for the proof of one step
    search_share: float = 0.75  # of the time; the rest is for checking the text of the result
    replayed_words: int = 10  # on which the evaluator compares the result with the input
