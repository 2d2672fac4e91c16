"""A draft of a program for words of bounded length, which can therefore count."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from starfree.languages.brasp.program import MASKS
from starfree.languages.terms import FALSE, TRUE
from starfree.runtime.budget import Budget
from starfree.translate.drafting.draft import ProgramDraft
from starfree.translate.drafting.unrolling import BoundedWords, SampledRows, SatRows


class BoundedDraft(ProgramDraft):
    """It knows what its attentions compute. What it calls impossible is so on all of `words`.

    Random words show most of what is possible, and a SAT solver settles the rest.
    """

    def __init__(self, budget: Budget, words: BoundedWords) -> None:
        super().__init__(budget)
        self.words = words
        self._sampled, self._clauses = SampledRows(self, words), SatRows(self, words)
        self._unique: dict[int, bool] = {}
        self._occurs = {FALSE: False}
        self._pairs: dict[tuple[tuple[int, ...], ...], list[tuple[int, int]]] = {}
        self._ranked: dict[tuple[int, bool], list[int]] = {}

    def close(self) -> None:
        super().close()
        self._clauses.solver.close()

    def sampled(self, term: int) -> int:
        """A bit for each position of each random word, which says whether the term holds there."""
        return self._sampled.where(term)

    def occurs(self, term: int, conflicts: int | None = None) -> bool | None:
        """Whether the term holds at some position of some word. None if the search gives up."""
        if term not in self._occurs:
            if self._sampled.where(term):
                return True
            found = self._clauses.find(TRUE, [term], conflicts or self.settings.word_conflicts)
            if found is None:
                return None
            self._occurs[term] = bool(found)
        return self._occurs[term]

    def refutes(self, term: int) -> bool:
        return self.occurs(term) is False

    def always_finds(self, asks: int, mask: str, hit: int) -> bool:
        """Where the hits are ranks this is the pigeonhole principle, so it gets a longer search."""
        misses = self.terms.all([asks, self.terms.negate(self.exists(mask, hit))])
        hard = not self._sampled.where(misses) and self.is_unique(hit)
        return self.occurs(misses, self.settings.long_conflicts if hard else None) is False

    def is_unique(self, hit: int) -> bool:
        """Whether it is known that the term holds at no two positions of a word."""
        if hit not in self._unique:
            second = self.terms.all([hit, self.exists("j<i", hit)])
            self._unique[hit] = not self._sampled.where(second) and self._clauses.never_twice(
                hit, self.settings.long_conflicts
            )
        return self._unique[hit]

    def pairs(self, left: Sequence[int], right: Sequence[int]) -> list[tuple[int, int]]:
        """They are kept, since a head asks about the same keys for each of its queries."""
        if (key := (tuple(left), tuple(right))) not in self._pairs:
            self._pairs[key] = super().pairs(left, right)
        return self._pairs[key]

    def possible(self, given: int, cases: Sequence[int]) -> list[int]:
        self.budget.check()
        where = self._sampled.where(given)
        unseen = [k for k, case in enumerate(cases) if not where & self._sampled.where(case)]
        for _ in range(self.settings.max_searches if unseen else 0):
            asked = [cases[k] for k in unseen]
            found = self._clauses.find(given, asked, self.settings.word_conflicts)
            if found is None:
                break
            unseen = [k for place, k in enumerate(unseen) if place not in found]
            if not (found and unseen):
                return sorted(set(range(len(cases))).difference(unseen))
        return list(range(len(cases)))

    def at_least(self, count: int, mask: str, hits: Mapping[int, int]) -> int:
        """Whether i selects at least `count` positions, which is 1 or more. See `fetched`."""
        if count > 1 and all(map(self.is_unique, hits)):
            return FALSE
        forward = MASKS[mask].before
        options = (
            self.terms.all([asks, self.exists(mask, self._from_rank(count, hit, forward))])
            for hit, asks in hits.items()
        )
        return self.named(self.terms.any(options))

    def counted(self, mask: str, hits: Mapping[int, int]) -> dict[int, int]:
        """For each number of positions that i may select, the term that says that it does."""
        ladder = [TRUE]
        while ladder[-1] != FALSE:
            rung = self.at_least(len(ladder), mask, hits)
            ladder.append(FALSE if self.refutes(rung) else rung)
        exactly = [
            self.named(self.terms.all([ladder[k], self.terms.negate(ladder[k + 1])]))
            for k in range(len(ladder) - 1)
        ]
        return {k: exactly[k] for k in self.possible(TRUE, exactly)}

    def _from_rank(self, rank: int, hit: int, forward: bool) -> int:
        """The hits but for the first `rank` - 1, counted from the left or else from the right."""
        chain = self._ranked.setdefault((hit, forward), [])
        while len(chain) < rank and chain[-1:] != [FALSE]:
            earlier = self.exists("j<i" if forward else "i<j", chain[-1]) if chain else TRUE
            link = self.named(self.terms.all([hit, earlier]))
            chain.append(
                FALSE if len(chain) == self.words.positions or self.refutes(link) else link
            )
        return chain[min(rank, len(chain)) - 1]
