"""Settings of the enclosure engine."""

from typing import NamedTuple


class EnclosureSettings(NamedTuple):
    """None of them affects whether a bound holds, only how tight it is and what it costs."""

    # Lengths are taken in windows. Each is at least so long, and ends at so many times its start.
    first_window: int = 8
    growth: float = 1.6
    scouted_length: int = 256  # up to which the first pass goes on beyond an open length
    first_branchings: int = 32  # in each window of the first pass
    proposals: int = 4  # open cells of a batch whose most suspect words are replayed

    many_cells: int = 4  # that are asked about for each slot, beyond which they are tried in groups
    group_growth: int = 4  # of their size, away from where the wanted answer changes

    open_pieces: int = 12  # of one cell, beyond which bisection gives way to branching
    long_sides: float = 16  # or if all its sides together are so many times the longest
    many_axes: int = 32  # of a layer's heads, from which ranges are taken over paths and not boxes
    vague_score: float = 0.1  # a query that moves the scores by less is not bisected
    # Between layers, an enclosure is bisected while its error exceeds this part of its length.
    # The figure halves with every bisection that a pass allows.
    tolerance: float = 0.1
    symbols: int = 4  # that are kept of a value
    counts: int = 2**16  # the most cases of one length, for a model without positions

    batch: int = 64  # cells or pieces that are enclosed at once
    batch_entries: int = 2**19  # the most cells of a batch × slots of the trellis × width
