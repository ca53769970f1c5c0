/* The dense route: every component is scored, and the tile is finished while it is in cache. */
#ifndef BMX_VECTOR_DENSE_H
#define BMX_VECTOR_DENSE_H

#include "backend/cpu/vector/far.h"
#include "backend/cpu/vector/lists.h"
#include "backend/cpu/vector/outputs.h"
#include "backend/cpu/vector/rows.h"
#include "backend/cpu/vector/score.h"
#include "backend/cpu/vector/score_rows.h"
#include "backend/cpu/vector/student.h"
#include "backend/cpu/vector/sum_lanes.h"

typedef struct {
    size_t at, n; /* rows of the chunk */
    real best[TILE], labels[TILE], totals[TILE];
    uint64_t doubtful; /* a bit for each row that the reference must do */
    uint64_t far;      /* those of them that have only their rivals scored again */
    real lowest[TILE]; /* for such a row, as lowest_rival() */
    size_t n_active;
} tile_state;

/* Also marks rows with a distance that overflowed. */
INLINE void find_best(const plan *p, const worker *w, bool with_labels, tile_state *t)
{
    vec best[TILE_VECTORS], labels[TILE_VECTORS] = {0}, probe[TILE_VECTORS] = {0};
    EACH_VECTOR (v)
        best[v] = v_set(-INFINITY);
    for (size_t j = 0; j < p->k; j++) {
        EACH_VECTOR (v) {
            const vec score = log_joint(p, w, j, v);
            probe[v] += v_load(w->distances + j * TILE + v * LANES);
            if (with_labels)
                labels[v] = v_select(score > best[v], v_set((real)(int32_t)j), labels[v]);
            best[v] = v_max(score, best[v]);
        }
    }
    EACH_VECTOR (v) {
        v_store(t->best + v * LANES, best[v]);
        v_store(t->labels + v * LANES, labels[v]);
        t->doubtful |= (uint64_t)v_not_below(probe[v], v_set(INFINITY)) << v * LANES;
    }
}

/* Finds again the distances that are too long to trust and short enough to matter. Says whether
 * there were any. */
static bool refine_tiles(const plan *p, const worker *w, const tile_state *tiles, size_t n_tiles)
{
    const bmx_outputs *out = p->task->outputs;
    const bool shows_all =
        out->log_responsibilities || out->mahalanobis || out->n_top > 1 || p->task->wants_log_joint;
    bool refined = false;
    for (size_t r = 0; r < p->n_risky; r++) {
        const size_t j = p->risky[r];
        const real gap =
            shows_all && bmx_cpu_blurs_any_distance(p->task->mixture, j) ? INFINITY : RISKY_GAP;
        real *distances = w->distances + j * TILE, *places[REFINED_ROWS];
        refinement waiting = {j, 0, 0, 1, places};
        for (const tile_state *t = tiles; t < tiles + n_tiles; t++, distances += p->k * TILE) {
            uint64_t bits = 0;
            EACH_VECTOR (v) {
                const vec distance = v_load(distances + v * LANES);
                const vec rival =
                    p->constants[j] - distance / 2 - v_load(t->best + v * LANES) + gap;
                bits |= (uint64_t)v_not_below(v_min(distance - p->trusted[j], rival), v_set(0))
                        << v * LANES;
            }
            for (bits &= ~t->doubtful; bits; bits &= bits - 1) {
                const size_t i = (size_t)__builtin_ctzll(bits);
                refine_later(p, w, &waiting, staged_rows(p, w, t->at) + i * p->width,
                             distances + i);
                refined = true;
            }
        }
        if (waiting.count)
            finish_refining(p, w, &waiting);
    }
    return refined;
}

static void find_far_rows(const plan *p, const worker *w, bool has_labels, tile_state *t)
{
    uint64_t bits = 0;
    EACH_VECTOR (v)
        bits |= (uint64_t)v_not_below(v_set(p->far_score), v_load(t->best + v * LANES))
                << v * LANES;
    if (!(bits &= ~t->doubtful))
        return;
    if (!has_labels)
        find_best(p, w, true, t);
    /* Logs and ranks show unlikely components too, so a very far row has them all as rivals. */
    const bool shows_all = p->task->outputs->log_responsibilities || p->task->outputs->n_top > 1;
    real distances[TILE];
    bool any = false;
    for (size_t i = 0; i < TILE; i++) {
        distances[i] = bits >> i & 1 ? w->distances[(size_t)t->labels[i] * TILE + i] : 0;
        t->lowest[i] =
            shows_all && distances[i] > (real)(4 * p->d) ? -INFINITY : lowest_rival(t->best[i]);
        any |= distances[i] > p->least_far;
    }
    if (!any)
        return;
    vec rivals[TILE_VECTORS] = {0}, with_few_rows[TILE_VECTORS] = {0};
    for (size_t j = 0; j < p->k; j++) {
        EACH_VECTOR (v) {
            const vec lowest = v_load(t->lowest + v * LANES) + rival_gap(p, j);
            const vec rival = v_select(log_joint(p, w, j, v) >= lowest, v_set(1), v_set(0));
            rivals[v] += rival;
            with_few_rows[v] += rival * (real)p->has_few_rows[j];
        }
    }
    for (size_t i = 0; i < TILE; i++)
        t->far |= (uint64_t)needs_rescoring(p, distances[i], rivals[i / LANES][i % LANES],
                                            with_few_rows[i / LANES][i % LANES])
                  << i;
    t->doubtful |= t->far;
}

