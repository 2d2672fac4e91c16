"""Vectors that are likely to matter to a language, depth by depth.

What lies to the left of a position matters only by the state that it leads to, and what lies to the
right by the set of states that accept it. Call either the *situation* on that side. A *clue* is a
vector that rules out some situations on the samples, and an *event* is a clue together with the
letter, which rules out some for the next position. Attentions that look for events give the clues
of the next depth.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, combinations, product

from starfree.automata.algebra.state_graph import StateGraph
from starfree.languages.terms import FALSE, TRUE, Node
from starfree.translate.dfa_to_shallow.samples import PackedWords

_KEPT = 20  # new clues of each depth, and events


def clues_by_depth(graph: StateGraph, samples: PackedWords, mask: str) -> Iterator[list[int]]:
    """For the depths 1, 2 and so on, vectors of at most that depth which look to one side."""
    side = _Side(graph, samples, mask)
    while True:
        yield side.deepen()


class _Side:
    def __init__(self, graph: StateGraph, samples: PackedWords, mask: str) -> None:
        self._samples, self._terms, self._budget = samples, samples.terms, graph.budget
        self._mask = mask
        self._near, self._far = ("rightmost", "leftmost")[:: 1 if mask == "j<i" else -1]
        self._letters = [self._terms.atom("letter", a) for a in graph.letters]
        self._tier = self._terms.negate(self._terms.any(self._letters[a] for a in graph.neutral))
        runs = [*_situations(graph, samples, mask)]
        before, after = slice(None, -1), slice(1, None)
        near, far = (
            samples.where(run[part] for run in runs)
            for part in ((before, after) if mask == "j<i" else (after, before))
        )
        # The positions of each situation, without and with their own letter.
        self._before = [bits for label, bits in near.items() if label >= 0]
        self._after = [bits for label, bits in far.items() if label >= 0]
        self._settled = [bits for label, bits in far.items() if label < 0]
        self._clues = {_allowed(samples.all, self._before): TRUE}
        self._events = self._letters

    def deepen(self) -> list[int]:
        terms, events = self._terms, self._events
        plain = [
            self._attend(tie, score, event)
            for event in events
            for tie, score in product((self._near, self._far), {TRUE, self._tier})
        ]
        plain += (self._attend(self._near, event, TRUE) for event in (TRUE, *events))
        orders = [
            self._attend(tie, terms.any(pair), pair[0])
            for pair in combinations(events, 2)
            for tie in (self._near, self._far)
        ]
        first = events is self._letters
        fresh = self._better_clues([*plain, *orders])
        self._events = self._new_events()
        decisive = map(self._decisive, self._settled)
        return [*decisive, *plain, *fresh, *self._events, *(orders if first else ())]

    def _decisive(self, settled: int) -> int:
        """All the ways in which a clue and a letter show that the verdict is settled here."""
        terms, of, relevant, found = self._terms, self._samples.of, sum(self._before), FALSE
        by_size = sorted(self._clues.items(), key=lambda item: -item[0].bit_count())
        for (allowed, clue), letter in product(by_size, self._letters):
            self._budget.tick()
            sources = sum(bits for k, bits in enumerate(self._before) if allowed >> k & 1)
            always_settles = not sources & of(letter) & ~settled
            if always_settles and of(clue) & of(letter) & relevant & ~of(found):
                found = terms.any((found, terms.all((clue, letter))))
        return found

    def _attend(self, tie: str, score: int, value: int) -> int:
        return self._terms.add(Node("attend", (score, value), (tie, self._mask)))

    def _better_clues(self, attentions: list[int]) -> list[int]:
        """For each set of situations, the clue for it that holds most often."""
        terms, of, relevant = self._terms, self._samples.of, sum(self._before)
        known = {of(clue) & relevant: clue for clue in self._clues.values()}
        best = {allowed: (of(k) & relevant).bit_count() for allowed, k in self._clues.items()}
        literals = {of(t): t for k in reversed(attentions) for t in (k, terms.negate(k))}
        found: dict[int, tuple[int, int]] = {}
        for (holds, clue), (bits, literal) in product(known.items(), reversed(literals.items())):
            self._budget.tick()
            if (both := holds & bits) not in (0, holds):
                allowed, count = _allowed(both, self._before), both.bit_count()
                if count > best.get(allowed, 0):
                    best[allowed], found[allowed] = count, (clue, literal)
        kept = _most_complete({allowed: best[allowed] for allowed in found}, self._before)
        self._clues |= {allowed: terms.all(found[allowed]) for allowed in kept}
        return [term for k in kept for term in (found[k][1], self._clues[k])]

    def _new_events(self) -> list[int]:
        """For each set of next situations, all the ways in which a clue and a letter show it."""
        terms, of, relevant = self._terms, self._samples.of, sum(self._after)
        events: dict[int, int] = {}
        for clue, letter in product(self._clues.values(), self._letters):
            self._budget.tick()
            if bits := of(clue) & of(letter) & relevant:
                event = events.get(allowed := _allowed(bits, self._after), FALSE)
                if bits & ~of(event):
                    events[allowed] = terms.any((event, terms.all((clue, letter))))
        counts = {allowed: (of(event) & relevant).bit_count() for allowed, event in events.items()}
        kept = (events[allowed] for allowed in _most_complete(counts, self._after))
        return list(dict.fromkeys([*self._letters, *kept]))


def _allowed(bits: int, situations: Sequence[int]) -> int:
    """The situations that occur at these positions, as bits."""
    return sum(1 << k for k, positions in enumerate(situations) if bits & positions)


def _most_complete(counts: dict[int, int], situations: Sequence[int]) -> list[int]:
    """The sets of situations whose vectors hold at the greatest share of their positions."""
    sizes = [positions.bit_count() for positions in situations]

    def share(allowed: int) -> float:
        return counts[allowed] / sum(size for k, size in enumerate(sizes) if allowed >> k & 1)

    return sorted(counts, key=lambda allowed: (-share(allowed), allowed.bit_count()))[:_KEPT]


def _situations(graph: StateGraph, samples: PackedWords, mask: str) -> Iterable[list[int]]:
    """At each boundary of each word, a number. It is negative if the verdict is settled."""
    rows, states = graph.rows, range(len(graph.rows))
    if mask == "j<i":
        labels = [~state if graph.is_sink(state) else state for state in states]
        for word in samples.words:
            yield [labels[s] for s in accumulate(word, lambda s, a: rows[s][a], initial=0)]
        return

    @cache
    def earlier(accepting: frozenset[int], letter: int) -> frozenset[int]:
        return frozenset(state for state in states if rows[state][letter] in accepting)

    @cache
    def number(accepting: frozenset[int]) -> int:
        settled = len(accepting) in (0, len(rows))
        return ~len(accepting) if settled else number.cache_info().currsize

    final = frozenset(state for state in states if graph.accepts[state])
    for word in samples.words:
        graph.budget.tick()
        yield list(map(number, accumulate(reversed(word), earlier, initial=final)))[::-1]
