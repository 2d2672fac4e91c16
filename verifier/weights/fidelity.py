"""Compares a model that was built from arrays with its owner's `forward`, on sample words.

Agreement on samples is evidence and no proof. A disagreement is certain, and is explained where a
single change to the layout would remove it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from starfree.core.errors import InputError
from starfree.core.words import Word
from starfree.models.format.layout import Layout
from starfree.models.format.tensors import assemble
from starfree.models.transformer import Transformer
from starfree.weights.answers import Numbers, Truths, ask, named
from starfree.weights.samples import Sampler
from starfree.weights.slips import variants

_CAUSES = (
    "the likely causes are a tie broken the other way; a mask, or attention over no position; "
    "the read-out position; a start token or the order of `rows`; softmax, layer norm or dropout "
    "in only one of the two; a scale; and a near tie in floats, in a score or in an output near 0"
)
_REPAIRS_SHOWN = 3


_Answer: TypeAlias = Truths | Numbers


def require_agreement(
    model: Transformer,
    forward: Callable[[Word], object],
    words: Iterable[str | Sequence[str] | Word],
    samples: int,
    seed: int,
    tolerance: float | None,
) -> None:
    """Raise `InputError` unless the two agree. The arguments are those of `build`."""
    if not callable(forward):
        raise InputError("forward must be a function that runs your own model on a word")
    if type(samples) is not int or samples < 1 or type(seed) is not int:
        raise InputError("samples must be a whole number above 0, and seed a whole number")
    if tolerance is None and model.layout.categories:
        hint = "return the logits from forward, and pass a tolerance such as 1e-4"
        raise InputError("a categorical output cannot be compared as Booleans", hint)
    require_tolerance(tolerance)
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise InputError("words must be a list of words")
    own = [model.word(word) for word in words]
    if model.longest is not None and any(len(word) > model.longest for word in own):
        raise InputError(f"words has one that is past the position table's {model.longest} symbols")
    answers: dict[Word, _Answer] = {}
    sampler = Sampler(model, seed)

    def sample(new: Iterable[Word]) -> None:
        for word in new:
            if word not in answers:
                answers[word] = ask(model, forward, word, tolerance)

    sample([*sampler.short(samples // 2), *own, *sampler.long(samples // 4)])
    # Random words seldom reach the rarer verdict, and words near those that did often do.
    for _ in range(samples // 4):
        sides = [[w for w in answers if answers[w].accepted is side] for side in (True, False)]
        sample([sampler.near(min(filter(None, sides), key=len))])
    ordered = dict(sorted(answers.items(), key=lambda item: len(item[0])))
    for word, answer in ordered.items():
        if difference := answer.difference(model, word):
            message = f"forward and the built model differ on {named(model, word)}: {difference}"
            raise InputError(message, _explanation(model, {word: answer} | ordered))
    _require_variety(list(answers.values()))


def require_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not (
        isinstance(tolerance, int | float) and 0 <= tolerance < math.inf
    ):
        raise InputError(f"tolerance must be a number from 0 up; it is {tolerance!r:.60}")


def _explanation(model: Transformer, answers: Mapping[Word, _Answer]) -> str:
    def repairs(layout: Layout) -> bool:
        try:
            other = assemble(model.name, layout, model.tensors)
            return not any(answer.difference(other, word) for word, answer in answers.items())
        except InputError:  # a shifted position table may no longer cover the words
            return False

    found = (change for change, layout in variants(model.layout) if repairs(layout))
    changes = ", or with ".join(islice(found, _REPAIRS_SHOWN))
    return f"every sample would agree with {changes}. Otherwise {_CAUSES}" if changes else _CAUSES


def _require_variety(answers: list[_Answer]) -> None:
    """A constant agrees with any other model that is constant on the samples."""
    rows = {row.tobytes() for a in answers if a.outputs is not None for row in a.outputs}
    if len({answer.accepted for answer in answers}) == 1 and len(rows) < 2:
        does, other = ("accepts", "rejects") if answers[0].accepted else ("rejects", "accepts")
        more = (
            "add an output that varies" if rows else "return (verdict, outputs at every position)"
        )
        raise InputError(
            f"forward {does} all {len(answers)} sample words, so comparing with it shows nothing",
            f"pass some words that it {other} as `words`, or {more}",
        )
