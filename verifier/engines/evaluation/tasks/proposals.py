"""Long prompts that are likelier than random ones to show a model's error.

A model that copies, sorts or adds tells positions apart by their symbols, and fails where that is
hard: where symbols are neighbours in their order, repeat, or come from the ends of the vocabulary,
and where the prompt is sorted or periodic. So a fresh prompt is a *content* in an *order*. Nothing
is known of which sequences are prompts, so the caller asks the task, and draws again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from random import Random

from starfree.questions.task import Prompt, Task

CONTENTS = ("any", "distinct", "neighbours", "ends", "few")
ORDERS = ("shuffled", "rising", "falling", "periodic")
_DRAWS = 24  # of a symbol that `admits` allows, before the sequence is given up


class PromptProposals:
    """All randomness comes from `random`. `known` is a growing list of prompts."""

    def __init__(self, task: Task, known: Sequence[Prompt], random: Random) -> None:
        self._task, self._known, self._random = task, known, random
        are_numbers = all(symbol.isdecimal() for symbol in task.symbols)
        self._symbols = sorted(task.symbols, key=int) if are_numbers else list(task.symbols)
        self._rank = {symbol: k for k, symbol in enumerate(self._symbols)}

    def fresh(self, length: int, content: str, order: str) -> Prompt | None:
        """It mostly has the delimiters of known prompts, such as the + of a sum, in their relative
        places. Now and then a symbol is guessed to be one, and stands in the middle."""
        random, kind = self._random, self._random.random()
        delimiters = self._delimiters() if kind < 0.7 else set()
        model = random.choice(self._known) if delimiters else ()
        if kind > 0.9:
            model = ("", random.choice(self._symbols), "")
            delimiters = {model[1]}
        pool = [symbol for symbol in self._symbols if symbol not in delimiters] or self._symbols
        marks = [(k, symbol) for k, symbol in enumerate(model) if symbol in delimiters]
        body = self._ordered(self._content(pool, max(0, length - len(marks)), content), order)
        scale = len(body) / max(1, len(model) - len(marks))
        for before, (k, symbol) in enumerate(marks):
            body.insert(round((k - before) * scale) + before, symbol)
        return self._admitted(body[:length])

    def mutated(self, parent: Prompt, focus: Sequence[str], step: int) -> Prompt | None:
        """Edits fall mostly near the `focus` symbols, and near the weak step, from either end."""
        random, word = self._random, list(parent)
        places = [k for k, symbol in enumerate(word) if symbol in focus]
        places += [step, len(word) - 1 - step]

        def place() -> int:
            near = random.choice(places) + random.choice((-2, -1, -1, 0, 0, 0, 1, 1, 2))
            return near % len(word) if random.random() < 0.5 else random.randrange(len(word))

        for _ in range(self._size(1 + len(word) // 6)):
            at, other, kind = place(), random.randrange(len(word)), random.randrange(7)
            size = self._size(len(word) // 2)
            if kind == 0:
                word[at], word[other] = word[other], word[at]
            elif kind == 1:
                word[at] = random.choice(self._symbols)
            elif kind == 2:  # by a neighbour in the order, of its own symbol or of a weak one
                rank = self._rank.get(random.choice([word[at], *focus]), 0)
                word[at] = self._symbols[(rank + random.choice((-2, -1, 1, 2))) % len(self._rank)]
            elif kind == 3:  # a stretch comes again
                word[other : other + size] = (word[at : at + size] + word[other:])[
                    : len(word[other : other + size])
                ]
            elif kind == 4:  # a stretch moves
                block, word[at : at + size] = word[at : at + size], []
                word[other:other] = block
            elif kind == 5:
                word.insert(at, random.choice(self._symbols))
            elif len(word) > 1:
                del word[at]
        return self._admitted(word)

    def _delimiters(self) -> set[str]:
        """The symbols that occur equally often in all known prompts."""
        known = [*self._known[:8], *self._known[-24:]]
        if len({len(prompt) for prompt in known}) < 2 and len(known) < 16:
            return set()
        first, *others = map(Counter, known)
        return {symbol for symbol, n in first.items() if all(c[symbol] == n for c in others)}

    def _content(self, pool: list[str], length: int, content: str) -> list[str]:
        random = self._random
        if content == "few":
            few = random.sample(pool, min(len(pool), 1 + self._size(length // 2)))
            return random.choices(few, [random.random() ** 3 + 1e-9 for _ in few], k=length)
        if content in ("neighbours", "ends"):
            width = min(len(pool), max(1, round(length * random.choice((0.5, 1, 1, 1.1, 1.3)))))
            start = random.randrange(len(pool) - width + 1)
            if content == "ends":
                start = random.choice((0, -width, -(width // 2)))
            pool = [pool[k] for k in range(start, start + width)]
        if content == "any" or length > len(pool):
            return random.choices(pool, k=length)
        return random.sample(pool, length)

    def _ordered(self, word: list[str], order: str) -> list[str]:
        if order == "periodic":
            word = (word[: self._size(len(word) // 2)] * len(word))[: len(word)]
        elif order != "shuffled":
            word.sort(key=self._rank.__getitem__, reverse=order == "falling")
        for _ in range(self._random.choice((0, 1, 3)) if order != "shuffled" and word else 0):
            one, other = self._random.choices(range(len(word)), k=2)
            word[one], word[other] = word[other], word[one]
        return word

    def _admitted(self, word: list[str]) -> Prompt | None:
        """With each symbol replaced that `admits` does not allow where it stands."""
        for k in range(len(word) if self._task.admits else 0):
            if self._task.may_start_with(tuple(word[: k + 1])):
                continue
            others = self._random.sample(self._symbols, len(self._symbols))
            others.sort(key=set(word).__contains__)  # those that it lacks are likeliest to do
            allowed = (s for s in others[:_DRAWS] if self._task.may_start_with((*word[:k], s)))
            if (symbol := next(allowed, None)) is None:
                return None
            word[k] = symbol
        return tuple(word)

    def _size(self, most: int) -> int:
        """From 1 to `most`, uniform in its logarithm."""
        return max(1, round(max(most, 1) ** self._random.random()))
