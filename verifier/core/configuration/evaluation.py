"""Settings of the evaluation engine, and of the questions put to a black box."""

from typing import NamedTuple


class EvaluationSettings(NamedTuple):
    """Times are in seconds. The size of a batch is the number of positions that are computed."""

    # A black box's verdict on one word is asked for again, in batches of so many copies.
    repeats: tuple[int, ...] = (1, 1, 1, 2, 3, 16)
    resample: int = 32  # in an enumeration, an ONNX model is asked again about one word in so many
    same_answer: float = 1e-2  # logits that differ by no more, plus as much of their size, agree

    # The other inputs must become automata within both limits, or they are run on each word.
    translation_share: float = 0.2
    translation_seconds: float = 3.0

    trust_normwise: bool = True  # or else every word goes through the careful pass too
    settling_seconds: float = 2.0  # on a batch's open words, before the time for all is forecast
    slow_share: float = 0.2  # of the time, for the slow bounds, if not all lengths can be covered
    float32_runs: int = 256  # of the words in a batch, once float32's bounds have stayed open
    first_batch: int = 256
    batch: int = 8192  # the largest
    batch_seconds: float = 0.2  # a batch that takes longer is halved
    shared_batch: int = 24  # but with shared prefixes, not below the size of so many words
    tile: int = 8  # the fewest nodes that share one list of keys
    listed: int = 2**17  # letters, in the words that are listed at a time

    # With shared prefixes each stage starts again at the root, and is about so many times as large
    # as the last. More wastes less work, and less shows progress sooner.
    growth: float = 16
    alone: float = 0.2  # for the enumeration, before the search joins
    one_process: float = 0.5  # before other processes join the enumeration
    chunk_seconds: float = 4.0  # of work that another process is given at a time

    search: bool = True
    # The search's share of the time if the enumeration will cover all that is asked, at most if it
    # will end its stage, and if not even that.
    search_shares: tuple[float, float, float] = (0.03, 0.5, 0.9)
    search_batch: int = 2048
    longest: int = 2048  # of the words that the search tries
    # Once a proof is impossible, shorter counterexamples are sought within both of these limits.
    grace_share: float = 0.25
    grace_seconds: float = 15.0
