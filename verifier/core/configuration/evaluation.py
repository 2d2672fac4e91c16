"""Settings of the evaluation engine, and of the questions put to a black box."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EvaluationSettings:
    """Batches are measured in positions: the number of words times their length."""

    # A black box's verdict on one word is asked for again, in batches of so many copies.
    repeats: tuple[int, ...] = (1, 1, 1, 2, 3, 16)
    same_answer: float = 1e-3  # two logits for one word that differ by no more differ by rounding
