"""Settings of the case analysis that turns a transformer's weights into B-RASP."""

from typing import NamedTuple


class CaseSettings(NamedTuple):
    """Ruling out impossible cases keeps the program small. A case that stays does no harm."""

    few_queries: int = 8  # up to so many, or one more than the dimensions, are treated one by one
    samples: int = 2048  # random assignments, which show most of the cases that are possible
    conflicts: int = 1000  # for each SAT call that looks for one more possible case
    drop_lower_levels: bool = True  # of a score, where the model ignores what they fetch
    head_conflicts: int = 20_000  # for the SAT call that shows this of one head
    max_searches: int = 16  # once so many cases are known to be possible, the search stops
    # Where the length is bounded, cases are ruled out on whole words.
    sample_words: int = 1024
    word_conflicts: int = 2000  # for each SAT call
    long_conflicts: int = 300_000  # for those that show that a selector picks exactly one position
    sweep_candidates: int = 3  # the earlier vectors with the same samples that one is compared with
