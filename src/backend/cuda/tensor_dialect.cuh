/* CUDA's spelling of what the shared tensor kernels use, beyond dialect.cuh. */
#ifndef BMX_CUDA_TENSOR_DIALECT_CUH
#define BMX_CUDA_TENSOR_DIALECT_CUH

#include <cuda_bf16.h>

#include "backend/cuda/instructions.cuh"
#include "backend/gpu/kernels/tensor_task.h"

#define ELEMENTWISE_KERNEL                                                                         \
    static __global__ __launch_bounds__(BMX_THREADS, AT_MOST(10, BMX_THREADS)) void
#define SOFTMAX_KERNEL static __global__ __launch_bounds__(BMX_MOST_THREADS, 2) void
#define TASK const __grid_constant__
#define THREADS blockDim.x
#define BLOCKS gridDim.x
#define UNROLLS 1
#define HAS_WARPS 1
#define HAS_CLUSTERS (__CUDA_ARCH__ >= 900)

/* Shared memory of the size that the launch asks for. */
#define TILE_ARGUMENT
extern __shared__ uint4 tile[];

#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double __longlong_as_double
#define as_ulong (uint64_t) __double_as_longlong
#define mul_hi __umul64hi

FUNCTION float from_float16(uint32_t bits)
{
    return __half2float(__ushort_as_half((uint16_t)bits));
}

FUNCTION uint32_t to_bfloat16s(float low, float high)
{
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | (uint32_t)pair.y << 16;
}

/* The larger, or NaN if either is. */
FUNCTION double higher(double a, double b)
{
    return a > b || a != a ? a : b;
}

FUNCTION float higher(float a, float b)
{
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a > b || a != a ? a : b;
#endif
}

/* The copy may be under way until the same thread calls finish_copies(). */
FUNCTION void start_copy(uint4 *shared, const uint4 *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                     (uint32_t)__cvta_generic_to_shared(shared)),
                 "l"(global));
#else
    *shared = *global;
#endif
}

#if HAS_CLUSTERS
/* Waits until the blocks of a cluster can read what they have each put in shared memory. A fence on
 * that memory alone, which older compilers lack, does not wait for global memory. */
FUNCTION void share_with_cluster(void)
{
#if __CUDACC_VER_MAJOR__ >= 13
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
    __cluster_barrier_arrive_relaxed();
#else
    __cluster_barrier_arrive();
#endif
    __cluster_barrier_wait();
}
#endif

FUNCTION void finish_copies(void)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

#endif
