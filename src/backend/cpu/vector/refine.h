/* Finding some squared distances again in float64, in the float32 kernels. */
#ifndef BMX_VECTOR_REFINE_H
#define BMX_VECTOR_REFINE_H

#include "backend/cpu/vector/plan.h"

enum {
    DOUBLE_LANES = sizeof(dvec) / sizeof(double),
    FACTOR_BLOCK = 4, /* rows of a factor that are multiplied at once */
    REFINE_BLOCK = 3, /* by so many rows of the data */
};

INLINE dvec d_load(const double *from)
{
    typedef dvec unaligned __attribute__((aligned(sizeof(double))));
    return *(const unaligned *)from;
}

/* Adds the squares of FACTOR_BLOCK whitened columns from `top`, for `count` rows. The factor is
 * zero above its diagonal, so its rows are all taken to the end of the same vector. */
INLINE void add_whitened(const double *factor, const double *centred, size_t d, size_t top,
                         size_t count, double *sums)
{
    dvec z[REFINE_BLOCK][FACTOR_BLOCK] = {0};
    for (size_t b = 0; b < top + FACTOR_BLOCK; b += DOUBLE_LANES) {
        UNROLL
        for (size_t r = 0; r < FACTOR_BLOCK; r++) {
            const dvec f = d_load(factor + (top + r) * d + b);
            UNROLL
            for (size_t i = 0; i < count; i++)
                z[i][r] = d_fma(f, d_load(centred + i * d + b), z[i][r]);
        }
    }
    UNROLL
    for (size_t i = 0; i < count; i++) {
        UNROLL
        for (size_t r = 0; r < FACTOR_BLOCK; r++) {
            double whitened = z[i][r][0];
            UNROLL
            for (size_t lane = 1; lane < DOUBLE_LANES; lane++)
                whitened += z[i][r][lane];
            sums[i] += whitened * whitened;
        }
    }
}

/* The squared lengths of [count][d] `centred` rows, once whitened. They share one reading of the
 * factor, which may be too large for the nearer caches. */
static void whiten_exactly(const double *factor, const double *centred, size_t d, size_t count,
                           double *sums)
{
    memset(sums, 0, count * sizeof *sums);
    size_t a = 0;
    for (; bmx_round_up(a + FACTOR_BLOCK, DOUBLE_LANES) <= d; a += FACTOR_BLOCK) {
        size_t i = 0;
        for (; i + REFINE_BLOCK <= count; i += REFINE_BLOCK)
            add_whitened(factor, centred + i * d, d, a, REFINE_BLOCK, sums + i);
        for (; i < count; i++)
            add_whitened(factor, centred + i * d, d, a, 1, sums + i);
    }
    for (; a < d; a++) {
        for (size_t i = 0; i < count; i++) {
            double z = 0;
            for (size_t b = 0; b <= a; b++)
                z += factor[a * d + b] * centred[i * d + b];
            sums[i] += z * z;
        }
    }
}

INLINE void centre_exactly(const plan *p, size_t j, const real *row, double *centred)
{
    const double *mean = p->task->mixture->means + j * p->d;
    for (size_t a = 0; a < p->d; a++)
        centred[a] = row[a] - mean[a];
}

/* `step` is 1, or 0 for a factor that all the columns share. Several sums keep the adders busy. */
INLINE double refine_axes(const real *row, const double *mean, const double *factor, size_t step,
                          size_t d)
{
    enum { WAYS = 16 };
    double sums[WAYS] = {0}, sum = 0;
    size_t a = 0;
    for (; a + WAYS <= d; a += WAYS) {
#pragma omp simd
        for (size_t i = 0; i < WAYS; i++) {
            const double z = (row[a + i] - mean[a + i]) * factor[(a + i) * step];
            sums[i] += z * z;
        }
    }
    for (size_t i = 0; i < WAYS; i++) {
        const double z = a + i < d ? (row[a + i] - mean[a + i]) * factor[(a + i) * step] : 0;
        sum += sums[i] + z * z;
    }
    return sum;
}

/* One row's distance from any component. */
static double refine_distance(const plan *p, const worker *w, size_t j, const real *row)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t d = p->d;
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    if (m->covariance == BMX_DIAG)
        return refine_axes(row, m->means + j * d, factor, 1, d);
    if (m->covariance == BMX_SPHERICAL)
        return refine_axes(row, m->means + j * d, factor, 0, d);
    double whitened;
    centre_exactly(p, j, row, w->exact.centred);
    whiten_exactly(factor, w->exact.centred, d, 1, &whitened);
    return whitened;
}

/* Rows that wait in worker.refined for their distances from one risky component. Each one's place
 * gets offset + scale * distance. */
typedef struct {
    size_t j, count;
    real offset, scale;
    real **places; /* [REFINED_ROWS] */
} refinement;

static void finish_refining(const plan *p, const worker *w, refinement *r)
{
    const bmx_mixture *m = p->task->mixture;
    double distances[REFINED_ROWS];
    whiten_exactly(m->factors + bmx_covariance_offset(m->covariance, p->d, r->j), w->refined, p->d,
                   r->count, distances);
    for (size_t i = 0; i < r->count; i++)
        *r->places[i] = r->offset + r->scale * (real)distances[i];
    r->count = 0;
}

static void refine_later(const plan *p, const worker *w, refinement *r, const real *row,
                         real *place)
{
    centre_exactly(p, r->j, row, w->refined + r->count * p->d);
    r->places[r->count++] = place;
    if (r->count == REFINED_ROWS)
        finish_refining(p, w, r);
}

#endif
