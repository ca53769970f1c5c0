/* Rows on a device, and the batches that kernels take them in. */
#ifndef BMX_GPU_SESSION_H
#define BMX_GPU_SESSION_H

#include "backend/backend.h"
#include "backend/gpu/device.h"

/* Rows and their weights in the device's memory. Either may be null. */
typedef struct {
    void *rows, *weights;
} bmx_row_store;

/* The first store holds the first `resident` rows, and the rest stream through the other two. Those
 * are separate buffers because OpenCL lets no queue write one that another queue is reading. */
struct bmx_session {
    bmx_gpu *gpu;
    const bmx_rows *rows;
    const bmx_compute *compute;
    bmx_buffers buffers;
    bmx_row_store stores[3];
    size_t stride; /* on the device */
    size_t resident, slot_rows;
    size_t work_size;
    size_t budget;       /* bytes that a batch's intermediate results may take, */
    size_t large_budget; /* or with a screen, whose kernels are many and short */
    bool checked;        /* the rows are known to be finite, or need not be */
    bool has_far_rows;   /* some pass has had to score one again */
    double last_pulse;

    /* A session of one batch of a sweep borrows all the above from that of the whole table. */
    bmx_session *whole;
    bmx_rows batch_rows;
    bmx_dealing dealing;
    size_t batch;
};

/* Where a walk over the rows has got to. Start with all but `most` zero. */
typedef struct {
    size_t most; /* rows in a batch */
    size_t first, n;
    size_t held_first, held_end; /* the rows within reach */
    size_t count, turn;          /* batches and streamed slots so far */
} bmx_walk;

static inline size_t bmx_row_bytes(const bmx_rows *rows)
{
    return rows->n_columns * bmx_dtype_size(rows->dtype);
}

/* Whether the rows lie as aligned quads of a type of `real` bytes. */
static inline bool bmx_session_has_quads(const bmx_session *s, size_t real)
{
    return !s->whole && bmx_dtype_size(s->rows->dtype) == real && s->rows->n_columns % 4 == 0 &&
           s->stride % 4 == 0 && bmx_gpu_is_aligned(s->buffers.rows);
}

/* `whole` keeps every row on the device, or fails. */
bmx_status bmx_session_open(int index, const bmx_rows *rows, const bmx_compute *compute, bool whole,
                            bmx_session **session);
void bmx_session_close(bmx_session *session);

/* These two are as in bmx_backend. */
bool bmx_session_is_resident(const bmx_session *session);
bmx_status bmx_session_open_batch(bmx_session *session, bmx_dealing dealing, size_t index,
                                  bmx_session **batch);

/* Makes the session of a batch that of another. */
void bmx_session_take_batch(bmx_session *batch, size_t index);

/* In place of opening, for a session whose device, rows and compute are set. The rows are on the
 * device, and each use says where. */
bmx_status bmx_session_await_rows(bmx_session *session);

/* Fails if a value is not finite. Opening does this, unless the call may only enqueue. */
bmx_status bmx_session_check(bmx_session *session);

/* Whether the caller gave its own memory and queue, so that evaluation must not wait. */
bool bmx_session_defers(const bmx_session *session);

/* A task that describes the rows, and nothing else yet. */
bmx_task bmx_session_task(const bmx_session *session);

/* Makes the work buffer hold this much. What it held is lost. */
void bmx_session_reserve(bmx_session *session, size_t bytes);

/* If the caller wants progress, lets the device catch up and reports. */
void bmx_session_pulse(bmx_session *session);

/* Brings the next batch within reach and points the task at it. False at the end or on failure. */
bool bmx_session_next(bmx_session *session, bmx_walk *walk, bmx_task *task);

/* Copies bytes of the work buffer to the host, and waits. */
void bmx_session_read(bmx_session *session, size_t offset, size_t bytes, void *to);

/* These three are as in bmx_backend. */
bmx_status bmx_session_gather(bmx_session *session, const size_t *indices, size_t count, void *out);
bmx_status bmx_session_deliver(bmx_session *session, const void *from, size_t bytes, void *to);
bmx_status bmx_session_seed(bmx_session *session, size_t k, size_t trials, const double *uniforms,
                            size_t *chosen);

/* The kernels' `precise` type takes 8 bytes: a double, or else two floats. */
static inline void bmx_put_precise(const bmx_gpu *gpu, void *array, size_t index, double value)
{
    if (gpu->has_float64) {
        ((double *)array)[index] = value;
    } else {
        ((float *)array)[2 * index] = (float)value;
        ((float *)array)[2 * index + 1] = (float)(value - (float)value);
    }
}

static inline double bmx_get_precise(const bmx_gpu *gpu, const void *array, size_t index)
{
    const float *pairs = array;
    return gpu->has_float64 ? ((const double *)array)[index]
                            : (double)pairs[2 * index] + pairs[2 * index + 1];
}

/* Their `real` type is a double if `float64`, otherwise a float. */
static inline double bmx_to_real(bool float64, double value)
{
    return float64 ? value : (double)(float)value;
}

static inline void bmx_put_real(bool float64, void *array, size_t index, double value)
{
    if (float64)
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

#endif
