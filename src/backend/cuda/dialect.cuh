/* CUDA's spelling of what the shared kernels use. Define `real` in the namespace that includes
 * them. */
#ifndef BMX_CUDA_DIALECT_CUH
#define BMX_CUDA_DIALECT_CUH

#include <cuda_runtime.h>
#include <math.h>

#include "backend/gpu/kernels/task.h"

template <typename T>
struct alignas(16) quad_of {
    T x, y, z, w;
};

/* For launch bounds: this many blocks, or as many as a multiprocessor has threads for. */
#if __CUDA_ARCH__ >= 800
#define RESIDENT_THREADS 1536
#else
#define RESIDENT_THREADS 1024
#endif
#define AT_MOST(blocks, threads)                                                                   \
    ((blocks) * (threads) < RESIDENT_THREADS ? (blocks) : RESIDENT_THREADS / (threads))

#define HAS_FLOAT64 1
#define KERNEL static __global__ __launch_bounds__(BMX_THREADS) void
/* Limits the registers of the float32 build, so that this many blocks fit on a multiprocessor. */
#define KERNEL_FITTING(blocks)                                                                     \
    static __global__ __launch_bounds__(BMX_THREADS,                                               \
                                        sizeof(real) == 4 ? AT_MOST(blocks, BMX_THREADS) : 1) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BARRIER() __syncthreads()
#define GLOBAL_BARRIER() __syncthreads()
#define PREFETCH(place) asm volatile("prefetch.global.L2 [%0];" ::"l"(place))
#define POPCOUNT __popc
#define ATOMIC_MIN atomicMin
#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(unroll)
#define UNROLL_BY(count) PRAGMA(unroll count)

/* For the tables that the host launches kernels from. */
#define ADDRESS(name) (const void *)name,

#endif
