/* Far rows in the float32 kernels: see bmx_far_distance(). */
#ifndef BMX_VECTOR_FAR_H
#define BMX_VECTOR_FAR_H

#include "backend/cpu/vector/refine.h"

/* A log density alone needs no more than float32's relative precision. */
static void find_far_limits(plan *p)
{
    const bmx_outputs *out = p->task->outputs;
    const bool compares = p->task->sums || out->labels || out->responsibilities ||
                          out->log_responsibilities || out->n_top;
    const bool averages = p->task->sums && !p->task->pass->hard;
    const double few = log(BMX_FEW_ROWS / (double)p->task->rows->n_rows);
    real highest = -INFINITY;
    p->least_far = (real)bmx_far_distance(p->d);
    for (size_t j = 0; IS_FLOAT32 && compares && p->k > 1 && j < p->k; j++) {
        p->has_few_rows[j] = averages && p->task->mixture->log_weights[j] < few;
        p->least_far = p->has_few_rows[j] ? BMX_FAR_FOR_FEW_ROWS : p->least_far;
        highest = p->constants[j] > highest ? p->constants[j] : highest;
    }
    p->far_score = highest - p->least_far / 2;
}

/* Component j is a rival if its score is above lowest_rival(best) + rival_gap(p, j). The first is
 * many times float32's error, and the second is where its responsibility ceases to matter. */
INLINE real lowest_rival(real best)
{
    return best - (real)fabs(best) / 1024 - 1;
}

INLINE real rival_gap(const plan *p, size_t j)
{
    return p->log_floors[j] > -INFINITY ? p->log_floors[j] : -20;
}

/* From a row's best squared distance, and its rivals, which include the best. */
INLINE bool needs_rescoring(const plan *p, real distance, real rivals, real with_few_rows)
{
    const bool lower_limit = with_few_rows > 0 && rivals <= BMX_FEW_RIVALS;
    return rivals > 1 && distance > (lower_limit ? p->least_far : bmx_far_distance(p->d));
}

#endif
