"""Long words that are likelier than random ones to show a trained model's error.

A random word has every symbol about equally often, and soon falls into a sink of the automaton.
Attention fails elsewhere: where one symbol outnumbers the others, where what matters is far back,
and where the word is one edit away from the other verdict. So words are built of a few stretches,
each a pumped cycle of the automaton, a repeated block, or a walk with skewed frequencies. Half of
them are then steered to a chosen answer, so that a rare answer is tried as often as a common one.
"""

from __future__ import annotations

from itertools import cycle
from random import Random

import numpy as np

from starfree.engines.evaluation.scoring import Scorer
from starfree.models.graph import Array
from starfree.runtime.budget import Budget

_BLOCK = 6  # letters, at most, in a block that is repeated or put between long stretches
_CYCLE = 24  # letters, at most, in a cycle
_ANSWERS = 16  # at most, that words are steered to
_DRAWS = 8  # of a letter that keeps out of a sink, before any will do


class _Goal:
    """Some states, and from where they can be reached in just so many letters."""

    def __init__(self, successor: Array, states: Array, budget: Budget) -> None:
        self._successor, self._budget = successor, budget
        self.live = [states.tobytes()]  # by the letters that are left, and state

    def has_words(self, length: int) -> bool:
        while len(self.live) <= length:
            self._budget.check()
            self.live.append(np.frombuffer(self.live[-1], bool)[self._successor].any(1).tobytes())
        return bool(self.live[length][0])


class Proposals:
    """A word is a list of letters. All randomness comes from `random`."""

    def __init__(self, scorer: Scorer, random: Random, budget: Budget) -> None:
        self._random, self._budget = random, budget
        self._rows: list[list[int]] = scorer.successor.tolist()
        self._letters = range(len(scorer.letters))
        self._sink = [set(row) <= {state, -1} for state, row in enumerate(self._rows)]
        self._asked = _Goal(scorer.successor, scorer.asked, budget)
        answers = [_Goal(scorer.successor, states, budget) for states in scorer.answers(_ANSWERS)]
        self._answers = cycle(answers or [self._asked])  # in turn, so that few words cover them

    def has_words(self, length: int) -> bool:
        return self._asked.has_words(length)

    def fresh(self, length: int, steered: bool = False) -> list[int]:
        """A word of a length that `has_words`.

        If `steered`, it has the answer whose turn it is, unless no word of this length has that.
        """
        random = self._random
        # Short stretches stand before, between and after the long ones.
        cuts = sorted(self._size(length) for _ in range(random.choice((0, 0, 1, 1, 1, 2, 2, 3, 6))))
        if random.random() < 0.5:
            cuts = [length - cut for cut in reversed(cuts)]
        word: list[int] = []
        state = 0
        for end in [*cuts, length - random.choice((0, 0, 1, 1, 2, 3, _BLOCK))]:
            state = self._extend(
                word, state, self._walk(state, self._short(), random.random() < 0.5)
            )
            state = self._extend(word, state, self._stretch(state, max(0, end - len(word))))
        word += self._walk(state, length - len(word), random.random() < 0.5)
        del word[length:]
        if random.random() < 0.2:
            word[random.randrange(length)] = random.choice(self._letters)
        return self._repaired(word, steered)

    def mutated(self, parent: list[int], length: int) -> list[int]:
        """A word like this one, of a length that `has_words`."""
        random, word = self._random, list(parent)
        for _ in range(random.choice((0, 1, 1, 2, 3) if len(word) != length else (1, 1, 2, 3))):
            at, size = self._place(len(word)), self._size(len(word) // 2)
            kind = random.randrange(4)
            if kind == 0:
                word[at] = random.choice(self._letters)
            elif kind == 1:
                word[at : at + size] = self._stretch(self._after(word[:at]), size)
            elif kind == 2:
                word[at:at] = random.choices(self._letters, k=1 + self._short())
            elif len(word) > size:
                del word[at : at + size]
        if (missing := length - len(word)) > 0:  # pump what is there, or a cycle
            at = self._place(len(word))
            block = word[at : at + 1 + self._short()]
            word[at:at] = (
                (block * missing)[:missing]
                if random.random() < 0.6
                else self._stretch(self._after(word[:at]), missing)
            )
        elif missing:
            at = self._place(length + 1)
            del word[at : at - missing]
        return self._repaired(word)

    def _stretch(self, state: int, size: int) -> list[int]:
        random = self._random
        kind = random.random()
        if kind < 0.25:
            return self._walk(state, size, True, [random.random() ** 4 for _ in self._letters])
        if kind < 0.3:
            return self._walk(state, size, True)
        block = (
            self._cycle(state)
            if kind < 0.75
            else random.choices(self._letters, k=1 + self._short())
        )
        return (block * (size // len(block) + 1))[:size]

    def _cycle(self, state: int) -> list[int]:
        """The shortest part of a random walk that returns to the state, or else one letter."""
        walk, at = self._walk(state, _CYCLE, True), state
        for count, letter in enumerate(walk, 1):
            if (at := self._rows[at][letter]) == state:
                return walk[:count]
        return walk[:1]

    def _walk(
        self, state: int, size: int, avoid_sinks: bool, weights: list[float] | None = None
    ) -> list[int]:
        word = self._random.choices(self._letters, weights, k=max(size, 0))
        for k in range(len(word) * avoid_sinks):
            row = self._rows[state]
            for _ in range(0 if self._sink[state] else _DRAWS):
                if not self._sink[row[word[k]]]:
                    break
                word[k] = self._random.choice(self._letters)
            state = row[word[k]]
        return word

    def _repaired(self, word: list[int], steered: bool = False) -> list[int]:
        """Replace each letter after which the word could not reach its goal."""
        self._budget.tick()
        state, goal = 0, self._asked
        if steered or self._random.random() < 0.5:
            chosen = next(self._answers)
            goal = chosen if chosen.has_words(len(word)) else goal
        for k, live in enumerate(reversed(goal.live[: len(word)])):
            row = self._rows[state]
            if not live[row[word[k]]]:
                word[k] = self._random.choice([c for c in self._letters if live[row[c]]])
            state = row[word[k]]
        return word

    def _extend(self, word: list[int], state: int, more: list[int]) -> int:
        word += more
        return self._after(more, state)

    def _after(self, word: list[int], state: int = 0) -> int:
        for letter in word:
            state = self._rows[state][letter]
        return state

    def _short(self) -> int:
        return min(int(self._random.expovariate(0.5)), _BLOCK)

    def _size(self, most: int) -> int:
        """From 1 to `most`: uniform, or uniform in its logarithm."""
        share = self._random.random()
        return max(1, round(most * share if self._random.random() < 0.5 else most**share))

    def _place(self, count: int) -> int:
        """An index, more often near an end."""
        near = self._size(count) - 1
        return near if self._random.random() < 0.5 else count - 1 - near
