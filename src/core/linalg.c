#include "core/linalg.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Wider vectors change no bits here, since no loop below reduces across them. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

/* y[c] -= sum over p < count of scales[p * d] * rows[p * d + c], for c < length. With `lower`, row
 * p is zero past column p. */
static inline __attribute__((always_inline)) void subtract_rows(double *restrict y, size_t length,
                                                                const double *scales,
                                                                const double *rows, size_t count,
                                                                size_t d, bool lower)
{
    size_t p = 0;
    for (; p + 4 <= count; p += 4) {
        const double *s = scales + p * d, *r = rows + p * d;
        const double s0 = s[0], s1 = s[d], s2 = s[2 * d], s3 = s[3 * d];
        const size_t end = lower ? p + 4 : length;
        for (size_t c = 0; c < end; c++)
            y[c] -= (s0 * r[c] + s1 * r[d + c]) + (s2 * r[2 * d + c] + s3 * r[3 * d + c]);
    }
    for (; p < count; p++) {
        const double scale = scales[p * d];
        for (size_t c = 0; c < length; c++)
            y[c] -= scale * rows[p * d + c];
    }
}

WIDE_VECTORS static bool cholesky(const double *a, size_t d, double *upper)
{
    for (size_t i = 0; i < d; i++) {
        double *row = upper + i * d;
        memset(row, 0, i * sizeof *row);
        memcpy(row + i, a + i * d + i, (d - i) * sizeof *row);
        subtract_rows(row + i, d - i, upper + i, upper + i, i, d, false);
        if (!(row[i] > 0 && row[i] <= DBL_MAX))
            return false;
        const double pivot = sqrt(row[i]), scale = 1 / pivot;
        row[i] = pivot;
        for (size_t c = i + 1; c < d; c++)
            row[c] *= scale;
    }
    return true;
}

WIDE_VECTORS static void invert_transposed(const double *upper, size_t d, double *lower)
{
    for (size_t i = 0; i < d; i++) {
        double *row = lower + i * d;
        memset(row, 0, d * sizeof *row);
        subtract_rows(row, i, upper + i, lower, i, d, true);
        const double scale = 1 / upper[i * d + i];
        for (size_t c = 0; c < i; c++)
            row[c] *= scale;
        row[i] = scale;
    }
}

WIDE_VECTORS static void gram(const double *a, size_t d, double *out)
{
    for (size_t i = 0; i < d; i++) {
        double *row = out + i * d;
        memset(row, 0, (i + 1) * sizeof *row);
        subtract_rows(row, i + 1, a + i, a, d, d, false);
        for (size_t c = 0; c <= i; c++)
            out[c * d + i] = row[c] = 0 - row[c];
    }
}

/* The clones are static because a public one would be exported whatever its visibility. */
bool bmx_cholesky(const double *a, size_t d, double *upper)
{
    return cholesky(a, d, upper);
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
