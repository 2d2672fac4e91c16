"""Runs the two-way circuit on many words at once, with one bit for each position."""

from __future__ import annotations

from typing import TypeAlias

from starfree.circuit.kernel._kernel import Simulation
from starfree.core.words import NO_SYMBOL, Signature, Word

__all__ = ["Sample", "Simulation", "as_sample", "as_word"]

# Each letter is the character whose code is its symbol's index, then 0 or 1 for each proposition.
Sample: TypeAlias = tuple[str, ...]


def as_word(sample: Sample, signature: Signature) -> Word:
    symbols = signature.symbols or (NO_SYMBOL,)
    props = (zip(signature.props, letter[1:], strict=True) for letter in sample)
    return Word(
        tuple(symbols[ord(letter[0])] for letter in sample),
        tuple(tuple(prop for prop, bit in row if bit == "1") for row in props),
    )


def as_sample(word: Word, signature: Signature) -> Sample:
    return tuple(
        chr(signature.index.get(symbol, 0)) + "".join("01"[p in props] for p in signature.props)
        for symbol, props in zip(word.symbols, word.props, strict=True)
    )
