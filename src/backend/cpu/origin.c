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

WIDE_VECTORS static bool sizes_lie_within(const double *values, size_t count, size_t step,
                                          double least, double most)
{
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= (fabs(values[i * step]) < least) | (fabs(values[i * step]) > most);
    return !outside;
}

/* Whether float32 can hold the means, the variances and their inverses, with room to
 * spare for outliers and tiny responsibilities. */
static bool is_in_float_range(const bmx_mixture *m)
{
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    for (size_t j = 0; j < (m->covariance == BMX_TIED ? 1 : m->k); j++) {
        const double *variances = m->covariances + bmx_covariance_offset(m->covariance, m->d, j);
        if (!sizes_lie_within(variances, step ? m->d : 1, step, 1e-20, 1e24))
            return false;
    }
    return sizes_lie_within(m->means, m->k * m->d, 1, 0, 1e15);
}

bool bmx_suits_float32(const bmx_mixture *m, double *origin)
{
    if (bmx_largest_condition(m) > BMX_MAX_FLOAT32_CONDITION || !is_in_float_range(m))
        return false;
    if (m->covariance != BMX_TIED || m->d <= BMX_FEW_COLUMNS || m->k <= 2)
        return true;
    /* Whitening once in float64 beats whitening for each component in float32. */
    bmx_find_origin(m, true, origin);
    return bmx_is_near_origin(m, 0, m->k, origin, true);
}
