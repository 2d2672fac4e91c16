"""A transformer with softmax, norms, GELU or float32 rounding to B-RASP, with error bounds.

This is the case analysis of `transformer_to_brasp`, with a ball in place of each exact value
(`tables.py`). Softmax is taken as hard attention plus a bounded leak (`levels.py`), and its ties
are averaged by counting (`heads.py`). Both need a bound on the length. Hard attention needs none.

The bounds may not settle everything, so the result is an `Approximation`: it says which values an
output may take, and on which words even that is in doubt. The engines then decide whether such
words matter to the claim.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from starfree.core.errors import Undecided
from starfree.languages.brasp.program import Operation, Program
from starfree.languages.brasp.pruning import pruned
from starfree.models.float32 import out_of_range
from starfree.models.rounding import FLOAT32, FLOAT64
from starfree.models.transformer import Transformer
from starfree.runtime.budget import Budget
from starfree.translate.drafting.bounded import BoundedDraft
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.drafting.unrolling import BoundedWords
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.domain import BallCases
from starfree.translate.nearly_hard_to_brasp.read_out import signs, winners
from starfree.translate.nearly_hard_to_brasp.splits import split


class Approximation(NamedTuple):
    """A program about a model. The numbers are indices of its operations."""

    program: Program
    # For an output and one of its values, the positions where it may have that value. On a word
    # that is not in doubt, the model's value is always among those that it may have.
    may: Mapping[tuple[str, str | bool], int]
    # By the reason, a vector that holds at every position of the words that are in doubt.
    doubts: Mapping[str, int]
    counts: bool  # whether it averages ties
    noisiest: str  # the step of the model in which the error bounds grow most


@np.errstate(all="ignore")
def nearly_hard_to_brasp(
    model: Transformer, longest: int | None, float32: bool, budget: Budget
) -> Approximation:
    """It holds for the non-empty words of up to `longest` symbols, which softmax needs to know.

    With `float32` it covers every float32 run of the model, as well as the real one.
    """
    layout = model.layout
    if float32 and (reason := out_of_range(model)):
        raise Undecided(f"in {model.name}, {reason}")
    assert longest is not None or not layout.averages
    words = BoundedWords(layout.alphabet, max(longest or 0, 1), layout.bos, layout.eos)
    counts = layout.mean or any(head.softmax and not head.slope for head in layout.heads)
    with closing(BoundedDraft(budget, words) if counts else ProgramDraft(budget)) as draft:
        analysis = BallCases(model, draft, words.positions, FLOAT32 if float32 else FLOAT64)
        logits, may = analysis.outputs(), dict[tuple[str, str | bool], int]()
        with analysis.step("the read-out"):
            for name, places in layout.output_rows.items():
                rows = tables.selected(logits, list(places))
                if values := layout.categories.get(name):
                    may.update(zip(((name, v) for v in values), winners(draft, rows), strict=True))
                else:
                    may[name, False], may[name, True] = signs(
                        draft, split(draft, rows), layout.accept
                    )
        doubts = {}
        for reason, terms in analysis.doubts.items():
            if not draft.refutes(term := draft.terms.any(terms)):
                doubts[reason] = draft.exists("1", term)
    program = _program(model, draft, [*may.values(), *doubts.values()])
    outputs = iter(program.outputs)
    return Approximation(
        program,
        {key: next(outputs) for key in may},
        {reason: next(outputs) for reason in doubts},
        counts,
        _noisiest(analysis.errors),
    )


def _program(model: Transformer, draft: ProgramDraft, outputs: list[int]) -> Program:
    layout, start = model.layout, len(draft.operations)
    operations = [*draft.operations, *(Operation("", term) for term in outputs)]
    whole = replace(
        draft.program(),
        vocabulary=model.vocabulary,
        operations=tuple(op._replace(name=f"V{k}") for k, op in enumerate(operations)),
        named_output=start,
        other_outputs=tuple(range(start + 1, len(operations))),
        bos=layout.bos,
        eos=layout.eos,
        at=layout.at,
    )
    return pruned(whole, draft.budget)


def _noisiest(errors: Mapping[str, float]) -> str:
    """The step that multiplies the greatest error so far by the most."""
    so_far = np.maximum.accumulate([FLOAT32.unit, *errors.values()])
    growth = dict(zip(errors, (new / old for old, new in pairwise(so_far)), strict=True))
    return max(reversed(growth), key=growth.__getitem__)
