/* One pass over the rows: evaluation, statistics, or just the log-likelihood. */
#include "backend/gpu/copies.h"
#include "backend/gpu/plan.h"
#include "core/error.h"
#include "core/memory.h"

static void launch(const bmx_plan *p, const bmx_task *t, bmx_kernel kernel, size_t blocks)
{
    bmx_gpu_launch(p->session->gpu, kernel, p->float64, blocks, t, &p->session->buffers);
}

static size_t row_blocks(const bmx_task *t)
{
    return bmx_ceil_div(t->n, BMX_THREADS);
}

static void prepare_rows(const bmx_plan *p, const bmx_task *t)
{
    const size_t quads = t->width / 4;
    if (t->converted)
        launch(p, t, bmx_kernel_convert_rows, bmx_ceil_div(t->n * quads, BMX_THREADS));
    if (t->whitened)
        launch(p, t, bmx_kernel_whiten_rows,
               bmx_ceil_div(bmx_ceil_div(t->n, 4) * quads, BMX_THREADS));
}

static void score(const bmx_plan *p, const bmx_task *t)
{
    if (p->screen)
        p->screen->score(p->session->gpu, t, &p->session->buffers);
    else if (bmx_scores_in_registers(p))
        launch(p, t, p->scorer, bmx_ceil_div(row_blocks(t), BMX_SMALL_ROWS));
    else
        launch(p, t, p->scorer, row_blocks(t) * bmx_ceil_div(t->k, t->together));
}

static void finish(const bmx_plan *p, const bmx_task *t)
{
    if (!t->finishes)
        launch(p, t, bmx_kernel_finish_rows, row_blocks(t));
}

static void sum(const bmx_plan *p, const bmx_task *t)
{
    const size_t segments = bmx_ceil_div(t->n, t->segment),
                 side = bmx_ceil_div(t->d, BMX_SUMMED_SIDE);
    if (p->screen && !t->scores)
        p->screen->sum(p->session->gpu, t, &p->session->buffers);
    else if (p->summer == bmx_kernel_sum_small)
        launch(p, t, p->summer, segments * bmx_ceil_div(t->k, BMX_WARPS));
    else if (bmx_sums_squares(p))
        launch(p, t, p->summer,
               segments * bmx_ceil_div(side * (side + 1) / 2, BMX_SUMMED_SQUARES) * t->k);
    else
        launch(p, t, p->summer, segments * bmx_ceil_div(t->tiles, BMX_THREADS) * t->k);
}

/* Copies a batch's results, of `size` bytes a row, to the caller's array if there is one. */
static void deliver(const bmx_plan *p, const bmx_walk *w, size_t offset, size_t size, void *to)
{
    bmx_session *s = p->session;
    if (to && s->rows->on_device)
        bmx_gpu_copy(s->gpu, to, w->first * size, s->buffers.work, offset, w->n * size);
    else if (to)
        bmx_session_read(s, offset, w->n * size, (char *)to + w->first * size);
}

static void emit_table(const bmx_plan *p, const bmx_walk *w, uint32_t what, void *to)
{
    if (!to)
        return;
    bmx_task t = p->task;
    bmx_buffers buffers = p->session->buffers;
    t.emit = what;
    t.first_out = p->table ? p->table / bmx_result_size(&t) : w->first * t.k;
    buffers.out = p->table ? buffers.work : to;
    if (p->screen && !t.scores)
        p->screen->score(p->session->gpu, &t, &buffers);
    else
        bmx_gpu_launch(p->session->gpu, bmx_kernel_emit_table, p->float64,
                       row_blocks(&t) * bmx_ceil_div(t.k, BMX_PANEL), &t, &buffers);
    if (p->table)
        deliver(p, w, p->table, t.k * bmx_result_size(&t), to);
}

