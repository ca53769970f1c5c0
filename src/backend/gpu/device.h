/* What CUDA and OpenCL each provide; everything above this layer is written once.
 *
 * Calls only enqueue work unless they say that they wait. The first failure sets `status` and the
 * thread's message, and later calls then do nothing, so a sequence needs one check at its end. */
#ifndef BMX_GPU_DEVICE_H
#define BMX_GPU_DEVICE_H

#include "backend/gpu/kernels/task.h"
#include "bellmix/compute.h"
#include "core/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BMX_KERNEL_ID(name) bmx_kernel_##name,
typedef enum {
    BMX_KERNELS(BMX_KERNEL_ID) BMX_CUDA_KERNELS(BMX_KERNEL_ID) BMX_CUDA_KERNEL_COUNT,
    BMX_KERNEL_COUNT = bmx_kernel_sum_one_square
} bmx_kernel;

/* Two queues, so that copies can overlap kernels. The first may be the caller's. */
typedef enum { BMX_MAIN_LANE, BMX_COPY_LANE, BMX_LANES } bmx_lane;

/* A kernel's buffers: each a device pointer or a cl_mem, or null. */
typedef struct {
    void *work;
    const void *rows;
    const void *weights;
    void *out;
} bmx_buffers;

typedef struct bmx_gpu bmx_gpu;

/* A faster way to score float32 rows, which looks only at the components that can matter. */
typedef struct {
    /* Whether it suits the task. If so, it sets `most_candidates` and `pairs_in_float64`. */
    bool (*accepts)(const bmx_gpu *gpu, bmx_task *task);
    /* Sets `padded`, `segment` and the screen's own numbers, for batches of `n_rows`. */
    void (*plan)(const bmx_gpu *gpu, size_t n_rows, bmx_task *task);
    /* Places its arrays for batches of task->pitch rows, with bmx_gpu_place(). */
    void (*lay_out)(bmx_task *task, size_t *used);
    /* Once a pass, after the model has been sent. */
    void (*prepare)(bmx_gpu *gpu, const bmx_task *task, const bmx_buffers *buffers);
    /* Finds a batch's candidates, and adds their number to `pairs` if that is limited. */
    void (*bound)(bmx_gpu *gpu, const bmx_task *task, const bmx_buffers *buffers);
    /* For triangular factors, fills the table of scores, with -INFINITY for all but candidates.
     * Otherwise sets the batch's peaks, norms and any labels, for finish_rows. */
    void (*score)(bmx_gpu *gpu, const bmx_task *task, const bmx_buffers *buffers);
    /* Without a table, does what sum_diagonal does, unless `score` already has. */
    void (*sum)(bmx_gpu *gpu, const bmx_task *task, const bmx_buffers *buffers);
} bmx_screen;

/* An open device, for one thread. Each layer's own struct starts with this one. */
struct bmx_gpu {
    bmx_status status;
    int index;
    char name[32];
    size_t memory;
    bool has_float64;
    bool float64_tensor_cores;        /* they multiply faster than the float32 units do */
    const bmx_screen *const *screens; /* null, or a list that ends with one */
};

/* A driver's threads and its connection to the device do not survive fork(). */
#define BMX_FORKED                                                                                 \
    "this process was forked after its parent used the device; start it with spawn or exec "       \
    "instead"

enum { BMX_ARRAY_ALIGNMENT = 256 }; /* whole cache lines, on any device */

/* Returns the offset of the next array of the work buffer. */
static inline uint64_t bmx_gpu_place(size_t *used, size_t bytes)
{
    const size_t offset = *used;
    *used += bmx_round_up(bytes, BMX_ARRAY_ALIGNMENT);
    return offset;
}

/* As in bmx_backend. */
size_t bmx_gpu_count(void);
void bmx_gpu_describe(size_t index, bmx_device *device);

/* `index` may be -1, for the device of the caller's `queue` or `memory`, or else the best one.
 * Those two may be null. */
bmx_status bmx_gpu_open(int index, void *queue, const void *memory, bmx_gpu **gpu);

/* Does not wait. */
void bmx_gpu_close(bmx_gpu *gpu);

/* The size of the largest buffer that is likely to be granted now. */
size_t bmx_gpu_room(bmx_gpu *gpu);

/* Null on failure. Freeing takes effect after the work already in the main lane. */
void *bmx_gpu_alloc(bmx_gpu *gpu, size_t bytes, const char *what);
void bmx_gpu_free(bmx_gpu *gpu, void *buffer);

/* Fails unless the caller's buffer is on this device and, where that can be known, big enough. */
void bmx_gpu_check(bmx_gpu *gpu, const void *buffer, size_t bytes, const char *what);

/* Whether kernels may read the buffer as `real4`. */
bool bmx_gpu_is_aligned(const void *buffer);

/* Host memory to fill and then send; null on failure. Lasts until the next stage, send or fetch. */
void *bmx_gpu_stage(bmx_gpu *gpu, size_t bytes);
void bmx_gpu_send(bmx_gpu *gpu, bmx_lane lane, void *buffer, size_t offset, size_t bytes);

/* Waits for the main lane, and gives a copy on the host that lasts as long; null on failure. */
const void *bmx_gpu_fetch(bmx_gpu *gpu, const void *buffer, size_t offset, size_t bytes);

void bmx_gpu_copy(bmx_gpu *gpu, void *to, size_t to_offset, const void *from, size_t from_offset,
                  size_t bytes);

/* Makes a lane's later work follow all that the other has been given. The copy lane starts so. */
void bmx_gpu_follow(bmx_gpu *gpu, bmx_lane lane);

/* Runs blocks of BMX_THREADS threads in the main lane. `float64` picks the float64 build. */
void bmx_gpu_launch(bmx_gpu *gpu, bmx_kernel kernel, bool float64, size_t blocks,
                    const bmx_task *task, const bmx_buffers *buffers);

#ifdef __cplusplus
}
#endif

#endif
