/* Choosing the kernels of a pass, and laying out its work buffer. */
#include "backend/gpu/plan.h"

#include "backend/gpu/precision.h"
#include "core/error.h"
#include "core/memory.h"

enum {
    MANY_PAIRS = 1 << 24, /* of row and component: enough to fill a device with long segments */
    FEW_TOTALS = 8192,    /* so few that add_partials needs more threads on each */
    MAX_BATCH = 1 << 24,  /* rows, so that kernels can count in 32 bits */
    LONG_ROW = 256,       /* columns, beyond which one float32 sum of their squares is too rough */
    MIN_WHITENED = 4,     /* components that make whitening a tied mixture's rows worth a kernel */
};

static bool has_rough_component(const bmx_mixture *m)
{
    for (size_t j = 0; bmx_is_matrix(m->covariance) && j < m->k; j++)
        if (isfinite(bmx_rough_distance(m, j)))
            return true;
    return false;
}

static bool wants_table(const bmx_outputs *o)
{
    return o->responsibilities || o->log_responsibilities || o->mahalanobis;
}

static void shape_records(bmx_plan *p)
{
    bmx_task *t = &p->task;
    const bool matrix = p->summer != bmx_kernel_sum_diagonal;
    const uint32_t side = (uint32_t)bmx_ceil_div(t->d, BMX_MATRIX_TILE);
    t->tiles = matrix ? side * (side + 1) / 2 : t->width / BMX_DIAGONAL_TILE;
    if (p->sums)
        t->record = t->tiles * (matrix ? BMX_MATRIX_COUNT : BMX_DIAGONAL_COUNT) + 1;
    if (t->n_factors) {
        t->tiles = (uint32_t)bmx_factor_width(t->d, t->n_factors);
        t->record = p->sums ? (t->n_factors + 2) * t->tiles : 0;
    }
    t->value_step = bmx_sums_squares(p) ? 1 : t->tiles;
    t->tile_step = bmx_sums_squares(p) ? BMX_MATRIX_COUNT : 1;
    const size_t totals = (size_t)t->k * t->record;
    t->added = totals < FEW_TOTALS ? 4 : totals < 16 * FEW_TOTALS ? 16 : 64;
    /* Teams share a segment's rows. Longer segments spend less on adding up their sums. */
    const bool is_large = p->session->rows->n_rows * t->k >= MANY_PAIRS;
    const size_t teams = BMX_THREADS / t->tiles;
    t->segment = BMX_CHAIN * (teams >= 8 && is_large ? 4 : teams >= 2 ? 2 : 1);
    if (t->n_factors)
        t->segment = BMX_CHAIN; /* one list */
    if (p->summer == bmx_kernel_sum_small)
        t->segment = BMX_CHAIN / 2; /* one warp goes through it all */
    /* These have no limit, and with many components short segments' records outweigh their rows. */
    if (bmx_sums_squares(p))
        t->segment = BMX_CHAIN * (is_large ? bmx_min(bmx_ceil_div(t->k, 16), 8) : 1);
}

/* Rows that stream come a slot at a time. */
static size_t rows_at_once(const bmx_session *s)
{
    return s->slot_rows ? s->slot_rows : s->rows->n_rows;
}

static void plan_far_rows(bmx_plan *p)
{
    const bmx_outputs *o = p->outputs;
    const bmx_rows *rows = p->session->rows;
    bmx_task *t = &p->task;
    t->ranks_far = !p->float64 && (p->sums || o->labels || o->responsibilities ||
                                   o->log_responsibilities || o->n_top);
    t->far = p->steps ? INFINITY : (float)bmx_far_distance(t->d);
    t->few_rivals = (uint32_t)bmx_few_rivals(rows->n_rows, t->k);
    t->far_for_few = p->pass->floors && !p->steps ? BMX_FAR_FOR_FEW_ROWS : t->far;
    /* A component's floor is at most the negligible fraction times its weight. */
    t->few_cut =
        p->pass->floors
            ? (float)-log(bmx_negligible(rows->dtype) * BMX_FEW_ROWS / (double)rows->n_rows)
            : INFINITY;
    /* One thread scores all of a row's rivals, which is too slow where ordinary rows are far. */
    const bool may_retry = p->waits && p->session->gpu->has_float64 && t->d > 0.85 * t->far;
    t->most_rivals = may_retry ? BMX_FEW_RIVALS + t->k / 4 : t->k;
}

static void choose_screen(bmx_plan *p)
{
    const bmx_gpu *gpu = p->session->gpu;
    for (const bmx_screen *const *screen = gpu->screens; screen && *screen; screen++) {
        bmx_task t = p->task;
        t.fills_table = p->outputs->responsibilities != NULL;
        if (!(*screen)->accepts(gpu, &t) || (t.most_candidates > 0 && !p->waits))
            continue;
        p->task = t;
        p->screen = *screen;
        p->screen->plan(gpu, rows_at_once(p->session), &p->task);
        return;
    }
}

