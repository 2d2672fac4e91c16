# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The loops over the paths of a trellis. `trellis.py` and `attention.py` say what they are for.

A cell is an edge from the node `source[cell]` to the node `target[cell]`. Cells are in the order
of their positions, so each comes after all that enter its source. Node 0 is the root.
"""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    ROUNDS = 40  # of Dinkelbach's iteration, which mostly needs three

# The greatest weight is exp(HEADROOM), which leaves more room below it before underflow.
cdef double HEADROOM = 200
# No weight that underflows is greater than this, and neither is the sum of the errors of all the
# products that underflow on one path.
cdef double TINY = 2.0 ** -960
cdef double LARGEST = 2.0 ** 300  # of a value, so that no sum overflows


def connect(const int64_t[::1] source, const int64_t[::1] target, const int64_t[::1] position,
            int64_t nodes, const int64_t[:] cells, const int64_t[:] ends, uint8_t[:, ::1] usable):
    """Leave in `usable[row]` the cells on a usable path from the root, through the cell
    `cells[row]`, to the node `ends[row]`."""
    cdef uint8_t[::1] marked = np.empty(nodes, np.uint8)
    cdef Py_ssize_t row, cell
    with nogil:
        for row in range(cells.shape[0]):
            marked[:] = 0
            marked[0] = 1
            for cell in range(usable.shape[1]):
                usable[row, cell] &= marked[source[cell]]
                usable[row, cell] &= position[cell] != position[cells[row]] or cell == cells[row]
                marked[target[cell]] |= usable[row, cell]
            marked[:] = 0
            marked[ends[row]] = 1
            for cell in range(usable.shape[1] - 1, -1, -1):
                usable[row, cell] &= marked[target[cell]]
                marked[source[cell]] |= usable[row, cell]


cdef extern from "_wide.h" nogil:
    void relax(const double* before, double* after, const double* values, const double* ratio,
               double light, double heavy, Py_ssize_t count) noexcept


def greatest_means(const int64_t[::1] source, const int64_t[::1] target,
                   const int64_t[::1] position, const int64_t[::1] slot, int64_t nodes,
                   const uint8_t[:, ::1] usable, const uint8_t[:, ::1] seen,
                   const double[:, ::1] low, const double[:, ::1] high,
                   const double[:, :, ::1] values, int64_t depth):
    """Upper bounds on softmax-weighted means along paths, and a path that comes near to each.

    Each row of `usable` is a result of `connect` that is not empty, or a union of such that end at
    one position. Its paths have at most `depth` cells. Only those count whose slot is `seen`, which
    is all or none of a position's. A cell's score is between `low[row, slot]` and `high[row, slot]`,
    and its value in direction k is at most `values[row, slot, k]`. A path is given from its end, and
    padded with -1.

    The mean is below λ on every path exactly if the greatest sum of weight · (value - λ) is
    negative. Dinkelbach's iteration raises λ to the mean of the path that has the greatest sum,
    until that is so. Only this last test is trusted. Rounding is monotone, so the computed maximum
    is at least the computed sum of each path, and that is the exact sum for weights that are off
    by a factor within 1 ± gamma(depth + 2). The caller has widened the scores by that much.
    """
    cdef Py_ssize_t rows = usable.shape[0], size = usable.shape[1], count = values.shape[2]
    bounds_array = np.full((rows, count), np.inf)
    paths_array = np.full((rows, count, depth), -1, np.int32)
    cdef double[:, ::1] bounds = bounds_array
    cdef int32_t[:, :, ::1] paths = paths_array
    # The usable cells of one row, as edges between nodes that are numbered anew.
    cdef int64_t[::1] cell_of = np.empty(size, np.int64), start = np.empty(size, np.int64)
    cdef int64_t[::1] end = np.empty(size, np.int64), number = np.empty(nodes, np.int64)
    cdef int64_t[::1] slot_of = np.empty(size, np.int64)
    # The edges that enter a node, as a linked list.
    cdef int64_t[::1] entering = np.empty(size + 1, np.int64), sibling = np.empty(size, np.int64)
    cdef double[::1] light = np.empty(size), heavy = np.empty(size)
    cdef double[:, ::1] best = np.empty((min(size, nodes) + 1, 2 * count))
    cdef double[::1] ratio = np.empty(count), hull = np.empty(count), scale = np.empty(count)
    cdef uint8_t[::1] settled = np.empty(count, np.uint8)
    cdef Py_ssize_t row, cell, edge, edges, counted, used, node, k, step, chosen, turn, left, last, own
    cdef const double* table
    cdef const double* own_values
    cdef double top, value, gain, most, weights
    cdef bint known

    with nogil:
        for row in range(rows):
            table = &values[row, 0, 0]
            number[:] = -1
            number[0], used, edges = 0, 1, 0
            last = size - 1
            while last > 0 and not usable[row, last]:
                last -= 1
            for cell in range(last + 1):
                if usable[row, cell]:
                    # All paths end in one node.
                    node = target[last] if position[cell] == position[last] else target[cell]
                    if number[node] < 0:
                        number[node], entering[used] = used, -1
                        used += 1
                    node, slot_of[edges] = number[node], slot[cell]
                    cell_of[edges], start[edges], end[edges] = cell, number[source[cell]], node
                    sibling[edges], entering[node] = entering[node], edges
                    edges += 1

            # No mean exceeds the greatest value, whatever the weights are. But a score without a
            # bound may have overflowed, and then there is no mean.
            hull[:] = -INFINITY
            scale[:] = 0
            ratio[:] = 0
            top, known, counted = -INFINITY, True, 0
            for edge in range(edges):
                own = slot_of[edge]
                if not seen[row, own]:
                    continue
                counted += 1
                known &= isfinite(low[row, own]) and isfinite(high[row, own])
                top = max(top, high[row, own])
                for k in range(count):
                    value = table[own * count + k]
                    hull[k] = value if value > hull[k] else hull[k]
                    scale[k] += fabs(value)  # a sum, so that a NaN stays
            for k in range(count):
                known &= scale[k] < LARGEST
                scale[k] /= counted
            known &= counted > 0
            weights = 0
            for edge in range(edges):
                own = slot_of[edge]
                if not (known and seen[row, own]):
                    light[edge] = heavy[edge] = 0
                    continue
                light[edge] = exp(low[row, own] - top + HEADROOM)
                light[edge] = light[edge] if light[edge] > TINY else 0
                heavy[edge] = max(exp(high[row, own] - top + HEADROOM), TINY)
                weights += heavy[edge]
                for k in range(count):
                    ratio[k] += heavy[edge] * table[own * count + k]
            for k in range(count):
                ratio[k] = ratio[k] / weights if known else 0  # a first guess
                # A head that sees no position fetches 0.
                bounds[row, k] = hull[k] if known else INFINITY if counted else 0

            settled[:] = 0
            left = count
            for turn in range(ROUNDS):
                for node in range(used):
                    for k in range(count):
                        best[node, k], best[node, count + k] = -INFINITY if node else 0, 0
                for edge in range(edges):
                    # A cell that is not seen adds 0, whatever its values are.
                    own_values = table + slot_of[edge] * count if heavy[edge] > 0 else &ratio[0]
                    relax(&best[start[edge], 0], &best[end[edge], 0], own_values, &ratio[0],
                          light[edge], heavy[edge], count)
                for k in range(count):
                    if settled[k]:
                        continue
                    most, weights = best[used - 1, k], best[used - 1, count + k]
                    if most < -TINY:
                        bounds[row, k] = min(bounds[row, k], ratio[k])
                    # The mean along the path that has the greatest sum, and a little more.
                    value = ratio[k] + (max(most, 0.0) if turn else most) / weights
                    value += (fabs(value) + scale[k]) * 2.0 ** -36
                    if weights > 0 and value < bounds[row, k] and turn + 1 < ROUNDS:
                        ratio[k] = value
                    else:
                        settled[k] = 1
                        left -= 1
                if not left:
                    break

            # Walk back along the paths that have the greatest sums.
            for k in range(count):
                node, step = used - 1, 0
                while node:
                    edge = chosen = entering[node]
                    most = -INFINITY
                    while edge >= 0:
                        gain = table[slot_of[edge] * count + k] - ratio[k] if heavy[edge] > 0 else 0
                        gain = best[start[edge], k] + max(light[edge] * gain, heavy[edge] * gain)
                        chosen = edge if gain > most else chosen
                        most = gain if gain > most else most
                        edge = sibling[edge]
                    paths[row, k, step] = <int32_t> cell_of[chosen]
                    node = start[chosen]
                    step += 1
    return bounds_array, paths_array


def extreme_sums(const int64_t[::1] source, const int64_t[::1] target,
                 const int64_t[::1] position, const int64_t[::1] slot, int64_t nodes,
                 const uint8_t[:, ::1] usable, const double[:, :, ::1] values):
    """The least and the greatest computed sum of `values[row, slot, k]` along a path, by row and k.

    The paths are as in `greatest_means`. A NaN may be passed over.
    """
    cdef Py_ssize_t rows = usable.shape[0], count = values.shape[2]
    extremes = np.full((2, rows, count), np.inf)
    cdef double[:, :, ::1] result = extremes
    # The nodes of one position take one half of `sums`, and those of the next the other.
    cdef Py_ssize_t half = np.bincount(position).max(), row, cell, k, first, used, place
    cdef double[:, :, ::1] sums = np.empty((2 * half, 2, count))
    cdef int64_t[::1] number = np.empty(nodes, np.int64)
    cdef const double* own
    cdef const double* before
    cdef double* after
    cdef double low, high

    with nogil:
        for row in range(rows):
            number[:] = -1
            number[0], first, used, place = 0, 0, 1, -1
            sums[0, :, :] = 0
            for cell in range(usable.shape[1]):
                if not usable[row, cell]:
                    continue
                if position[cell] != place:
                    first, used, place = half - first, 0, position[cell]
                if number[target[cell]] < 0:
                    number[target[cell]] = first + used
                    sums[first + used, :, :] = INFINITY
                    used += 1
                own = &values[row, slot[cell], 0]
                before, after = &sums[number[source[cell]], 0, 0], &sums[number[target[cell]], 0, 0]
                for k in range(count):  # the greatest sum is kept as the least of the negatives
                    low, high = before[k] + own[k], before[count + k] - own[k]
                    after[k] = low if low < after[k] else after[k]
                    after[count + k] = high if high < after[count + k] else after[count + k]
            for cell in range(first, first + used):
                for k in range(count):
                    result[0, row, k] = min(result[0, row, k], sums[cell, 0, k])
                    result[1, row, k] = min(result[1, row, k], sums[cell, 1, k])
    return extremes[0], -extremes[1]


cdef inline void extend(const double* before, double* after, const double* own,
                        Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total
    for k in range(count):
        total = before[k] + own[k]
        after[k] = total if total > after[k] else after[k]


def on_gaining_paths(const int64_t[::1] source, const int64_t[::1] target,
                     const int64_t[::1] position, const int64_t[::1] slot, int64_t nodes,
                     const uint8_t[:, ::1] usable, const double[:, :, ::1] values):
    """By row and cell: whether for every k it is on a path whose computed sum of
    `values[row, slot, k]` is not negative. Each row of `usable` is a result of `connect`."""
    cdef Py_ssize_t count = values.shape[2], row, cell, k
    marks = np.array(usable)
    cdef uint8_t[:, ::1] marked = marks
    cdef double[:, ::1] before = np.empty((nodes, count)), after = np.empty((nodes, count))
    cdef const double* own
    cdef bint is_last
    with nogil:
        for row in range(usable.shape[0]):
            before[:, :], after[:, :], is_last = -INFINITY, -INFINITY, True
            before[0, :] = 0
            for cell in range(usable.shape[1]):
                if usable[row, cell]:
                    extend(&before[source[cell], 0], &before[target[cell], 0],
                           &values[row, slot[cell], 0], count)
            for cell in range(usable.shape[1] - 1, -1, -1):
                if usable[row, cell]:
                    if is_last:
                        after[target[cell], :], is_last = 0, False
                    own = &values[row, slot[cell], 0]
                    extend(&after[target[cell], 0], &after[source[cell], 0], own, count)
                    for k in range(count):
                        marked[row, cell] &= before[source[cell], k] + own[k] + after[target[cell], k] >= 0
    return marks
