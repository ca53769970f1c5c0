/* The vector kernels. This file is compiled once for each instruction set and precision, and
 * BMX_KERNELS names the table that results. The headers beside it are its parts. */
#include "backend/cpu/vector/dense.h"
#include "backend/cpu/vector/layout.h"
#include "backend/cpu/vector/screened.h"
#include "backend/cpu/vector/sum_lists.h"

static void begin_chunk(const plan *p, worker *w, size_t begin, size_t most)
{
    const bmx_rows *rows = p->task->rows;
    w->begin = begin;
    w->n = bmx_min(most, rows->n_rows - begin);
    w->likelihood = 0;
    if (p->keeps_rows)
        memset(w->list_sizes, 0, p->k * sizeof *w->list_sizes);
    if (p->sums_in_lanes)
        memset(w->partials, 0, p->k * p->n_moments * sizeof(vec));
    if (!p->task->sums)
        return;
    memset(w->latent, 0, p->k * p->task->sums->n_latent * sizeof(vec));
    const size_t n = w->n;
    for (size_t i = 0; i < n; i++)
        w->weights[i] = rows->weights ? (real)rows->weights[begin + i] : 1;
    for (size_t i = n; i % TILE; i++)
        w->weights[i] = 0;
}

/* The fraction of the components that the screen leaves to be scored, on the first rows. */
static double try_screen(const plan *p, worker *w)
{
    begin_chunk(p, w, 0, bmx_min(TRIAL_ROWS, p->chunk_rows));
    double listed = (double)screen_chunk(p, w);
    for (size_t j = 0; j < p->k; j++)
        listed += w->list_sizes[j];
    /* Lists of FORM_MATRIX are scored in whole tiles, twice a chunk. */
    const double padding = p->form == FORM_MATRIX ? (double)TILE / (double)p->chunk_rows : 0;
    return listed / (double)(w->n * p->k) + padding;
}

/* Gives a screen that leaves too much all of the columns, or else gives it up. */
static void calibrate(void *plan_, void *worker_)
{
    plan *p = plan_;
    if (!p->screens || p->task->screening != BMX_SCREEN_AUTO)
        return;
    const double fraction = try_screen(p, worker_);
    double cost = screened_cost(p, p->screen_columns, fraction);
    if (p->form == FORM_AXES && p->screen_columns < p->d) {
        const double hoped = screened_cost(p, p->d, fraction / THINNING_GROWTH);
        if (hoped < cost && beats_dense(p, hoped)) {
            p->screen_columns = p->d;
            pack_screen(p, 1);
            cost = screened_cost(p, p->d, try_screen(p, worker_));
        }
    }
    p->screens = beats_dense(p, cost);
}

static double run(const void *plan_, void *worker_, size_t chunk)
{
    const plan *p = plan_;
    worker *w = worker_;
    begin_chunk(p, w, chunk * p->chunk_rows, p->chunk_rows);
    (p->screens ? run_screened : run_dense)(p, w);
    if (p->task->sums)
        (p->sums_in_lanes ? deposit_lanes : sum_lists)(p, w, chunk);
    if (p->task->sums && p->task->mixture->df)
        deposit_tails(p, w, chunk);
    return w->likelihood;
}

static void finish(const void *plan_)
{
    const plan *p = plan_;
    if (p->sums_residuals)
        subtract_centres(p);
}

/* x * 0 is NaN unless x is finite. */
static bool all_finite(const void *data, size_t count)
{
    const real *values = data;
    vec probes[TILE_VECTORS] = {0};
    size_t i = 0;
    for (; i + TILE <= count; i += TILE)
        EACH_VECTOR (v)
            probes[v] = v_fma(v_load(values + i + v * LANES), v_set(0), probes[v]);
    for (; i + LANES <= count; i += LANES)
        probes[0] = v_fma(v_load(values + i), v_set(0), probes[0]);
    vec probe = v_load_part(values + i, count - i) * 0;
    EACH_VECTOR (v)
        probe += probes[v];
    return v_sum(probe) == 0;
}

static void try_centres(const void *columns, size_t n, size_t d, const void *weights,
                        const void *nearest, const void *centres, size_t count, void *trial,
                        size_t stride, double *totals)
{
    enum { VECTORS = BMX_SEED_BLOCK / LANES < 8 ? BMX_SEED_BLOCK / LANES : 8 };
    memset(totals, 0, count * sizeof *totals);
    for (size_t i = 0; i < n; i += VECTORS * LANES) {
        const size_t lane = i % BMX_SEED_BLOCK;
        const real *block = (const real *)columns + (i - lane) * d + lane;
        for (size_t t = 0; t < count; t++) {
            const real *centre = (const real *)centres + t * d;
            vec sums[VECTORS] = {0}, total = v_set(0);
            for (size_t a = 0; a < d; a++) {
                UNROLL
                for (size_t v = 0; v < VECTORS; v++) {
                    const vec e = centre[a] - v_load(block + a * BMX_SEED_BLOCK + v * LANES);
                    sums[v] = v_fma(e, e, sums[v]);
                }
            }
            UNROLL
            for (size_t v = 0; v < VECTORS; v++) {
                const size_t at = i + v * LANES;
                const vec least = v_min(sums[v], v_load((const real *)nearest + at));
                v_store((real *)trial + t * stride + at, least);
                total = v_fma(least, v_load((const real *)weights + at), total);
            }
            totals[t] += v_sum(total);
        }
    }
}

const bmx_kernels BMX_KERNELS = {.plan = make_plan,
                                 .copy = copy_plan,
                                 .plan_size = sizeof(plan),
                                 .worker = place_worker,
                                 .calibrate = calibrate,
                                 .run = run,
                                 .finish = finish,
                                 .all_finite = all_finite,
                                 .try_centres = try_centres};
