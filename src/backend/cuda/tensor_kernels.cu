/* The shared tensor kernels, with those of softmax once for each float type. */
#include "backend/cuda/tensor_dialect.cuh"
#include "backend/cuda/tensor_kernels.h"

#include "backend/gpu/kernels/grid.cl"

#include "backend/gpu/kernels/difference.cl"
#include "backend/gpu/kernels/pwl.cl"

namespace float16
{
#define BITS 16
#define BRAIN 0
#include "backend/cuda/softmax.cuh"
} // namespace float16

namespace bfloat16
{
#define BITS 16
#define BRAIN 1
#include "backend/cuda/softmax.cuh"
} // namespace bfloat16

namespace float32
{
#define BITS 32
#include "backend/cuda/softmax.cuh"
} // namespace float32

namespace float64
{
#define BITS 64
#include "backend/cuda/softmax.cuh"
} // namespace float64

static const void *const elementwise[] = {BMX_ELEMENTWISE_KERNELS(ADDRESS)};

const void *const *const bmx_cuda_tensor_kernels[BMX_FAMILY_COUNT] = {
    float16::kernels, bfloat16::kernels, float32::kernels, float64::kernels, elementwise};
