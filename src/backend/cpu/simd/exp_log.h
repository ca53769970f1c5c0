/* Exponentials and logarithms of vectors, within a few units in the last place. */
#ifndef BMX_SIMD_EXP_LOG_H
#define BMX_SIMD_EXP_LOG_H

#include "backend/cpu/simd/simd.h"

enum { MANTISSA_BITS = BY_PRECISION(23, 52) };

/* Adding this to a small number leaves it, rounded to a whole number, in the lowest bits. */
static const real ROUNDER = BY_PRECISION(0x1.8p23f, 0x1.8p52);

/* log 2 in two parts; the first times a whole exponent is exact. */
static const real LN2_HIGH = BY_PRECISION(0x1.62ep-1f, 0x1.62e42feep-1);
static const real LN2_LOW = BY_PRECISION(0x1.0bfbe8p-15f, 0x1.a39ef35793c76p-33);

/* Sets out[i] to exp(x[i]) / 2^n[i], where n[i] is the whole number nearest to x[i] / log 2, and
 * spoils x. Each step waits for the one before, so several vectors take the steps together. */
INLINE void v_exp_reduced(size_t count, vec x[], const vec n[], vec out[])
{
#if BMX_BITS == 32
    /* Taylor's series, adjusted to the least relative error, 4e-9, over that range. */
    static const real series[] = {
        1, 1, 0x1.fffffcp-2f, 0x1.555492p-3f, 0x1.5558f2p-5f, 0x1.123a0ap-7f, 0x1.6a23f2p-10f};
#else
    static const real series[] = {1.0,
                                  1.0,
                                  1.0 / 2,
                                  1.0 / 6,
                                  1.0 / 24,
                                  1.0 / 120,
                                  1.0 / 720,
                                  1.0 / 5040,
                                  1.0 / 40320,
                                  1.0 / 362880,
                                  1.0 / 3628800,
                                  1.0 / 39916800,
                                  1.0 / 479001600};
#endif
    enum { DEGREE = sizeof series / sizeof *series - 1 };
    UNROLL
    for (size_t i = 0; i < count; i++)
        x[i] = v_fma(n[i], v_set(-LN2_HIGH), x[i]);
    UNROLL
    for (size_t i = 0; i < count; i++) {
        x[i] = v_fma(n[i], v_set(-LN2_LOW), x[i]);
        out[i] = v_set(series[DEGREE]);
    }
    UNROLL
    for (int power = DEGREE - 1; power >= 0; power--) {
        UNROLL
        for (size_t i = 0; i < count; i++)
            out[i] = v_fma(out[i], x[i], v_set(series[power]));
    }
}

/* Small whole numbers as reals. */
INLINE vec v_from_small(bvec n)
{
    return (vec)(n + (bvec)v_set(ROUNDER)) - ROUNDER;
}

/* For x <= 0. A result too small to be a normal number is 0, and so is that of NaN. */
INLINE vec v_exp(vec x)
{
    const vec rounded = v_fma(x, v_set((real)M_LOG2E), v_set(ROUNDER));
    vec sum;
    v_exp_reduced(1, (vec[]){x}, (vec[]){rounded - ROUNDER}, &sum);
    const bvec scaled = (bvec)sum + ((bvec)rounded << MANTISSA_BITS);
    return (vec)(scaled & (bvec)(x > BY_PRECISION(-86.9f, -708.0)));
}

/* For finite x >= 1. With x = 2^n m and s = (m - 1) / (m + 1), log m = 2 atanh s. Its first
 * term, 2 s, is taken as (m - 1) - s (m - 1), so that the rounding of s counts for little. */
INLINE vec v_log(vec x)
{
    enum { TERMS = BY_PRECISION(5, 11) };
    const bvec n = ((bvec)x - (bvec)v_set((real)M_SQRT1_2)) >> MANTISSA_BITS;
    const vec m = (vec)((bvec)x - (n << MANTISSA_BITS));
    const vec s = (m - 1) / (m + 1), square = s * s;
    vec sum = {0};
    UNROLL
    for (int term = TERMS - 1; term > 0; term--)
        sum = v_fma(sum, square, v_set((real)(2.0 / (2 * term + 1))));
    return v_fma(v_from_small(n), v_set((real)M_LN2), v_fma(s, v_fma(sum, square, 1 - m), m - 1));
}

#endif
