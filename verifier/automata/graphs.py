"""Searches in a directed graph that is given by its successors."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import TypeVar

from starfree.runtime.budget import Budget

Vertex = TypeVar("Vertex", bound=Hashable)
Label = TypeVar("Label")


def reachable(
    roots: Iterable[Vertex], successors: Callable[[Vertex], Sequence[Vertex]], budget: Budget
) -> dict[Vertex, Sequence[Vertex]]:
    """The successors of each vertex that the roots reach, depth first, the last successor first."""
    found, stack = dict[Vertex, Sequence[Vertex]](), list(roots)
    while stack:
        budget.tick()
        if (vertex := stack.pop()) not in found:
            stack += found.setdefault(vertex, successors(vertex))
    return found


def numbered(
    start: Vertex, successors: Callable[[Vertex], Iterable[Vertex]]
) -> tuple[list[Vertex], list[list[int]]]:
    """The vertices that `start` reaches, breadth first, and the indices of their successors."""
    vertices, index, rows = [start], {start: 0}, list[list[int]]()
    for vertex in vertices:
        rows.append([])
        for target in successors(vertex):
            rows[-1].append(index.setdefault(target, len(vertices)))
            if len(index) > len(vertices):
                vertices.append(target)
    return vertices, rows


def strong_components(
    vertices: Iterable[int], successors: Callable[[int], Iterable[int]], budget: Budget
) -> list[list[int]]:
    """The strongly connected components, each before those that it leads to (Tarjan's method).

    The loops over edges are left to built-in functions, since some graphs have millions.
    """
    found: list[list[int]] = []
    open_: list[int] = []
    # The earliest place in `open_` that a vertex is known to reach; infinite once it has left.
    low: dict[int, float] = {}
    calls: list[tuple[int, list[int], Iterator[int]]] = []  # a place, its successors, the new ones
    roots = filterfalse(low.__contains__, vertices)
    while (vertex := next(calls[-1][2] if calls else roots, None)) is not None or calls:
        budget.tick()
        if vertex is not None:
            low[vertex], onward = len(open_), list(successors(vertex))
            calls.append((len(open_), onward, filterfalse(low.__contains__, onward)))
            open_.append(vertex)
            continue
        place, onward, _ = calls.pop()
        if (earliest := min(map(low.__getitem__, onward), default=place)) < place:
            low[open_[place]] = earliest
        else:
            found.append(sorted(open_[place:]))
            del open_[place:]
            low.update(dict.fromkeys(found[-1], math.inf))
    return found[::-1]


def shortest_path(
    start: Vertex,
    edges: Callable[[Vertex], Iterable[tuple[Vertex, Label]]],
    is_goal: Callable[[Vertex], bool],
    budget: Budget,
) -> list[Label] | None:
    """The labels along a shortest path to a goal."""
    if is_goal(start):
        return []
    parents: dict[Vertex, tuple[Vertex, Label] | None] = {start: None}
    queue = deque([start])
    while queue:
        vertex = queue.popleft()
        for other, label in edges(vertex):
            budget.tick()
            if other in parents:
                continue
            parents[other] = vertex, label
            queue.append(other)
            if is_goal(other):
                labels = []
                while parent := parents[other]:
                    other, label = parent
                    labels.append(label)
                return labels[::-1]
    return None
