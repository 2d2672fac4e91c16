"""Random DFA files."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from random import Random
from typing import Self

from starfree.fuzz.inputs.sample import Letters, SampleInput, spliced


@dataclass(frozen=True)
class SampleDfa(SampleInput):
    """A DFA, whose transitions may be partial."""

    kind = "dfa"
    rows: tuple[tuple[int, ...], ...]  # by state and symbol; -1 where there is no transition
    initial: int
    final: frozenset[int]

    def __str__(self) -> str:
        transitions = {
            state: {s: q for s, q in zip(self.symbols, row, strict=True) if q >= 0}
            for state, row in enumerate(self.rows)
        }
        fields = {"states": list(transitions), "input_symbols": list(self.symbols)}
        ends = {"initial_state": self.initial, "final_states": sorted(self.final)}
        return json.dumps({**fields, "transitions": transitions, **ends})

    def _step(self, state: int, symbol: str) -> int:
        return self.rows[state][self.symbols.index(symbol)] if state >= 0 else -1

    def _after(self, word: Letters) -> int:
        return reduce(self._step, (symbol for symbol, _ in word), self.initial)

    def accepts(self, word: Letters) -> bool:
        return self._after(word) in self.final

    def is_viable(self, word: Letters) -> bool:
        """Whether some accepted word starts with this one."""
        states = {self._after(word)}
        for _ in self.rows:
            states |= {self._step(state, symbol) for state in states for symbol in self.symbols}
        return not self.final.isdisjoint(states)

    def rewritten(self, rng: Random) -> Self:
        """Each state gets a twin, and each transition leads to one of the two."""
        size = len(self.rows)

        def target(state: int) -> int:
            return state + rng.choice([0, size]) if state >= 0 else -1

        rows = tuple(tuple(map(target, row)) for row in self.rows * 2)
        return replace(self, rows=rows, final=self.final | {q + size for q in self.final})

    def mutated(self, rng: Random) -> Self:
        state, target = rng.randrange(len(self.rows)), rng.randrange(len(self.rows))
        if rng.random() < 0.3:
            return replace(self, final=self.final ^ {state})
        return self._with(state, rng.randrange(len(self.symbols)), target)

    def trapped(self, rng: Random, factor: Letters) -> Self:
        """The verdict changes on one word: the factor, which a path of new states reads."""
        state, rows = self.initial, list(self.rows)
        final = set(self.final)
        for wanted in (*(symbol for symbol, _ in factor), None):
            if (state in self.final) != (wanted is None):
                final.add(len(rows))
            targets = (len(rows) + 1 if s == wanted else self._step(state, s) for s in self.symbols)
            rows.append(tuple(targets))
            state = self._step(state, wanted) if wanted else state
        return replace(self, rows=tuple(rows), initial=len(self.rows), final=frozenset(final))

    def smaller(self) -> Iterator[Self]:
        for gone in reversed(range(len(self.rows)) if self.rows[1:] else []):
            new = {q: q - (q > gone) for q in range(len(self.rows)) if q != gone}
            rows = tuple(tuple(new.get(q, -1) for q in self.rows[old]) for old in new)
            final = frozenset(new[q] for q in self.final if q in new)
            yield replace(self, rows=rows, initial=new.get(self.initial, 0), final=final)
        for state, row in enumerate(self.rows):
            yield from (self._with(state, k, -1) for k, target in enumerate(row) if target >= 0)

    def _with(self, state: int, k: int, target: int) -> Self:
        return replace(self, rows=spliced(self.rows, state, spliced(self.rows[state], k, target)))


def random_table(rng: Random, symbols: str = "ab", most: int = 6) -> SampleDfa:
    """Uniform maps nearly always count, so some are monotone, shifts or nearly constant."""
    size = rng.randint(2, most)

    def letter() -> list[int]:
        images = [rng.randrange(size) for _ in range(size)]
        shift = rng.choice([-1, 1])
        images = rng.choice(
            [
                images,
                sorted(images),
                sorted(images),
                [q + shift for q in range(size)],
                [(q + shift) % size for q in range(size)],
                [rng.choice(images[:2]) for _ in images],
            ]
        )
        return [q if rng.random() < 0.9 and q < size else -1 for q in images]

    rows = tuple(zip(*(letter() for _ in symbols), strict=True))
    final = frozenset(rng.sample(range(size), rng.randint(1, size - 1)))
    return SampleDfa(symbols, "", rows, rng.randrange(size), final)
