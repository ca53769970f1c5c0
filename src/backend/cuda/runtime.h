/* What the CUDA back end's files share. */
#ifndef BMX_CUDA_RUNTIME_H
#define BMX_CUDA_RUNTIME_H

#include <cuda_runtime_api.h>

#include "backend/gpu/device.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BMX_CUDA_MAX_DEVICES = 64 };

extern const void *const bmx_cuda_narrow_kernels[BMX_KERNEL_COUNT];
extern const void *const bmx_cuda_wide_kernels[BMX_KERNEL_COUNT];
extern const bmx_screen bmx_cuda_screen;

/* Page-locked host memory, which copies need to run at the bus's speed and beside the host.
 * Locking is slow, so areas are kept between calls. */
typedef struct bmx_pinned {
    void *memory;
    size_t size;
    int device;
    cudaEvent_t sent; /* record this after a copy that reads the memory */
    struct bmx_pinned *next;
} bmx_pinned;

/* An area that no copy is reading, for the current device. */
cudaError_t bmx_pinned_take(int device, size_t size, bmx_pinned **area);
void bmx_pinned_return(bmx_pinned *area);

/* Frees the idle areas that are too large to keep. */
void bmx_pinned_trim(void);

typedef struct {
    bmx_gpu base;
    int callers_device; /* current again on closing */
    int shared_memory;  /* the most that a block can have */
    int multiprocessors;
    cudaMemPool_t pool;
    size_t held; /* bytes taken from it */
    cudaStream_t lanes[2];
    cudaEvent_t mark;
    bmx_pinned *area;
} bmx_cuda;

/* Records the first failure, and returns whether there has been none. */
bool bmx_cuda_succeeds(bmx_cuda *g, cudaError_t code, const char *doing);

/* Launches any kernel that takes a task and its buffers. */
void bmx_cuda_launch(bmx_gpu *gpu, const void *kernel, size_t blocks, unsigned threads,
                     size_t shared_bytes, const bmx_task *task, const bmx_buffers *buffers);

#ifdef __cplusplus
}
#endif

#endif
