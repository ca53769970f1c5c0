/* Fetching chosen rows of a session, and finding one that is not finite. */
#include <math.h>
#include <stdlib.h>

#include "backend/gpu/session.h"
#include "core/error.h"
#include "core/threads.h"

enum { MAX_CHECKED = 1 << 30 }; /* rows in one launch, which counts them in 32 bits */

typedef struct {
    const bmx_rows *rows;
    const size_t *indices;
    char *out;
} gathering;

static void gather_row(void *context, size_t i)
{
    const gathering *g = context;
    bmx_copy_rows(g->rows, g->indices + i, 1, g->out + i * bmx_row_bytes(g->rows));
}

bmx_status bmx_session_gather(bmx_session *s, const size_t *indices, size_t count, void *out)
{
    const size_t size = bmx_row_bytes(s->rows);
    bmx_task task = bmx_session_task(s);
    if (!s->rows->on_device) {
        const int threads = bmx_thread_count(s->compute, count, (double)(8 * count * size));
        bmx_for_each(threads, count, gather_row, &(gathering){s->rows, indices, out});
        return BMX_OK;
    }
    size_t used = 0;
    task.indices = bmx_gpu_place(&used, count * sizeof(uint64_t));
    task.converted = bmx_gpu_place(&used, count * size);
    bmx_session_reserve(s, used);
    uint64_t *staged = bmx_gpu_stage(s->gpu, count * sizeof *staged);
    for (size_t i = 0; staged && i < count; i++)
        staged[i] = indices[i];
    bmx_gpu_send(s->gpu, BMX_MAIN_LANE, s->buffers.work, task.indices, count * sizeof *staged);
    bmx_gpu_launch(s->gpu, bmx_kernel_gather_rows, s->rows->dtype == BMX_FLOAT64, count, &task,
                   &s->buffers);
    bmx_session_read(s, task.converted, count * size, out);
    return s->gpu->status;
}

static bmx_status report_nonfinite(bmx_session *s, size_t row)
{
    void *values = bmx_alloc_zero(1, bmx_row_bytes(s->rows));
    bmx_status status = values ? bmx_session_gather(s, &row, 1, values) : bmx_fail_memory("a row");
    for (size_t a = 0; status == BMX_OK && a < s->rows->n_columns; a++) {
        const double value = bmx_element(values, s->rows->dtype, a);
        if (!isfinite(value))
            status = bmx_fail_value(value, row, a);
    }
    free(values);
    return status;
}

bmx_status bmx_session_check(bmx_session *s)
{
    bmx_task task = bmx_session_task(s);
    bmx_walk walk = {.most = MAX_CHECKED};
    bmx_session_reserve(s, sizeof(uint32_t));
    while (!s->checked && bmx_session_next(s, &walk, &task)) {
        uint32_t *staged = bmx_gpu_stage(s->gpu, sizeof *staged), bad = UINT32_MAX;
        if (staged)
            *staged = bad;
        bmx_gpu_send(s->gpu, BMX_MAIN_LANE, s->buffers.work, task.alarm, sizeof bad);
        bmx_gpu_launch(s->gpu, bmx_kernel_find_nonfinite, s->rows->dtype == BMX_FLOAT64,
                       bmx_ceil_div(walk.n, bmx_ceil_div(BMX_SCANNED, task.d)), &task, &s->buffers);
        bmx_session_read(s, task.alarm, sizeof bad, &bad);
        if (bad != UINT32_MAX)
            return report_nonfinite(s, walk.first + bad);
    }
    s->checked = true;
    return s->gpu->status;
}
