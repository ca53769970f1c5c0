#include "backend/gpu/session.h"

#include <math.h>
#include <stdlib.h>

#include "backend/gpu/copies.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/threads.h"

enum {
    MAX_SLOT = 128 << 20,   /* bytes */
    MAX_BUDGET = 256 << 20, /* bytes, */
    BUDGET_DIVISOR = 8,     /* and the memory over this at most */
    LARGE_BUDGET = 1 << 30, /* bytes, */
    LARGE_DIVISOR = 64,     /* and likewise */
    SPARE_DIVISOR = 16,     /* the free memory over this is left alone */
    PULSE_BATCHES = 8, /* the host runs this far ahead of the device before it reports progress */
};

/* Sends rows [first, first + n) and their weights to a store. */
static void send_rows(bmx_session *s, bmx_lane lane, size_t first, size_t n, bmx_row_store to)
{
    const size_t size = bmx_row_bytes(s->rows),
                 step = s->rows->stride * bmx_dtype_size(s->rows->dtype);
    const size_t piece = bmx_max(1, BMX_PIECE / bmx_max(size, sizeof(double)));
    for (size_t done = 0; done < n && s->gpu->status == BMX_OK; done += piece) {
        const size_t count = bmx_min(piece, n - done);
        void *staged = to.rows ? bmx_gpu_stage(s->gpu, count * size) : NULL;
        if (staged) {
            bmx_copy_runs(s->compute, staged, (const char *)s->rows->data + (first + done) * step,
                          count, size, step);
            bmx_gpu_send(s->gpu, lane, to.rows, done * size, count * size);
        }
        staged = to.weights ? bmx_gpu_stage(s->gpu, count * sizeof(double)) : NULL;
        if (staged) {
            for (size_t i = 0; i < count; i++)
                bmx_put_precise(s->gpu, staged, i, s->rows->weights[first + done + i]);
            bmx_gpu_send(s->gpu, lane, to.weights, done * sizeof(double), count * sizeof(double));
        }
        if (s->gpu->status == BMX_OK && lane == BMX_MAIN_LANE)
            s->gpu->status = bmx_pulse(s->compute, &s->last_pulse);
    }
}

static bmx_status read_limit(size_t *limit)
{
    const char *text = getenv("BELLMIX_DEVICE_MEMORY");
    if (!text || !*text)
        return BMX_OK;
    char *end = NULL;
    const double mebibytes = strtod(text, &end);
    if (*end || !(mebibytes > 0))
        return bmx_fail(BMX_ERR_ARGUMENT,
                        "BELLMIX_DEVICE_MEMORY is \"%s\"; it must be a positive number of MiB",
                        text);
    *limit = (size_t)fmin(mebibytes * (1 << 20), (double)*limit);
    return BMX_OK;
}

/* Decides how many rows stay on the device, and how many stream at a time. */
static void divide_memory(bmx_session *s, size_t limit, bool whole)
{
    const size_t n = s->rows->n_rows;
    const size_t size = bmx_row_bytes(s->rows) + (s->rows->weights ? sizeof(double) : 0);
    s->budget = bmx_min(MAX_BUDGET, limit / BUDGET_DIVISOR);
    s->large_budget = bmx_min(LARGE_BUDGET, limit / LARGE_DIVISOR);
    s->resident = n;
    /* Asking what is free takes longer than a small call does. */
    if (whole || s->rows->on_device || n * size <= s->budget / 8)
        return;
    const size_t room = bmx_min(limit, bmx_gpu_room(s->gpu));
    s->budget = bmx_min(s->budget, room / BUDGET_DIVISOR);
    s->large_budget = bmx_min(s->large_budget, room / LARGE_DIVISOR);
    const size_t fitting = (room - room / SPARE_DIVISOR - 2 * s->budget) / size;
    if (n <= fitting)
        return;
    s->slot_rows = bmx_max(1, bmx_min(MAX_SLOT / size, fitting / 4));
    s->resident = fitting - bmx_min(fitting, 2 * s->slot_rows);
}

static bmx_status make_room(bmx_session *s, bool whole)
{
    const bmx_rows *rows = s->rows;
    size_t limit = s->gpu->memory;
    const bmx_status status = read_limit(&limit);
    if (status != BMX_OK)
        return status;
    if (rows->dtype == BMX_FLOAT64 && !s->gpu->has_float64)
        return bmx_fail(BMX_ERR_DEVICE, "%s has no float64, which float64 rows need", s->gpu->name);
    divide_memory(s, limit, whole);
    s->stride = rows->on_device ? rows->stride : rows->n_columns;
    return BMX_OK;
}

bmx_status bmx_session_await_rows(bmx_session *s)
{
    return make_room(s, true);
}

static void use_store(bmx_session *s, size_t i)
{
    s->buffers.rows = s->rows->on_device ? s->rows->data : s->stores[i].rows;
    s->buffers.weights = s->stores[i].weights;
}

static bmx_status take_rows(bmx_session *s, bool whole)
{
    const bmx_rows *rows = s->rows;
    const bmx_status status = make_room(s, whole);
    if (status != BMX_OK)
        return status;
    if (rows->on_device) {
        const size_t values = (rows->n_rows - 1) * rows->stride + rows->n_columns;
        bmx_gpu_check(s->gpu, rows->data, values * bmx_dtype_size(rows->dtype), "the rows");
    }
    for (size_t i = 0; i < 3; i++) {
        const size_t n = i ? s->slot_rows : s->resident;
        if (n && !rows->on_device)
            s->stores[i].rows = bmx_gpu_alloc(s->gpu, n * bmx_row_bytes(rows), "the rows");
        if (n && rows->weights)
            s->stores[i].weights = bmx_gpu_alloc(s->gpu, n * sizeof(double), "the row weights");
    }
    use_store(s, s->resident ? 0 : 1);
    send_rows(s, BMX_MAIN_LANE, 0, s->resident, s->stores[0]);
    return bmx_session_defers(s) ? s->gpu->status : bmx_session_check(s);
}

