"""What each party says about a question, and when two of them cannot both be right.

A *party* is anything that answers: the evaluators, one call of an engine, or another tool.
"""

from __future__ import annotations

import math
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from starfree.core.words import Word
from starfree.runtime.budget import EXHAUSTED
from starfree.runtime.protocol import portable


class Disagreement(Exception):
    """A fault. `suspect` is the part to look at first, and two with one `key` count as one."""

    def __init__(self, suspect: str, message: str, symptom: str = "a wrong answer") -> None:
        super().__init__(suspect, message, symptom)
        self.suspect = suspect
        self.message = message
        self.key = f"{suspect}: {symptom}"


@contextmanager
def blaming(suspect: str) -> Iterator[None]:
    """Make any exception a disagreement, since the inputs are valid. A limit ends the block."""
    try:
        yield
    except EXHAUSTED:
        pass
    except Disagreement:
        raise
    except Exception as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        symptom = f"{type(error).__name__} in {origin.filename}:{origin.lineno}"
        raise Disagreement(suspect, f"it fails: {portable(error)}", symptom) from error


class PartyAnswer(NamedTuple):
    """What one party knows about the counterexamples."""

    party: str
    safe_depth: float = -1  # no word of at most this length is a counterexample
    length: int | None = None  # of a counterexample
    word: Word | None = None  # that counterexample, which the evaluators have confirmed
    least: bool = False

    def __str__(self) -> str:
        if self.length is not None:
            which = "the least counterexample is" if self.least else "a counterexample is"
            return f"{which} " + (
                f"of length {self.length}" if self.word is None else f'"{self.word}"'
            )
        reach = "" if self.safe_depth == math.inf else f" up to length {self.safe_depth}"
        return f"there is no counterexample{reach}"


def require_agreement(answers: Sequence[PartyAnswer]) -> None:
    """Raise a `Disagreement` if two answers contradict each other.

    If one has a word that the evaluators confirmed, the other is suspected. Otherwise the suspect
    is the one that claims a counterexample.
    """
    for finder in sorted(answers, key=lambda answer: answer.word is None):
        for other in answers:
            if _missed(other, finder):
                wrong, right = (finder, other) if finder.word is None else (other, finder)
                message = f"it says that {wrong}, but by {right.party} {right}"
                raise Disagreement(wrong.party, message)


def _missed(answer: PartyAnswer, found: PartyAnswer) -> bool:
    """Whether `found` has a counterexample that `answer` rules out, or one less than its least."""
    if found.length is not None and found.length <= answer.safe_depth:
        return True
    if not answer.least or answer.word is None or found.word is None:
        return False
    props = sorted({prop for word in (answer.word, found.word) for at in word.props for prop in at})

    def rank(word: Word) -> tuple[int, list[tuple[str, list[bool]]]]:
        letters = zip(word.symbols, word.props, strict=True)
        return len(word), [(symbol, [prop in at for prop in props]) for symbol, at in letters]

    return rank(found.word) < rank(answer.word)
