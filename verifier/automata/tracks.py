"""Which BDD track holds which bit of a letter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from starfree.automata.kernel._kernel import FIRST_LETTER_TRACK
from starfree.core.caching import cached_property
from starfree.core.words import NO_SYMBOL, Signature, Word


class Tracks:
    """Numbers the bits of a letter, which are the BDD variables: the symbol, then the propositions.

    The propositions in `preferred` come first, in that order. Those that a formula relates tend to
    be mentioned together, and a diagram is small when they are neighbours.
    """

    def __init__(self, signature: Signature, preferred: Iterable[str] = ()) -> None:
        self.signature = signature
        self.first_prop = FIRST_LETTER_TRACK + signature.width
        self.props = list(dict.fromkeys([*preferred, *signature.props]))
        self.of_prop = {prop: self.first_prop + k for k, prop in enumerate(self.props)}
        self.order = [  # as the signature lays out a letter
            *range(FIRST_LETTER_TRACK, self.first_prop),
            *(self.of_prop[prop] for prop in signature.props),
        ]

    def of_symbol(self, symbol: str) -> list[tuple[int, bool]]:
        """The tracks that encode a symbol, and their values."""
        return [(FIRST_LETTER_TRACK + bit, value) for bit, value in self.signature.code(symbol)]

    def of_atom(self, kind: str, name: str) -> list[tuple[int, bool]]:
        """The tracks that a `symbol` or a `prop` fixes, and their values."""
        return self.of_symbol(name) if kind == "symbol" else [(self.of_prop[name], True)]

    @cached_property
    def _codes(self) -> dict[str, dict[int, bool]]:
        return {s: dict(self.of_symbol(s)) for s in self.signature.symbols} or {NO_SYMBOL: {}}

    def cofactors(self, nodes: Sequence[tuple[int, int, int]], root: int) -> dict[str, int]:
        """For each symbol, the rest of a diagram once the symbol's tracks have been followed."""
        found = {}
        for symbol, code in self._codes.items():
            ref = root
            while ref >= 0 and nodes[ref][0] < self.first_prop:
                track, low, high = nodes[ref]
                ref = high if code.get(track) else low
            found[symbol] = ref
        return found

    def word(self, letters: Iterable[Sequence[int]]) -> Word:
        """The word whose positions have these tracks true."""
        return self.signature.word([t in true for t in self.order] for true in map(set, letters))
