"""Which position an attention takes, for the evaluators and their traces."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from starfree.languages.bitsets import members
from starfree.languages.brasp.program import MASKS, Attention


def attended(attention: Attention, i: int, hits: Sequence[int], count: int) -> int | None:
    """The position that i attends to, or None if it takes the default.

    `hits` lists, in order, where the score holds for this i. There are `count` positions.
    """
    before, here, after = MASKS[attention.mask]
    start, stop = 0 if before else i + 1 - here, count if after else i + here
    candidates = range(bisect_left(hits, start), bisect_left(hits, stop))
    end = 0 if attention.tie == "leftmost" else -1
    if candidates:
        return hits[candidates[end]]
    if attention.default is not None:
        return None
    return range(start, stop)[end] if start < stop else count - 1


class SeenScores(NamedTuple):
    """What one attention saw. Sets of positions are the bits of integers."""

    attention: Attention
    groups: list[tuple[int, int]]  # some positions i, and the j where their score holds


class AttendedPositions(Mapping[str, list[int | None]]):
    """`Run.attention` for a Boolean program. Most runs are never shown, so it is made on demand."""

    def __init__(self, scores: Mapping[str, SeenScores], count: int, bos: bool) -> None:
        self._scores = scores
        self._count = count
        self._first = 1 - bos
        self._known: dict[str, list[int | None]] = {}

    def __getitem__(self, name: str) -> list[int | None]:
        if name not in self._known:
            attention, groups = self._scores[name]
            targets: list[int | None] = [None] * self._count
            for askers, hits in groups:
                places = members(hits)
                for i in members(askers):
                    j = attended(attention, i, places, self._count)
                    targets[i] = None if j is None else j + self._first
            self._known[name] = targets
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return name in self._scores

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)
