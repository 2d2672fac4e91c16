"""What a compiled model needs to be right under softmax, in float32, up to some length.

A head's score is `scale * query · key - slope * |i - j|`. The slope breaks ties, towards the
nearest or the farthest position, so the mask must look one way only. The scale outweighs the slope
over the whole word. One position then leads by `GAP` or more, and the head fetches nearly 0 or 1.

That error must not reach a later score, where the scale would multiply it. A block computes a cube
as relu(1 - 2 * its false literals), which is exactly 0 where the cube is false. One more block,
relu(1 - 2 * that), is then exactly 0 or 1, in real arithmetic and in floats alike.
"""

from __future__ import annotations

from starfree.core.errors import Undecided
from starfree.languages.brasp.program import MASKS
from starfree.models.format.layout import HeadLayout
from starfree.models.rounding import FLOAT32
from starfree.translate.brasp_to_transformer.network import Network, Selection, Signal

GAP = 32  # between two scores, at least. e^-32 is far below float32's precision.


def softmax_rule(selection: Selection, positions: int) -> HeadLayout:
    """The head that picks as the selection does among so many positions."""
    # With a power of 4 every score is exact, also where query and key are each scaled by its root.
    scale = 1
    while scale < GAP * positions:
        scale *= 4
    if (len(selection.products) + 1) * scale > GAP * 2**FLOAT32.digits:
        raise Undecided(
            f"float32 cannot keep the scores of {positions:,} positions apart in this model:"
            " give a smaller --max-length"
        )
    nearest = MASKS[selection.mask].before == (selection.tie == "rightmost")
    return HeadLayout(selection.mask, None, float(scale), float(GAP if nearest else -GAP))


class RoundedNetwork:
    """A copy of a network in which a head reads only signals that are exactly 0 or 1."""

    def __init__(self, source: Network) -> None:
        self.network = Network(source.budget)
        self._copies = [0]  # for each signal of the source, a literal that is nearly equal to it
        self._inexact: set[int] = set()  # signals of the copy
        for signal in source.signals[1:]:
            self._copies.append(self._copy(signal))

    def nearly(self, literal: int) -> int:
        """The copy of a literal, which is good enough for a threshold."""
        return self._copies[literal >> 1] ^ literal & 1

    def _copy(self, signal: Signal) -> int:
        if signal.source == "input":
            return self.network.add(signal)
        if signal.source == "block":
            return self._block([[self._for_block(k) for k in cube] for cube in signal.detail])
        products = tuple((self._exactly(a), self._exactly(b)) for a, b in signal.detail.products)
        selection = signal.detail._replace(products=products)
        head = self.network.add(Signal("head", selection, tuple(map(self._exactly, signal.reads))))
        self._inexact.add(head >> 1)
        return head

    def _for_block(self, literal: int) -> int:
        """A block may read a head directly, since it is rounded before anything reads it."""
        copy = self.nearly(literal)
        return copy if self._is_head(copy) else self._exactly(literal)

    def _exactly(self, literal: int) -> int:
        copy = self.nearly(literal)
        if copy >> 1 not in self._inexact:
            return copy
        positive = copy & ~1
        if self._is_head(copy):
            positive = self._block([[positive]])
        negation = self.network.block((frozenset([positive ^ 1]),))
        return negation ^ 1 ^ copy & 1

    def _block(self, cubes: list[list[int]]) -> int:
        block = self.network.block(tuple(map(frozenset, cubes)))
        if any(literal >> 1 in self._inexact for cube in cubes for literal in cube):
            self._inexact.add(block >> 1)
        return block

    def _is_head(self, literal: int) -> bool:
        return self.network.signals[literal >> 1].source == "head"
