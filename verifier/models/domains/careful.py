"""The passes that bound each entry of a result, in the order in which they are worth trying."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from starfree.models.domains.balls import Ball
from starfree.models.domains.ellipsoids import Ellipsoids
from starfree.models.domains.entrywise import Entrywise
from starfree.models.graph import Affine, Graph, Project
from starfree.runtime.budget import Budget

_ENTRIES_AT_ONCE = 2**20  # of one value, unless a single word needs more


class CarefulPass(NamedTuple):
    run: Callable[[Entrywise], Ball]  # on the tokens of that domain, and in its precision
    positions: int  # that are best run at once


def careful_passes(graph: Graph[Affine], length: int, budget: Budget) -> Iterator[CarefulPass]:
    """Balls see exact ties, and suit sparse weights. Ellipsoids are far tighter on dense ones, and
    are left out where a word of this length would not fit in memory."""
    shapes = [op.linear.weight.shape for op in graph.operations if isinstance(op, Project)]
    yield CarefulPass(graph.run, _ENTRIES_AT_ONCE // max(map(max, shapes)))
    entries = max(max(rows, columns) * columns for rows, columns in shapes)
    if entries * length <= budget.configuration.evaluator.ellipsoid_entries:
        yield CarefulPass(
            lambda words: graph.run(Ellipsoids(words)).ball, _ENTRIES_AT_ONCE // entries
        )
