/* The innermost loops of the kernels, on wide registers where a processor has them. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE __attribute__((target_clones("fma", "default"), unused))
#else
#define WIDE
#endif

/* total += x @ matrix, where x is count × inner and the matrix is inner × width. */
WIDE static void add_product(double *restrict total, const double *restrict x,
                             const double *restrict matrix, ptrdiff_t count, ptrdiff_t inner,
                             ptrdiff_t width) {
    for (; count; count--, total += width, x += inner) {
        ptrdiff_t first = 0;
#ifdef __GNUC__ /* Left to itself, the compiler vectorises the wrong loop. */
        typedef double four __attribute__((vector_size(32), aligned(8), may_alias));
#define COLUMNS(fours)                                                           \
        for (; first + 4 * fours <= width; first += 4 * fours) {                 \
            four sums[fours] = {0};                                              \
            for (ptrdiff_t j = 0; j < inner; j++)                                \
                for (int i = 0; i < fours; i++)                                  \
                    sums[i] += x[j] * ((const four *)(matrix + j * width + first))[i]; \
            for (int i = 0; i < fours; i++) ((four *)(total + first))[i] += sums[i];   \
        }
        COLUMNS(8) COLUMNS(4) COLUMNS(1)
#endif
        for (ptrdiff_t j = 0; j < inner; j++)
            for (ptrdiff_t i = first; i < width; i++) total[i] += x[j] * matrix[j * width + i];
    }
}

/* total += factor · |row|, for each of so many rows of x. */
WIDE static void add_sizes(double *restrict total, double factor, const double *restrict x,
                           ptrdiff_t count, ptrdiff_t width) {
    for (; count; count--, x += width)
        for (ptrdiff_t i = 0; i < width; i++) total[i] += factor * fabs(x[i]);
}

/* Extend the best sums by one cell, in so many directions at once. A node has its sums, and after
   them the total weight of the path to each. */
WIDE static void relax(const double *restrict before, double *restrict after,
                       const double *restrict values, const double *restrict ratio, double light,
                       double heavy, ptrdiff_t count) {
    for (ptrdiff_t k = 0; k < count; k++) {
        double gain = values[k] - ratio[k], most = after[k], weight = after[count + k];
        double one = light * gain, other = heavy * gain;
        double total = before[k] + (one > other ? one : other);
        double through = before[count + k] + (gain < 0 ? light : heavy);
        /* Without a branch, so that the loop is vectorised. */
        double half = copysign(0.5, total - most);
        after[k] = total > most ? total : most;
        after[count + k] = through * (0.5 + half) + weight * (0.5 - half);
    }
}

/* Along each bundle in turn, raise the best sums at its targets to those through it. A bundle is
   four numbers, of which the first three are its source, its target and its count. */
WIDE static void extend_bundles(double *best, const int64_t *bundles, const double *gains,
                                ptrdiff_t size) {
    for (; size; size--, bundles += 4, gains++) {
        const double *restrict before = best + bundles[0], gain = *gains;
        double *restrict after = best + bundles[1];
        for (int64_t i = 0, count = bundles[2]; i < count; i++)
            after[i] = before[i] + gain > after[i] ? before[i] + gain : after[i];
    }
}
