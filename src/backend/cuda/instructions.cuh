/* Instructions that CUDA C++ does not name, or that differ between generations. */
#ifndef BMX_CUDA_INSTRUCTIONS_CUH
#define BMX_CUDA_INSTRUCTIONS_CUH

#include <cuda_fp16.h>

#include "backend/cuda/dialect.cuh"

FUNCTION uint32_t to_float16s(float low, float high)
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

/* Keeps the compiler from moving any use of these registers across this point. */
template <uint32_t COUNT>
FUNCTION void pin(float *values)
{
    UNROLL
    for (uint32_t i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(values[i])::"memory");
}

template <uint32_t COUNT>
FUNCTION void pin(uint32_t *values)
{
    UNROLL
    for (uint32_t i = 0; i < COUNT; i++)
        asm volatile("" : "+r"(values[i])::"memory");
}

/* To about 1e-7, with no branch. */
FUNCTION float quick_sqrt(float x)
{
    asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

/* 2^x to about 2e-7, and 0 where that is not a normal number. */
FUNCTION float quick_exp2(float x)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* exp(x) to about 1e-7 (1 + |x|), likewise. */
FUNCTION float quick_exp(float x)
{
    return quick_exp2(x * 1.44269504f);
}

#endif
