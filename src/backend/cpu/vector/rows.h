/* Finishing rows, whichever way they were scored. */
#ifndef BMX_VECTOR_ROWS_H
#define BMX_VECTOR_ROWS_H

#include "backend/cpu/vector/tile.h"

/* Hands one of the chunk's rows to the reference, which writes its outputs. It may be `scored` in
 * worker.exact already. Its responsibilities are then exact_resp(). */
static void rescue_row(const plan *p, worker *w, size_t row, bool scored)
{
    (scored ? bmx_reference_finish : bmx_reference_row)(p->task, w->begin + row, &w->exact);
    const double weight = bmx_row_weight(p->task->rows, w->begin + row);
    if (weight > 0)
        w->likelihood += weight * (w->exact.best + w->exact.log_sum);
}

static real exact_resp(const plan *p, const worker *w, size_t j)
{
    const double resp =
        p->task->pass->hard ? j == w->exact.label : exp(w->exact.gaps[j] - w->exact.log_sum);
    return resp >= p->floors[j] ? (real)resp : 0;
}

/* A component this far behind a row's best moves no result by more than is allowed. */
static const real RISKY_GAP = 10;

/* Writes the log densities of `count` rows from the chunk's row `at`, a multiple of TILE, and adds
 * them to the likelihood. `totals` are the densities over the best joint densities. */
static void finish_densities(const plan *p, worker *w, size_t at, size_t count, const real *best,
                             const real *totals)
{
    if (!p->task->wants_likelihood && !p->task->outputs->log_density)
        return;
    real densities[TILE];
    EACH_VECTOR (v)
        v_store(densities + v * LANES,
                v_load(best + v * LANES) + v_log(v_load(totals + v * LANES)) + p->level);
    if (p->task->outputs->log_density)
        write_output(p, p->task->outputs->log_density, w->begin + at, densities, count);
    const double *weights = p->task->rows->weights;
    double sum = 0;
    if (weights) {
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < count; i++)
            sum += weights[w->begin + at + i] * densities[i];
    } else {
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < count; i++)
            sum += densities[i];
    }
    w->likelihood += sum;
}

#endif
