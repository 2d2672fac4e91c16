"""For each value of an output, the term that says that the bounds allow it."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from starfree.models.graph import Array
from starfree.translate.drafting.cases import Variable
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.nearly_hard_to_brasp import tables
from starfree.translate.nearly_hard_to_brasp.splits import Cases, split
from starfree.translate.nearly_hard_to_brasp.tables import Tables


def signs(draft: ProgramDraft, logit: Cases, accept: str) -> tuple[int, int]:
    """Where the output may be false, and where it may be true."""
    holds = np.greater if accept == ">0" else np.greater_equal
    may_fail, may_hold = ~holds(logit.table.low[:, 0], 0), holds(logit.table.high[:, 0], 0)
    true = _among(draft, logit.variable, may_hold)
    if (may_fail != may_hold).all():
        return draft.terms.negate(true), true
    return _among(draft, logit.variable, may_fail), true


def winners(draft: ProgramDraft, rows: Tables) -> list[int]:
    """For each row, where no other is sure to beat it. The first wins a tie.

    Rows that read the same variables are split together. The groups' cases are never multiplied.
    """
    terms, result = draft.terms, {}
    groups = [
        (np.array(members), split(draft, tables.selected(rows, members)))
        for members in tables.by_support(rows).values()
    ]
    lows = [cases.table.low for _, cases in groups]

    def beaten(group: int, row: int, high: Array) -> Array:
        wins = np.where(groups[group][0] < row, lows[group] >= high, lows[group] > high)
        return np.asarray(wins.any(1))

    for own, (members, (variable, table)) in enumerate(groups):
        for row, highs in zip(members.tolist(), table.high.T, strict=True):
            ways = defaultdict(list)  # by what they need of the other groups
            for case in np.flatnonzero(~beaten(own, row, highs[:, None])):
                draft.budget.tick()
                unbeaten = (
                    _among(draft, cases.variable, ~beaten(other, row, highs[case]))
                    for other, (_, cases) in enumerate(groups)
                    if other != own
                )
                ways[terms.all(unbeaten)].append(variable[case])
            options = (terms.all([needs, terms.any(cases)]) for needs, cases in ways.items())
            result[row] = draft.named(terms.any(options))
    return [result[row] for row in sorted(result)]


def _among(draft: ProgramDraft, variable: Variable, chosen: Array) -> int:
    """Where a chosen case holds, in terms of these or of the others, whichever are fewer."""
    terms, by_others = draft.terms, 2 * chosen.sum() > len(chosen)
    term = draft.named(terms.any(variable[k] for k in np.flatnonzero(chosen != by_others)))
    return terms.negate(term) if by_others else term
