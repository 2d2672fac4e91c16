"""The shortest words, all of them, by simulation. Most mistakes show there, and need no solver."""

from __future__ import annotations

from itertools import product

from starfree.circuit.simulation import Sample, Simulation, as_word
from starfree.engines.interface import EngineResult
from starfree.engines.miter import Miter


def shortest_words(miter: Miter, max_length: int | None) -> EngineResult:
    """The least counterexample among as many lengths as fit one batch, or else that depth."""
    circuit, signature = miter.circuit, miter.circuit.signature
    settings, cone = circuit.budget.configuration.circuit, circuit.cone([miter.fails, *miter.sides])
    symbols, props = max(1, len(signature.symbols)), len(signature.props)
    room, depth = min(settings.enumerated_positions, settings.enumerated_bits // len(cone)), 0
    while depth not in (max_length, circuit.budget.configuration.portfolio.shallow_length):
        room -= (depth + 1) * (symbols << props) ** (depth + 1)
        if room < 0:
            break
        depth += 1
    if not depth:
        return EngineResult("bounded")
    letters = list(map("".join, product(map(chr, range(symbols)), *["01"] * props)))
    words: list[Sample] = [w for n in range(depth) for w in product(letters, repeat=n + 1)]
    run = Simulation(circuit, words, cone)
    failing, accepted = run.verdicts(miter.fails), run.verdicts(miter.sides[0])
    for word, fails, accepts in zip(words, failing, accepted, strict=True):
        if fails:
            least = as_word(word, signature)
            return EngineResult("bounded", len(word) - 1, word=least, left_accepts=accepts)
    return EngineResult("bounded", depth)