/* Fills worker.exact's distances for the tile's far row i. */
static void rescore_rivals(const plan *p, const worker *w, const tile_state *t, const real *row,
                           size_t i)
{
    for (size_t j = 0; j < p->k; j++) {
        const real distance = w->distances[j * TILE + i];
        const bool rival = p->constants[j] - distance / 2 >= t->lowest[i] + rival_gap(p, j);
        w->exact.distances[j] = rival ? refine_distance(p, w, j, row) : distance;
    }
}

/* Finds exp(score - best) for the components that reach their floor on some row. */
static void exponentiate(const plan *p, const worker *w, tile_state *t)
{
    size_t n_active = 0;
    for (size_t j = 0; j < p->k; j++) {
        vec nearest = v_set(-INFINITY);
        EACH_VECTOR (v)
            nearest = v_max(nearest, log_joint(p, w, j, v) - v_load(t->best + v * LANES));
        w->active[n_active] = (uint32_t)j;
        n_active += t->doubtful || v_not_below(nearest, v_set(p->log_floors[j]));
    }
    vec totals[TILE_VECTORS] = {0};
    for (size_t i = 0; i < n_active; i++) {
        const size_t j = w->active[i];
        EACH_VECTOR (v) {
            const vec gap = log_joint(p, w, j, v) - v_load(t->best + v * LANES);
            /* Dropping those below the floor keeps later products out of the subnormal range. */
            const vec resp = v_select(gap >= p->log_floors[j], v_exp(gap), v_set(0));
            v_store(w->responsibilities + j * TILE + v * LANES, resp);
            totals[v] += resp;
        }
    }
    EACH_VECTOR (v)
        v_store(t->totals + v * LANES, totals[v]);
    t->n_active = n_active;
}

/* Lets the noise in as one more component, which may become a row's best. */
static void join_noise(const plan *p, const worker *w, tile_state *t)
{
    EACH_VECTOR (v) {
        const vec own = v_load(t->best + v * LANES), best = v_max(own, v_set(p->noise));
        const vec scale = v_exp(own - best);
        v_store(t->labels + v * LANES,
                v_select(own < best, v_set(-1), v_load(t->labels + v * LANES)));
        v_store(t->best + v * LANES, best);
        v_store(t->totals + v * LANES,
                v_fma(v_load(t->totals + v * LANES), scale, v_exp(p->noise - best)));
        for (size_t i = 0; i < t->n_active; i++) {
            const size_t j = w->active[i];
            real *resps = w->responsibilities + j * TILE + v * LANES;
            v_store(resps,
                    v_load(resps) * v_select(own - best >= p->log_floors[j], scale, v_set(0)));
        }
    }
}

static void list_responsibilities(const plan *p, const worker *w, const tile_state *t,
                                  const vec *factors)
{
    vec least[TILE_VECTORS];
    EACH_VECTOR (v)
        least[v] = v_load(t->totals + v * LANES) / v_select(factors[v] > 0, v_set(1), v_set(0));
    for (size_t i = 0; i < t->n_active; i++) {
        const size_t j = w->active[i], at = t->at;
        const real *resps = w->responsibilities + j * TILE, floor = p->floors[j];
        uint16_t *rows = list_rows(p, w, j);
        real *values = list_values(p, w, j);
        size_t size = w->list_sizes[j];
        EACH_VECTOR (v) {
            const vec resp = v_load(resps + v * LANES);
            const unsigned bits = v_not_below(resp, least[v] * floor);
            v_store(values + size, v_compress(resp * factors[v], bits));
            size += write_places(rows + size, at + v * LANES, bits, LANES);
        }
        w->list_sizes[j] = (uint32_t)size;
    }
}

/* Few components each pick their rows out of the vectors. Otherwise rows are dealt one by one. */
static void list_tile_by_label(const plan *p, const worker *w, const tile_state *t)
{
    if (2 * p->k > LANES) {
        for (size_t i = 0; i < t->n; i++)
            list_add(p, w, (size_t)(int32_t)t->labels[i], t->at + i, w->weights[t->at + i]);
        return;
    }
    const size_t at = t->at;
    const uint64_t present = ~0ULL >> (64 - t->n);
    for (size_t j = 0; j < p->k; j++) {
        const vec own = v_set((real)(int32_t)j);
        uint16_t *rows = list_rows(p, w, j);
        real *values = list_values(p, w, j);
        size_t size = w->list_sizes[j];
        EACH_VECTOR (v) {
            const vec labels = v_load(t->labels + v * LANES);
            const unsigned bits = v_not_below(labels, own) & v_not_below(own, labels) &
                                  (unsigned)(present >> v * LANES);
            v_store(values + size, v_compress(v_load(w->weights + at + v * LANES), bits));
            size += write_places(rows + size, at + v * LANES, bits, LANES);
        }
        w->list_sizes[j] = (uint32_t)size;
    }
}