/* Finds the batch's candidates, and says whether the screen is worth going on with. */
static bool screen_pays(const bmx_plan *p, const bmx_walk *w)
{
    bmx_session *s = p->session;
    p->screen->bound(s->gpu, &p->task, &s->buffers);
    if (p->task.most_candidates == 0)
        return true;
    const uint64_t *pairs = bmx_gpu_fetch(s->gpu, s->buffers.work, p->task.pairs, sizeof *pairs);
    return !pairs || (double)*pairs <= p->task.most_candidates * (double)(w->first + w->n);
}

static void run_batch(const bmx_plan *p, const bmx_walk *w)
{
    const bmx_task *t = &p->task;
    const bmx_outputs *o = p->outputs;
    if (o->mahalanobis) {
        bmx_task bare = *t;
        bare.constants = 0;
        bare.finishes = false;
        score(p, &bare);
        emit_table(p, w, BMX_EMIT_DISTANCES, o->mahalanobis);
    }
    /* A screen with no table of scores writes the responsibilities as it goes. */
    if (t->fills_table && !t->scores)
        emit_table(p, w, BMX_EMIT_RESPONSIBILITIES, o->responsibilities);
    else
        score(p, t);
    finish(p, t);
    if (p->sums)
        sum(p, t);
    launch(p, t, bmx_kernel_add_partials, 1 + bmx_ceil_div((size_t)t->k * t->record, t->added));
    if (t->n_top)
        launch(p, t, bmx_kernel_emit_top, row_blocks(t));
    if (t->scores)
        emit_table(p, w, BMX_EMIT_RESPONSIBILITIES, o->responsibilities);
    emit_table(p, w, BMX_EMIT_LOGS, o->log_responsibilities);
    deliver(p, w, t->densities, bmx_result_size(t), o->log_density);
    deliver(p, w, t->labels, sizeof(int64_t), o->labels);
    deliver(p, w, t->top_indices, t->n_top * sizeof(int64_t), o->top_components);
    deliver(p, w, t->top_values, t->n_top * bmx_result_size(t), o->top_log_joint);
}

bool bmx_enqueue_batches(bmx_plan *p)
{
    if (p->screen)
        p->screen->prepare(p->session->gpu, &p->task, &p->session->buffers);
    bmx_walk walk = {.most = p->task.pitch};
    while (bmx_session_next(p->session, &walk, &p->task)) {
        prepare_rows(p, &p->task);
        if (p->screen && !screen_pays(p, &walk))
            return false;
        run_batch(p, &walk);
    }
    if (p->task.pooled)
        launch(p, &p->task, bmx_kernel_pool_totals,
               (size_t)BMX_MATRIX_FIRST / BMX_POOLED * p->task.tiles + p->task.k);
    return true;
}

bmx_status bmx_enqueue_pass(bmx_plan *p)
{
    for (;; p->dense = true) {
        BMX_TRY(bmx_plan_pass(p));
        if (bmx_enqueue_batches(p))
            return p->session->gpu->status;
    }
}

/* Waits for the totals. Returns false if an alarm is set, or the device failed. One copy brings
 * the alarm, the log-likelihood and, unless they are very many, all the records. */
static bool collect(bmx_plan *p, double *log_likelihood)
{
    bmx_gpu *gpu = p->session->gpu;
    const bmx_task *t = &p->task;
    const size_t results = (t->pooled ? t->pooled : t->totals) - t->alarm;
    const size_t size = t->record * sizeof(double), head = results + sizeof(double);
    const size_t together = size && !t->pooled ? bmx_max(1, BMX_PIECE / size) : t->k;
    for (size_t j = 0; j < t->k; j += together) {
        const size_t end = bmx_min(j + together, t->k), before = j ? 0 : head;
        const size_t bytes = t->pooled ? bmx_pooled_count(t) * sizeof(double) : (end - j) * size;
        const char *fetched = bmx_gpu_fetch(gpu, p->session->buffers.work,
                                            t->alarm + head + j * size - before, before + bytes);
        const uint32_t *alarms = (const uint32_t *)fetched;
        if (!fetched || (j == 0 && (alarms[0] || alarms[1]))) {
            p->crowded = fetched && alarms[1];
            return false;
        }
        if (j == 0 && log_likelihood)
            *log_likelihood = bmx_get_precise(gpu, fetched + results, 0);
        if (t->pooled)
            bmx_unpack_pooled(p, fetched + head);
        else if (p->sums)
            bmx_unpack_sums(p, fetched + before, j, end);
    }
    return true;
}

