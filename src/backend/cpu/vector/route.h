/* Choosing how a task is scored and summed, and in chunks of what size.
 *
 * Costs are in multiply-adds of one lane, for one row and one component. Their constants are fitted
 * to timings of both routes, for 13 to 384 columns and 8 to 512 components. */
#ifndef BMX_VECTOR_ROUTE_H
#define BMX_VECTOR_ROUTE_H

#include "backend/cpu/vector/sum_lanes.h"

enum {
    TRANSPOSING_VECTORS = 12,           /* in a row, for each component, to score it in place; */
    VERY_FEW = 4,                       /* a quarter as many will do for so few components */
    TRIAL_ROWS = TILE > 32 ? TILE : 32, /* screened to see what the screen leaves */
    FACTOR_BYTES = 128 << 10,           /* more than this is not read again for every tile */
};

static double dense_cost(const plan *p)
{
    const double d = (double)p->d;
    return 12 + (p->form == FORM_MATRIX ? d * (d + 5) / 2
                 : p->form == FORM_BALL ? 1.45 * d
                                        : 2 * d);
}

/* A 16-bit screen has FLOAT_LANES whatever the precision, and work for each row besides. */
static double bound_cost(const plan *p, size_t n_columns)
{
    const double columns = (double)n_columns, k = (double)p->k;
    if (p->form == FORM_MATRIX)
        return columns * (columns + 5) / 2 + 16;
    const double products = (double)(count_pairs(p, n_columns) * bmx_round_up(p->k, SCREEN_BLOCK));
    const double in_floats = (products * p_dot_cost() + 300) / k + 16;
    return in_floats * LANES / FLOAT_LANES + 12 * (double)p->d / k;
}

static double listed_cost(const plan *p)
{
    const double width = (double)p->width;
    return (p->form == FORM_MATRIX ? dense_cost(p) + 5 * width : 2.7 * width) + 17 * LANES;
}

/* Packing a screen, and the trial that may then give it up. */
static double set_up_cost(const plan *p)
{
    const double packing = p->form == FORM_MATRIX ? 0 : LANES * (12 * (double)p->d + 300);
    return (packing + TRIAL_ROWS * bound_cost(p, p->screen_columns)) / (double)rows_to_plan_for(p);
}

static double screened_cost(const plan *p, size_t columns, double listed_fraction)
{
    return bound_cost(p, columns) + listed_fraction * listed_cost(p);
}

static bool beats_dense(const plan *p, double cost)
{
    return cost < 0.97 * dense_cost(p);
}

/* Thinning the columns leaves about this many times as many components. */
static const double THINNING_GROWTH = 4;

/* As few columns as could pay, if the screen leaves little. Its trial may then restore the rest. */
static void choose_screen(plan *p)
{
    const size_t d = p->d, thinned = d - d / 3;
    const bmx_screening asked = p->task->screening;
    const double least_fraction = 1.2 / (double)p->k;
    p->screen_columns =
        p->form == FORM_MATRIX ? bmx_min(d, bmx_round_up(bmx_ceil_div(d, 4), WHITEN_BLOCK)) : d;
    const double set_up = set_up_cost(p),
                 cost = screened_cost(p, p->screen_columns, least_fraction);
    p->screens = asked != BMX_SCREEN_NEVER && !p->every_score && p->k > 1 &&
                 !p->task->mixture->df &&
                 (asked != BMX_SCREEN_AUTO || beats_dense(p, set_up + cost));
    const double thinned_cost =
        3 * set_up + screened_cost(p, thinned, THINNING_GROWTH * least_fraction);
    if (p->form == FORM_AXES &&
        (asked == BMX_SCREEN_AUTO ? thinned_cost < cost : asked == BMX_SCREEN_THINNED))
        p->screen_columns = thinned;
}

static void choose_form(plan *p, bool *whitens)
{
    const bmx_mixture *m = p->task->mixture;
    *whitens = m->covariance == BMX_TIED && p->d > BMX_FEW_COLUMNS && p->k > 1 &&
               bmx_is_near_origin(m, 0, p->k, p->exact_origin, IS_FLOAT32);
    if (*whitens || m->covariance == BMX_SPHERICAL)
        p->form = FORM_BALL;
    else
        p->form = m->covariance == BMX_DIAG ? FORM_AXES : FORM_MATRIX;
}

