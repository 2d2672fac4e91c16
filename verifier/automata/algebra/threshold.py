"""Whether a language is locally threshold testable.

It is if its semigroup is aperiodic and has eafuebf = ebfueaf for all idempotents e and f (Beauquier
and Pin). Two conditions on pairs of states follow from that, and are tested first:

1. No word fixes two states of one component. This makes the semigroup aperiodic.
2. If a word fixes p and a later q, then what keeps p in its component keeps q in its own.

Given those, a detour that returns to p also returns every such q. So at p any idempotent that fixes
a state of its component can stand in for e, and any that fixes a pair on the cycles of (peaf, pebf)
for f. A few idempotents are thus enough, and a, b and u matter only by what they do to the states
that these fix.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, count, islice, product
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from starfree.automata.algebra.local import fixed_in_order, fixed_twice, swapped
from starfree.automata.algebra.patterns import Pattern, Repeat, Separation
from starfree.automata.algebra.state_graph import Pair, StateGraph, stable_power

_States: TypeAlias = tuple[int, ...]


class _Idempotent(NamedTuple):
    word: Repeat
    image: list[int]  # of each state


def threshold_testable(graph: StateGraph) -> Separation | None:
    return next(filter(None, _failures(graph)), None)


def _failures(graph: StateGraph) -> Iterator[Separation | None]:
    yield fixed_twice(graph)
    for one, other in combinations(graph.looping, 2):
        yield _leaves_only_later(graph, one, other)
    idempotents, done = _idempotents(graph), set[int]()
    for e in idempotents:
        fixed = sorted(set(e.image), key=graph.component.__getitem__)
        for p in fixed:
            if graph.component[p] not in done:
                yield from (_exchange(graph, p, e, f) for f in idempotents)
                # Where the identity holds at p, it holds at every later state that e fixes.
                done.update(graph.component[q] for q in fixed if graph.reaches(p, q))


def _leaves_only_later(graph: StateGraph, one: int, other: int) -> Separation | None:
    of = graph.component
    found = graph.search(
        fixed_in_order(graph, one, other),
        lambda at: of[at[0]] == one and of[at[1]] != other,
        lambda at: of[at[0]] == one,
    )
    if found is None:
        return None
    (p, q), word = found
    return swapped(graph, (p, q), [*word, *graph.path(graph.follow(p, word), p)])


def _idempotents(graph: StateGraph) -> list[_Idempotent]:
    """Enough of them that each component of the pairs has a pair which one of them fixes."""

    def power(word: Repeat) -> _Idempotent:
        image = [graph.settle(state, word.body)[0] for state in range(len(graph.rows))]
        return _Idempotent(word, stable_power(image))

    def covers(e: _Idempotent, cycle: list[Pair]) -> bool:
        return any(e.image[p] == p and e.image[q] == q for p, q in cycle)

    of_letters = sorted((power(Repeat([a])) for a in graph.letters), key=lambda e: -len({*e.image}))
    chosen: list[_Idempotent] = []
    components = combinations_with_replacement(graph.looping, 2)
    for cycle in (cycle for two in components for cycle in graph.cycles(*two)):
        graph.budget.tick()
        if not any(covers(e, cycle) for e in chosen):
            fitting = next((e for e in of_letters if covers(e, cycle)), None)
            chosen.append(fitting or power(graph.loop(cycle[0])))
    return chosen


def _exchange(graph: StateGraph, p: int, e: _Idempotent, f: _Idempotent) -> Separation | None:
    """Words a, u and b for which the identity fails at p.

    Short words are tried first, as there may be very many others if it does fail.
    """
    at_e, at_f = (tuple(s for s in set(x.image) if graph.reaches(p, s)) for x in (e, f))
    forth, back = _actions(graph, at_e, f), _actions(graph, at_f, e)
    outward: dict[_States, list[int]] = {}
    inward: dict[_States, list[int]] = dict(islice(back, 1))
    for batch in (16**k for k in count(1)):
        known = len(outward) + len(inward)
        outward.update(islice(forth, batch))
        inward.update(islice(back, 0 if e is f else batch))  # if e is f, a and b must just commute
        if known == len(outward) + len(inward):
            break
        targets = dict(zip(at_e, zip(*outward, strict=True), strict=True))  # for each of the words
        for returns, u in inward.items():
            graph.budget.check()
            after_u = dict(zip(at_f, returns, strict=True))
            ends = [targets[after_u[q]] for q in targets[p]]  # of aub, by a and b
            if ends != list(zip(*ends, strict=True)):
                words = product(enumerate(outward.values()), repeat=2)
                a, b = next((a, b) for (i, a), (k, b) in words if ends[i][k] != ends[k][i])
                one: Pattern = [e.word, *a, f.word, *u, e.word, *b, f.word]
                other: Pattern = [e.word, *b, f.word, *u, e.word, *a, f.word]
                return graph.separation(p, one, other)
    return None


def _actions(
    graph: StateGraph, states: _States, end: _Idempotent
) -> Iterator[tuple[_States, list[int]]]:
    """Each way in which a word and then `end` can move these states, with a shortest such word."""
    columns: list[Sequence[int]] = list(zip(*graph.rows, strict=True))
    words, found, queue = {states: list[int]()}, set[_States](), [states]
    for current in queue:
        graph.budget.check()
        image = itemgetter(*current, current[0])  # with one item it would give no tuple
        if (action := image(end.image)[:-1]) not in found:
            found.add(action)
            yield action, words[current]
        for letter, column in enumerate(columns):
            if (moved := image(column)[:-1]) not in words:
                words[moved] = [*words[current], letter]
                queue.append(moved)
