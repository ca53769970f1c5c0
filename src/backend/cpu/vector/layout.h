/* Choosing a task's route, and laying out its plan and its workers. */
#ifndef BMX_VECTOR_LAYOUT_H
#define BMX_VECTOR_LAYOUT_H

#include "backend/cpu/vector/bounds.h"
#include "backend/cpu/vector/pack.h"
#include "backend/cpu/vector/sum_lanes.h"
#include "core/threads.h"

enum {
    MAX_CHUNK_ROWS = 2048,
    CHUNK_BYTES = 192 << 10,  /* of rows, to stay in the second-level cache */
    CHUNK_SCORES = 512 << 10, /* rows times components, to bound lists and bounds */
    PART_BYTES = 64 << 10,    /* of partial sums */
    TRIAL_ROWS = 32,          /* screened to see what the screen leaves */
    FACTOR_BYTES = 128 << 10, /* more than this is not read again for every tile */

};

/* Costs are in multiply-adds of one lane, for one row and one component. */
static double dense_cost(const plan *p)
{
    const double d = (double)p->d;
    return 14 + (p->form == FORM_MATRIX ? d * (d + 5) / 2 : p->form == FORM_BALL ? 1.3 * d : 2 * d);
}

static double bound_cost(const plan *p)
{
    const double columns = (double)p->screen_columns;
    const double packing = (double)LANES / FLOAT_LANES;
    if (p->form == FORM_MATRIX)
        return columns * (columns + 5) / 2 + 16;
    return ((double)p->screen_pairs * p_dot_cost() + 12) * packing +
           12 * (double)p->screen_pairs / (double)p->k;
}

/* What a screen costs before any row, and the trial that may then give it up. */
static double screen_set_up_cost(const plan *p)
{
    const double packing = p->form == FORM_MATRIX ? 0 : LANES * (12 * (double)p->d + 300);
    return (packing + TRIAL_ROWS * bound_cost(p)) / (double)p->task->rows->n_rows;
}

static double listed_cost(const plan *p)
{
    const double width = (double)p->width;
    return (p->form == FORM_MATRIX ? dense_cost(p) + 5 * width : 3 * width) + 20 * LANES;
}

static bool screen_pays(const plan *p, double set_up, double listed_share)
{
    return set_up + bound_cost(p) + listed_share * listed_cost(p) < 0.9 * dense_cost(p);
}

static void choose_form(plan *p, bool *whitens)
{
    const bmx_mixture *m = p->task->mixture;
    *whitens = m->covariance == BMX_TIED && p->d > BMX_FEW_COLUMNS && p->k > 1 &&
               bmx_within_reach(m, 0, p->k, p->wide_origin, NARROW);
    if (*whitens || m->covariance == BMX_SPHERICAL)
        p->form = FORM_BALL;
    else
        p->form = m->covariance == BMX_DIAG ? FORM_AXES : FORM_MATRIX;
}

static void choose_route(plan *p)
{
    const bmx_task *task = p->task;
    const bmx_outputs *out = task->outputs;
    const size_t d = p->d;
    p->every_score = out->responsibilities || out->log_responsibilities || out->mahalanobis ||
                     out->n_top || task->wants_log_joint;
    p->screen_columns = bmx_min(d, bmx_round_up(bmx_ceil_div(d, 4), WHITEN_BLOCK));
    p->screen_pairs = p->form == FORM_BALL ? bmx_ceil_div(d, 2) : d;
    if (task->screening == BMX_SCREEN_AUTO)
        p->screens = screen_pays(p, screen_set_up_cost(p), 1.5 / (double)p->k);
    else
        p->screens = task->screening == BMX_SCREEN_ALWAYS;
    p->screens &= !p->every_score && p->k > 1;

    const bool matrix = task->sums && bmx_is_matrix(task->sums->covariance);
    p->n_moments = count_moments(d, matrix);
    p->sums_in_lanes = task->sums && !task->pass->hard && task->pass->cut == 0 && !p->screens &&
                       d <= MAX_LANE_COLUMNS &&
                       (d <= BMX_FEW_COLUMNS ? p->k <= 256 : p->k * p->n_moments <= 256);
    p->keeps_rows = p->screens || (task->sums && !p->sums_in_lanes);
    const bool large = p->form == FORM_MATRIX && d > MAX_LANE_COLUMNS &&
                       p->k * d * d / 2 * sizeof(real) > FACTOR_BYTES;
    p->span = large ? 128 / TILE : 1;
}

/* Chunks are as long as the caches allow, but numerous enough to share, and brief enough to cancel.
 */