static bmx_kernel choose_scorer(const bmx_plan *p)
{
    const bmx_task *t = &p->task;
    if (t->n_factors)
        return bmx_kernel_score_factors;
    if (!t->triangular || t->whitens)
        return t->d > LONG_ROW && !p->float64 ? bmx_kernel_score_long_diagonal
                                              : bmx_kernel_score_diagonal;
    if (t->width <= BMX_SMALL)
        return t->width == 4 ? bmx_kernel_score_four : bmx_kernel_score_eight;
    return bmx_kernel_score_matrix;
}

static bmx_kernel matrix_summer(const bmx_gpu *gpu, const bmx_task *t)
{
    if (t->width == 4)
        return bmx_kernel_sum_small;
    if (!gpu->float64_tensor_cores || t->d <= BMX_MATRIX_TILE)
        return bmx_kernel_sum_matrix;
    return t->d <= BMX_PANEL ? bmx_kernel_sum_one_square : bmx_kernel_sum_many_squares;
}

static void choose_kernels(bmx_plan *p)
{
    const bmx_mixture *m = p->mixture;
    const bmx_gpu *gpu = p->session->gpu;
    const bool matrix = bmx_is_matrix(m->covariance);
    const bool matrix_sums = p->sums && bmx_is_matrix(p->sums->covariance);
    bmx_task *t = &p->task;
    p->screen = NULL;
    *t = bmx_session_task(p->session);
    t->k = (uint32_t)m->k;
    t->padded = (uint32_t)bmx_round_up(m->d, BMX_PANEL);
    t->hard = p->pass->hard;
    t->noisy = m->log_sides != NULL;
    t->n_factors = (uint32_t)m->n_factors;
    t->least_resp = (float)p->pass->cut;
    t->n_top = (uint32_t)p->outputs->n_top;
    t->refines_all = p->outputs->log_responsibilities || t->n_top || p->joints;
    plan_far_rows(p);
    t->triangular = matrix;
    t->whitens =
        m->covariance == BMX_TIED && !p->direct && m->d > BMX_SMALL && m->k >= MIN_WHITENED;
    t->factor_step = (uint32_t)bmx_covariance_offset(m->covariance, m->d, 1);
    t->diagonal_step = (uint32_t)bmx_diagonal_step(m->covariance, m->d);
    p->real = p->float64 ? sizeof(double) : sizeof(float);
    p->scorer = choose_scorer(p);
    p->summer = matrix_sums    ? matrix_summer(gpu, t)
                : t->n_factors ? bmx_kernel_sum_factors
                               : bmx_kernel_sum_diagonal;
    /* Rows that fit in one panel are loaded once for many components. */
    t->together =
        BMX_WARPS * (p->scorer == bmx_kernel_score_matrix && m->d > BMX_PANEL ? 1 : BMX_PER_WARP);
    if (t->n_factors)
        t->together = 1;
    t->on_tensor_cores = gpu->float64_tensor_cores && m->d > BMX_PANEL;
    shape_records(p);
    if (!p->float64 && !p->dense && (matrix || !matrix_sums) && !t->refines_all && !t->noisy &&
        !p->outputs->mahalanobis)
        choose_screen(p);
    t->finishes = !p->screen && bmx_scores_in_registers(p);
}

static uint64_t place_if(bool needed, size_t *used, size_t bytes)
{
    return needed ? bmx_gpu_place(used, bytes) : 0;
}

/* Returns where the arrays of a batch may start. */
static size_t lay_out_model(bmx_plan *p)
{
    const bmx_mixture *m = p->mixture;
    bmx_task *t = &p->task;
    const size_t k = m->k, side = t->padded / BMX_PANEL;
    const size_t each = !t->triangular || t->whitens ? (2 + bmx_max(t->n_factors, 1)) * t->padded
                                                     : side * (side + 1) / 2 * BMX_SQUARE;
    const bool rough = !p->float64 && !p->steps && has_rough_component(m);
    const size_t factors = k * t->factor_step + (m->covariance == BMX_TIED ? m->d * m->d : 0);
    size_t used = 0;
    bmx_gpu_place(&used, 1); /* so that no array is at 0 */
    t->constants = bmx_gpu_place(&used, (k + t->noisy) * p->real);
    t->cuts = bmx_gpu_place(&used, k * p->real);
    t->limits = place_if(rough, &used, k * p->real);
    p->parameter_bytes = each * p->real;
    t->parameters = place_if(!t->pairs_in_float64, &used, k * p->parameter_bytes);
    t->whitening = place_if(t->whitens, &used, (t->width + (size_t)1) * t->width * p->real);
    t->centres = place_if(p->sums, &used, k * t->padded * p->real);
    t->exact = place_if(p->exact || rough || t->pairs_in_float64, &used,
                        (k * m->d + factors) * sizeof(double));
    t->remainders = place_if(t->exact, &used, k * p->real);
    t->pairs = bmx_gpu_place(&used, sizeof(uint64_t));
    t->alarm = bmx_gpu_place(&used, 2 * sizeof(uint32_t));
    p->model_bytes = used;
    if (p->steps)
        bmx_lay_out_steps(p, &used);
    const bool pools = p->sums && p->sums->covariance == BMX_TIED;
    t->pooled = place_if(pools, &used, (1 + bmx_pooled_count(t)) * sizeof(double));
    t->totals = bmx_gpu_place(&used, (1 + k * t->record) * sizeof(double));
    return used;
}

