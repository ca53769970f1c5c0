/* Sums straight from a tile, each lane keeping its own. Best when there are few columns. */
#ifndef BMX_VECTOR_SUM_LANES_H
#define BMX_VECTOR_SUM_LANES_H

#include "backend/cpu/vector/plan.h"

enum { MAX_LANE_COLUMNS = 8 };

/* A component's moments, in order: the count, then for each column its first moment and its row of
 * second moments. */
static size_t count_moments(size_t d, bool matrix)
{
    return 1 + d + (matrix ? d * (d + 1) / 2 : d);
}

INLINE void add_products(real *moment, const vec *a, const vec *b)
{
    const vec even = v_fma(a[2], b[2], v_fma(a[0], b[0], v_load(moment)));
    v_store(moment, even + v_fma(a[3], b[3], a[1] * b[1]));
}

INLINE void add_values(real *moment, const vec *a)
{
    v_store(moment, v_load(moment) + ((a[0] + a[1]) + (a[2] + a[3])));
}

_Static_assert(TILE_VECTORS == 4, "the two functions above");

INLINE void add_tile_in(const plan *p, const worker *w, size_t n_active, const vec *factors,
                        size_t d, bool matrix)
{
    for (size_t i = 0; i < n_active; i++) {
        const size_t j = w->active[i];
        const real *centre = p->centres + j * p->width;
        real *moment = w->partials + j * p->n_moments * LANES;
        vec resps[TILE_VECTORS], weighted[TILE_VECTORS], e[MAX_LANE_COLUMNS][TILE_VECTORS];
        EACH_VECTOR (v)
            resps[v] = v_load(w->responsibilities + j * TILE + v * LANES) * factors[v];
        add_values(moment, resps);
        for (size_t a = 0; a < d; a++) {
            vec *own = e[matrix ? a : 0];
            EACH_VECTOR (v) {
                own[v] = v_load(w->raw + a * TILE + v * LANES) - centre[a];
                weighted[v] = resps[v] * own[v];
            }
            add_values(moment += LANES, weighted);
            for (size_t b = 0; b <= (matrix ? a : 0); b++)
                add_products(moment += LANES, weighted, e[b]);
        }
    }
}

/* The weights are worker.responsibilities of the active components, times the rows' factors. */
static void add_tile(const plan *p, const worker *w, size_t n_active, const vec *factors)
{
    if (p->d == 1)
        add_tile_in(p, w, n_active, factors, 1, false);
    else if (!bmx_is_matrix(p->task->sums->covariance))
        add_tile_in(p, w, n_active, factors, p->d, false);
    else if (p->d == 2)
        add_tile_in(p, w, n_active, factors, 2, true);
    else if (p->d == 3)
        add_tile_in(p, w, n_active, factors, 3, true);
    else
        add_tile_in(p, w, n_active, factors, p->d, true);
}

static void deposit_lanes(const plan *p, const worker *w, size_t chunk)
{
    const bmx_sums *sums = p->task->sums;
    const size_t d = p->d;
    const bool matrix = bmx_is_matrix(sums->covariance);
    for (size_t i = 0; i < p->k * p->n_moments; i++)
        w->partials[i] = v_sum(v_load(w->partials + i * LANES));
    const real *moment = w->partials;
    bmx_await_turn(p->task, 0, chunk);
    for (size_t j = 0; j < p->k; j++) {
        double *second = bmx_second(sums, j);
        sums->counts[j] += *moment++;
        for (size_t a = 0; a < d; a++) {
            sums->first[j * d + a] += *moment++;
            for (size_t b = 0; b <= (matrix ? a : 0); b++)
                second[matrix ? a * d + b : a] += *moment++;
        }
    }
    bmx_end_turn(p->task, 0, chunk);
}

#endif
