#include "core/linalg.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/clones.h"
#include "core/threads.h"

enum { BLOCK = 4 }; /* rows that are found together */

typedef double quad __attribute__((vector_size(4 * sizeof(double)), aligned(sizeof(double))));

static bool is_zero(const double *values, size_t count)
{
    bool zero = true;
    for (size_t i = 0; i < count; i++)
        zero &= values[i] == 0;
    return zero;
}

/* y[c] -= sum over p < count of scales[p * d] * rows[p * d + c], for c < length. */
INLINE void subtract_rows(double *restrict y, size_t length, const double *scales,
                          const double *rows, size_t count, size_t d)
{
    for (size_t c = 0; c < length % 4; c++) {
        double sum = 0;
        for (size_t p = 0; p < count; p++)
            sum += scales[p * d] * rows[p * d + c];
        y[c] -= sum;
    }
    for (size_t c = length % 4; c < length; c += 4) {
        quad sum = {0};
        for (size_t p = 0; p < count; p++)
            sum += scales[p * d] * *(const quad *)(rows + p * d + c);
        *(quad *)(y + c) -= sum;
    }
}

/* Subtracts `count` rows, whose scales are packed, from 8 columns of BLOCK rows of y. */
INLINE void subtract_tile(double *restrict y, const double *scales, const double *rows,
                          size_t count, size_t d)
{
    quad sums[BLOCK][2] = {0};
    for (size_t p = 0; p < count; p++, scales += BLOCK, rows += d) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 2 * BLOCK; i++)
            sums[i / 2][i % 2] += scales[i / 2] * *(const quad *)(rows + i % 2 * 4);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < 2 * BLOCK; i++)
        *(quad *)(y + i / 2 * d + i % 2 * 4) -= sums[i / 2][i % 2];
}

/* As subtract_rows(), for BLOCK rows of y, whose scales lie side by side. With `lower`, row p is
 * zero past column p. The rows are read a panel at a time, from end to end: going down whole
 * columns would defeat the caches. */
INLINE void subtract_block(double *restrict y, size_t length, const double *scales,
                           const double *rows, size_t count, size_t d, bool lower)
{
    enum { PANEL = 24 };
    for (size_t top = 0; top < count; top += PANEL) {
        const size_t height = count - top < PANEL ? count - top : PANEL;
        const size_t end = lower ? top + height : length;
        const double *panel = rows + top * d;
        double packed[PANEL * BLOCK];
        for (size_t p = 0; p < height; p++)
            memcpy(packed + p * BLOCK, scales + (top + p) * d, BLOCK * sizeof *packed);
        if (packed[0] == 0 && is_zero(packed, height * BLOCK)) /* as in a start's diagonal matrix */
            continue;
        size_t c = 0;
        for (; c + 8 <= end; c += 8)
            subtract_tile(y + c, packed, panel + c, height, d);
        for (; c < end; c++) {
            quad sums = {0};
            for (size_t p = 0; p < height; p++)
                sums += *(const quad *)(packed + p * BLOCK) * panel[p * d + c];
            for (size_t r = 0; r < BLOCK; r++)
                y[r * d + c] -= sums[r];
        }
    }
}

/* With fewer columns, a whole matrix takes only milliseconds. */
static bool is_interrupted(size_t d)
{
    return d >= 256 && bmx_interrupted();
}

/* The first d % BLOCK rows go one by one, and then whole blocks. Returns how many start at row i.
 */
static size_t rows_from(size_t i, size_t d)
{
    return i < d % BLOCK ? 1 : BLOCK;
}

INLINE bool cholesky_of(size_t d, const double *a, double *floors, double *upper)
{
    for (size_t top = 0, count; top < d && !is_interrupted(d); top += count) {
        count = rows_from(top, d);
        for (size_t i = top; i < top + count; i++)
            memcpy(upper + i * d + top, a + i * d + top, (d - top) * sizeof *a);
        const size_t done = count == BLOCK ? top : 0;
        if (done)
            subtract_block(upper + top * (d + 1), d - top, upper + top, upper + top, top, d, false);
        for (size_t i = top; i < top + count; i++) {
            double *row = upper + i * d;
            memset(row, 0, i * sizeof *row);
            subtract_rows(row + i, d - i, upper + done * d + i, upper + done * d + i, i - done, d);
            if (floors) {
                const double least = floors[i];
                floors[i] = row[i] < least ? least - row[i] : 0;
                row[i] = row[i] < least ? least : row[i];
            }
            if (!(row[i] > 0 && row[i] <= DBL_MAX))
                return false;
            const double pivot = sqrt(row[i]), scale = 1 / pivot;
            row[i] = pivot;
            for (size_t c = i + 1; c < d; c++)
                row[c] *= scale;
        }
    }
    return !is_interrupted(d);
}

