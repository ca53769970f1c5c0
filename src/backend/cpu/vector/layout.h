/* Laying out a task's plan and its workers. */
#ifndef BMX_VECTOR_LAYOUT_H
#define BMX_VECTOR_LAYOUT_H

#include "backend/cpu/vector/far.h"
#include "backend/cpu/vector/pack.h"
#include "backend/cpu/vector/pack_screen.h"
#include "backend/cpu/vector/route.h"
#include "core/threads.h"

static plan *place_plan(plan *p, bool whitens, bmx_arena *arena)
{
    const size_t k = p->k, blocked = bmx_round_up(k, SCREEN_BLOCK);
    const size_t matrix_size =
        PACKED_TRIANGLE * p->width + bmx_round_up(p->d * (p->d + 1) / 2, COLUMN_UNIT);
    plan *home = bmx_take(arena, 1, sizeof *home);
    p->packed_size = p->form == FORM_MATRIX ? matrix_size : PACKED_ARRAYS * p->width;
    p->packed = bmx_take(arena, k * p->packed_size, sizeof(real));
    p->whitener = whitens ? bmx_take(arena, matrix_size, sizeof(real)) : NULL;
    p->origin = bmx_take(arena, p->width, sizeof(real));
    p->centred = bmx_take(arena, k, sizeof(bool));
    p->constants = bmx_take(arena, k, sizeof(real));
    p->precisions = bmx_take(arena, k, sizeof(real));
    p->floors = bmx_take(arena, k, sizeof(real));
    p->log_floors = bmx_take(arena, k, sizeof(real));
    p->trusted = bmx_take(arena, k, sizeof(real));
    p->has_few_rows = bmx_take(arena, k, sizeof(bool));
    p->risky = bmx_take(arena, k, sizeof(size_t));
    if (p->screens) {
        p->feature_scales = bmx_take(arena, p->d, sizeof(real));
        p->coefficients = bmx_take(arena, blocked * count_pairs(p, p->d), sizeof(int32_t));
        p->terms = bmx_take(arena, blocked, sizeof(screen_terms));
    }
    if (p->task->sums)
        p->centres = bmx_take(arena, k * p->width, sizeof(real));
    return home;
}

/* Rows that lie a multiple of 512 bytes apart would crowd into a few sets of the cache. */
static size_t choose_width(size_t d)
{
    const size_t width = bmx_round_up(d, COLUMN_UNIT);
    return width * sizeof(real) % 512 ? width : width + BMX_CACHE_LINE / sizeof(real);
}

static void pack_one(void *context, size_t j)
{
    const plan *p = context;
    pack_component(p, j);
    if (p->task->sums)
        pack_centre(p, j);
}

static void *make_plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    const bmx_mixture *m = task->mixture;
    plan p = {.task = task,
              .k = m->k,
              .d = m->d,
              .width = choose_width(m->d),
              .level = task->pass->hard ? 0 : find_level(m), /* only order matters then */
              .exact_origin = task->origin};
    p.noise = m->log_sides ? (real)(m->log_noise - p.level) : -INFINITY;
    bool whitens;
    bmx_find_origin(m, IS_FLOAT32, task->origin);
    choose_form(&p, &whitens);
    choose_route(&p, whitens);
    size_chunks(&p, task);
    /* Centres that have left the means say that the rows lie far from the origin. */
    p.sums_residuals = whitens && task->sums && !p.sums_in_lanes &&
                       task->sums->covariance == BMX_TIED &&
                       memcmp(task->sums->centres, m->means, p.k * p.d * sizeof(double)) == 0;
    bmx_arena arena = {0};
    place_plan(&p, whitens, &arena);
    if (!bmx_arena_reserve(&arena, memory))
        return NULL;
    plan *home = place_plan(&p, whitens, &arena);

    for (size_t a = 0; a < p.width; a++)
        p.origin[a] = a < p.d ? (real)p.exact_origin[a] : 0;
    if (whitens)
        pack_matrix(&p, m->factors, p.exact_origin, false, p.whitener);
    const size_t each = bmx_is_matrix(m->covariance) ? p.d * p.d : 4 * p.d;
    const int threads = bmx_thread_count(compute, p.k, 10 * (double)(p.k * each));
    bmx_for_each(threads, p.k, pack_one, &p);
    for (size_t j = 0; j < p.k; j++)
        p.n_centred += p.centred[j];
    pack_floors(&p);
    if (IS_FLOAT32 && bmx_is_matrix(m->covariance) && !task->pass->hard && !m->df)
        find_risky(&p);
    find_far_limits(&p);
    if (p.screens)
        pack_screen(&p, threads);
    *home = p;
    return home;
}

