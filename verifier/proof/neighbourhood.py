"""Guesses what the proof of a lemma needs, so that the auditor's solver stays small.

The auditor does not trust this. Any choice of nodes and facts is sound, and a bad one is only slow.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

_Cube = Sequence[int]
_NODES_PER_NEIGHBOUR = 64  # for so many nodes, one more lemma on each side is taken as a start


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

        They are found breadth-first from the lemma and its neighbours, by operands and by facts.
        """
        facts, reach = self._facts, size // _NODES_PER_NEIGHBOUR
        if size > len(self._nodes) + len(facts):
            return range(len(self._nodes)), range(len(facts))
        for number in range(self._indexed, len(facts)):
            for literal in facts[number]:
                self._about[literal >> 1].append(number)
        self._indexed = len(facts)
        neighbours = self._lemmas[max(0, lemma - reach) : lemma + reach + 1]
        queue = [0, *(k >> 1 for _, cubes in neighbours for cube in cubes for k in cube)]
        nodes, numbers, size = set[int](), set[int](), size + len(set(queue))
        for node in queue:  # which grows
            if node not in nodes and len(nodes) < size:
                nodes.add(node)
                op, a, b = self._nodes[node]
                numbers.update(recent := self._about[node][-size // 2 :])
                queue += (a >> 1, b >> 1) * (op != "input")
                queue += (k >> 1 for fact in recent if len(facts[fact]) < 3 for k in facts[fact])
        return nodes, numbers
