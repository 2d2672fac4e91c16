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
    # In the last layer it has so many, once the heads' boxes have been cut up to so many times.
    last_pieces: int = 1024
    cuts: int = 3

    splits: int = 2  # times over that a leaf is bisected before it is tried again
    own_share: float = 0.7  # of the loss to earlier leaves, from which a leaf's own has it split
    # After so many tries at one length, later lengths wait. After twice as many, a leaf that the
    # compiled kernel leaves open is also bisected in numpy, which has finer bounds on rounding.
    tries: int = 4
    patience: int = 10**6  # work on the leaves of one length, in pairs of cells, at the first try
    watching: float = 4  # how many times as many cells it may take to know which letters occurred
    # Leaves follow a prefix sum if the trellis has at most so many cells, and the sum misses at
    # most this share of what moves the stream. It is rounded so as to take about so many values.
    summed_cells: int = 2048
    missed_by_sum: float = 0.6
    sums: int = 1024
    # Each cell is then cut until it is so many times finer than a whole one is on average: as a
    # leaf on the paths, and as a query.
    splits_by_sum: tuple[int, int] = (8, 2)
    symbols: int = 4  # that are kept of a value
    counts: int = 2**16  # the most cases of one length, for a model without positions

    threads: int = 4  # the most that share the batches. More would wait for the GIL.
    batch: int = 64  # cells or pieces that are enclosed at once
    batch_entries: int = 2**19  # the most cells of a batch × slots of the trellis × width
