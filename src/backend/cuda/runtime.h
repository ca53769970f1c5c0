/* What the CUDA back end's files share. */
#ifndef BMX_CUDA_RUNTIME_H
#define BMX_CUDA_RUNTIME_H

#include <cuda_runtime_api.h>

#include "backend/gpu/device.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { BMX_CUDA_MAX_DEVICES = 64 };

extern const void *const bmx_cuda_float32_kernels[BMX_CUDA_KERNEL_COUNT];
extern const void *const bmx_cuda_float64_kernels[BMX_CUDA_KERNEL_COUNT];
extern const bmx_screen bmx_cuda_screen, bmx_cuda_tied_screen, bmx_cuda_wide_screen,
    bmx_cuda_matrix_screen;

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

/* What is found out about a card, and made for it, on first use. */
typedef struct {
    size_t memory, multiprocessors;
    size_t shared_memory; /* the most that a block can have */
    bool float64_tensor_cores;
    bool warpgroups;    /* it runs code that has the products of warpgroup.cuh */
    cudaMemPool_t pool; /* null where there are none, as on many virtual GPUs */
    uint64_t kept;      /* freed bytes that the pool keeps */
} bmx_card;

typedef struct {
    bmx_gpu base;
    void *callers_context; /* current again on leaving; may be null */
    const bmx_card *card;
    size_t taken; /* bytes, from its pool */
    cudaStream_t lanes[BMX_LANES];
    cudaEvent_t mark; /* where one lane waits for the other */
    bmx_pinned *area; /* the one last staged */
} bmx_cuda;

const char *bmx_cuda_explain(cudaError_t code);

/* The thread's current context, or null, and making it so again. */
void *bmx_cuda_context(void);
void bmx_cuda_restore(void *context);

/* Counts the cards. Returns null, or why there are none. */
const char *bmx_cuda_why_none(int *count);

typedef enum { BMX_OTHER_CODE, BMX_SM_90_CODE, BMX_SM_90A_CODE } bmx_cuda_code;

/* What the current device runs. */
bmx_cuda_code bmx_cuda_find_code(bmx_cuda *g);

/* Sets g->card, for the device that is current. */
void bmx_cuda_find_card(bmx_cuda *g);

/* Records the first failure, and returns whether there has been none. */
bool bmx_cuda_succeeds(bmx_cuda *g, cudaError_t code, const char *doing);

/* Launches any kernel that takes a task and its buffers. */
void bmx_cuda_launch(bmx_gpu *gpu, const void *kernel, size_t blocks, unsigned threads,
                     size_t shared_bytes, const bmx_task *task, const bmx_buffers *buffers);

#ifdef __cplusplus
}
#endif

#endif