/* Returns where the arrays of a batch of n rows end. */
static size_t lay_out_batch(bmx_plan *p, size_t used, size_t n)
{
    const bmx_outputs *o = p->outputs;
    bmx_task *t = &p->task;
    const size_t k = t->k, result = bmx_result_size(t);
    t->pitch = (uint32_t)n;
    t->converted = place_if(p->joints || !bmx_reads_in_place(p, 0), &used, n * t->width * p->real);
    t->whitened = place_if(t->whitens, &used, n * t->width * p->real);
    t->scores = place_if(!p->screen || t->triangular, &used, n * k * p->real);
    t->projected = place_if(p->sums && t->n_factors, &used, n * k * t->n_factors * p->real);
    t->peaks = bmx_gpu_place(&used, n * p->real);
    t->norms = bmx_gpu_place(&used, n * p->real);
    t->bases = place_if(t->n_top || p->joints, &used, n * p->real);
    t->labels = place_if(o->labels || t->hard, &used, n * sizeof(int64_t));
    t->densities = place_if(o->log_density, &used, n * result);
    t->top_indices = place_if(t->n_top, &used, n * t->n_top * sizeof(int64_t));
    t->top_values = place_if(t->n_top, &used, n * t->n_top * result);
    t->likelihoods = bmx_gpu_place(&used, n / BMX_THREADS * sizeof(double));
    t->partials = place_if(p->sums, &used, bmx_ceil_div(n, t->segment) * k * t->record * p->real);
    p->table = place_if(wants_table(o) && !p->session->rows->on_device, &used, n * k * result);
    if (p->screen)
        p->screen->lay_out(t, &used);
    return used;
}

/* The rows in batches of equal size that keep within the budget. Their arrays begin at `start`. */
static size_t batch_rows(bmx_plan *p, size_t start)
{
    const size_t n = p->session->rows->n_rows, segment = p->task.segment;
    const size_t one = lay_out_batch(p, start, segment);
    const size_t per_row = bmx_ceil_div(lay_out_batch(p, start, 2 * segment) - one, segment);
    const size_t budget = bmx_max(p->session->budget, p->screen ? p->session->large_budget : 0);
    const size_t most = bmx_max(1, bmx_min(budget / per_row, MAX_BATCH));
    return bmx_round_up(bmx_ceil_div(n, bmx_ceil_div(n, most)), BMX_THREADS);
}

/* Returns the size of the work buffer. */
static size_t lay_out(bmx_plan *p)
{
    const size_t start = lay_out_model(p), batch = batch_rows(p, start);
    /* The screen fits its segments to a batch, and their records count against the budget. */
    if (p->screen && batch < rows_at_once(p->session))
        p->screen->plan(p->session->gpu, batch, &p->task);
    return lay_out_batch(p, start, batch_rows(p, start));
}

bmx_status bmx_plan_pass(bmx_plan *p)
{
    bmx_session *s = p->session;
    if (p->mixture->df)
        return bmx_fail(BMX_ERR_DEVICE, "%s has no kernel for Student-t components; use the CPU",
                        s->gpu->name);
    if (p->mixture->n_factors && !s->gpu->has_float64)
        return bmx_fail(BMX_ERR_DEVICE, "%s has no float64, which factor covariance needs",
                        s->gpu->name);
    p->float64 |= bmx_any_device_needs_float64(s->rows, p->pass, p->mixture);
    /* Packing may call for another plan, once for `float64` and once for `direct`. */
    for (;;) {
        if (p->float64 && !s->gpu->has_float64)
            return bmx_fail(BMX_ERR_DEVICE,
                            "%s has no float64, which this model needs: a covariance is too thin "
                            "for float32, or a scale is out of its range",
                            s->gpu->name);
        choose_kernels(p);
        bmx_session_reserve(s, lay_out(p));
        char *staged = bmx_gpu_stage(s->gpu, p->model_bytes);
        if (!staged || bmx_pack_model(p, staged))
            break;
    }
    bmx_gpu_send(s->gpu, BMX_MAIN_LANE, s->buffers.work, 0, p->model_bytes);
    return s->gpu->status;
}
