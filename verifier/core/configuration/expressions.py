"""Settings of the translations between regular expressions and DFAs."""

from typing import NamedTuple


class ExpressionSettings(NamedTuple):
    """Work is counted in steps and not in seconds, so that every machine gives the same text."""

    # A subset construction is thought to explode beyond so many subsets, plus so many for each
    # state of its operands. It then starts again, and drops the states that others subsume.
    subsets: int = 2_000
    subsets_per_state: int = 4
    inclusion_states: int = 400  # states are compared only within operands of at most this size
    inclusion_pairs: int = 4_000_000  # and only if there are at most so many pairs in all
    shorten_repeats: bool = True  # `e{2,9}` is built as `e{2}` if `e` includes `ee`
    keep_as_written: bool = True  # stars over classes are removed in place, without a DFA
    first_steps: int = 100_000  # for the first attempt at a star-free expression
    prune_size: int = 2_000  # a larger expression is not shortened, since nobody would read it
    prune_states: int = 1_000  # a shorter candidate is dropped if one of its DFAs has more
    prune_steps: int = 400_000  # for shortening one expression; a step looks at about one term
