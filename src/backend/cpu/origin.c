#include "backend/cpu/origin.h"

#include <math.h>
#include <string.h>

#include "core/clones.h"

double bmx_largest_log_weight(const bmx_mixture *m)
{
    double largest = -INFINITY;
    for (size_t j = 0; j < m->k; j++)
        largest = m->log_weights[j] > largest ? m->log_weights[j] : largest;
    return largest;
}

WIDE_VECTORS static void add_multiple(double *restrict sum, double factor, const double *values,
                                      size_t count)
{
    for (size_t a = 0; a < count; a++)
        sum[a] += factor * values[a];
}

void bmx_find_origin(const bmx_mixture *m, bool float32, double *origin)
{
    const double heaviest = bmx_largest_log_weight(m);
    double total = 0;
    memset(origin, 0, m->d * sizeof *origin);
    for (size_t j = 0; j < m->k; j++) {
        const double weight = exp(m->log_weights[j] - heaviest) / (double)m->k;
        total += weight;
        add_multiple(origin, weight, m->means + j * m->d, m->d);
    }
    for (size_t a = 0; a < m->d; a++)
        origin[a] = float32 ? (float)(origin[a] / total) : origin[a] / total;
}

/* The typical size of the partial sums in whitening mean - origin. Long sums round more often. */
WIDE_VECTORS static double whitened_offset(const double *factor, const double *mean,
                                           const double *origin, size_t d)
{
    double squares = 0;
    for (size_t a = 0; a < d; a++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t b = 0; b < a + 1; b++)
            sum += fabs(factor[a * d + b] * (mean[b] - origin[b]));
        squares += sum * sum;
    }
    return sqrt(squares / (d < 16 ? (double)d : 16));
}

WIDE_VECTORS static bool axes_within(const double *factor, bool shared, const double *mean,
                                     const double *origin, size_t d, double limit)
{
    int64_t beyond = 0;
    for (size_t a = 0; a < d; a++)
        beyond |= !(fabs(mean[a] - origin[a]) * (shared ? *factor : factor[a]) <= limit);
    return !beyond;
}

bool bmx_is_near_origin(const bmx_mixture *m, size_t begin, size_t end, const double *origin,
                        bool float32)
{
    /* At a Mahalanobis distance of 32, these cost a fifth of the error allowed, or less. */
    const double limit = float32 ? 100 : 1e4;
    const size_t d = m->d;
    for (size_t j = begin; j < end; j++) {
        const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
        const double *mean = m->means + j * d;
        const bool near =
            bmx_is_matrix(m->covariance)
                ? whitened_offset(factor, mean, origin, d) <= limit
                : axes_within(factor, m->covariance == BMX_SPHERICAL, mean, origin, d, limit);
        if (!near)
            return false;
    }
    return true;
}
