"""Guesses what the proof of a lemma needs, so that the auditor's solver stays small.

The auditor does not trust this. Any choice of nodes and facts is sound, and a bad one is only slow.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

_Cube = Sequence[int]
_NODES_PER_NEIGHBOUR = 64  # for so many nodes, one more lemma on each side is taken as a start
# How far one node is from another, in gates. Most lemmas follow from gates at their own position.
_BY_LOOKUP, _BY_FACT = 6, 10


class Neighbourhoods:
    """It follows the auditor's list of facts as that grows."""

    def __init__(
        self,
        nodes: Sequence[tuple[str, int, int]],
        lemmas: Sequence[tuple[str, Sequence[_Cube]]],
        facts: Sequence[_Cube],
    ) -> None:
        self._nodes, self._lemmas, self._facts = nodes, lemmas, facts
        self._about: dict[int, list[int]] = defaultdict(list)  # by node: the facts that mention it
        self._indexed = 0

    def around(self, lemma: int, size: int) -> tuple[Iterable[int], Iterable[int]]:
        """About so many nodes, and the numbers of some facts about them.

        They are the nearest to the lemma and its neighbours in the list, by operands and by facts.
        """
        facts, reach = self._facts, size // _NODES_PER_NEIGHBOUR
        if size > len(self._nodes) + len(facts):
            return range(len(self._nodes)), range(len(facts))
        for number in range(self._indexed, len(facts)):
            for literal in facts[number]:
                self._about[literal >> 1].append(number)
        self._indexed = len(facts)
        neighbours = self._lemmas[max(0, lemma - reach) : lemma + reach + 1]
        roots = {0, *(k >> 1 for _, cubes in neighbours for cube in cubes for k in cube)}
        queue, nodes, numbers = [(0, node) for node in sorted(roots)], set[int](), set[int]()
        while queue and len(nodes) < size + len(roots):
            distance, node = heappop(queue)
            if node not in nodes:
                nodes.add(node)
                op, a, b = self._nodes[node]
                numbers.update(recent := self._about[node][-size // 2 :])
                for operand in (a >> 1, b >> 1) * (op != "input"):
                    heappush(queue, (distance + (1 if op == "and" else _BY_LOOKUP), operand))
                related = {k >> 1 for fact in recent if len(facts[fact]) < 3 for k in facts[fact]}
                for other in related - nodes:
                    heappush(queue, (distance + _BY_FACT, other))
        return nodes, numbers
