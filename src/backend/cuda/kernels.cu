/* The shared kernels, compiled once with IS_FLOAT64=0 and once with IS_FLOAT64=1. */
#include "backend/cuda/dialect.cuh"
#include "backend/cuda/runtime.h"

#if IS_FLOAT64
typedef double real;
#define TABLE bmx_cuda_float64_kernels
#else
typedef float real;
#define TABLE bmx_cuda_float32_kernels
#endif
typedef quad_of<real> real4;

#include "backend/gpu/kernels/common.cl"
#include "backend/gpu/kernels/panel.cl"

#if __CUDA_ARCH__ == 900
#include "backend/cuda/hopper.cuh"
#endif

#include "backend/gpu/kernels/rescore.cl"

#include "backend/gpu/kernels/emit.cl"
#include "backend/gpu/kernels/finish.cl"
#include "backend/gpu/kernels/gradient.cl"
#include "backend/gpu/kernels/rows.cl"
#include "backend/gpu/kernels/score.cl"
#include "backend/gpu/kernels/seed.cl"
#include "backend/gpu/kernels/step.cl"
#include "backend/gpu/kernels/sum.cl"
#include "backend/gpu/kernels/totals.cl"

#include "backend/gpu/kernels/factors.cl"

#include "backend/cuda/hopper_sums.cuh"

const void *const TABLE[BMX_CUDA_KERNEL_COUNT] = {BMX_KERNELS(ADDRESS) BMX_CUDA_KERNELS(ADDRESS)};
