/* What CUDA and OpenCL each provide for tensors, in the manner of device.h. */
#ifndef BMX_GPU_TENSOR_DEVICE_H
#define BMX_GPU_TENSOR_DEVICE_H

#include "backend/gpu/device.h"
#include "backend/gpu/kernels/tensor_task.h"

/* Kernels that are built and loaded together. */
typedef enum {
    BMX_SOFTMAX_FLOAT16,
    BMX_SOFTMAX_BFLOAT16,
    BMX_SOFTMAX_FLOAT32,
    BMX_SOFTMAX_FLOAT64,
    BMX_ELEMENTWISE,
    BMX_FAMILY_COUNT
} bmx_family;

/* A kernel's number in its family. */
enum { BMX_SOFTMAX_KERNELS(BMX_KERNEL_ID) BMX_SOFTMAX_KERNEL_COUNT };
enum { BMX_ELEMENTWISE_KERNELS(BMX_KERNEL_ID) BMX_ELEMENTWISE_KERNEL_COUNT };

static inline size_t bmx_kernel_count(bmx_family family)
{
    return family == BMX_ELEMENTWISE ? (size_t)BMX_ELEMENTWISE_KERNEL_COUNT
                                     : (size_t)BMX_SOFTMAX_KERNEL_COUNT;
}

/* The most that a launch should ask for. */
typedef struct {
    size_t threads; /* a block has BMX_THREADS, or a larger power of two up to this */
    size_t shared_bytes;
    size_t cluster;
    size_t cache_bytes; /* of the cache that prefetching fills, or 0 */
    bool has_warps;
} bmx_limits;

typedef struct {
    bmx_family family;
    size_t kernel;
    size_t blocks, threads;
    size_t cluster; /* adjacent blocks that run at once and see each other's shared memory */
    size_t shared_bytes;
    const void *task;
    size_t task_size;
    const void *buffers[3];
} bmx_launch;

/* A device that stays open between the caller's calls is entered for each. That forgets an earlier
 * failure. Leaving gives the status. Opening enters, and closing leaves. */
void bmx_gpu_enter(bmx_gpu *gpu);
bmx_status bmx_gpu_leave(bmx_gpu *gpu);

/* Waits for the main lane. */
void bmx_gpu_wait(bmx_gpu *gpu);

/* As bmx_gpu_check(), for bytes [begin, end) from where the caller's handle points. */
void bmx_gpu_check_span(bmx_gpu *gpu, const void *buffer, int64_t begin, int64_t end,
                        const char *what);

/* Gets a family ready to launch, which takes long only the first time. */
bmx_limits bmx_gpu_load(bmx_gpu *gpu, bmx_family family);

/* In the main lane. */
void bmx_gpu_run(bmx_gpu *gpu, const bmx_launch *launch);

#endif
