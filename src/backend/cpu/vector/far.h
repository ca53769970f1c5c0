/* Far rows in the float32 kernels: see bmx_far_distance(). */
#ifndef BMX_VECTOR_FAR_H
#define BMX_VECTOR_FAR_H

#include "backend/cpu/vector/refine.h"

/* A log density alone needs no more than float32's relative precision. */
INLINE bool compares_scores(const bmx_task *task)
{
    const bmx_outputs *out = task->outputs;
    return task->sums || out->labels || out->responsibilities || out->log_responsibilities ||
           out->n_top;
}

static void find_far_limits(plan *p)
{
    p->least_far = (real)bmx_far_distance(p->d);
    p->far_score = -INFINITY;
    if (!IS_FLOAT32 || p->k == 1 || !compares_scores(p->task))
        return;
    const bool averages = p->task->sums && !p->task->pass->hard;
    const double few = log(BMX_FEW_ROWS / (double)rows_to_plan_for(p));
    real highest = -INFINITY;
    for (size_t j = 0; j < p->k; j++) {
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
    const bool lower_limit =
        with_few_rows > 0 && rivals <= (real)bmx_few_rivals(rows_to_plan_for(p), p->k);
    return rivals > 1 && distance > (lower_limit ? p->least_far : bmx_far_distance(p->d));
}

/* Whether the level cancels so much of this best score that the score's error would pass the log
 * density's tolerance. The reference does such a row. */
INLINE bool level_cancels(const plan *p, real best)
{
    return IS_FLOAT32 && -best > 2500 + 10 * fabs((double)p->level + best);
}

#endif
