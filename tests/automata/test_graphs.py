"""The searches in graphs, against the transitive closure."""

from helpers import seeded

from starfree.automata.graphs import numbered, reachable, shortest_path, strong_components
from starfree.runtime.budget import Budget


def random_graph(rng):
    """The successors of each vertex, and the distances from each to those that it reaches."""
    graph = [rng.sample(range(9), rng.randint(0, 2)) for _ in range(9)]
    distances = [{start: 0} for start in range(9)]
    for known in distances:
        for steps in range(1, 9):
            known |= {b: steps for a in list(known) for b in graph[a] if b not in known}
    return graph, distances


@seeded(20)
def test_reachable_and_numbered_find_the_closure(rng):
    graph, distances = random_graph(rng)
    assert reachable([0], graph.__getitem__, Budget()) == {v: graph[v] for v in distances[0]}
    vertices, rows = numbered(0, graph.__getitem__)
    assert [distances[0][v] for v in vertices] == sorted(distances[0].values())
    assert [[vertices[k] for k in row] for row in rows] == [graph[v] for v in vertices]


@seeded(20)
def test_components_come_before_those_that_they_lead_to(rng):
    graph, distances = random_graph(rng)
    found = strong_components(range(9), graph.__getitem__, Budget())
    place = {vertex: k for k, component in enumerate(found) for vertex in component}
    for a in range(9):
        assert found[place[a]] == sorted(b for b in distances[a] if a in distances[b])
        assert all(place[a] <= place[b] for b in graph[a])


@seeded(20)
def test_a_path_is_a_shortest_one(rng):
    graph, distances = random_graph(rng)
    for goal in range(9):
        path = shortest_path(0, lambda a: [(b, b) for b in graph[a]], goal.__eq__, Budget())
        assert (None if path is None else len(path)) == distances[0].get(goal)
        assert all(b in graph[a] for a, b in zip([0, *(path or [])], path or [], strict=False))
