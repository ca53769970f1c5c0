/* When the CPU computes in float64 for rows that are not. */
#include <float.h>
#include <math.h>

#include "backend/cpu/kernels.h"
#include "backend/cpu/origin.h"
#include "core/clones.h"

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

/* A t's score errs as a Gaussian's does at a squared distance of df + d at most. That must be
 * trusted, since no single distance is found again. */
static bool suits_student(const bmx_task *task)
{
    const bmx_mixture *m = task->mixture;
    for (size_t j = 0; m->df && j < m->k; j++) {
        const double farthest = task->outputs->mahalanobis ? DBL_MAX : m->df[j] + (double)m->d;
        if (farthest > bmx_cpu_trusted_distance(m, j) || m->df[j] < 1e-3 || m->df[j] > 1e4)
            return false;
    }
    return true;
}

bool bmx_cpu_needs_float64(const bmx_task *task)
{
    const bmx_mixture *m = task->mixture;
    if (bmx_any_device_needs_float64(task->rows, task->pass, m) || !is_in_float_range(m) ||
        !suits_student(task))
        return true;
    if (m->covariance != BMX_TIED || m->d <= BMX_FEW_COLUMNS || m->k <= 2)
        return false;
    /* Whitening once in float64 beats whitening for each component in float32. */
    bmx_find_origin(m, true, task->origin);
    return !bmx_is_near_origin(m, 0, m->k, task->origin, true);
}

/* Whitening in float32 errs by up to about 1e-7 c q, for condition number c and squared distance q.
 * Where the relative error that is allowed does not cover that, only the absolute error does. */
double bmx_cpu_trusted_distance(const bmx_mixture *m, size_t j)
{
    const double distance = 7000 / m->condition_numbers[j];
    return distance < (double)bmx_max(1000, 4 * m->d) ? distance : INFINITY;
}

/* Up to here, that error is within the relative one that is allowed. */
bool bmx_cpu_blurs_any_distance(const bmx_mixture *m, size_t j)
{
    return m->condition_numbers[j] > 32;
}
