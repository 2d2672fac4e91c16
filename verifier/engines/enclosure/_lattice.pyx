# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The loops over the paths of a lattice. `trellis.py` says what they are for.

A row of `bundles` stands for `count` edges, from the point `source + i` to the point `target + i`.
There is one for each cell of a trellis, in its order, and point 0 is the root. Each row of `usable`
marks the cells of paths that end with one cell.
"""

import numpy as np

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

cdef enum:
    ROUNDS = 12  # of Dinkelbach's iteration, which mostly needs three

cdef double TINY = 2.0 ** -960  # exceeds the errors of all the products that underflow on one path


cdef struct Bundle:
    int64_t source, target, count
    int64_t cell


cdef extern from "_wide.h" nogil:
    void extend_bundles(double* best, const int64_t* bundles, const double* gains,
                        Py_ssize_t size) noexcept


cdef inline void spread(const uint8_t* marked, const uint8_t* allowed, uint8_t* marks,
                        Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        marks[i] |= marked[i] & allowed[i]


cdef Py_ssize_t on_paths(const int64_t[:, ::1] bundles, const uint8_t* usable, Py_ssize_t size,
                         uint8_t[:, ::1] marks, Bundle* found) noexcept nogil:
    """List the bundles that have an edge on a whole path, in order. Each is cut down to the range
    of those edges. Gives their number."""
    cdef uint8_t* reached = &marks[0, 0]  # from the root
    cdef uint8_t* needed = &marks[1, 0]  # and on the way to the end
    cdef Py_ssize_t cell, listed = 0, kept = 0, k
    cdef Bundle b = Bundle(0, 0, 0, 0)
    memset(reached, 0, 2 * marks.shape[1])
    reached[0] = 1
    for cell in range(size):
        if usable[cell]:
            found[listed] = b = Bundle(bundles[cell, 0], bundles[cell, 1], bundles[cell, 2], cell)
            spread(reached + b.source, reached + b.source, reached + b.target, b.count)
            listed += 1
    memset(needed + b.target, 1, b.count)  # all paths end with the last bundle
    for k in range(listed - 1, -1, -1):
        b = found[k]
        while b.count and not reached[b.source] & needed[b.target]:
            b.source, b.target, b.count = b.source + 1, b.target + 1, b.count - 1
        while b.count and not reached[b.source + b.count - 1] & needed[b.target + b.count - 1]:
            b.count -= 1
        spread(needed + b.target, reached + b.source, needed + b.source, b.count)
        found[k] = b
    for k in range(listed):
        found[kept] = found[k]
        kept += found[k].count > 0
    return kept


def connect(const int64_t[:, ::1] bundles, int64_t points, uint8_t[:, ::1] usable):
    """Leave in each row of `usable` the cells that are on a path of the lattice too."""
    cdef Py_ssize_t size = usable.shape[1], row, k, count
    cdef uint8_t[:, ::1] marks = np.empty((2, points), np.uint8)
    cdef int64_t[:, ::1] memory = np.empty((size, 4), np.int64)
    cdef Bundle* found = <Bundle*> &memory[0, 0]
    with nogil:
        for row in range(usable.shape[0]):
            count = on_paths(bundles, &usable[row, 0], size, marks, found)
            usable[row, :] = 0
            for k in range(count):
                usable[row, found[k].cell] = 1


def lower_means(const int64_t[:, ::1] bundles, int64_t points, const uint8_t[:, ::1] usable,
                const int64_t[::1] slot, const double[:, ::1] light,
                const double[:, ::1] heavy, const double[:, :, ::1] values,
                const double[:, ::1] tolerances, double[:, ::1] bounds, int32_t[:, :, ::1] paths):
    """Lower the results of `_paths.greatest_means` to what holds on the paths of the lattice.

    A slot's weight is between `light` and `heavy`. The method and its rounding are the same, and
    it stops within the tolerance of the greatest mean. A tolerance of 0 leaves that bound alone.
    """
    cdef Py_ssize_t size = usable.shape[1], row, k, count, i, turn, own, step, point, chosen
    cdef uint8_t[:, ::1] marks = np.empty((2, points), np.uint8)
    cdef int64_t[:, ::1] memory = np.empty((size, 4), np.int64)
    cdef double[::1] best = np.empty(points), gains = np.empty(size), weights = np.empty(size)
    cdef Bundle* found = <Bundle*> &memory[0, 0]
    cdef Bundle b = Bundle(0, 0, 0, 0)
    cdef double ratio, gap, most, total
    with nogil:
        for row in range(usable.shape[0]):
            count = on_paths(bundles, &usable[row, 0], size, marks, found)
            for k in range(bounds.shape[1] if count else 0):
                ratio = bounds[row, k]
                for turn in range(ROUNDS if tolerances[row, k] > 0 and isfinite(ratio) else 0):
                    for i in range(count):
                        b = found[i]
                        own = slot[b.cell]
                        # A cell that is not seen adds 0, whatever its values are.
                        gap = values[row, own, k] - ratio if heavy[row, own] > 0 else 0
                        weights[i] = heavy[row, own] if gap > 0 else light[row, own]
                        gains[i] = weights[i] * gap
                        for point in range(b.count):
                            best[b.source + point] = best[b.target + point] = -INFINITY
                    best[0] = 0
                    extend_bundles(&best[0], &memory[0, 0], &gains[0], count)

                    # Walk back along the path that has the greatest sum.
                    point = b.target
                    for i in range(b.target, b.target + b.count):
                        point = i if best[i] > best[point] else point
                    most, total, step = best[point], 0, 0
                    for i in range(count - 1, -1, -1):
                        b = found[i]
                        chosen = point - b.target + b.source
                        if 0 <= point - b.target < b.count and best[chosen] + gains[i] == best[point]:
                            paths[row, k, step] = <int32_t> b.cell
                            point, total, step = chosen, total + weights[i], step + 1
                    if most < -TINY:
                        bounds[row, k] = ratio
                    ratio += most / total + tolerances[row, k]  # that path's mean, and a little more
                    if not ratio < bounds[row, k] - tolerances[row, k] / 2:
                        break
