/* Student's t on the dense route. A tile's squared distances become bmx_student_distance(), and
 * the rest then goes as for Gaussians, until the responsibilities are scaled by u for the sums. */
#ifndef BMX_VECTOR_STUDENT_H
#define BMX_VECTOR_STUDENT_H

#include "backend/cpu/vector/plan.h"

/* log(1 + x) is log y plus (x - (y - 1)) / y, for y the rounded sum. An overflow gives NaN. */
static void bend_distances(const plan *p, const worker *w)
{
    const bool keeps = p->task->outputs->mahalanobis;
    real *distances = w->distances, *beside = beside_distances(p, w);
    for (size_t j = 0; j < p->k; j++, distances += TILE, beside += TILE) {
        const double df = p->task->mixture->df[j];
        const real inverse = (real)(1 / df), power = (real)(df + (double)p->d);
        const real most = (real)(1 + (double)p->d / df);
        EACH_VECTOR (v) {
            const vec q = v_load(distances + v * LANES), x = q * inverse, y = 1 + x;
            const vec reciprocal = 1 / y;
            v_store(distances + v * LANES, power * v_fma(x - (y - 1), reciprocal, v_log(y)));
            v_store(beside + v * LANES, keeps ? q : most * reciprocal);
        }
    }
}

/* The same for the tile's row i, from worker.exact. A u that float32 would lose makes the sums
 * overflow instead, so that the pass is made again in float64. */
static void bend_exact_row(const plan *p, const worker *w, size_t i)
{
    for (size_t j = 0; j < p->k; j++) {
        const long double q = w->exact.distances[j];
        w->distances[j * TILE + i] = (real)bmx_student_distance(p->task->mixture, j, q);
        const double u = bmx_student_weight(p->task->mixture, j, q);
        beside_distances(p, w)[j * TILE + i] = IS_FLOAT32 && u < 1e-30 ? INFINITY : (real)u;
    }
}

/* Adds the tile to the latent sums, and scales the responsibilities by u. */
static void weigh_tails(const plan *p, const worker *w, size_t n_active, const vec *factors)
{
    const real *scales = beside_distances(p, w);
    for (size_t i = 0; i < n_active; i++) {
        const size_t j = w->active[i];
        vec *sums = w->latent + j * BMX_STUDENT_SUMS, count = {0}, distance = {0};
        EACH_VECTOR (v) {
            const size_t at = j * TILE + v * LANES;
            const vec resp = v_load(w->responsibilities + at), weighted = resp * factors[v];
            count += weighted;
            distance = v_fma(weighted, v_load(w->distances + at), distance);
            v_store(w->responsibilities + at, resp * v_load(scales + at));
        }
        sums[BMX_STUDENT_COUNT] += count;
        sums[BMX_STUDENT_DISTANCE] += distance;
    }
}

/* These have the last turn. */
static void deposit_tails(const plan *p, const worker *w, size_t chunk)
{
    bmx_await_turn(p->task, p->task->n_turns - 1, chunk);
    for (size_t i = 0; i < p->k * BMX_STUDENT_SUMS; i++)
        p->task->sums->latent[i] += v_sum(w->latent[i]);
    bmx_end_turn(p->task, p->task->n_turns - 1, chunk);
}

#endif
