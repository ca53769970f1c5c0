#include "backend/cpu/frame.h"

#include <math.h>
#include <string.h>

double bmx_largest_log_weight(const bmx_mixture *m)
{
    double largest = -INFINITY;
    for (size_t j = 0; j < m->k; j++)
        largest = m->log_weights[j] > largest ? m->log_weights[j] : largest;
    return largest;
}

void bmx_find_origin(const bmx_mixture *m, bool narrow, double *origin)
{
    const double heaviest = bmx_largest_log_weight(m);
    double total = 0;
    memset(origin, 0, m->d * sizeof *origin);
    for (size_t j = 0; j < m->k; j++) {
        const double weight = exp(m->log_weights[j] - heaviest) / (double)m->k;
        total += weight;
        for (size_t a = 0; a < m->d; a++)
            origin[a] += weight * m->means[j * m->d + a];
    }
    for (size_t a = 0; a < m->d; a++)
        origin[a] = narrow ? (float)(origin[a] / total) : origin[a] / total;
}

/* The typical size of the partial sums in whitening mean - origin. Long sums round more often. */
static double matrix_reach(const double *factor, const double *mean, const double *origin, size_t d)
{
    double squares = 0;
    for (size_t a = 0; a < d; a++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t b = 0; b < a + 1; b++)
            sum += fabs(factor[a * d + b] * (mean[b] - origin[b]));
        squares += sum * sum;
    }
    return sqrt(squares / (d < 16 ? (double)d : 16));
}

bool bmx_within_reach(const bmx_mixture *m, size_t begin, size_t end, const double *origin,
                      bool narrow)
{
    /* At a Mahalanobis distance of 32, these cost a fifth of the error allowed, or less. */
    const double limit = narrow ? 100 : 1e4;
    const size_t d = m->d, step = bmx_diagonal_step(m->covariance, d);
    int beyond = 0;
    for (size_t j = begin; j < end && !beyond; j++) {
        const double *factor = m->factors + bmx_spread_offset(m->covariance, d, j);
        const double *mean = m->means + j * d;
        if (bmx_is_matrix(m->covariance))
            beyond = !(matrix_reach(factor, mean, origin, d) <= limit);
        else
            for (size_t a = 0; a < d; a++)
                beyond |= !(fabs(mean[a] - origin[a]) * factor[a * step] <= limit);
    }
    return !beyond;
}

/* Whether float32 can hold the means, the squares of the widths and their inverses, with room to
 * spare for outliers and tiny responsibilities. */
static bool is_in_float_range(const bmx_mixture *m)
{
    const size_t step = bmx_diagonal_step(m->covariance, m->d);
    int outside = 0;
    for (size_t j = 0; j < m->k; j++) {
        const double *variances = m->covariances + bmx_spread_offset(m->covariance, m->d, j);
        for (size_t a = 0; a < m->d; a++)
            outside |= (variances[a * step] < 1e-20) | (variances[a * step] > 1e24) |
                       (fabs(m->means[j * m->d + a]) > 1e15);
    }
    return !outside;
}

bool bmx_suits_float32(const bmx_mixture *m, double *origin)
{
    if (bmx_largest_gain(m) > BMX_MAX_NARROW_GAIN || !is_in_float_range(m))
        return false;
    if (m->covariance != BMX_TIED || m->d <= BMX_FEW_COLUMNS || m->k <= 2)
        return true;
    /* Whitening once in float64 beats whitening for each component in float32. */
    bmx_find_origin(m, true, origin);
    return bmx_within_reach(m, 0, m->k, origin, true);
}
