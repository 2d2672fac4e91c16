"""Settings of the enclosure engine."""

from typing import NamedTuple


class EnclosureSettings(NamedTuple):
    """None of them affects whether a bound holds, only how tight it is and what it costs."""

    # Lengths are taken in windows. Each is at least so long, and ends at so many times its start.
    first_window: int = 8
    growth: float = 1.6
    refined_window: int = 128  # in place of `first_window`, where cells are split into leaves
    scouted_length: int = 256  # up to which the first pass goes on beyond an open length
    first_branchings: int = 32  # in each window of the first pass
    proposals: int = 4  # open cells of a batch whose most suspect words are replayed

    many_cells: int = 4  # that are asked about for each slot, beyond which they are tried in groups
    group_growth: int = 4  # of their size, away from where the wanted answer changes

    open_pieces: int = 12  # of one cell, beyond which bisection gives way to branching
    long_sides: float = 16  # or if all its sides together are so many times the longest
    many_axes: int = 32  # of a layer's heads, from which ranges are taken over paths and not boxes
    # After the first layer, the compiled kernel cuts a box into at most so many pieces.
    pieces: int = 128
    narrow: float = 1e-3  # but not one whose sides are less than this part of its entries
    # It stops when each bound is within this part of the width of the results, or of their size
    # times `negligible`.
    tolerance: float = 0.2
    negligible: float = 0.05
    splits: int = 3  # times over that a leaf is bisected before it is tried again
    quick_tries: int = (
        3  # at one length, before each piece of a leaf is also bounded over its words
    )
    patience: int = 10**6  # work on the leaves of one length, in pairs of cells, at the first try
    watching: float = 4  # how many times as many cells it may take to know which letters occurred
    symbols: int = 4  # that are kept of a value
    counts: int = 2**16  # the most cases of one length, for a model without positions

    batch: int = 64  # cells or pieces that are enclosed at once
    batch_entries: int = 2**19  # the most cells of a batch × slots of the trellis × width