static void sum_tile(const plan *p, const worker *w, const tile_state *t)
{
    if (p->task->pass->hard) {
        list_tile_by_label(p, w, t);
        return;
    }
    vec factors[TILE_VECTORS];
    EACH_VECTOR (v)
        factors[v] = v_load(w->weights + t->at + v * LANES) / v_load(t->totals + v * LANES);
    if (p->task->mixture->df)
        weigh_tails(p, w, t->n_active, factors);
    if (p->sums_in_lanes)
        add_tile(p, w, t->n_active, factors);
    else
        list_responsibilities(p, w, t, factors);
}

static void write_tile(const plan *p, worker *w, tile_state *t)
{
    const bmx_outputs *out = p->task->outputs;
    for (uint64_t bits = t->doubtful; bits; bits &= bits - 1) { /* these add 0 to the likelihood */
        t->best[__builtin_ctzll(bits)] = -p->level;
        t->totals[__builtin_ctzll(bits)] = 1;
    }
    finish_densities(p, w, t->at, t->n, t->best, t->totals);
    for (size_t i = 0; out->labels && i < t->n; i++)
        out->labels[w->begin + t->at + i] = (int32_t)t->labels[i];
    if (p->every_score)
        write_scores(p, w, t->at, t->n, t->best, t->totals);
}

static void rescue_doubtful(const plan *p, worker *w, tile_state *t)
{
    const row_span rows = t->far ? find_rows(p, w, t->at) : (row_span){0};
    for (uint64_t bits = t->doubtful; bits; bits &= bits - 1) {
        const size_t i = (size_t)__builtin_ctzll(bits);
        const bool student = p->task->mixture->df, by_rivals = t->far >> i & 1 && !student;
        if (i >= t->n && !student)
            break;
        if (by_rivals)
            rescore_rivals(p, w, t, row_at(rows, i), i);
        if (i < t->n) /* the rest repeat the last row, with no weight */
            rescue_row(p, w, t->at + i, by_rivals);
        if (student)
            bend_exact_row(p, w, i);
        t->labels[i] = (real)w->exact.label;
        for (size_t j = 0; j < p->k; j++)
            w->responsibilities[j * TILE + i] = exact_resp(p, w, j);
    }
}

static bool needs_labels(const plan *p)
{
    return p->task->outputs->labels || p->task->pass->hard;
}

static void begin_tile(const plan *p, const worker *w, size_t at, tile_state *t)
{
    t->at = at;
    t->n = bmx_min(TILE, w->n - at);
    t->doubtful = t->far = t->n_active = 0;
    if (p->task->mixture->log_sides)
        memset(t->totals, 0, sizeof t->totals); /* join_noise() reads them, wanted or not */
    if (p->task->mixture->df)
        bend_distances(p, w);
    if (needs_labels(p))
        find_best(p, w, true, t);
    else
        find_best(p, w, false, t);
}

static void finish_tile(const plan *p, worker *w, bool refined, tile_state *t)
{
    const bmx_task *task = p->task;
    const bmx_outputs *out = task->outputs;
    if (refined)
        find_best(p, w, true, t);
    for (size_t i = 0; level_cancels(p, -p->level) && i < t->n; i++)
        t->doubtful |= (uint64_t)level_cancels(p, t->best[i]) << i;
    if (IS_FLOAT32)
        find_far_rows(p, w, needs_labels(p), t);
    if (task->wants_likelihood || out->log_density || out->responsibilities ||
        out->log_responsibilities)
        exponentiate(p, w, t);
    if (task->mixture->log_sides)
        join_noise(p, w, t);
    write_tile(p, w, t);
    rescue_doubtful(p, w, t);
    if (task->sums)
        sum_tile(p, w, t);
}

static void run_dense(const plan *p, worker *w)
{
    real *distances = w->distances;
    for (size_t at = 0; at < w->n; at += p->span * TILE) {
        const size_t n_tiles = bmx_min(p->span, bmx_ceil_div(w->n - at, TILE));
        if (p->in_place) {
            score_in_place(p, w, at);
        } else {
            for (size_t t = 0; t < n_tiles; t++)
                load_tile(p, w, at + t * TILE, t);
            score_tiles(p, w, at, n_tiles);
        }
        tile_state tiles[SPAN_ROWS / TILE];
        for (size_t t = 0; t < n_tiles; t++, w->distances += p->k * TILE)
            begin_tile(p, w, at + t * TILE, tiles + t);
        w->distances = distances;
        const bool refined = IS_FLOAT32 && refine_tiles(p, w, tiles, n_tiles);
        for (size_t t = 0; t < n_tiles; t++, w->distances += p->k * TILE)
            finish_tile(p, w, refined, tiles + t);
        w->distances = distances;
    }
}

#endif
