/* Packing the model for scoring. */
#ifndef BMX_VECTOR_PACK_H
#define BMX_VECTOR_PACK_H

#include "backend/cpu/vector/plan.h"

/* A factor, and the bias that makes factor (x - from) + bias the whitened row. */
static void pack_matrix(const plan *p, const double *factor, const double *mean, bool centred,
                        real *packed)
{
    const size_t d = p->d;
    real *from = packed + PACKED_MEAN * p->width, *bias = packed + PACKED_BIAS * p->width;
    real *triangle = packed + PACKED_TRIANGLE * p->width;
    memset(packed, 0, PACKED_TRIANGLE * p->width * sizeof *packed);
    for (size_t a = 0; a < d; a++)
        from[a] = centred ? (real)mean[a] : p->origin[a];
    for (size_t a = 0; a < d; triangle += ++a) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t b = 0; b < a + 1; b++) {
            triangle[b] = (real)factor[a * d + b];
            sum += factor[a * d + b] * (from[b] - mean[b]);
        }
        bias[a] = (real)sum;
    }
}

/* `step` is 1, or 0 for a factor that all the columns share. */
INLINE void pack_axes(const plan *p, size_t j, size_t step, real *restrict packed)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t d = p->d, width = p->width;
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    const double *mean = m->means + j * d, *origin = p->exact_origin;
    const bool ball = step == 0;
#pragma omp simd
    for (size_t a = 0; a < d; a++) {
        const real rounded = (real)mean[a], scale = (real)factor[a * step];
        packed[PACKED_MEAN * width + a] = rounded;
        packed[PACKED_BIAS * width + a] = (real)((rounded - mean[a]) * scale);
        packed[PACKED_SCALE * width + a] = scale;
        packed[PACKED_SHIFTED * width + a] = (real)((origin[a] - mean[a]) * (ball ? 1 : scale));
    }
    for (size_t array = 0; array < PACKED_ARRAYS; array++)
        for (size_t a = d; a < width; a++)
            packed[array * width + a] = 0;
    p->precisions[j] = (real)(factor[0] * factor[0]);
}

static void pack_whitened(const plan *p, size_t j, real *packed)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t d = p->d, width = p->width;
    memset(packed, 0, PACKED_ARRAYS * width * sizeof *packed);
    for (size_t a = 0; a < d; a++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t b = 0; b < a + 1; b++)
            sum += m->factors[a * d + b] * (m->means[j * d + b] - p->exact_origin[b]);
        packed[PACKED_MEAN * width + a] = (real)sum;
        packed[PACKED_SCALE * width + a] = 1;
        packed[PACKED_SHIFTED * width + a] = (real)-sum;
    }
    p->precisions[j] = 1;
}

/* About the score of a typical row. */
static real find_level(const bmx_mixture *m)
{
    const double heaviest = bmx_largest_log_weight(m);
    double sum = 0, total = 0;
    for (size_t j = 0; j < m->k; j++) {
        const double weight = exp(m->log_weights[j] - heaviest);
        sum += weight * m->log_norms[j];
        total += weight;
    }
    return (real)(sum / total - (double)m->d / 2);
}

static void pack_component(const plan *p, size_t j)
{
    const bmx_mixture *m = p->task->mixture;
    real *packed = p->packed + j * p->packed_size;
    p->centred[j] = !p->whitener && ((p->form == FORM_MATRIX && p->d <= BMX_FEW_COLUMNS) ||
                                     !bmx_is_near_origin(m, j, j + 1, p->exact_origin, IS_FLOAT32));
    if (p->form == FORM_MATRIX) {
        pack_matrix(p, m->factors + bmx_covariance_offset(m->covariance, p->d, j),
                    m->means + j * p->d, p->centred[j], packed);
    } else if (p->whitener) {
        pack_whitened(p, j, packed);
    } else if (p->form == FORM_BALL) {
        pack_axes(p, j, 0, packed);
    } else {
        pack_axes(p, j, 1, packed);
    }
    p->constants[j] = (real)(m->log_weights[j] + m->log_norms[j] - p->level);
}

/* The sums are taken about rounded centres, and say so. */
static void pack_centre(const plan *p, size_t j)
{
    double *centre = p->task->sums->centres + j * p->d;
    real *packed = p->centres + j * p->width;
    for (size_t a = 0; a < p->d; a++)
        centre[a] = packed[a] = (real)centre[a];
    for (size_t a = p->d; a < p->width; a++)
        packed[a] = 0;
}

static bool wants_only_labels(const plan *p)
{
    return !p->task->wants_likelihood && !p->task->outputs->log_density && !p->every_score;
}

static void pack_floors(const plan *p)
{
    const bmx_task *task = p->task;
    const double *given = task->pass->floors;
    const double shared = task->outputs->responsibilities ? 0
                          : wants_only_labels(p)          ? 1
                                                 : bmx_negligible(task->rows->dtype) / (double)p->k;
    const double log_shared = log(shared);
    for (size_t j = 0; j < p->k; j++) {
        p->floors[j] = (real)fmax(given ? given[j] : shared, task->pass->cut);
        /* A far row's u is tiny, but its squared distance makes up for that. */
        p->floors[j] = task->mixture->df ? BY_PRECISION(FLT_MIN, DBL_MIN) : p->floors[j];
        p->log_floors[j] = (real)(given ? log(given[j]) : log_shared);
    }
}

static void find_risky(plan *p)
{
    for (size_t j = 0; j < p->k; j++) {
        p->trusted[j] = (real)bmx_cpu_trusted_distance(p->task->mixture, j);
        if (p->trusted[j] < INFINITY)
            p->risky[p->n_risky++] = j;
    }
}

#endif