void bmx_run_joints(const bmx_plan *p, size_t rows_offset, size_t out_offset)
{
    const bmx_session *s = p->session;
    bmx_task t = p->task;
    t.emit = BMX_EMIT_JOINTS;
    if (bmx_reads_in_place(p, rows_offset))
        t.converted = 0;
    for (size_t first = 0; first < s->rows->n_rows; first += t.pitch) {
        t.n = (uint32_t)bmx_min(t.pitch, s->rows->n_rows - first);
        t.source = rows_offset + first * t.d * t.item_size;
        t.first_out = out_offset / t.item_size + first * t.k;
        prepare_rows(p, &t);
        score(p, &t);
        finish(p, &t);
        launch(p, &t, bmx_kernel_emit_table, row_blocks(&t) * bmx_ceil_div(t.k, BMX_PANEL));
    }
}

static bmx_status run(bmx_plan *p, bool waits, double *log_likelihood)
{
    bmx_session *s = p->session;
    p->waits = waits;
    /* A far row needs the exact parameters. A second attempt sends them, as do all later passes. A
     * call that may not wait gets only one attempt. */
    bmx_status status = waits ? bmx_session_check(s) : BMX_OK;
    for (; status == BMX_OK; p->float64 |= p->crowded) {
        p->exact = !waits || s->has_far_rows;
        status = bmx_enqueue_pass(p);
        if (status != BMX_OK || !waits || collect(p, log_likelihood))
            break;
        status = s->gpu->status;
        s->has_far_rows |= !p->crowded;
        if (status == BMX_OK && p->exact && !p->crowded)
            status = bmx_fail(BMX_ERR_DEVICE,
                              "%s has no float64, which a row this far from the model needs",
                              s->gpu->name);
    }
    return status;
}

static void check_outputs(const bmx_session *s, const bmx_outputs *o, size_t k)
{
    const bmx_task task = bmx_session_task(s);
    const size_t result = bmx_result_size(&task);
    const struct {
        const void *array;
        size_t row_bytes;
        const char *name;
    } arrays[] = {{o->log_density, result, "log_density"},
                  {o->labels, sizeof(int64_t), "labels"},
                  {o->responsibilities, k * result, "responsibilities"},
                  {o->log_responsibilities, k * result, "log_responsibilities"},
                  {o->mahalanobis, k * result, "mahalanobis"},
                  {o->top_components, o->n_top * sizeof(int64_t), "top_components"},
                  {o->top_log_joint, o->n_top * result, "top_log_joint"}};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (arrays[i].array)
            bmx_gpu_check(s->gpu, arrays[i].array, s->rows->n_rows * arrays[i].row_bytes,
                          arrays[i].name);
}

bmx_status bmx_session_evaluate(bmx_session *s, const bmx_mixture *mixture,
                                const bmx_outputs *outputs, double *log_likelihood)
{
    if (s->rows->on_device)
        check_outputs(s, outputs, mixture->k);
    bmx_plan plan = {.session = s, .mixture = mixture, .outputs = outputs, .pass = &(bmx_pass){0}};
    return run(&plan, log_likelihood || !bmx_session_defers(s), log_likelihood);
}

bmx_status bmx_session_e_step(bmx_session *s, const bmx_mixture *mixture, const bmx_pass *pass,
                              bmx_sums *sums)
{
    bmx_plan plan = {
        .session = s, .mixture = mixture, .outputs = &(bmx_outputs){0}, .pass = pass, .sums = sums};
    return run(&plan, true, &sums->log_likelihood);
}
