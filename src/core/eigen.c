/* One-sided Jacobi on the Cholesky factor (Veselic and Hari, 1989). With a = R'R, rotating two rows
 * of R leaves R'R as it is. Once all the rows are orthogonal, each is an eigenvector times the root
 * of its eigenvalue. */
#include "core/eigen.h"

#include <math.h>
#include <string.h>

#include "core/clones.h"
#include "core/linalg.h"
#include "core/threads.h"

enum { MAX_SWEEPS = 30 };

/* Limits on two rows' product, over the shorter one's squared length. A sweep about squares those
 * ratios, so one that meets none above LAST is the last. */
static const double NEGLIGIBLE = 1e-15, LAST = 1e-6;

/* Returns whether another sweep is needed. [d] `squares` are the rows' squared lengths. */
WIDE_VECTORS static bool sweep(double *rows, size_t d, double *squares)
{
    bool again = false;
    /* Successive pairs share no row, so the processor can overlap their roots and divisions. */
    for (size_t sum = 1; sum + 2 < 2 * d; sum++) {
        for (size_t p = sum < d ? 0 : sum - d + 1, q = sum - p; p < q; p++, q--) {
            const double product = bmx_dot(rows + p * d, rows + q * d, d);
            const double shorter = squares[p] < squares[q] ? squares[p] : squares[q];
            if (!(fabs(product) > NEGLIGIBLE * shorter))
                continue;
            again |= fabs(product) > LAST * shorter;
            /* Rotate by half the angle of (|gap|, off). This way, few divisions wait for each
             * other. */
            const double scale = 1 / (squares[p] / 2 + squares[q] / 2);
            const double gap = (squares[p] - squares[q]) * scale / 2, off = product * scale;
            const double length = sqrt(gap * gap + off * off), along = length + fabs(gap);
            const double unit = 1 / sqrt(2 * length * along);
            bmx_rotate(rows + p * d, rows + q * d, d, along * unit, copysign(unit, gap) * off);
            const size_t grows = signbit(gap) ? q : p, shrinks = p + q - grows;
            const double moved = off / along * product;
            squares[grows] += moved;
            squares[shrinks] = moved < 0.9 * squares[shrinks]
                                   ? squares[shrinks] - moved
                                   : bmx_dot(rows + shrinks * d, rows + shrinks * d, d);
        }
    }
    return again;
}

static void swap(double *x, double *y, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double was = x[i];
        x[i] = y[i];
        y[i] = was;
    }
}

/* Puts the longest row first, which also saves sweeps. */
static void measure_and_sort(double *rows, size_t d, double *squares)
{
    for (size_t p = 0; p < d; p++)
        squares[p] = bmx_dot(rows + p * d, rows + p * d, d);
    for (size_t p = 0; p < d; p++) {
        size_t longest = p;
        for (size_t q = p + 1; q < d; q++)
            longest = squares[q] > squares[longest] ? q : longest;
        swap(squares + p, squares + longest, 1);
        swap(rows + p * d, rows + longest * d, longest == p ? 0 : d);
    }
}

bool bmx_eigen(const double *a, size_t d, double *values, double *axes)
{
    if (!bmx_cholesky(a, d, axes))
        return false;
    measure_and_sort(axes, d, values);
    bool again = true;
    for (int i = 0; again && i < MAX_SWEEPS && !(d >= 64 && bmx_interrupted()); i++) {
        again = sweep(axes, d, values);
        measure_and_sort(axes, d, values);
    }
    for (size_t p = 0; p < d; p++) {
        const double scale = 1 / sqrt(values[p]);
        for (size_t c = 0; c < d; c++)
            axes[p * d + c] *= scale;
    }
    return values[d - 1] > 0 && isfinite(values[0]);
}

void bmx_from_eigen(const double *values, const double *axes, size_t d, double *out)
{
    memset(out, 0, d * d * sizeof *out);
    for (size_t a = 0; a < d; a++) {
        double *restrict row = out + a * d;
        for (size_t p = 0; p < d; p++) {
            const double scale = values[p] * axes[p * d + a];
            for (size_t b = 0; b <= a; b++)
                row[b] += scale * axes[p * d + b];
        }
        for (size_t b = 0; b < a; b++)
            out[b * d + a] = row[b];
    }
}