static void choose_route(plan *p, bool whitens)
{
    const bmx_task *task = p->task;
    const bmx_outputs *out = task->outputs;
    const size_t d = p->d;
    p->every_score = out->responsibilities || out->log_responsibilities || out->mahalanobis ||
                     out->n_top || task->wants_log_joint;
    choose_screen(p);

    const bool matrix = task->sums && bmx_is_matrix(task->sums->covariance);
    p->n_moments = count_moments(d, matrix);
    /* Heavy tails put most rows on most lists. */
    const bool few =
        d <= BMX_FEW_COLUMNS || task->mixture->df ? p->k <= 256 : p->k * p->n_moments <= 256;
    p->sums_in_lanes = task->sums && !task->pass->hard && task->pass->cut == 0 && !p->screens &&
                       d <= MAX_LANE_COLUMNS && few;
    p->keeps_rows = p->screens || (task->sums && !p->sums_in_lanes);
    p->in_place = p->form != FORM_MATRIX && !whitens && !p->sums_in_lanes &&
                  p->k * TRANSPOSING_VECTORS * LANES <= (p->k <= VERY_FEW ? 4 * d : d);
    const bool large = p->form == FORM_MATRIX && d > MAX_LANE_COLUMNS &&
                       p->k * d * d / 2 * sizeof(real) > FACTOR_BYTES;
    p->span = large ? SPAN_ROWS / TILE : 1;
}

enum {
    WANTED_CHUNKS = 32,           /* to share evenly among threads */
    FEWEST_CHUNKS = 4,            /* that will do, if they have sums */
    SUMMED_ROWS = 512,            /* enough to repay adding those to the totals */
    LEAST_CHUNK_COST = 1000000,   /* to repay taking a chunk */
    MOST_CHUNK_COST = 2000000000, /* to be cancelled soon */
    MAX_CHUNK_ROWS = BMX_ALIGNED_ROWS,
    CHUNK_BYTES = 192 << 10,  /* of rows, to stay in the second-level cache */
    CHUNK_SCORES = 512 << 10, /* rows times components, to bound lists and bounds */
    SPARSE_ROWS = 256,        /* repay visiting thousands of lists, */
    SPARSE_SCORES = 4 << 20,  /* so for them the bound is this */
    PART_BYTES = 64 << 10,    /* of partial sums */
};

/* Fewer rows than this cost more, in short lists and in adding their sums to the totals, than they
 * save by fitting the cache. */
static size_t rows_over_cache(const plan *p)
{
    if (p->form == FORM_MATRIX)
        return 1536;
    return p->k > 64 || p->task->mixture->covariance == BMX_TIED ? 256 : 64;
}

static size_t choose_chunk_rows(const plan *p)
{
    const bmx_task *task = p->task;
    const size_t n = rows_to_plan_for(p), row_cost = (size_t)((double)p->k * dense_cost(p)) + 100;
    size_t rows = bmx_max(n / WANTED_CHUNKS, LEAST_CHUNK_COST / row_cost);
    /* Adding a chunk's sums to the totals, which another core holds, costs as much as dozens of
     * rows. */
    const bool matrix =
        p->form == FORM_MATRIX || (task->sums && bmx_is_matrix(task->sums->covariance));
    if (matrix || task->sums)
        rows = bmx_max(rows,
                       bmx_min(n / FEWEST_CHUNKS, bmx_min(matrix ? 16 * p->d : p->k, SUMMED_ROWS)));
    rows = bmx_min(rows, bmx_min(MAX_CHUNK_ROWS, MOST_CHUNK_COST / row_cost));
    if (p->keeps_rows) {
        const size_t cached = bmx_max(CHUNK_BYTES / sizeof(real) / p->width, rows_over_cache(p));
        const size_t sparse =
            p->form == FORM_MATRIX ? 0 : bmx_min(SPARSE_ROWS, SPARSE_SCORES / p->k);
        rows = bmx_min(rows, bmx_min(cached, bmx_max(CHUNK_SCORES / p->k, sparse)));
    }
    while (task->pass->n_whole && rows & (rows - 1))
        rows &= rows - 1; /* down to a power of two */
    return bmx_round_up(bmx_max(bmx_min(rows, n), 1), TILE);
}

static void size_chunks(plan *p, bmx_task *task)
{
    task->chunk_rows = p->chunk_rows = choose_chunk_rows(p);
    /* Room to write past the end; and an odd number of cache lines, to spread over the cache. */
    p->list_capacity = (bmx_ceil_div(p->chunk_rows + TILE + 8, 32) | 1) * 32;

    const bmx_covariance shape = task->sums ? task->sums->covariance : BMX_DIAG;
    p->partial_size = p->width * (shape == BMX_FULL ? 2 + p->width : shape == BMX_TIED ? 2 : 3);
    p->part_components = bmx_min(p->k, bmx_ceil_div(PART_BYTES / sizeof(real), p->partial_size));
    task->n_turns = bmx_ceil_div(p->k, p->part_components) + (task->mixture->df ? 2 : 1);
}

#endif