static void size_chunks(plan *p, bmx_task *task)
{
    const double row_cost = (double)p->k * dense_cost(p) + 100;
    const size_t few = bmx_max(task->few_rows, (size_t)(1e6 / row_cost));
    size_t rows = bmx_max(task->rows->n_rows / 32, few);
    /* Adding a chunk's matrices to the totals costs as much as summing dozens of rows. */
    if (p->form == FORM_MATRIX || (task->sums && bmx_is_matrix(task->sums->covariance)))
        rows = bmx_max(rows, bmx_min(bmx_min(task->rows->n_rows / 4, 16 * p->d), 512));
    rows = bmx_min(rows, bmx_min(MAX_CHUNK_ROWS, (size_t)(2e9 / row_cost)));
    /* Matrices take so long over each row that long lists matter more than the cache. */
    const size_t cached = bmx_max(CHUNK_BYTES / sizeof(real) / p->width,
                                  p->form == FORM_MATRIX                               ? 1536
                                  : p->k > 64 || task->mixture->covariance == BMX_TIED ? 256
                                                                                       : 64);
    if (p->keeps_rows)
        rows = bmx_min(rows, bmx_min(cached, CHUNK_SCORES / p->k));
    rows = bmx_min(rows, task->rows->n_rows);
    task->chunk_rows = p->chunk_rows = bmx_round_up(bmx_max(rows, 1), TILE);
    /* Room to write past the end; and an odd number of cache lines, to spread over the cache. */
    p->list_capacity = (bmx_ceil_div(p->chunk_rows + TILE + 8, 32) | 1) * 32;

    const bmx_covariance shape = task->sums ? task->sums->covariance : BMX_DIAG;
    p->partial_size = p->width * (shape == BMX_FULL ? 2 + p->width : shape == BMX_TIED ? 2 : 3);
    p->part_components = bmx_min(p->k, bmx_ceil_div(PART_BYTES / sizeof(real), p->partial_size));
    task->n_turns = bmx_ceil_div(p->k, p->part_components) + 1;
}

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
    p->risky = bmx_take(arena, k, sizeof(size_t));
    if (p->screens) {
        p->feature_scales = bmx_take(arena, p->d, sizeof(real));
        p->coefficients = bmx_take(arena, blocked * p->screen_pairs, sizeof(int32_t));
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
    return width * sizeof(real) % 512 ? width : width + 64 / sizeof(real);
}

static bool pack_one(void *context, size_t j, size_t thread)
{
    (void)thread;
    const plan *p = context;
    pack_component(p, j);
    if (p->task->sums)
        pack_centre(p, j);
    return false;
}

static void *make_plan(bmx_task *task, const bmx_compute *compute, bmx_block *memory)
{
    const bmx_mixture *m = task->mixture;
    plan p = {.task = task,
              .k = m->k,
              .d = m->d,
              .width = choose_width(m->d),
              .level = task->pass->hard ? 0 : find_level(m), /* only order matters then */

              .wide_origin = task->origin};
    bool whitens;
    bmx_find_origin(m, NARROW, task->origin);
    choose_form(&p, &whitens);
    choose_route(&p);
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
        p.origin[a] = a < p.d ? (real)p.wide_origin[a] : 0;
    if (whitens)
        pack_matrix(&p, m->factors, p.wide_origin, false, p.whitener);
    const size_t each = bmx_is_matrix(m->covariance) ? p.d * p.d : 4 * p.d;
    const int threads = bmx_thread_count(compute, p.k, 10 * (double)(p.k * each));
    bmx_visit_all(threads, p.k, pack_one, &p);
    for (size_t j = 0; j < p.k; j++)
        p.n_centred += p.centred[j];
    pack_floors(&p);
    if (NARROW && bmx_is_matrix(m->covariance) && !task->pass->hard)
        find_risky(&p);
    if (p.screens)
        pack_screen(&p, threads);
    *home = p;
    return home;
}

static void *share_plan(const void *original, bmx_task *task, void *copy)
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
    w->features = bmx_take(arena, p->screen_pairs * TILE, sizeof(int32_t));
    w->masks = bmx_take(arena, p->k, sizeof(uint64_t));
    w->list_scored = bmx_take(arena, p->k, sizeof(uint32_t));
    w->thresholds = bmx_take(arena, rows, sizeof(float));
    w->best = bmx_take(arena, rows, sizeof(real));
    w->totals = bmx_take(arena, rows, sizeof(real));
    w->labels = bmx_take(arena, rows, sizeof(int32_t));
    if (p->whitener)
        w->whitened = bmx_take(arena, rows * p->width, sizeof(real));
}

static worker *place_worker(const plan *p, bmx_arena *arena)
{
    const size_t k = p->k, tile = p->span * p->width * TILE;
    worker *home = bmx_take(arena, 1, sizeof *home), w = {0};
    bmx_place_row_result(&w.exact, arena, k, p->d);
    w.rows = bmx_take(arena, p->keeps_rows ? p->chunk_rows * p->width : tile, sizeof(real));
    w.weights = bmx_take(arena, p->chunk_rows, sizeof(real));
    w.raw = bmx_take(arena, tile, sizeof(real));
    w.shifted = bmx_take(arena, tile, sizeof(real));
    w.spare = bmx_take(arena, tile, sizeof(real));
    w.distances = bmx_take(arena, p->span * k * TILE, sizeof(real));
    w.shares = bmx_take(arena, k * TILE, sizeof(real));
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
    if (p->screens)
        place_screen(p, &w, arena);
    if (p->task->sums)
        place_sums(p, &w, arena);
    if (home)
        *home = w;
    return home;
}

static void *make_worker(const void *p, bmx_block *memory)
{
    bmx_arena arena = {0};
    place_worker(p, &arena);
    return bmx_arena_reserve(&arena, memory) ? place_worker(p, &arena) : NULL;
}

#endif