/* A tiny matrix's size is made a constant, or loops and calls would outweigh its arithmetic. */
#define WITH_SIZE(d, function, ...)                                                                \
    ((d) == 1   ? function(1, __VA_ARGS__)                                                         \
     : (d) == 2 ? function(2, __VA_ARGS__)                                                         \
     : (d) == 3 ? function(3, __VA_ARGS__)                                                         \
     : (d) == 4 ? function(4, __VA_ARGS__)                                                         \
                : function(d, __VA_ARGS__))

WIDE_VECTORS static bool cholesky(const double *a, size_t d, double *floors, double *upper)
{
    return WITH_SIZE(d, cholesky_of, a, floors, upper);
}

INLINE void invert_transposed_of(size_t d, const double *upper, double *lower)
{
    for (size_t top = 0, count; top < d && !is_interrupted(d); top += count) {
        count = rows_from(top, d);
        memset(lower + top * d, 0, count * d * sizeof *lower);
        const size_t done = count == BLOCK ? top : 0;
        if (done)
            subtract_block(lower + top * d, top, upper + top, lower, top, d, true);
        for (size_t i = top; i < top + count; i++) {
            double *row = lower + i * d;
            subtract_rows(row, i, upper + done * d + i, lower + done * d, i - done, d);
            const double scale = 1 / upper[i * d + i];
            for (size_t c = 0; c < i; c++)
                row[c] *= scale;
            row[i] = scale;
        }
    }
}

WIDE_VECTORS static void invert_transposed(const double *upper, size_t d, double *lower)
{
    WITH_SIZE(d, invert_transposed_of, upper, lower);
}

WIDE_VECTORS static void gram(const double *a, size_t d, double *out)
{
    for (size_t top = 0, count; top < d && !is_interrupted(d); top += count) {
        count = rows_from(top, d);
        size_t first = 0; /* `a` is often lower triangular */
        while (first + 1 < d && is_zero(a + first * d + top, count))
            first++;
        const double *rows = a + first * d;
        for (size_t i = top; i < top + count; i++)
            memset(out + i * d, 0, (top + count) * sizeof *out);
        if (count == BLOCK)
            subtract_block(out + top * d, top + count, rows + top, rows, d - first, d, false);
        else
            subtract_rows(out + top * d, top + 1, rows + top, rows, d - first, d);
        for (size_t c = 0; c < top + count; c++)
            for (size_t i = c > top ? c : top; i < top + count; i++)
                out[c * d + i] = out[i * d + c] = 0 - out[i * d + c];
    }
}

bool bmx_cholesky(const double *a, size_t d, double *upper)
{
    return cholesky(a, d, NULL, upper);
}

bool bmx_floored_cholesky(const double *a, size_t d, double *floors, double *upper)
{
    return cholesky(a, d, floors, upper);
}

void bmx_invert_transposed(const double *upper, size_t d, double *lower)
{
    invert_transposed(upper, d, lower);
}

void bmx_gram(const double *a, size_t d, double *out)
{
    gram(a, d, out);
}

static void swap(double *a, double *b)
{
    const double kept = *a;
    *a = *b;
    *b = kept;
}

void bmx_transpose(double *a, size_t d)
{
    for (size_t i = 0; i < d; i++)
        for (size_t c = 0; c < i; c++)
            swap(a + i * d + c, a + c * d + i);
}

void bmx_flip(double *a, size_t d)
{
    for (size_t i = 0; i < d * d / 2; i++)
        swap(a + i, a + d * d - 1 - i);
}

double bmx_log_product(const double *values, size_t count, size_t stride)
{
    double sum = 0, product = 1;
    for (size_t i = 0; i < count; i++) {
        product *= fabs(values[i * stride]);
        if (product < 1e-100 || product > 1e100) {
            sum += log(product);
            product = 1;
        }
    }
    return sum + log(product);
}
