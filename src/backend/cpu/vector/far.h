/* Far rows, in the float32 kernels.
 *
 * A score's error grows with its squared distance, and responsibilities depend on differences of
 * scores. So if a row's best component is beyond FAR and has rivals, they are scored in float64. */
#ifndef BMX_VECTOR_FAR_H
#define BMX_VECTOR_FAR_H

#include "backend/cpu/vector/plan.h"

static const real FAR = 1000; /* a squared distance */

/* A log density alone needs no more than float32's relative precision. */
static real find_far_score(const plan *p)
{
    const bmx_outputs *out = p->task->outputs;
    const bool compares = p->task->sums || out->labels || out->responsibilities ||
                          out->log_responsibilities || out->n_top;
    real highest = -INFINITY;
    for (size_t j = 0; IS_FLOAT32 && compares && p->k > 1 && j < p->k; j++)
        highest = p->constants[j] > highest ? p->constants[j] : highest;
    return highest - FAR / 2;
}

/* Component j is a rival if its score is above lowest_rival(best) + rival_gap(p, j). The first
 * allows many times for float32's error; the second is where its responsibility ceases to matter.
 */
INLINE real lowest_rival(real best)
{
    return best - (real)fabs(best) / 1024 - 1;
}

INLINE real rival_gap(const plan *p, size_t j)
{
    return p->log_floors[j] > -INFINITY ? p->log_floors[j] : -20;
}

/* A row's squared distance from a component, in float64. */
static double refine_distance(const plan *p, const worker *w, size_t j, const real *row)
{
    const bmx_mixture *m = p->task->mixture;
    const size_t d = p->d;
    const double *factor = m->factors + bmx_covariance_offset(m->covariance, d, j);
    double *centred = w->exact.centred, sum = 0;
    for (size_t a = 0; a < d; a++)
        centred[a] = row[a] - m->means[j * d + a];
    if (!bmx_is_matrix(m->covariance)) {
        const bool shared = m->covariance == BMX_SPHERICAL;
        const double common = *factor;
#pragma omp simd reduction(+ : sum)
        for (size_t a = 0; a < d; a++) {
            const double z = centred[a] * (shared ? common : factor[a]);
            sum += z * z;
        }
        return sum;
    }
    /* The factor is zero above its diagonal, so rows go in fours of one length. */
    size_t a = 0;
    for (; a + 4 <= d; a += 4) {
        const double *f = factor + a * d;
        double z0 = 0, z1 = 0, z2 = 0, z3 = 0;
#pragma omp simd reduction(+ : z0, z1, z2, z3)
        for (size_t b = 0; b < a + 4; b++) {
            z0 += f[b] * centred[b];
            z1 += f[d + b] * centred[b];
            z2 += f[2 * d + b] * centred[b];
            z3 += f[3 * d + b] * centred[b];
        }
        sum += (z0 * z0 + z1 * z1) + (z2 * z2 + z3 * z3);
    }
    for (; a < d; a++) {
        double z = 0;
        for (size_t b = 0; b <= a; b++)
            z += factor[a * d + b] * centred[b];
        sum += z * z;
    }
    return sum;
}

#endif