bmx_status bmx_session_open(int index, const bmx_rows *rows, const bmx_compute *compute, bool whole,
                            bmx_session **session)
{
    bmx_session *s = bmx_alloc(1, sizeof *s);
    if (!s)
        return bmx_fail_memory("a device");
    *s = (bmx_session){
        .rows = rows, .compute = compute, .checked = rows->dtype == BMX_UINT8 || rows->missing};
    bmx_status status =
        bmx_gpu_open(index, compute->queue, rows->on_device ? rows->data : NULL, &s->gpu);
    if (status == BMX_OK)
        status = take_rows(s, whole);
    if (status == BMX_OK)
        *session = s;
    else
        bmx_session_close(s);
    return status;
}

bool bmx_session_is_resident(const bmx_session *s)
{
    return !s->slot_rows;
}

void bmx_session_take_batch(bmx_session *s, size_t index)
{
    s->batch = index;
    s->resident = s->batch_rows.n_rows = bmx_batch_size(s->dealing, index, s->whole->rows->n_rows);
}

bmx_status bmx_session_open_batch(bmx_session *whole, bmx_dealing dealing, size_t index,
                                  bmx_session **batch)
{
    BMX_TRY(bmx_session_check(whole));
    bmx_session *s = bmx_alloc(1, sizeof *s);
    if (!s)
        return bmx_fail_memory("a batch of rows");
    *s = *whole;
    s->whole = whole;
    s->batch_rows = *whole->rows;
    s->rows = &s->batch_rows;
    s->dealing = dealing;
    bmx_session_take_batch(s, index);
    *batch = s;
    return BMX_OK;
}

void bmx_session_close(bmx_session *s)
{
    if (s->whole) {
        s->whole->buffers.work = s->buffers.work;
        s->whole->work_size = s->work_size;
        s->whole->has_far_rows = s->has_far_rows;
        s->whole->last_pulse = s->last_pulse;
    } else if (s->gpu) {
        bmx_gpu_free(s->gpu, s->buffers.work);
        for (size_t i = 0; i < 3; i++) {
            bmx_gpu_free(s->gpu, s->stores[i].rows);
            bmx_gpu_free(s->gpu, s->stores[i].weights);
        }
        bmx_gpu_close(s->gpu);
    }
    free(s);
}

bool bmx_session_defers(const bmx_session *s)
{
    return s->rows->on_device && s->compute->queue;
}

bmx_task bmx_session_task(const bmx_session *s)
{
    return (bmx_task){.stride = s->stride,
                      .dealing = s->dealing,
                      .batch = s->batch,
                      .d = (uint32_t)s->rows->n_columns,
                      .width = (uint32_t)bmx_round_up(s->rows->n_columns, 4),
                      .item_size = (uint32_t)bmx_dtype_size(s->rows->dtype),
                      .weighted = s->rows->weights != NULL};
}

void bmx_session_reserve(bmx_session *s, size_t bytes)
{
    if (bytes <= s->work_size)
        return;
    bmx_gpu_free(s->gpu, s->buffers.work);
    s->buffers.work = bmx_gpu_alloc(s->gpu, bytes, "the model and a batch of results");
    s->work_size = s->buffers.work ? bytes : 0;
}

void bmx_session_pulse(bmx_session *s)
{
    if (s->compute->progress && !bmx_session_defers(s) &&
        bmx_gpu_fetch(s->gpu, s->buffers.work, 0, 1))
        s->gpu->status = bmx_pulse(s->compute, &s->last_pulse);
}

/* While one slot is filled, the kernels already enqueued work on the other. */
static void stream_in(bmx_session *s, bmx_walk *w)
{
    w->held_first = w->first;
    w->held_end = bmx_min(w->first + s->slot_rows, s->rows->n_rows);
    const size_t store = 1 + w->turn++ % 2;
    use_store(s, store);
    send_rows(s, BMX_COPY_LANE, w->first, w->held_end - w->first, s->stores[store]);
    bmx_gpu_follow(s->gpu, BMX_COPY_LANE);
    bmx_gpu_follow(s->gpu, BMX_MAIN_LANE);
}

bool bmx_session_next(bmx_session *s, bmx_walk *w, bmx_task *task)
{
    w->first += w->n;
    if (w->first == s->rows->n_rows)
        return false;
    if (w->count == 0) {
        w->held_end = s->resident;
        if (s->resident)
            use_store(s, 0);
        if (s->slot_rows)
            bmx_gpu_follow(s->gpu, BMX_COPY_LANE);
    }
    if (w->first == w->held_end)
        stream_in(s, w);
    if (++w->count % PULSE_BATCHES == 0)
        bmx_session_pulse(s);
    w->n = bmx_min(w->most, w->held_end - w->first);
    task->first_weight = w->first - w->held_first;
    task->source = task->first_weight * s->stride * task->item_size;
    task->n = (uint32_t)w->n;
    task->first_batch = w->first == 0;
    return s->gpu->status == BMX_OK;
}

void bmx_session_read(bmx_session *s, size_t offset, size_t bytes, void *to)
{
    bmx_gpu_download(s->gpu, s->compute, to, s->buffers.work, offset, bytes);
}

bmx_status bmx_session_deliver(bmx_session *s, const void *from, size_t bytes, void *to)
{
    bmx_gpu_check(s->gpu, to, bytes, "an output");
    bmx_gpu_upload(s->gpu, s->compute, to, 0, from, bytes);
    bmx_gpu_fetch(s->gpu, to, 0, 1);
    return s->gpu->status;
}
