/* From a tile's distances to its outputs and responsibilities, in float64. Each lane holds a row.
 * Define VECTORS, the vectors across a tile, before including this. */
#ifndef BMX_LATENT_FINISH_H
#define BMX_LATENT_FINISH_H

#include "backend/cpu/reference.h"
#include "backend/cpu/simd/exp_log.h"

enum { TILE = VECTORS * LANES };

#define EACH_VECTOR(v)                                                                             \
    UNROLL                                                                                         \
    for (size_t v = 0; (v) < VECTORS; (v)++)

typedef struct {
    size_t first, n; /* of the task's rows; lanes past those repeat the last one */
    /* To be filled: [k][TILE] squared distances and log normalisers, and [TILE] the noise's log
     * joint densities. */
    double *distances, *log_norms, *noise;
    double *resps; /* [k][TILE] then times the rows' weights, and 0 below their floors */
    double *row_norms;
    bmx_row_result exact;
} scored_tile;

static void place_tile(scored_tile *t, size_t k, size_t d, bmx_arena *arena)
{
    t->distances = bmx_take(arena, k * TILE, sizeof(double));
    t->log_norms = bmx_take(arena, k * TILE, sizeof(double));
    t->resps = bmx_take(arena, k * TILE, sizeof(double));
    t->noise = bmx_take(arena, TILE, sizeof(double));
    t->row_norms = bmx_take(arena, k, sizeof(double));
    bmx_place_row_result(&t->exact, arena, k, d);
}

/* The outputs that rank every component are left to the reference. */
static void write_by_reference(const bmx_task *task, scored_tile *t, size_t i)
{
    bmx_mixture own = *task->mixture;
    own.log_norms = t->row_norms;
    own.log_noise = t->noise[i];
    for (size_t j = 0; j < own.k; j++) {
        t->row_norms[j] = t->log_norms[j * TILE + i];
        t->exact.distances[j] = t->distances[j * TILE + i];
    }
    const bmx_task row = {.rows = task->rows, .mixture = &own, .outputs = task->outputs};
    bmx_reference_finish(&row, t->first + i, &t->exact);
}

static void write_row(const bmx_task *task, scored_tile *t, size_t i, double density, double label)
{
    const bmx_outputs *out = task->outputs;
    const size_t k = task->mixture->k, row = t->first + i;
    if (out->log_responsibilities || out->mahalanobis || out->n_top) {
        write_by_reference(task, t, i);
        return;
    }
    if (out->log_density)
        bmx_set_element(out->log_density, task->rows->dtype, row, density);
    if (out->labels)
        out->labels[row] = (int64_t)label;
    for (size_t j = 0; out->responsibilities && j < k; j++)
        bmx_set_element(out->responsibilities, task->rows->dtype, row * k + j,
                        t->resps[j * TILE + i]);
}

/* Sets the responsibilities of the rows in the vector from `at`, and returns their log densities. A
 * distance that overflowed counts as the largest number. */
static vec normalise(const bmx_mixture *m, const scored_tile *t, size_t at, vec *labels)
{
    const vec noise = v_load(t->noise + at);
    vec best = v_set(-INFINITY);
    *labels = v_set(0);
    for (size_t j = 0, i = at; j < m->k; j++, i += TILE) {
        const vec found = v_load(t->distances + i);
        const vec distance = v_select(found < DBL_MAX, v_max(found, v_set(0)), v_set(DBL_MAX));
        const vec score =
            v_fma(distance, v_set(-0.5), v_load(t->log_norms + i) + m->log_weights[j]);
        v_store(t->distances + i, distance);
        v_store(t->resps + i, score);
        *labels = v_select(score > best, v_set((double)j), *labels);
        best = v_max(score, best);
    }
    *labels = v_select(noise > best, v_set(-1), *labels);
    best = v_max(noise, best);
    vec total = v_exp(noise - best);
    for (size_t i = at; i < m->k * TILE; i += TILE) {
        const vec resp = v_exp(v_load(t->resps + i) - best);
        v_store(t->resps + i, resp);
        total += resp;
    }
    const vec inverse = 1 / total;
    for (size_t i = at; i < m->k * TILE; i += TILE)
        v_store(t->resps + i, v_load(t->resps + i) * inverse);
    return best + v_log(total);
}

/* Returns the tile's log-likelihood. */
static double finish_tile(const bmx_task *task, scored_tile *t)
{
    const bmx_mixture *m = task->mixture;
    double likelihood = 0;
    for (size_t at = 0; at < TILE; at += LANES) {
        vec labels, weights = {0};
        const vec densities = normalise(m, t, at, &labels);
        for (size_t lane = 0; lane < LANES && at + lane < t->n; lane++) {
            weights[lane] = bmx_row_weight(task->rows, t->first + at + lane);
            likelihood += weights[lane] > 0 ? weights[lane] * densities[lane] : 0;
            if (!task->sums)
                write_row(task, t, at + lane, densities[lane], labels[lane]);
        }
        for (size_t j = 0; task->sums && j < m->k; j++) {
            const vec resp = v_load(t->resps + j * TILE + at);
            v_store(t->resps + j * TILE + at,
                    v_select(resp >= task->pass->floors[j], resp * weights, v_set(0)));
        }
    }
    return likelihood;
}

#endif
