"""One head as B-RASP. Its score takes finitely many values, so the argmax is one attention for each
level, and the highest level that is present wins.

With few possible queries, each has levels of its own, which read only j. Otherwise the score is a
sum of independent parts, such as agreeing bits, and its levels read both i and j.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from starfree.languages.brasp.program import MASKS
from starfree.languages.terms import FALSE, TRUE
from starfree.translate.drafting.cases import (
    CaseSum,
    TooMany,
    Variable,
    as_forms,
    split,
    weighted_sum,
)
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.transformer_to_brasp.top_level import FetchedBit, LevelledHead

_Dimensions: TypeAlias = Sequence[tuple[CaseSum, CaseSum]]  # of the query and of the key
_Scores: TypeAlias = dict[int, int]  # a score -> the term over i and j that says it is the score


class _Level(NamedTuple):
    score: int  # a term over i and j
    implies: int = TRUE  # a term over i that holds at whichever position has the score


class Argmax:
    """Fetches values for one head.

    If its lower levels may be worth dropping, it is entered in `levelled`. Heads that always attend
    to the same position share an entry, since one may fetch the keys and another the value.
    """

    def __init__(
        self,
        draft: ProgramDraft,
        tie: str,
        mask: str,
        dimensions: _Dimensions,
        levelled: dict[object, LevelledHead],
    ) -> None:
        self._draft = draft
        self._tie = tie
        self._mask = mask
        self._known: dict[tuple[_Level, int], int] = {}
        self._best_keys: list[dict[int, int]] = []  # for each part of a sum, by query
        self._queries = self._levels([(q, k) for q, k in dimensions if k.tables])
        self._levelled: LevelledHead | None = None
        if draft.settings.drop_lower_levels and any(len(ls) > 2 for _, ls in self._queries):
            tops = ((q, ls[0].score if len(ls) > 1 else TRUE) for q, ls in self._queries)
            top = draft.terms.any(map(draft.terms.all, tops))
            key = tie, mask, *((query, *levels) for query, levels in self._queries)
            self._levelled = levelled.setdefault(key, LevelledHead(top, MASKS[mask].here, []))

    def fetch(self, values: Sequence[CaseSum]) -> list[CaseSum]:
        """The values at the attended position, and 0 where the mask is empty."""
        draft, cases = self._draft, split(self._draft, values)
        if not MASKS[self._mask].here:  # case 0 is what a lookup gives when it finds nothing
            cases = {(0,) * len(values): FALSE} | cases
        width = (len(cases) - 1).bit_length()
        bits = [
            self._fetch_bit(
                draft.named(
                    draft.terms.any(c for k, c in enumerate(cases.values()) if k >> bit & 1)
                )
            )
            for bit in reversed(range(width))
        ]
        fetched = map(draft.named, draft.decoded(bits, len(cases)))
        return as_forms(dict(zip(cases, fetched, strict=True)))

    def _fetch_bit(self, bit: int) -> int:
        fetched = self._by_query(self._highest_present, bit)
        if self._levelled is None:
            return fetched
        shortcut = self._by_query(self._top_or_nothing, bit)
        vector = self._draft.own_vector(fetched)
        self._levelled.bits.append(FetchedBit(self._draft.terms.nodes[vector].label, bit, shortcut))
        return vector

    def _by_query(self, answer: Callable[[list[_Level], int], int], bit: int) -> int:
        terms, answers = self._draft.terms, defaultdict(list)
        for query, levels in self._queries:
            answers[answer(levels, bit)].append(query)
        if len(answers) == 1:
            return next(iter(answers))
        return self._draft.named(
            terms.any(terms.all([terms.any(qs), a]) for a, qs in answers.items())
        )

    def _highest_present(self, levels: list[_Level], bit: int) -> int:
        # Where no higher level is present, every unmasked position is at the lowest.
        answer = self._at(levels[-1]._replace(score=TRUE), bit)
        for level in reversed(levels[:-1]):
            answer = self._if_present(level, self._at(level, bit), answer)
        return answer

    def _top_or_nothing(self, levels: list[_Level], bit: int) -> int:
        if len(levels) == 1:
            return self._highest_present(levels, bit)
        implied = self._implied_by_query(bit)
        at_top = self._at(levels[0], bit) if implied is None else implied
        return self._if_present(levels[0], at_top, bit if MASKS[self._mask].here else FALSE)

    def _if_present(self, level: _Level, then: int, otherwise: int) -> int:
        draft = self._draft
        found = draft.lookup(self._tie, self._mask, level.score, TRUE)
        return draft.named(draft.terms.choose(found, TRUE if then == found else then, otherwise))

    def _implied_by_query(self, bit: int) -> int | None:
        """The bit at a position of the top level, as a term over i, if a part of a sum fixes it."""
        draft = self._draft
        for part in self._best_keys:
            asking_for_true = []
            for query, key in part.items():
                if len(truths := draft.possible(key, [draft.terms.negate(bit), bit])) != 1:
                    break
                asking_for_true += [query] * truths[0]
            else:
                return (
                    TRUE if len(asking_for_true) == len(part) else draft.terms.any(asking_for_true)
                )
        return None

    def _at(self, level: _Level, bit: int) -> int:
        if (level, bit) not in self._known:
            draft = self._draft
            truths = draft.possible(level.implies, [draft.terms.negate(bit), bit])
            value = bit if len(truths) != 1 else (FALSE, TRUE)[truths[0]]
            self._known[level, bit] = draft.lookup(self._tie, self._mask, level.score, value)
        return self._known[level, bit]

    def _levels(self, dimensions: _Dimensions) -> list[tuple[int, list[_Level]]]:
        """For each query, its term and its levels, highest first."""
        draft, parts = self._draft, _independent(dimensions)
        few_queries = draft.settings.few_queries
        few = max(few_queries, len(dimensions) + 1) if len(parts) > 1 else math.inf
        with suppress(TooMany):
            by_query = self._by_first(dimensions, few)
            return [(query, self._highest_first(keys)) for query, keys in by_query]
        try:
            by_key = self._by_first([(key, query) for query, key in dimensions], few)
            scores = self._scores((s, q, key) for key, levels in by_key for s, q in levels.items())
        except TooMany:
            sums = [self._part_scores(part) for part in parts]
            while len(sums) > 1:  # in a balanced tree, since a term is printed once for each use
                sums.append(self._added(sums.pop(0), sums.pop(0)))
            (scores,) = sums
        return [(TRUE, [_Level(scores[score]) for score in sorted(scores, reverse=True)])]

    def _highest_first(self, keys: dict[int, int]) -> list[_Level]:
        """One query's levels. `keys` has, for each score, the term of the keys that get it."""
        return [_Level(self._draft.at_j(keys[s]), keys[s]) for s in sorted(keys, reverse=True)]

    def _part_scores(self, part: _Dimensions) -> _Scores:
        """One part of a sum. Each query's best is called 0, which changes no argmax."""
        by_query = [(q, keys, max(keys)) for q, keys in self._by_first(part, math.inf)]
        self._best_keys.append({query: keys[best] for query, keys, best in by_query})
        return self._scores(
            (s - best, q, key) for q, keys, best in by_query for s, key in keys.items()
        )

    def _by_first(self, dimensions: _Dimensions, most: float) -> list[tuple[int, dict[int, int]]]:
        """For each case of the first factor: its term, and the second's cases by their score."""
        found = []
        for vector, term in split(
            self._draft, [first for first, _ in dimensions], most=most
        ).items():
            score = weighted_sum(zip(vector, (second for _, second in dimensions), strict=True))
            found.append((term, {s: case for (s,), case in split(self._draft, [score]).items()}))
        return found

    def _scores(self, cases: Iterable[tuple[int, int, int]]) -> _Scores:
        """Gather cases, each a score with the terms of its query and its key."""
        terms, scores = self._draft.terms, defaultdict[int, int](int)
        for score, query, key in cases:
            scores[score] = terms.any([scores[score], terms.all([query, self._draft.at_j(key)])])
        return scores

    def _added(self, left: _Scores, right: _Scores) -> _Scores:
        terms, scores = self._draft.terms, defaultdict[int, int](int)
        for a, ours in left.items():
            for b, theirs in right.items():
                self._draft.budget.tick()
                scores[a + b] = terms.any([scores[a + b], terms.all([ours, theirs])])
        return scores


def _independent(dimensions: _Dimensions) -> list[_Dimensions]:
    """The dimensions, in groups whose queries share no variable."""
    groups: list[tuple[set[Variable], list[tuple[CaseSum, CaseSum]]]] = []
    for query, key in dimensions:
        variables, members, apart = set(query.tables), [(query, key)], []
        for group in groups:
            if group[0].isdisjoint(query.tables):
                apart.append(group)
            else:
                variables |= group[0]
                members += group[1]
        groups = [*apart, (variables, members)]
    return [members for _, members in groups]
