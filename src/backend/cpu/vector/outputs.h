/* The outputs that need every component's score. */
#ifndef BMX_VECTOR_OUTPUTS_H
#define BMX_VECTOR_OUTPUTS_H

#include "backend/cpu/vector/tile.h"

INLINE vec log_joint(const plan *p, const worker *w, size_t j, size_t v)
{
    return v_fma(v_load(w->distances + j * TILE + v * LANES), v_set((real)-0.5),
                 v_set(p->constants[j]));
}

/* Writes worker.responsibilities as rows of an [n][k] output. */
static void write_matrix(const plan *p, const worker *w, size_t at, size_t n, void *output)
{
    tile_to_rows(w->responsibilities, p->k, p->k, w->staging);
    write_output(p, output, (w->begin + at) * p->k, w->staging, n * p->k);
}

/* Keeps each row's best components sorted; few components beat the last of them. */
static void write_top(const plan *p, const worker *w, size_t at, size_t n)
{
    const bmx_outputs *out = p->task->outputs;
    const size_t top = out->n_top;
    real last[TILE] = {0};
    for (size_t j = 0; j < p->k; j++) {
        for (size_t v = 0; v < TILE_VECTORS; v++) {
            const vec scores = log_joint(p, w, j, v);
            unsigned bits = j < top ? ~0u : ~v_not_below(v_load(last + v * LANES), scores);
            for (bits &= (1u << LANES) - 1; bits; bits &= bits - 1) {
                const size_t lane = (size_t)__builtin_ctz(bits), i = v * LANES + lane;
                real *values = w->staging + i * top;
                uint32_t *ranked = w->ranked + i * top;
                size_t place = bmx_min(j, top - 1);
                for (; place > 0 && values[place - 1] < scores[lane]; place--) {
                    values[place] = values[place - 1];
                    ranked[place] = ranked[place - 1];
                }
                values[place] = scores[lane];
                ranked[place] = (uint32_t)j;
                last[i] = values[bmx_min(j, top - 1)];
            }
        }
    }
    for (size_t i = 0; i < n * top; i++)
        w->staging[i] += p->level;
    if (out->top_log_joint)
        write_output(p, out->top_log_joint, (w->begin + at) * top, w->staging, n * top);
    for (size_t i = 0; out->top_components && i < n * top; i++)
        out->top_components[(w->begin + at) * top + i] = w->ranked[i];
}

/* For a tile of n rows from the chunk's row `at`. worker.responsibilities arrives as
 * exp(score - best), if they are wanted, and is overwritten. */
static void write_scores(const plan *p, const worker *w, size_t at, size_t n, const real *best,
                         const real *totals)
{
    const bmx_outputs *out = p->task->outputs;
    vec factors[TILE_VECTORS];
    if (out->responsibilities) {
        EACH_VECTOR (v)
            factors[v] = 1 / v_load(totals + v * LANES);
        for (real *resps = w->responsibilities; resps < w->responsibilities + p->k * TILE;
             resps += TILE)
            EACH_VECTOR (v)
                v_store(resps + v * LANES, v_load(resps + v * LANES) * factors[v]);
        write_matrix(p, w, at, n, out->responsibilities);
    }
    if (out->log_responsibilities) {
        EACH_VECTOR (v)
            factors[v] = v_log(v_load(totals + v * LANES));
        for (size_t j = 0; j < p->k; j++)
            EACH_VECTOR (v)
                v_store(w->responsibilities + j * TILE + v * LANES,
                        (log_joint(p, w, j, v) - v_load(best + v * LANES)) - factors[v]);
        write_matrix(p, w, at, n, out->log_responsibilities);
    }
    if (p->task->log_joint) {
        for (size_t j = 0; j < p->k; j++)
            EACH_VECTOR (v)
                v_store(w->responsibilities + j * TILE + v * LANES,
                        log_joint(p, w, j, v) + p->level);
        write_matrix(p, w, at, n, p->task->log_joint);
    }
    if (out->mahalanobis) {
        const real *squares = p->task->mixture->df ? beside_distances(p, w) : w->distances;
        for (size_t i = 0; i < p->k * TILE; i += LANES)
            v_store(w->responsibilities + i, v_sqrt(v_load(squares + i)));
        write_matrix(p, w, at, n, out->mahalanobis);
    }
    if (out->n_top)
        write_top(p, w, at, n);
}

#endif
