"""A problem about outcomes as one program, which accepts the words on which they part."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from starfree.engines.interface import Problem
from starfree.languages.brasp.expansion import OneHot
from starfree.languages.brasp.miter import MiterSide, miter
from starfree.languages.brasp.program import Program
from starfree.languages.spec import Spec
from starfree.languages.terms import FALSE, Terms
from starfree.questions.claim import Outcome
from starfree.questions.positions import boolean_vectors
from starfree.runtime.budget import Budget

if TYPE_CHECKING:
    from starfree.translate.nearly_hard_to_brasp import Approximation


class _Side(NamedTuple):
    """Operations of a program that say what the side's outcomes may be."""

    program: Program
    may_hold: list[list[int]]  # for each outcome: it may hold where one of these does
    may_fail: list[list[int]] | None  # likewise; None if it fails just where it does not hold
    doubts: list[int]


def joined(
    problem: Problem,
    budget: Budget,
    approximations: Mapping[Spec, Approximation] | None = None,
    surely: bool = False,
) -> Problem:
    """The claim that the miter accepts nothing.

    Where a side is approximated, the miter accepts every word on which the outcomes *may* part.
    With `surely`, it accepts only words on which they do.
    """
    sides = [
        _side(spec, [pair.outcome(k) for pair in problem.outcomes], approximations or {}, budget)
        for k, spec in enumerate(problem.sides)
    ]
    read = [sorted(set(s.doubts).union(*s.may_hold, *s.may_fail or ())) for s in sides]

    def parts(terms: Terms, *copied: Sequence[OneHot]) -> int:
        truths, doubts = [], list[int]()
        for side, indices, columns in zip(sides, read, copied, strict=True):
            term = {index: column[None] for index, column in zip(indices, columns, strict=True)}
            holds = [terms.any(term[k] for k in each) for each in side.may_hold]
            fails = [terms.any(term[k] for k in each) for each in side.may_fail or ()]
            both = zip(fails or map(terms.negate, holds), holds, strict=True)
            truths.append(
                [(terms.negate(t), terms.negate(f)) if surely else (f, t) for f, t in both]
            )
            doubts += (term[k] for k in side.doubts)
        parting = terms.any(
            terms.all([left[case >> 1], right[case & 1]]) if fails else FALSE
            for pair, left, right in zip(problem.outcomes, *truths, strict=True)
            for case, fails in enumerate(pair.fails)
        )
        doubt = terms.any(doubts)
        return terms.all([parting, terms.negate(doubt)]) if surely else terms.any([parting, doubt])

    left, right = (
        MiterSide(side.program, [{None: k} for k in indices])
        for side, indices in zip(sides, read, strict=True)
    )
    return replace(problem, query="empty", sides=(miter(left, right, budget, parts),), outcomes=())


def _side(
    spec: Spec,
    outcomes: list[Outcome],
    approximations: Mapping[Spec, Approximation],
    budget: Budget,
) -> _Side:
    if approximation := approximations.get(spec):
        holds, fails = [], []
        for name, value in outcomes:
            own = {v: k for (output, v), k in approximation.may.items() if output == name}
            wanted = True if value is None else value
            holds.append([k for v, k in own.items() if v == wanted])
            fails.append([k for v, k in own.items() if v != wanted])
        return _Side(approximation.program, holds, fails, list(approximation.doubts.values()))
    program, vectors = boolean_vectors(spec, outcomes, budget)
    return _Side(program, [[] if k is None else [k] for k in vectors], None, [])
