/* The tensor operations of a GPU, as backend/tensor.h describes them. */
#ifndef BMX_GPU_TENSORS_H
#define BMX_GPU_TENSORS_H

#include "backend/gpu/tensor_device.h"
#include "backend/tensor.h"

struct bmx_context {
    bmx_gpu *gpu;
    const bmx_compute *compute;
};

extern const bmx_tensor_ops bmx_gpu_tensors;

bmx_status bmx_gpu_prepare_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                                   size_t *scratch);
bmx_status bmx_gpu_softmax(bmx_context *context, const bmx_softmax_plan *plan,
                           const bmx_place places[], void *scratch);

bmx_status bmx_gpu_prepare_difference(bmx_context *context, const bmx_difference_plan *plan);
bmx_status bmx_gpu_difference(bmx_context *context, const bmx_difference_plan *plan,
                              const bmx_place places[]);

bmx_status bmx_gpu_prepare_pwl(bmx_context *context);
bmx_status bmx_gpu_pwl(bmx_context *context, const bmx_pwl *table, const void *segments, size_t n,
                       const bmx_place places[]);

bmx_status bmx_gpu_open_scorer(bmx_context *context, const bmx_mixture *mixture, bmx_dtype dtype,
                               size_t n, bmx_scorer **scorer);
bmx_status bmx_gpu_score(bmx_scorer *scorer, const bmx_place places[]);
void bmx_gpu_close_scorer(bmx_scorer *scorer);

/* Loads the kernels, and fails if the device lacks the type or could not launch that many blocks
 * for a tensor of `count` elements. */
bmx_limits bmx_gpu_ready(bmx_gpu *gpu, bmx_family family, bmx_dtype dtype, size_t count);

/* The base-2 logarithm, rounded up. */
static inline uint32_t bits_for(size_t n)
{
    return n > 1 ? 64 - (uint32_t)__builtin_clzll(n - 1) : 0;
}

/* Adds a loop outside those that the grid has. A new grid is all zeros. */
void bmx_grid_add(bmx_grid *grid, bmx_loop loop);

/* Whether the place is on a boundary of BMX_ITEM bytes. */
static inline bool bmx_starts_item(bmx_place place)
{
    return place.offset % BMX_ITEM == 0 && bmx_gpu_is_aligned(place.memory);
}

#endif
