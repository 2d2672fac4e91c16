"""Integer activations as case splits over Boolean vectors.

A *variable* is a tuple of exclusive, exhaustive cases. A *form* is a constant plus one table entry
for each of some variables, so linear maps are exact and make no new vector. Only a non-linear step
splits, and only over the variables that it reads.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from starfree.languages.terms import TRUE
from starfree.translate.drafting.draft import ProgramDraft

Variable: TypeAlias = tuple[int, ...]
Values: TypeAlias = tuple[int, ...]


class CaseSum(NamedTuple):
    """A number at each position: the constant, plus each table's entry for the case that holds."""

    constant: int
    tables: Mapping[Variable, Values]  # each starts with 0, and is not all 0

    @property
    def least(self) -> int:
        return self.constant + sum(map(min, self.tables.values()))

    @property
    def greatest(self) -> int:
        return self.constant + sum(map(max, self.tables.values()))


ZERO = CaseSum(0, {})


def tabulated(variable: Variable, values: Iterable[int]) -> CaseSum:
    first, *rest = values
    table = (0, *(value - first for value in rest))
    return CaseSum(first, {variable: table} if any(table) else {})


def weighted_sum(parts: Iterable[tuple[int, CaseSum]], constant: int = 0) -> CaseSum:
    tables: dict[Variable, list[int]] = {}
    for weight, form in parts:
        constant += weight * form.constant
        for variable, table in form.tables.items():
            so_far = tables.get(variable) or [0] * len(table)
            tables[variable] = [old + weight * new for old, new in zip(so_far, table, strict=True)]
    return CaseSum(constant, {variable: tuple(t) for variable, t in tables.items() if any(t)})


def by_support(forms: Mapping[int, CaseSum]) -> list[list[int]]:
    """The keys, grouped by the variables that their forms read."""
    groups: dict[frozenset[Variable], list[int]] = defaultdict(list)
    for key, form in forms.items():
        groups[frozenset(form.tables)].append(key)
    return list(groups.values())


class TooMany(Exception):
    """A split has more cases than the caller allowed."""


def split(
    draft: ProgramDraft,
    forms: Sequence[CaseSum],
    floor: int | None = None,
    ceiling: int | None = None,
    most: float = math.inf,
) -> dict[Values, int]:
    """The values that the forms can take together, clamped, and the term for each.

    The variables are added in one at a time. Equal partial sums merge, and so do all those that are
    sure to be clamped, which keeps a wide AND or a count small. Impossible cases are dropped, so a
    dense layer gets one case for each vector that it can reach.
    """
    terms = draft.terms
    variables = sorted({v for form in forms for v in form.tables}, key=max, reverse=True)
    low = [form.least - form.constant for form in forms]  # of what is still to be added
    high = [form.greatest - form.constant for form in forms]

    def clamped(sums: Iterable[int]) -> Values:
        if floor is not None:
            sums = (max(total, floor - rest) for total, rest in zip(sums, high, strict=True))
        if ceiling is not None:
            sums = (min(total, ceiling - rest) for total, rest in zip(sums, low, strict=True))
        return tuple(sums)

    states = {clamped(form.constant for form in forms): TRUE}
    for variable in variables:
        tables = [form.tables.get(variable) or (0,) * len(variable) for form in forms]
        for k, table in enumerate(tables):
            low[k] -= min(table)
            high[k] -= max(table)
        columns = list(zip(*tables, strict=True))
        ways: dict[Values, list[int]] = defaultdict(list)
        for sums, state in states.items():
            draft.budget.check()
            targets: dict[Values, list[int]] = defaultdict(list)
            for k in draft.possible(state, variable):
                targets[clamped(map(int.__add__, sums, columns[k]))].append(variable[k])
            for target, cases in targets.items():
                ways[target].append(
                    terms.all([state, terms.any(cases)]) if len(targets) > 1 else state
                )
            if len(ways) > most:
                raise TooMany
        states = _joined(draft, ways)
    return states


def _joined(draft: ProgramDraft, ways: Mapping[Values, list[int]]) -> dict[Values, int]:
    if len(ways) > 2:
        return {values: draft.named(draft.terms.any(terms)) for values, terms in ways.items()}
    simpler, *other = sorted(ways, key=lambda values: len(ways[values]))
    if not other:
        return {simpler: TRUE}
    term = draft.named(draft.terms.any(ways[simpler]))
    both = [(term, simpler), (draft.terms.negate(term), other[0])]
    return {values: case for case, values in sorted(both, reverse=True)}  # the negation first


def as_forms(cases: Mapping[Values, int]) -> list[CaseSum]:
    """What `split` found, as forms over one new variable."""
    variable = tuple(cases.values())
    return [tabulated(variable, values) for values in zip(*cases, strict=True)]