static void *copy_plan(const void *original, bmx_task *task, void *copy)
{
    plan *p = memcpy(copy, original, sizeof *p);
    p->task = task;
    return p;
}

static void place_sums(const plan *p, worker *w, bmx_arena *arena)
{
    const bmx_covariance shape = p->task->sums->covariance;
    if (p->sums_in_lanes) {
        w->partials = bmx_take(arena, p->k * p->n_moments, sizeof(vec));
        return;
    }
    w->partials = bmx_take(arena, p->part_components * p->partial_size, sizeof(real));
    w->batch = bmx_take(arena, BATCH * p->width, sizeof(real));
    w->weighted = bmx_take(arena, BATCH * p->width, sizeof(real));
    if (shape == BMX_TIED)
        w->pooled = bmx_take(arena, p->width * p->width, sizeof(real));
    if (p->sums_residuals)
        w->residuals = bmx_take(arena, p->chunk_rows * p->width, sizeof(real));
}

static void place_screen(const plan *p, worker *w, bmx_arena *arena)
{
    const size_t rows = p->chunk_rows;
    w->bounds = bmx_take(arena, (p->form == FORM_MATRIX ? rows : TILE) * p->k + SCREEN_BLOCK * TILE,
                         sizeof(float));
    w->standardised = bmx_take(arena, (p->d + 1) * TILE, sizeof(float));
    w->features = bmx_take(arena, count_pairs(p, p->d) * TILE, sizeof(int32_t));
    w->masks = bmx_take(arena, p->k, sizeof(uint64_t));
    w->list_scored = bmx_take(arena, p->k, sizeof(uint32_t));
    w->thresholds = bmx_take(arena, rows, sizeof(float));
    w->best = bmx_take(arena, rows, sizeof(real));
    w->totals = bmx_take(arena, rows, sizeof(real));
    w->labels = bmx_take(arena, rows, sizeof(int32_t));
    w->bases = bmx_take(arena, rows, sizeof(double));
    if (p->whitener)
        w->whitened = bmx_take(arena, rows * p->width, sizeof(real));
}

static void *place_worker(const void *plan_, bmx_arena *arena)
{
    const plan *p = plan_;
    const size_t k = p->k, tile = p->span * p->width * TILE;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {0};
    bmx_place_row_result(&w.exact, arena, k, p->d);
    w.rows = bmx_take(arena, p->keeps_rows ? p->chunk_rows * p->width : tile, sizeof(real));
    w.weights = bmx_take(arena, p->chunk_rows, sizeof(real));
    w.raw = bmx_take(arena, tile, sizeof(real));
    w.shifted = bmx_take(arena, tile, sizeof(real));
    w.spare = bmx_take(arena, tile, sizeof(real));
    const bool student = p->task->mixture->df;
    w.distances = bmx_take(arena, (student ? 2 : 1) * p->span * k * TILE, sizeof(real));
    w.latent = bmx_take(arena, student ? k * BMX_STUDENT_SUMS : 0, sizeof(vec));
    w.responsibilities = bmx_take(arena, k * TILE, sizeof(real));
    w.active = bmx_take(arena, k, sizeof(uint32_t));
    if (p->every_score) {
        w.staging = bmx_take(arena, k * TILE + LANES, sizeof(real));
        w.ranked = bmx_take(arena, p->task->outputs->n_top * TILE, sizeof(uint32_t));
    }
    if (p->keeps_rows) {
        w.list_rows = bmx_take(arena, k * p->list_capacity, sizeof(uint16_t));
        w.list_values = bmx_take(arena, k * p->list_capacity, sizeof(real));
        w.list_sizes = bmx_take(arena, k, sizeof(uint32_t));
    }
    if (p->n_risky)
        w.refined = bmx_take(arena, REFINED_ROWS * p->d, sizeof(double));
    if (p->screens)
        place_screen(p, &w, arena);
    if (p->task->sums)
        place_sums(p, &w, arena);
    if (home)
        *home = w;
    return home;
}

#endif
