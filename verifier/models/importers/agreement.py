"""The one check that an imported model is the owner's: both are run on sample words.

Agreement on samples is evidence and no proof. A disagreement is certain, and is explained where a
single change to the layout would remove it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from starfree.core.errors import InputError
from starfree.core.words import Word
from starfree.models.format.layout import Layout
from starfree.models.format.tensors import assemble
from starfree.models.importers.answers import Numbers, Tolerance, Truths, ask, given_by, named
from starfree.models.importers.layout_repairs import variants
from starfree.models.importers.samples import Sampler
from starfree.models.transformer import Transformer

Forward: TypeAlias = Callable[[Word], object]
_Answers: TypeAlias = Mapping[Word, Truths | Numbers]

_CAUSES = (
    "the likely causes are a tie broken the other way; a mask, or attention over no position; "
    "the read-out position; a start token or the order of `rows`; softmax, layer norm or dropout "
    "in only one of the two; a scale; and a near tie in floats, in a score or in an output near 0"
)
_REPAIRS_SHOWN = 3
_SAME = 2**-20  # two candidates that are this near, relative to the logits, compute the same


@dataclass(frozen=True)
class Trial:
    """The keywords of `build` that say how the two models are compared."""

    words: Iterable[str | Sequence[str] | Word]
    samples: int
    seed: int
    tolerance: float | None

    def __post_init__(self) -> None:
        if type(self.samples) is not int or self.samples < 1 or type(self.seed) is not int:
            raise InputError("samples must be a whole number above 0, and seed a whole number")
        tolerance = 0 if self.tolerance is None else self.tolerance
        if not (isinstance(tolerance, int | float) and 0 <= tolerance < math.inf):
            raise InputError(f"tolerance must be a number from 0 up; it is {tolerance!r:.60}")
        if isinstance(self.words, str) or not isinstance(self.words, Iterable):
            raise InputError("words must be a list of words")


def agreeing(
    candidates: Mapping[str, Transformer],
    forward: Forward,
    trial: Trial,
    causes: Callable[[], str] | None = None,
) -> Transformer:
    """The candidate that agrees with `forward`. Each is under the keywords that would choose it.

    They differ only in what the owner's code decides and its tensors do not show. If two agree
    and yet compute different things, either might be the owner's, and neither is taken. `causes`
    is the hint if none agrees; by default, changes to the layout are tried.
    """
    answers = _answers(next(iter(candidates.values())), forward, trial)
    tolerance = Tolerance.of(trial.tolerance or 0, answers.values())
    fitting: dict[str, Transformer] = {}
    misses = []
    for keywords, model in candidates.items():
        if miss := first_difference(model, answers, tolerance):
            misses.append((*miss, model))
        else:
            fitting[keywords] = model
    if not fitting:
        word, difference, model = max(misses, key=lambda miss: len(miss[0]))
        hint = causes() if causes else _repairs(model, {word: answers[word], **answers}, tolerance)
        message = f"forward and the built model differ on {named(model, word)}: {difference}"
        raise InputError(message, hint)
    _require_variety(list(answers.values()))
    (keywords, model), *rivals = fitting.items()
    own = {word: given_by(model, word, answer) for word, answer in answers.items() if rivals}
    for others, rival in rivals:
        if first_difference(rival, own, Tolerance.of(_SAME, own.values())):
            message = f"forward fits two different models: with {keywords}, and with {others}"
            raise InputError(message, "pass the keywords that are right, or a smaller tolerance")
    return model


def first_difference(
    model: Transformer, answers: _Answers, tolerance: Tolerance
) -> tuple[Word, str] | None:
    for word, answer in answers.items():
        if difference := answer.difference(model, word, tolerance):
            return word, difference
    return None


def _answers(model: Transformer, forward: Forward, trial: Trial) -> _Answers:
    """What `forward` says of the sample words, the shortest first."""
    if not callable(forward):
        raise InputError("forward must be a function that runs your own model on a word")
    if trial.tolerance is None and model.layout.categories:
        hint = "return the logits from forward, and pass a tolerance such as 1e-4"
        raise InputError("a categorical output cannot be compared as Booleans", hint)
    own = [model.word(word) for word in trial.words]
    if model.longest is not None and any(len(word) > model.longest for word in own):
        raise InputError(f"words has one that is past the position table's {model.longest} symbols")
    answers: dict[Word, Truths | Numbers] = {}
    sampler = Sampler(model, trial.seed)

    def sample(new: Iterable[Word]) -> None:
        for word in new:
            if word not in answers:
                answers[word] = ask(model, forward, word, trial.tolerance is not None)

    sample([*sampler.short(trial.samples // 2), *own, *sampler.long(trial.samples // 4)])
    # Random words seldom reach the rarer verdict, and words near those that did often do.
    for _ in range(trial.samples // 4):
        sides = [[w for w in answers if answers[w].accepted is side] for side in (True, False)]
        sample([sampler.near(min(filter(None, sides), key=len))])
    return dict(sorted(answers.items(), key=lambda item: len(item[0])))


def _repairs(model: Transformer, answers: _Answers, tolerance: Tolerance) -> str:
    def repairs(layout: Layout) -> bool:
        try:
            other = assemble(model.name, layout, model.tensors)
            return not first_difference(other, answers, tolerance)
        except InputError:  # a shifted position table may no longer cover the words
            return False

    found = (change for change, layout in variants(model.layout) if repairs(layout))
    changes = ", or with ".join(islice(found, _REPAIRS_SHOWN))
    return f"every sample would agree with {changes}. Otherwise {_CAUSES}" if changes else _CAUSES


def _require_variety(answers: list[Truths | Numbers]) -> None:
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
