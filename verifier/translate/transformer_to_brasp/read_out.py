"""A model's outputs as terms: a threshold for a Boolean one, an argmax for a categorical one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from starfree.languages.terms import FALSE
from starfree.translate.drafting.cases import CaseSum, by_support, split
from starfree.translate.drafting.draft import ProgramDraft


def threshold(draft: ProgramDraft, row: CaseSum, least_true: int) -> int:
    return split(draft, [row], least_true - 1, least_true).get((least_true,), FALSE)


def argmax(draft: ProgramDraft, rows: Sequence[CaseSum], values: Sequence[str]) -> int:
    """The value of the greatest row, where the first wins a tie, as a chain of `if`.

    Rows that read the same variables are split together, and each case of such a group has a best
    row. The chain tries these from the best down, so the groups' cases are never multiplied.
    """
    terms, groups = draft.terms, by_support(dict(enumerate(rows)))
    candidates: dict[tuple[int, int], list[int]] = defaultdict(list)  # by minus the logit, and row
    sure = []  # the worst candidate of each group: if the chain gets that far, it holds
    for group in groups:
        ranks = []
        for logits, case in split(draft, [rows[k] for k in group]).items():
            logit, row = min((-logit, row) for logit, row in zip(logits, group, strict=True))
            ranks.append((logit if len(groups) > 1 else 0, row))  # alone, its cases are exclusive
            candidates[ranks[-1]].append(case)
        sure.append(max(ranks))
    last = min(sure)
    result = terms.atom("value", values[last[1]])
    better = sorted((rank for rank in candidates if rank < last), reverse=True)
    for row, neighbours in groupby(better, key=lambda rank: rank[1]):
        test = draft.named(terms.any(case for rank in neighbours for case in candidates[rank]))
        result = terms.combine("if", (test, terms.atom("value", values[row]), result))
    return result
