# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""Branch and bound over a box, with affine arithmetic on each piece. `ranges.py` is its interface.

The rules are those of `models.domains.forms`, for one piece at a time. Each step also has a bound
`rate · magnitude + floor` on the model's own rounding. A piece on which a magnitude is too great,
or NaN, gets no bound.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdlib cimport calloc, free

cpdef enum Code:
    AFFINE, NAMING_AFFINE, ACTIVATE, MULTIPLY, LAYER_NORM, RMS_NORM

cpdef enum:
    OFFSETS = 16  # rows of a norm's table of errors: in row k, |mean| / σ is at most 2^k

cdef enum:
    LONG = 8  # the most generators that a norm treats with care


# Times the absolute values of the terms, this exceeds float64's error in a sum of 2^20 products.
cdef double OWN = 2.0 ** -32
cdef double UP = 1 + 2.0 ** -30  # raises a non-negative bound past its own rounding
cdef double TINY = 2.0 ** -400  # exceeds all underflow in one entry
cdef double FINEST = 2.0 ** -40  # of a side that is bisected, so that the ends of a piece are exact
LEAST_DEVIATION = 2.0 ** -20  # of a norm's input
cdef double LEAST = LEAST_DEVIATION


cdef struct Form:
    Py_ssize_t width, count  # later symbols have the generator 0
    double* centre
    double* slack
    double* radius
    double* generators  # count × width


cdef struct Step:
    int code
    Py_ssize_t left, right, size  # the forms that it reads, or -1; the length of its table
    const double* table
    double rate, floor, eps


