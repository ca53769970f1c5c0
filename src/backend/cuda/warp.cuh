/* Instructions that CUDA C++ does not name, or that differ between generations. */
#ifndef BMX_CUDA_WARP_CUH
#define BMX_CUDA_WARP_CUH

#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>

#include "backend/cuda/dialect.cuh"

#define DYNAMIC_SHARED(type, name) extern __shared__ type name[]

FUNCTION uint32_t two_halves(float low, float high)
{
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | (uint32_t)pair.y << 16;
}

/* pair * pair + addend, for both halves. */
FUNCTION uint32_t square_halves(uint32_t pair, uint32_t addend)
{
    uint32_t squares;
    asm("fma.rn.f16x2 %0, %1, %1, %2;" : "=r"(squares) : "r"(pair), "r"(addend));
    return squares;
}

/* c (16 x 8) += a (16 x 16) b (16 x 8), with float16 operands in the layout of mma.m16n8k16. */
FUNCTION void multiply_tile(float c[4], const uint32_t a[4], uint32_t b0, uint32_t b1)
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
    UNROLL
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
            "{%0,%1,%2,%3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(half ? b1 : b0));
#endif
}

/* The same value, but the compiler must compute it here, and cannot keep its sources instead. */
FUNCTION uint32_t settled(uint32_t value)
{
    return __shfl_sync(~0u, value, THREAD);
}

/* exp(x) to about 1e-7 (1 + |x|), and 0 where that is not a normal number. */
FUNCTION float quick_exp(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 1.44269504f));
    return power;
}

FUNCTION int warp_max(int value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0u, value);
#else
    for (int reach = 1; reach < 32; reach *= 2)
        value = max(value, __shfl_xor_sync(~0u, value, reach));
    return value;
#endif
}

/* The sum of the values of this lane and those before it. */
FUNCTION uint32_t running_total(uint32_t value)
{
    UNROLL
    for (uint32_t reach = 1; reach < 32;
         reach *= 2) /* the shuffle says whether there is such a lane */
        asm volatile(
            "{.reg .u32 before; .reg .pred found; shfl.sync.up.b32 before|found, %0, %1, 0, -1; "
            "@found add.u32 %0, %0, before;}"
            : "+r"(value)
            : "r"(reach));
    return value;
}

FUNCTION uint32_t warp_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, value);
#else
    return __shfl_sync(~0u, running_total(value), 31);
#endif
}

#endif
