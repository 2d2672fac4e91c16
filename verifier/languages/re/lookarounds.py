"""A pattern with lookarounds to an NFA that has none.

The pattern becomes a program of instructions, as in Thompson's construction. A *thread* is a place
in that program with its *obligations*: the lookarounds that it has passed, and that the rest of the
word must still bear out. An obligation is itself a set of threads, of which one must succeed, or
none may. Each lookbehind has a *tracker*: the threads of its body, started at every position so
far. A state of the NFA is one thread of the whole pattern, and the trackers.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from starfree.core import input_limits
from starfree.core.words import NO_SYMBOL
from starfree.languages.dfa.nfa import Edge, Nfa
from starfree.languages.re.expression import SymbolClass
from starfree.languages.spec import Vocabulary
from starfree.languages.terms import Terms
from starfree.runtime.budget import Budget

# The first instructions. A body that has matched up to here is at _MATCHED, and the next symbol
# ends it. A lookahead's body ends in _FOUND, which stays whatever follows.
_MATCHED, _FOUND = range(2)


class _Thread(NamedTuple):
    place: int
    obligations: frozenset[tuple[bool, frozenset[Any]]] = frozenset()


_Threads: TypeAlias = frozenset[_Thread]
_Trackers: TypeAlias = tuple[_Threads, ...]  # of the lookbehinds, inner ones first


def to_nfa(vocabulary: Vocabulary, terms: Terms, root: int, budget: Budget) -> Nfa:
    program, guards = _Program(vocabulary, terms, budget), Terms()
    start = program.compile(root, _MATCHED)
    letters = _letters(terms, root, guards, budget)
    advance = cache(program.advance)
    trackers = advance(None, NO_SYMBOL)
    states = [(thread, trackers) for thread in sorted(program.close([_Thread(start)], trackers))]
    numbers = {state: number for number, state in enumerate(states, 1)}
    edges = [[Edge(None, number) for number in numbers.values()]]
    for thread, before in states:
        edges.append([])
        for symbol, guard in letters.items():
            after = advance(before, symbol)
            for successor in program.close(program.step([thread], symbol, after), after):
                if (successor, after) not in numbers:
                    states.append((successor, after))
                    numbers[successor, after] = len(states)
                edges[-1].append(Edge(guard, numbers[successor, after]))
    final = frozenset(numbers[state] for state in states if _succeeds([state[0]]))
    return Nfa(vocabulary, tuple(map(str, range(len(edges)))), guards, tuple(edges), 0, final)


def _letters(terms: Terms, root: int, guards: Terms, budget: Budget) -> dict[str, int]:
    """One symbol of each group that no class tells apart, with the guard for its group."""
    nodes = (terms.nodes[term] for term in terms.below([root], budget))
    classes = [node.label for node in nodes if node.op == "class"]
    ranges = (r for label in classes for r in (*label.ranges, *((s, s) for s in label.names)))
    cuts = sorted({cut for low, high in ranges for cut in (ord(low), ord(high) + 1)})
    unlisted = tuple(label.negated for label in classes)
    groups: dict[tuple[bool, ...], list[tuple[str, str]]] = {}
    for start, end in pairwise(cuts):
        budget.check()
        if (members := tuple(label.has(chr(start)) for label in classes)) != unlisted:
            groups.setdefault(members, []).append((chr(start), chr(end - 1)))
    letters = {g[0][0]: guards.atom("class", SymbolClass(ranges=tuple(g))) for g in groups.values()}
    return letters | {NO_SYMBOL: guards.negate(guards.any(letters.values()))}  # all the others


def _succeeds(threads: Iterable[_Thread]) -> bool:
    """Whether one of the threads does, if the word ends here."""
    return any(
        place in (_MATCHED, _FOUND) and all(_succeeds(owed) == sign for sign, owed in obligations)
        for place, obligations in threads
    )


def _obliged(place: int, obligations: Iterable[tuple[bool, _Threads]]) -> list[_Thread]:
    """The thread without the obligations that are met, or nothing if one has failed."""
    pending = set()
    for sign, threads in obligations:
        if threads and _Thread(_FOUND) not in threads:
            pending.add((sign, threads))
        elif bool(threads) != sign:
            return []
    return [_Thread(place, frozenset(pending))]


class _Program:
    """The instructions are `class` (its label, what follows), `fork` (all that may follow), `ahead`
    (the sign, the body, what follows) and `behind` (the sign, the tracker, what follows).
    """

    def __init__(self, vocabulary: Vocabulary, terms: Terms, budget: Budget) -> None:
        self.source, self.nodes, self.budget = vocabulary.source, terms.nodes, budget
        self.code: list[tuple[Any, ...]] = [("matched",), ("found",)]
        self.bodies: dict[int, tuple[int, int]] = {}  # of lookbehinds: tracker, first instruction

    def emit(self, *instruction: object) -> int:
        self.budget.tick()
        if len(self.code) > input_limits.DEFINITIONS:
            message = "with its repeats written out, the limit for a pattern with assertions is"
            raise self.source.error(None, f"{message} {input_limits.DEFINITIONS:,} operations")
        self.code.append(instruction)
        return len(self.code) - 1

    def compile(self, term: int, then: int) -> int:
        """The first instruction of a term that is followed by `then`."""
        op, operands, label, _ = self.nodes[term]
        if op == "cat":
            for operand in reversed(operands):
                then = self.compile(operand, then)
            return then
        if op == "repeat":
            least, most = label
            return self.repeat(operands[0], least, most, then)
        if op == "class":
            return self.emit(op, label, then)
        if op == "ahead":
            return self.emit(op, label, self.compile(operands[0], _FOUND), then)
        if op == "behind":
            if operands[0] not in self.bodies:
                first = self.compile(operands[0], _MATCHED)
                self.bodies[operands[0]] = len(self.bodies), first
            return self.emit(op, label, self.bodies[operands[0]][0], then)
        branches = [then] if op == "epsilon" else [self.compile(k, then) for k in operands]
        return self.emit("fork", *branches)

    def repeat(self, body: int, least: int, most: int | None, then: int) -> int:
        first = then
        if most is None:
            first = self.emit("fork")
            self.code[first] = ("fork", self.compile(body, first), then)
        for _ in range((most or least) - least):
            first = self.emit("fork", self.compile(body, first), then)
        for _ in range(least):
            self.budget.tick()
            first = self.compile(body, first)
        return first

    def close(self, threads: Iterable[_Thread], trackers: Sequence[_Threads]) -> _Threads:
        """Run the threads until each is at an end, or is waiting for a symbol."""
        stack, seen, waiting = list(threads), set(), set()
        while stack:
            self.budget.tick()
            if (thread := stack.pop()) in seen:
                continue
            seen.add(thread)
            op, *parts = self.code[thread.place]
            if op == "fork":
                stack += (thread._replace(place=place) for place in parts)
            elif op in ("ahead", "behind"):
                sign, body, then = parts
                if op == "ahead":
                    owed = self.close([_Thread(body)], trackers)
                else:
                    matched = (t for t in trackers[body] if t.place == _MATCHED)
                    owed = frozenset(t._replace(place=_FOUND) for t in matched)
                stack += _obliged(then, [*thread.obligations, (sign, owed)])
            else:
                waiting.add(thread)
        return frozenset(waiting)

    def step(
        self, threads: Iterable[_Thread], symbol: str, trackers: Sequence[_Threads]
    ) -> list[_Thread]:
        """The threads that survive a symbol. The trackers are those after it."""
        survivors = []
        for place, obligations in threads:
            op, *parts = self.code[place]
            if place == _FOUND or (op == "class" and parts[0].has(symbol)):
                stepped = (
                    (sign, self.close(self.step(owed, symbol, trackers), trackers))
                    for sign, owed in obligations
                )
                survivors += _obliged(parts[1] if parts else _FOUND, stepped)
        return survivors

    def advance(self, before: _Trackers | None, symbol: str) -> _Trackers:
        """The trackers after a symbol or, from None, at the start of the word."""
        after: list[_Threads] = []
        for tracker, first in self.bodies.values():
            survivors = self.step(before[tracker], symbol, after) if before else []
            after.append(self.close([*survivors, _Thread(first)], after))
        return tuple(after)