cdef inline void add_multiple(double* total, double factor, const double* x,
                              Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        total[i] += factor * x[i]


cdef inline void add_size(double* total, double factor, const double* x,
                          Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        total[i] += factor * fabs(x[i])


cdef inline void fill(double* x, double value, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width):
        x[i] = value


cdef inline double dot(const double* x, const double* y, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(width):
        total += x[i] * y[i]
    return total


cdef extern from "_wide.h" nogil:
    void add_product(double* total, const double* x, const double* matrix, Py_ssize_t count,
                     Py_ssize_t inner, Py_ssize_t width) noexcept
    void add_sizes(double* total, double factor, const double* x, Py_ssize_t count,
                   Py_ssize_t width) noexcept


cdef void affine(const Step* step, const Form* x, const Form* base, Form* y, Py_ssize_t* symbols,
                 double* sizes, double* work) noexcept nogil:
    """The table has a row for each entry of x, the bias, the rows' lengths and absolute values."""
    cdef Py_ssize_t n = x.width, w = y.width, i, j
    cdef const double* bias = step.table + n * w
    cdef const double* lengths = bias + w
    cdef double least = INFINITY

    if step.code == NAMING_AFFINE:  # each slack that matters becomes a symbol
        least = 0
        for j in range(n):
            least = max(least, 0.03 * x.slack[j] * lengths[j])
    y.count = symbols[0]
    fill(y.generators, 0, y.count * w)
    for i in range(w):
        y.centre[i], y.slack[i], sizes[i] = bias[i], 0, fabs(bias[i])
    if base:
        add_multiple(y.generators, 1, base.generators, base.count * w)
        for i in range(w):
            y.centre[i] += base.centre[i]
            y.slack[i] = base.slack[i]
            sizes[i] += fabs(base.centre[i]) + base.radius[i]
    add_product(y.centre, x.centre, step.table, 1, n, w)
    add_product(y.generators, x.generators, step.table, x.count, n, w)
    for j in range(n):
        work[j] = fabs(x.centre[j]) + x.radius[j]
    add_product(sizes, work, lengths + n, 1, n, w)
    for j in range(n):
        work[j] = x.slack[j]
        if x.slack[j] * lengths[j] > least:
            for i in range(w):
                y.generators[y.count * w + i] = work[j] * step.table[j * w + i]
            y.count, work[j] = y.count + 1, 0
    add_product(y.slack, work, lengths + n, 1, n, w)
    symbols[0] = y.count


cdef inline Py_ssize_t segment(const double* knots, Py_ssize_t size, double x) noexcept nogil:
    """The last knot that is not above x, or else the first."""
    cdef Py_ssize_t first = 0, half
    while size > 1:
        half = size >> 1
        first = first + half if knots[first + half] <= x else first
        size -= half
    return first


cdef void activate(const Step* step, const Form* x, Form* y, double* sizes) noexcept nogil:
    """The table is a polygon near the function: knots, the values there, and the slopes after."""
    cdef const double* knots = step.table
    cdef const double* values = knots + step.size
    cdef const double* slopes = values + step.size
    cdef Py_ssize_t w = x.width, i, k, first, last
    cdef double low, high, start, end, slope, least, most, rest
    for i in range(w):
        sizes[i] = fabs(x.centre[i]) + x.radius[i]
        low, high = x.centre[i] - x.radius[i] - OWN * sizes[i], x.centre[i] + x.radius[i] + OWN * sizes[i]
        first, last = segment(knots, step.size, low), segment(knots, step.size, high)
        start = values[first] + slopes[first] * (low - knots[first])
        end = values[last] + slopes[last] * (high - knots[last])
        slope = slopes[first] if first == last else max(-2.0, min(2.0, (end - start) / (high - low)))
        least, most = min(start - slope * low, end - slope * high), max(start - slope * low, end - slope * high)
        for k in range(first + 1, last + 1):
            rest = values[k] - slope * knots[k]
            least, most = min(least, rest), max(most, rest)
        y.centre[i] = slope * x.centre[i] + (least + most) / 2
        y.slack[i] = fabs(slope) * x.slack[i] + (most - least) / 2
        y.radius[i] = slope  # kept here for the loop below
    y.count = x.count
    for k in range(x.count):
        for i in range(w):
            y.generators[k * w + i] = y.radius[i] * x.generators[k * w + i]


cdef void multiply(const Form* x, const Form* z, Form* y, double* sizes) noexcept nogil:
    cdef Py_ssize_t w = x.width, i, k
    cdef double one, other
    y.count = max(x.count, z.count)
    for i in range(w):
        y.centre[i] = x.centre[i] * z.centre[i]
        y.slack[i] = x.radius[i] * z.radius[i]
        y.slack[i] += fabs(x.centre[i]) * z.slack[i] + fabs(z.centre[i]) * x.slack[i]
        sizes[i] = (fabs(x.centre[i]) + x.radius[i]) * (fabs(z.centre[i]) + z.radius[i])
    for k in range(y.count):
        for i in range(w):
            one = x.generators[k * w + i] if k < x.count else 0
            other = z.generators[k * w + i] if k < z.count else 0
            y.generators[k * w + i] = one * z.centre[i] + other * x.centre[i]
            y.centre[i] += one * other / 2  # the square of a symbol is in [0, 1]
            y.slack[i] -= fabs(one * other) / 2


cdef bint normalise(const Step* step, const Form* x, Form* y, Py_ssize_t* symbols, double* sizes,
                    double* along, double* lengths) noexcept nogil:
    """The table has the gain times the root of the width, the bias, and the `OFFSETS` rows.

    With c for the centred vector, N is the length of (c, sqrt(width · eps)). It is bounded as in
    `forms.norms`, and then c / N = q + (c - qN) / N for the quotient q of the centres.
    """
    cdef Py_ssize_t w = x.width, count = x.count, i, k, l, longs = 0, row = 0
    cdef Py_ssize_t long[LONG]
    cdef double mean = 0, loose = 0, size = 0, offset = 0, length, square, part, span = 0, total = 0
    cdef double longest = 0, across, low, high, excess, middle, half, root = sqrt(w)
    cdef double share = 1.0 / w if step.code == LAYER_NORM else 0
    cdef double* g
    for i in range(w):
        mean += share * x.centre[i]
        loose += share * x.slack[i]
        size += (fabs(x.centre[i]) + x.radius[i]) / w
    offset = fabs(mean) + loose + OWN * size
    for i in range(w):
        y.centre[i] = x.centre[i] - mean
        y.slack[i] = (x.slack[i] + loose + OWN * (fabs(x.centre[i]) + x.radius[i] + size) + TINY) * UP
    length = sqrt(dot(y.centre, y.centre, w) + w * step.eps)
    for k in range(count):
        g, mean = y.generators + k * w, 0
        for i in range(w):
            mean += share * x.generators[k * w + i]
        for i in range(w):
            g[i] = x.generators[k * w + i] - mean
        square, along[k] = dot(g, g, w) + TINY, dot(g, y.centre, w) / length
        lengths[k] = sqrt(fabs(square - along[k] * along[k]) + OWN * square)  # across the centre
        offset, span, total = offset + fabs(mean), span + fabs(along[k]), total + sqrt(square)
        longest = max(longest, lengths[k])
    square, loose = OWN * total * total, 0
    across = sqrt(dot(y.slack, y.slack, w) + TINY) + OWN * length
    for k in range(count):
        if longs < LONG and lengths[k] > 0.1 * longest:
            square += lengths[k] * lengths[k]
            for l in range(longs):
                part = dot(y.generators + k * w, y.generators + long[l] * w, w)
                square += 2 * fabs(part - along[k] * along[long[l]])
            long[longs] = k
            longs += 1
        else:
            across += lengths[k]
    across = (across + sqrt(square)) * UP
    for i in range(w):
        loose += fabs(y.centre[i]) * y.slack[i] / length
    loose = loose * UP + OWN * (length + total + across)
    low = length - span - loose
    excess = sqrt(low * low + across * across) - low
    length, loose = length + excess / 2, 2 * OWN * (length + total + across) + loose + excess / 2
    low, high = max(low, root * sqrt(step.eps)) / UP, (length + span + loose) * UP
    while row < OFFSETS and not offset * root * UP < low * (1 << row):
        row += 1
    if not (row < OFFSETS and low > LEAST * root * UP and high < INFINITY):
        return False

    # What is left of N gets a symbol. So does the product of each long generator with 1 / N's error.
    middle = (1 / low + 1 / high) / 2
    half = (1 / low - middle) + OWN / low
    y.count = symbols[0] + 1
    fill(y.generators + count * w, 0, (y.count - count) * w)
    for i in range(w):
        sizes[i] = y.centre[i] / length  # q
        y.slack[i] = (y.slack[i] + OWN * (fabs(y.centre[i]) + total + fabs(sizes[i]) * high)) / low
        y.generators[symbols[0] * w + i] = -sizes[i] * loose / low
        y.centre[i] = sizes[i]
    l = 0
    for k in range(count):
        g = y.generators + k * w
        add_multiple(g, -along[k], sizes, w)
        if l < longs and long[l] == k:
            fill(y.generators + y.count * w, 0, w)
            add_multiple(y.generators + y.count * w, half, g, w)
            y.count, l = y.count + 1, l + 1
        else:
            add_size(y.slack, half, g, w)
        for i in range(w):
            g[i] *= middle
    symbols[0] = y.count
    for k in range(y.count):
        for i in range(w):
            y.generators[k * w + i] *= step.table[i]
    for i in range(w):
        sizes[i] = fabs(step.table[i]) * (1 + 4 * (total + high) / low) + fabs(step.table[w + i])
        y.centre[i] = y.centre[i] * step.table[i] + step.table[w + i]
        y.slack[i] = y.slack[i] * fabs(step.table[i]) + step.table[(2 + row) * w + i]
    return True


cdef bint is_cut_off(const double[:, ::1] cuts, const double* middle,
                     const double* half) noexcept nogil:
    """Whether one of the cuts `cut[0] <= cut[1:] · ε` fails throughout a piece."""
    cdef double most, size
    cdef Py_ssize_t row, k
    for row in range(cuts.shape[0]):
        most, size = -cuts[row, 0], fabs(cuts[row, 0])
        for k in range(cuts.shape[1] - 1):
            most += cuts[row, 1 + k] * middle[k] + fabs(cuts[row, 1 + k]) * half[k]
            size += fabs(cuts[row, 1 + k])
        if most + OWN * size + TINY < 0:
            return True
    return False


cdef class Machine:
    """Form 0 is the input, and form k + 1 the result of step k. It is for one thread at a time."""

    cdef Step* steps
    cdef Form* forms
    cdef Py_ssize_t count, inputs
    cdef double limit, largest
    cdef double[:, ::1] scratch
    cdef Py_ssize_t[::1] symbol  # by input: its number on the piece at hand, or -1 for slack
    cdef list arrays

    def __cinit__(self, steps, Py_ssize_t width, Py_ssize_t inputs, double limit):
        """For boxes with so many `inputs` symbols. No magnitude may exceed the `limit`."""
        cdef double[::1] memory
        cdef const double[::1] table
        self.count, self.inputs, self.limit, self.arrays = len(steps), inputs, limit, []
        self.steps = <Step*> calloc(self.count + 1, sizeof(Step))
        self.forms = <Form*> calloc(self.count + 1, sizeof(Form))
        if not (self.steps and self.forms):
            raise MemoryError
        widths, symbols = [width, *(step.width for step in steps)], inputs
        for k, width in enumerate(widths):
            if k:
                step = steps[k - 1]
                self.arrays.append(table := np.append(step.table, 0.0))
                self.steps[k - 1] = Step(step.code, step.left, step.right, len(step.table) // 3,
                                         &table[0], step.rate, step.floor, step.eps)
                symbols += widths[step.left] if step.code == NAMING_AFFINE else 0
                symbols += 1 + LONG if step.code in (LAYER_NORM, RMS_NORM) else 0
            self.arrays.append(memory := np.empty((symbols + 4) * width + 1))
            self.forms[k] = Form(width, 0, &memory[0], &memory[width], &memory[2 * width],
                                 &memory[3 * width])
        self.scratch = np.empty((3, max(symbols, *widths) + 1))
        self.symbol = np.empty(inputs + 1, np.intp)

    def __dealloc__(self):
        free(self.steps)
        free(self.forms)

    cdef bint rounded(self, Form* y, const double* sizes, double rate, double floor) noexcept nogil:
        """Add the rounding errors and set the radius. Whether all is within the limit."""
        cdef Py_ssize_t i
        cdef bint known = True
        for i in range(y.width):
            y.radius[i] = y.slack[i] = (y.slack[i] + (rate + 8 * OWN) * sizes[i] + floor + TINY) * UP
        add_sizes(y.radius, UP, y.generators, y.count, y.width)
        for i in range(y.width):
            known &= sizes[i] < self.limit and fabs(y.centre[i]) + y.radius[i] < self.limit
        return known

    cdef bint run(self, const double* box, const double* sides, const double* middle,
                  const double* half) noexcept nogil:
        """On a piece of a box, whose rows are the centre, the slack and the generators."""
        cdef Form* y = self.forms
        cdef Step* step
        cdef Py_ssize_t w = y.width, i, k, symbols
        cdef double* sizes = &self.scratch[0, 0]
        cdef const double* g
        cdef double longest = 0
        for i in range(w):
            y.centre[i], y.slack[i], sizes[i] = box[i], box[w + i], fabs(box[i])
        for k in range(self.inputs):
            longest = max(longest, sides[k] * half[k])
        y.count = 0
        for k in range(self.inputs):
            g = box + (2 + k) * w
            add_multiple(y.centre, middle[k], g, w)
            add_size(sizes, 1, g, w)
            self.symbol[k] = -1
            if sides[k] * half[k] > 0.005 * longest:
                self.symbol[k] = y.count
                fill(y.generators + y.count * w, 0, w)
                add_multiple(y.generators + y.count * w, half[k], g, w)
                y.count += 1
            else:
                add_size(y.slack, half[k], g, w)
        symbols = y.count
        if not self.rounded(y, sizes, 0, 0):
            return False
        for k in range(self.count):
            step, y = self.steps + k, self.forms + k + 1
            if step.code == ACTIVATE:
                activate(step, self.forms + step.left, y, sizes)
            elif step.code == MULTIPLY:
                multiply(self.forms + step.left, self.forms + step.right, y, sizes)
            elif step.code == AFFINE or step.code == NAMING_AFFINE:
                affine(step, self.forms + step.left, self.forms + step.right if step.right >= 0 else NULL,
                       y, &symbols, sizes, &self.scratch[1, 0])
            elif not normalise(step, self.forms + step.left, y, &symbols, sizes,
                               &self.scratch[1, 0], &self.scratch[2, 0]):
                return False
            if not self.rounded(y, sizes, step.rate, step.floor):
                return False
        return True

    cdef void read(self, const Form* y, const double* across, Py_ssize_t count, double* centre,
                   double* linear, double* rest, double* slopes) noexcept nogil:
        """Of `y @ across`: the centre, what the input's symbols add to it, and what all else does.

        `slopes` gets a row for each of those symbols, and needs one more.
        """
        cdef Py_ssize_t k
        cdef double* work
        fill(centre, 0, count)
        fill(linear, 0, count)
        fill(rest, TINY, count)
        add_product(centre, y.centre, across, 1, y.width, count)
        for k in range(y.count):
            work = slopes + min(k, self.forms.count) * count
            fill(work, 0, count)
            add_product(work, y.generators + k * y.width, across, 1, y.width, count)
            add_size(linear if k < self.forms.count else rest, UP, work, count)
        for k in range(y.width):
            self.largest = max(self.largest, (fabs(y.centre[k]) + y.radius[k]) * UP)
            add_size(rest, UP * y.slack[k] + OWN * (fabs(y.centre[k]) + y.radius[k]),
                     across + k * count, count)

    cdef double within(self, const double* cut, const double* middle, const double* half,
                       const double* slopes, Py_ssize_t stride, double sign) noexcept nogil:
        """A bound on sign · Σ slope · δ over the symbols δ of a piece, where they keep to the cut.

        The cut says that some c₀ + c · δ is not negative, so any multiple μ ≥ 0 of that may be
        added. The best μ cancels one of the slopes.
        """
        cdef double* c = &self.scratch[0, 0]
        cdef double* s = &self.scratch[1, 0]
        cdef Py_ssize_t count = self.forms.count, k, l
        cdef double constant = -cut[0], size = fabs(cut[0]), longest = 0, best = INFINITY, mu, total
        for k in range(self.inputs):
            constant, size = constant + cut[1 + k] * middle[k], size + fabs(cut[1 + k])
            if (l := self.symbol[k]) < 0:
                constant += fabs(cut[1 + k]) * half[k]
            else:
                c[l], s[l] = cut[1 + k] * half[k], sign * slopes[l * stride]
                longest = max(longest, fabs(c[l]))
        constant += OWN * size + TINY
        for k in range(count):
            if fabs(c[k]) > 0.1 * longest and s[k] * c[k] < 0:
                mu, total = -s[k] / c[k], 0
                for l in range(count):
                    total += fabs(s[l] + mu * c[l]) + OWN * fabs(s[l])
                total = total * UP + mu * constant + TINY
                best = total if total < best else best
        return best

    def tops(self, const double[:, :, ::1] boxes, const double[:, :, ::1] cuts,
             const Py_ssize_t[:, ::1] outputs,
             const double[:, ::1] directions, double[:, ::1] goals,
             const double[:, ::1] tolerances, Py_ssize_t most, bint strict,
             poll, Py_ssize_t period):
        """Upper bounds on each box in some directions and then in the opposite ones, and a bound on
        every entry. They need only hold within the box's `cuts`, which take a single output.

        A row of `outputs` is a form and its number of directions. A row of `directions` has a
        matrix of width × directions for each. The piece that exceeds its `goals` most is bisected,
        until none does, or there are `most`, or four times as many have not halved that excess. A
        goal that is out of reach is raised to its tolerance above what the box attains, or ends
        the work on that box if the goals are `strict`. `poll` is called before the first piece and
        then after each `period` of them, and may raise.
        """
        cdef Py_ssize_t rows = boxes.shape[0], both = goals.shape[1], count = both // 2, n = self.inputs
        result, magnitudes = np.full((rows, both), -np.inf), np.zeros(rows)
        cdef double[:, ::1] bounds = result, top = np.empty((most + 1, both))
        cdef double[:, ::1] middle = np.empty((most + 1, n + 1)), half = np.empty((most + 1, n + 1))
        cdef double[:, ::1] parts = np.empty((3, count + 1))
        cdef double[::1] slopes = np.empty((n + 1) * count + 1)
        cdef double[::1] sizes = magnitudes, excess = np.empty(most + 1), sides = np.empty(n + 1)
        cdef Py_ssize_t row, piece, pieces, fresh, worst, k, at, done, checkpoint, cut, begun = 0
        cdef const double* across
        cdef const double* own_middle
        cdef const double* own_half
        cdef double value, attained, earlier, sign, linear, less
        cdef bint hopeless
        with nogil:
            for row in range(rows):
                for k in range(n):
                    sides[k] = sqrt(dot(&boxes[row, 2 + k, 0], &boxes[row, 2 + k, 0], boxes.shape[2]))
                middle[0, :], half[0, :], top[0, :] = 0, 1, INFINITY
                self.largest, pieces, worst, hopeless = 0, 1, 0, False
                checkpoint, earlier = 4, INFINITY
                while True:
                    for fresh in range(min(pieces, 2)):
                        if begun % period == 0:
                            with gil:
                                poll()
                        begun += 1
                        piece = pieces - 1 if fresh else worst
                        own_middle, own_half = &middle[piece, 0], &half[piece, 0]
                        if is_cut_off(cuts[row], own_middle, own_half):
                            top[piece, :] = -INFINITY
                        elif self.run(&boxes[row, 0, 0], &sides[0], own_middle, own_half):
                            across, done = &directions[row, 0], 0
                            for k in range(outputs.shape[0]):
                                self.read(self.forms + outputs[k, 0], across, outputs[k, 1],
                                          &parts[0, done], &parts[1, done], &parts[2, done], &slopes[0])
                                across += self.forms[outputs[k, 0]].width * outputs[k, 1]
                                done += outputs[k, 1]
                            for k in range(both):
                                at, sign = k % count, 1 if k < count else -1
                                value, linear = sign * parts[0, at], parts[1, at]
                                for cut in range(cuts.shape[1]):
                                    if value + linear + parts[2, at] > goals[row, k]:
                                        less = self.within(&cuts[row, cut, 0], own_middle, own_half,
                                                           &slopes[at], count, sign)
                                        linear = less if less < linear else linear
                                value += linear
                                attained, value = value - parts[2, at], value + parts[2, at]
                                if value < top[piece, k]:  # which is its parent's so far
                                    top[piece, k] = value
                                hopeless |= strict and attained > goals[row, k]
                                if not strict and attained + tolerances[row, k] > goals[row, k]:
                                    goals[row, k] = attained + tolerances[row, k]
                        excess[piece] = INFINITY
                    # An excess only falls, so just the greatest has to be up to date.
                    while True:
                        worst, value = 0, 0
                        for piece in range(pieces):
                            worst = piece if excess[piece] > excess[worst] else worst
                        for k in range(both):
                            if top[worst, k] > goals[row, k]:
                                value = max(value, min(1e300, (top[worst, k] - goals[row, k]) / tolerances[row, k]))
                        if not value < excess[worst]:
                            break
                        excess[worst] = value
                    if pieces == checkpoint:
                        hopeless |= pieces > 4 and earlier / 2 < value < 1e300
                        checkpoint, earlier = 4 * pieces, value
                    at = 0
                    for k in range(n):
                        at = k if sides[k] * half[worst, k] > sides[at] * half[worst, at] else at
                    if hopeless or not (n and value > 0 and pieces < most and sides[at] > 0
                                        and half[worst, at] > FINEST):
                        break
                    half[worst, at] /= 2
                    for k in range(n):
                        middle[pieces, k], half[pieces, k] = middle[worst, k], half[worst, k]
                    for k in range(both):
                        top[pieces, k] = top[worst, k]
                    middle[worst, at] -= half[worst, at]
                    middle[pieces, at] += half[worst, at]
                    pieces += 1
                for piece in range(pieces):
                    for k in range(both):
                        bounds[row, k] = max(bounds[row, k], top[piece, k])
                sizes[row] = self.largest
        return result, magnitudes
