/* Far rows, in the float32 kernels.
 *
 * A score's error grows with its squared distance, and responsibilities depend on differences of
 * scores. So if a row's best component is beyond FAR and has rivals, they are scored in float64. */
#ifndef BMX_VECTOR_FAR_H
#define BMX_VECTOR_FAR_H

#include "backend/cpu/vector/refine.h"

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

#endif
