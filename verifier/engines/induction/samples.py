"""Words that tell the nodes of a circuit apart.

Random words do most of it. Nodes that differ only on rare words, such as deeply nested brackets,
are reached by mutating the words that were the last to tell something apart.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence

from starfree.circuit.graph import Circuit
from starfree.circuit.kernel._kernel import Partition
from starfree.circuit.simulation import Sample, Simulation

_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 32, 48)


class Samples:
    """The words for simulation. They are seeded, so that a check can be repeated."""

    def __init__(self, circuit: Circuit, cone: Sequence[int]) -> None:
        self._circuit = circuit
        self._settings = circuit.budget.configuration.induction
        self._random = random.Random(0)
        wanted = self._settings.batch_positions * min(4, 1 + len(circuit.signature.symbols) // 8)
        self._positions = max(
            256, min(wanted, 24 * len(cone), self._settings.batch_bits // len(cone))
        )
        # A word must be about so long for all lookups in a chain to find a hit.
        self._reach = min(
            circuit.lookup_depth() + 8, self._settings.longest_sample, self._positions // 4
        )
        self._symbols = list(map(chr, range(len(circuit.signature.symbols) or 1)))
        self._stock: list[str] = []
        self._telling: list[Sample] = []
        self.words = [self._fresh(self._reach), *self._batch(self._any)]

    def refine(self, cone: Sequence[int], rounds: int, patience: int) -> Simulation:
        """Add words, until `patience` batches in a row have told nothing new apart."""
        known = Simulation(self._circuit, self.words, cone)
        classes, barren, count = Partition(known, cone), 0, len(self.words)
        for _ in range(rounds):
            if barren >= patience or not classes or sum(map(len, self.words)) > 8 * self._positions:
                break
            telling = classes.refine(Simulation(self._circuit, self._batch(self._mutant), cone))
            self._telling += telling
            self.words += telling
            barren = 0 if telling else barren + 1
        return known if count == len(self.words) else Simulation(self._circuit, self.words, cone)

    def _batch(self, make: Callable[[], Sample]) -> list[Sample]:
        words, positions = [], 0
        while positions < self._positions:
            words.append(make())
            positions += len(words[-1])
        return sorted(words, key=len)

    def _any(self) -> Sample:
        rng = self._random
        return self._fresh(
            rng.randint(1, self._reach) if rng.random() < 0.03 else rng.choice(_LENGTHS)
        )

    def _fresh(self, length: int) -> Sample:
        """Often over a few letters only, which gives long runs and many repeats."""
        rng, length = self._random, min(length, self._settings.longest_sample)
        if length > 4 and rng.random() < 0.5:
            letters = self._letters(rng.randint(1, 4))
            return tuple(
                rng.choices(letters, [rng.random() ** 2 + 0.01 for _ in letters], k=length)
            )
        return tuple(self._letters(length))

    def _letters(self, count: int) -> list[str]:
        if len(self._stock) < count:
            self._stock = [letter for _ in range(8 + count // 64) for letter in self._block(64)]
        taken = self._stock[-count:]
        del self._stock[-count:]
        return taken

    def _block(self, count: int) -> Iterable[str]:
        """Letters in which propositions are all rare, all frequent, or neither."""
        rng, signature = self._random, self._circuit.signature
        symbols = rng.choices(self._symbols, k=count)
        if not (width := len(signature.props)):
            return symbols
        mix = rng.choice([int.__and__, int.__or__, int.__xor__, int.__xor__])
        bits = (mix(rng.getrandbits(width), rng.getrandbits(width)) for _ in symbols)
        return (f"{symbol}{some:0{width}b}" for symbol, some in zip(symbols, bits, strict=True))

    def _mutant(self) -> Sample:
        rng = self._random
        if not self._telling or rng.random() < 0.1:
            return self._any()
        word = self._telling[-1 - int(min(len(self._telling), 64) * rng.random() ** 3)]
        for _ in range(rng.choice((1, 1, 2, 3))):
            at, roll = rng.randint(0, len(word)), rng.random()
            end = at + 1 + int(rng.expovariate(0.4))
            if roll < 0.45:
                word = (*word[:at], *self._letters(rng.randint(1, 2)), *word[at:])
            elif roll < 0.6:
                word = (*word[:at], *self._letters(1), *word[at + 1 :])
            elif roll < 0.8:
                word = word[:end] + word[at:]
            else:
                word = word[:at] + word[end:] or word
        return word[: self._settings.longest_sample]
