"""Compares a model that was built from arrays with its owner's `forward`, on sample words.

Agreement on samples is evidence and no proof. A disagreement is certain, and is explained where a
single change to the layout would remove it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from starfree.core.errors import InputError
from starfree.core.words import Word, write_word
from starfree.languages.brasp.program import MASKS
from starfree.languages.transformer.layout import Layout
from starfree.languages.transformer.model import Array, Transformer
from starfree.languages.transformer.tensors import assemble
from starfree.runtime.budget import Budget
from starfree.weights.arrays import booleans
from starfree.weights.samples import Sampler

_CAUSES = (
    "the likely causes are a tie broken the other way; a mask, or attention over no position; "
    "the read-out position; a start token or the order of `rows`; softmax, layer norm or dropout "
    "in forward; and a near tie in floats, in a score or in an output near 0"
)
_REPAIRS_SHOWN = 3


class _Answer(NamedTuple):
    accepted: bool
    outputs: Array | None  # positions × outputs


def require_agreement(
    model: Transformer,
    forward: Callable[[Word], object],
    words: Iterable[Word],
    samples: int,
    seed: int,
) -> None:
    answers: dict[Word, _Answer] = {}
    sampler = Sampler(model, seed)

    def ask(new: Iterable[Word]) -> None:
        for word in new:
            if word not in answers:
                answers[word] = _ask(model, forward, word)

    ask([*sampler.short(samples // 2), *words, *sampler.long(samples // 4)])
    # Random words seldom reach the rarer verdict, and words near those that did often do.
    for _ in range(samples // 4):
        sides = [[w for w in answers if answers[w].accepted is side] for side in (True, False)]
        ask([sampler.near(min(filter(None, sides), key=len))])
    ordered = dict(sorted(answers.items(), key=lambda item: len(item[0])))
    for word, answer in ordered.items():
        if difference := _difference(model, word, answer):
            message = f"forward and the built model differ on {_named(model, word)}: {difference}"
            raise InputError(message, _explanation(model, {word: answer} | ordered))
    _require_variety(list(answers.values()))


def _named(model: Transformer, word: Word) -> str:
    return f"the word {write_word(word, model.alphabet)}" if word else "the empty word"


def _ask(model: Transformer, forward: Callable[[Word], object], word: Word) -> _Answer:
    try:
        given = forward(word)
    except Exception as error:
        message = f"forward raised {type(error).__name__} on {_named(model, word)}: {error}"
        hint = "it is given a starfree.Word, which has `symbols` and `props` and no markers"
        raise InputError(message, hint) from error
    verdict, outputs = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    accepted = booleans(verdict, "the verdict of forward")
    if accepted.size != 1:
        message = f"forward gave {accepted.size} verdicts on {_named(model, word)}"
        raise InputError(message, "return one, or the pair (verdict, outputs at every position)")
    if outputs is None:
        return _Answer(bool(accepted.item()), None)
    layout, table = model.layout, booleans(outputs, "each output of forward")
    shape = (layout.bos + len(word) + layout.eos, len(layout.outputs))
    if table.shape != shape and (*table.shape, 1) != shape:
        raise InputError(
            f"the outputs of forward on {_named(model, word)} have the shape {list(table.shape)}, "
            f"and need {list(shape)}",
            "they are positions × outputs; a start or end token counts, as BOS or EOS in `rows`",
        )
    return _Answer(bool(accepted.item()), table.reshape(shape).copy())


def _difference(model: Transformer, word: Word, answer: _Answer) -> str | None:
    run = model.evaluate(word, Budget())
    if run.accepted != answer.accepted:
        return f"only {'forward' if answer.accepted else 'the built model'} accepts it"
    if answer.outputs is not None:
        own = np.array(list(run.trace.values())).T
        for index, k in np.argwhere(own != answer.outputs).tolist():
            owner = "the built model" if own[index, k] else "forward"
            position = index + 1 - model.layout.bos
            return f"only {owner} has {model.layout.outputs[k]} true at position {position}"
    return None


def _explanation(model: Transformer, answers: Mapping[Word, _Answer]) -> str:
    def repairs(layout: Layout) -> bool:
        try:
            other = assemble(model.name, layout, model.tensors)
            return not any(_difference(other, word, answer) for word, answer in answers.items())
        except InputError:  # a shifted position table may no longer cover the words
            return False

    found = (change for change, layout in _variants(model.layout) if repairs(layout))
    changes = ", or with ".join(islice(found, _REPAIRS_SHOWN))
    return f"every sample would agree with {changes}. Otherwise {_CAUSES}" if changes else _CAUSES


def _variants(layout: Layout) -> Iterator[tuple[str, Layout]]:
    """The layouts that are one slip away, each with the name of the change."""
    at = "last" if layout.at == "first" else "first"
    yield f'at="{at}"', replace(layout, at=at)
    accept = ">0" if layout.accept == ">=0" else ">=0"
    yield f'accept="{accept}"', replace(layout, accept=accept)
    for k, table in enumerate(layout.positions):
        for first in (table.first - 1, table.first + 1):
            tables = list(layout.positions)
            tables[k] = table._replace(first=first)
            yield f"first={first} in positions.{k}", replace(layout, positions=tuple(tables))
    heads = [
        (number, k) for number, layer in enumerate(layout.layers) for k in range(len(layer.heads))
    ]
    groups = {"every head": heads}
    for number, k in heads:
        groups[f"layers.{number}"] = [head for head in heads if head[0] == number]
        groups[f"layers.{number}.heads.{k}"] = [(number, k)]
    seen = {layout.layers}
    for key, values in (("tie", ("leftmost", "rightmost")), ("mask", tuple(MASKS))):
        for place, group in sorted(groups.items(), key=lambda item: -len(item[0])):
            for value in values:
                edited = [list(layer.heads) for layer in layout.layers]
                for number, k in group:
                    edited[number][k] = edited[number][k]._replace(**{key: value})
                pairs = zip(layout.layers, edited, strict=True)
                layers = tuple(layer._replace(heads=tuple(new)) for layer, new in pairs)
                if layers not in seen:
                    seen.add(layers)
                    yield f'{key}="{value}" in {place}', replace(layout, layers=layers)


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
