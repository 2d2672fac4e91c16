"""Sentences to their minimal DFAs.

The outermost connectives are products. Under them are quantified sentences, for which there are up
to three constructions. Each is exponentially better than the others somewhere, so those that apply
take turns until one is done.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from starfree.automata._kernel import Automaton
from starfree.automata.tracks import Tracks
from starfree.translate.bottom_up import BottomUp
from starfree.translate.progression import progress
from starfree.translate.race import Construction, race
from starfree.translate.shapes import Ref, Shapes
from starfree.translate.top_down import top_down

_AHEAD_ONLY, _ONE_VARIABLE, _GENERAL = range(3)


def shapes_to_automata(
    shapes: Shapes, roots: Sequence[Ref], tracks: Tracks, empty: bool | None = None
) -> list[Automaton]:
    """An automaton for each sentence. `empty` is a verdict on the empty word to give it, if that
    costs nothing; otherwise its verdict there is arbitrary."""
    bottom_up = BottomUp(shapes, roots, tracks, empty)
    fragments = _fragments(shapes, roots)
    for sentence in _quantified(shapes, roots):
        fragment = fragments[shapes.shapes[sentence].operands[0][0] >> 1]
        if fragment == _GENERAL:
            continue
        constructions: list[Construction] = [
            partial(top_down, shapes, sentence, tracks),
            partial(bottom_up.build, sentence),
        ]
        if fragment == _AHEAD_ONLY:
            constructions.insert(0, partial(progress, shapes, sentence, tracks))
        bottom_up.settle(sentence, race(constructions, shapes.budget))
    return [bottom_up.result(root) for root in roots]


def _quantified(shapes: Shapes, roots: Sequence[Ref]) -> list[int]:
    """The sentences just under the outermost connectives."""
    seen, stack = set(), [literal >> 1 for literal, _ in roots]
    while stack:
        shapes.budget.tick()
        if (index := stack.pop()) not in seen:
            seen.add(index)
            if shapes.shapes[index].op != "exists":
                stack += (literal >> 1 for literal, _ in shapes.shapes[index].operands)
    return sorted(index for index in seen if shapes.shapes[index].op == "exists")


def _fragments(shapes: Shapes, roots: Sequence[Ref]) -> dict[int, int]:
    found: dict[int, int] = {}
    for index in shapes.below(roots):
        shapes.budget.tick()
        op, label, operands, arity = shapes.shapes[index]
        own = _ONE_VARIABLE if op == "exists" or (op == "nearest" and label[0]) else _AHEAD_ONLY
        own = _GENERAL if arity > 1 or op == "mod" else own
        found[index] = max([own, *(found[literal >> 1] for literal, _ in operands)])
    return found
