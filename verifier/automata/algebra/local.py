"""The classes that see a word through a window of fixed width.

Each test gives None for a member of its class, and else words that show why it is none. In those
words eⁿ is longer than the window, so that nothing is seen across it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from starfree.automata.algebra.patterns import Repeat, Separation
from starfree.automata.algebra.state_graph import Pair, StateGraph


def definite(graph: StateGraph) -> Separation | None:
    """No word fixes two states (Perles, Rabin and Shamir)."""
    if _long_words_merge_all(graph):
        return None
    return _two_beginnings(graph, next(graph.distinct_cycles())[0])


def _long_words_merge_all(graph: StateGraph) -> bool:
    """Join the states that have the same successors, until none do. This needs no pairs."""
    rows = [tuple(row) for row in graph.rows]
    while len(numbers := {row: k for k, row in enumerate(dict.fromkeys(rows))}) < len(rows):
        graph.budget.check()
        joined = [numbers[row] for row in rows]
        rows = [tuple(joined[target] for target in row) for row in numbers]
    return len(rows) == 1


def _two_beginnings(graph: StateGraph, pair: Pair) -> Separation:
    e = graph.loop(pair)
    return graph.separation(0, [*graph.path(0, pair[0]), e], [*graph.path(0, pair[1]), e])


def strictly_local(graph: StateGraph) -> Separation | None:
    """No word fixes two states from which a word can still be accepted (Caron).

    If one does, the rejected word starts as one accepted word and ends as another, and shares eⁿ
    with both.
    """
    dead = {s for s, accepts in enumerate(graph.accepts) if not accepts and graph.is_sink(s)}
    for pair, *_ in graph.distinct_cycles():
        if dead.isdisjoint(pair):
            found = _two_beginnings(graph, pair)
            cut = next(k for k, part in enumerate(found.rejected) if isinstance(part, Repeat))
            beginning = found.rejected[: cut + 1]
            state, _ = graph.settle(0, beginning)
            ending = graph.word_to((state, state), lambda at: graph.accepts[at[0]])
            return found._replace(accepted=[*found.accepted, [*beginning, *ending]])
    return None


def locally_testable(graph: StateGraph) -> Separation | None:
    """The conditions of Kim, McNaughton and McCloskey, in Trahtman's form.

    No word fixes two states of one component. And if one fixes p and a later q, every word leaves q
    within reach from both or from neither.
    """
    escapes = (_escape(graph, later) for later in graph.looping)
    return fixed_twice(graph) or next(filter(None, escapes), None)


def _escape(graph: StateGraph, later: int) -> Separation | None:
    """A failure of the second condition, with q in this component."""
    starts = (pair for k in graph.looping if k < later for pair in fixed_in_order(graph, k, later))
    reaches = partial(graph.reaches, target=graph.components[later][0])
    found = graph.search(
        starts, lambda at: reaches(at[0]) != reaches(at[1]), lambda at: reaches(at[1])
    )
    if found is None:
        return None
    (p, q), word = found
    if reaches(after := graph.follow(q, word)):
        return swapped(graph, (p, q), [*word, *graph.path(after, q)])
    e, x = graph.loop((p, q)), [*word, *graph.path(graph.follow(p, word), q)]
    return graph.separation(p, [e, *x, e], [e, *x, e, *x, e])


def fixed_twice(graph: StateGraph) -> Separation | None:
    """If a word fixes two states of one component, no count of factors tells which one holds."""
    for (p, q), *_ in graph.twins():
        e, there = graph.loop((p, q)), graph.path(p, q)
        rounds = Repeat([e, *there, e, *graph.path(q, p)])
        return graph.separation(p, [rounds, e], [rounds, e, *there, e])
    return None


def fixed_in_order(graph: StateGraph, one: int, other: int) -> Iterator[Pair]:
    """The pairs that a word fixes, if the first component leads to the other."""
    if graph.reaches(graph.components[one][0], graph.components[other][0]):
        for cycle in graph.cycles(one, other):
            yield from cycle


def swapped(graph: StateGraph, pair: Pair, y: list[int]) -> Separation:
    """eⁿxeⁿyeⁿ and eⁿyeⁿxeⁿ, where e fixes the pair and x leads from its first to its second."""
    e, x = graph.loop(pair), graph.path(*pair)
    return graph.separation(pair[0], [e, *x, e, *y, e], [e, *y, e, *x, e])
