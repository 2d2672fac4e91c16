"""Counts and draws the words of an automaton that may be infinite, one length after another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from random import Random
from typing import Generic, TypeVar

from starfree.automata.counting import choose
from starfree.automata.explicit import Letter
from starfree.runtime.budget import Budget

State = TypeVar("State", bound=Hashable)


def layers(
    start: State, successors: Callable[[State], Sequence[State]], budget: Budget
) -> Iterator[Counter[State]]:
    """For the lengths 0, 1, 2 and so on: how many words lead to each state."""
    layer = Counter([start])
    while True:
        yield layer
        earlier, layer = layer, Counter()
        for state, words in earlier.items():
            budget.tick()
            for target in successors(state):
                layer[target] += words


class LayeredWords(Generic[State]):
    """Draws words that lead to a goal, all of one length alike. It picks the last letter first."""

    def __init__(
        self,
        counts: Sequence[Counter[State]],
        successors: Callable[[State], Sequence[State]],
        letters: Sequence[Letter],
        is_goal: Callable[[State], bool],
        budget: Budget,
    ) -> None:
        self._counts, self._budget = counts, budget
        self._goals = [list(filter(is_goal, layer)) for layer in counts]
        self.lengths = {length for length, goals in enumerate(self._goals) if goals}
        self._sources: dict[State, list[tuple[State, Letter]]] = {}
        for state in dict.fromkeys(state for layer in counts[:-1] for state in layer):
            budget.tick()
            for letter, target in zip(letters, successors(state), strict=True):
                self._sources.setdefault(target, []).append((state, letter))

    def draw(self, length: int, random: Random) -> list[Letter]:
        """The length must be one of `lengths`."""
        goals, word = self._goals[length], []
        state = goals[choose([self._counts[length][goal] for goal in goals], random)]
        for before in reversed(self._counts[:length]):
            self._budget.tick()
            sources = self._sources[state]
            state, letter = sources[choose([before[source] for source, _ in sources], random)]
            word.append(letter)
        return word[::-1]
