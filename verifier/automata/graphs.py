"""Searches in a directed graph that is given by its successors."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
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
    """The strongly connected components, each before those that it leads to (Gabow's method)."""
    found: list[list[int]] = []
    place: dict[int, int | None] = {}  # in `open_`, or None once the component is known
    open_: list[int] = []
    starts: list[int] = []  # where in `open_` a component may start
    calls: list[tuple[int | None, Iterator[int]]] = [(None, iter(vertices))]
    while calls:
        vertex, rest = calls[-1]
        for other in rest:
            budget.tick()
            if other not in place:
                place[other] = len(open_)
                starts.append(len(open_))
                open_.append(other)
                calls.append((other, iter(successors(other))))
                break
            while (earlier := place[other]) is not None and starts[-1] > earlier:
                starts.pop()
        else:
            calls.pop()
            if vertex is not None and starts[-1] == place[vertex]:
                found.append(sorted(open_[starts[-1] :]))
                del open_[starts.pop() :]
                place.update(dict.fromkeys(found[-1]))
    return found[::-1]


def shortest_path(
    start: Vertex,
    edges: Callable[[Vertex], Iterable[tuple[Vertex, Label]]],
    is_goal: Callable[[Vertex], bool],
    budget: Budget,
) -> list[Label] | None:
    """The labels along a shortest path to a goal."""
    parents: dict[Vertex, tuple[Vertex, Label] | None] = {start: None}
    queue = deque([start])
    while queue:
        vertex = queue.popleft()
        if is_goal(vertex):
            labels = []
            while parent := parents[vertex]:
                vertex, label = parent
                labels.append(label)
            return labels[::-1]
        for other, label in edges(vertex):
            budget.tick()
            if other not in parents:
                parents[other] = vertex, label
                queue.append(other)
    return None
