/* Squared differences of lines. The compiler vectorises all but the 16-bit floats. */
#ifndef BMX_CPU_TENSOR_VECTOR_DIFFERENCE_H
#define BMX_CPU_TENSOR_VECTOR_DIFFERENCE_H

#include "backend/cpu/simd/exp_log.h"
#include "backend/cpu/simd/small_floats.h"
#include "backend/cpu/tensor/kernels.h"

static void real_difference(const real *a, const real *b, real *out, size_t n)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        out[i] = (a[i] - b[i]) * (a[i] - b[i]);
}

#if BMX_BITS == 32
/* float32 has over twice the digits of either type, so rounding to it first changes nothing. */
INLINE void small_vector(bmx_dtype dtype, const uint16_t *a, const uint16_t *b, uint16_t *out)
{
    const fvec gap = round_small(dtype, load_small(dtype, a) - load_small(dtype, b));
    store_small(dtype, out, gap * gap);
}

INLINE void small_difference(bmx_dtype dtype, const uint16_t *a, const uint16_t *b, uint16_t *out,
                             size_t n)
{
    size_t i = 0;
    _Pragma("GCC unroll 2") for (; i + LANES <= n; i += LANES)
        small_vector(dtype, a + i, b + i, out + i);
    if (i == n)
        return;
    uint16_t padded[2][LANES] = {{0}};
    memcpy(padded[0], a + i, (n - i) * sizeof *a);
    memcpy(padded[1], b + i, (n - i) * sizeof *b);
    small_vector(dtype, padded[0], padded[1], padded[0]);
    memcpy(out + i, padded[0], (n - i) * sizeof *out);
}

/* `root` is the largest gap whose square is at most `most`. */
#define INTEGER_DIFFERENCE(type, unsigned_type, root, most)                                        \
    static void type##_difference(const type *a, const type *b, unsigned_type *out, size_t n)      \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < n; i++)                                         \
        {                                                                                          \
            const type high = a[i] > b[i] ? a[i] : b[i], low = a[i] > b[i] ? b[i] : a[i];          \
            const unsigned_type gap = (unsigned_type)high - (unsigned_type)low;                    \
            out[i] = gap > (root) ? (most) : (unsigned_type)((uint32_t)gap * gap);                 \
        }                                                                                          \
    }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
INTEGER_DIFFERENCE(int8_t, uint8_t, 11, INT8_MAX)
INTEGER_DIFFERENCE(uint8_t, uint8_t, 15, UINT8_MAX)
INTEGER_DIFFERENCE(int16_t, uint16_t, 181, INT16_MAX)
INTEGER_DIFFERENCE(uint16_t, uint16_t, 255, UINT16_MAX)
INTEGER_DIFFERENCE(int32_t, uint32_t, 46340, INT32_MAX)
INTEGER_DIFFERENCE(uint32_t, uint32_t, 65535, UINT32_MAX)
// NOLINTEND(bugprone-macro-parentheses)

INLINE int32_t quantised_at(bmx_dtype dtype, const void *values, size_t i)
{
    return dtype == BMX_UINT8  ? ((const uint8_t *)values)[i]
           : dtype == BMX_INT8 ? ((const int8_t *)values)[i]
                               : ((const int16_t *)values)[i];
}

/* A square is not negative, so only the upper clamp can act. */
INLINE void quantised_difference(bmx_dtype dtype, const bmx_difference_plan *plan, const void *a,
                                 const void *b, void *out, size_t n)
{
    const float most = dtype == BMX_UINT8 ? UINT8_MAX : dtype == BMX_INT8 ? INT8_MAX : INT16_MAX;
    const float a_scale = plan->scales[BMX_IN], b_scale = plan->scales[BMX_OTHER];
    const int32_t a_zero = plan->zero_points[BMX_IN], b_zero = plan->zero_points[BMX_OTHER];
    const float scale = plan->scales[BMX_OUT], zero = (float)plan->zero_points[BMX_OUT];
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        const float gap = a_scale * (float)(quantised_at(dtype, a, i) - a_zero) -
                          b_scale * (float)(quantised_at(dtype, b, i) - b_zero);
        const float level = gap * gap / scale + zero;
        const int32_t q = (int32_t)(((level < most ? level : most) + ROUNDER) - ROUNDER);
        if (dtype == BMX_INT16)
            ((int16_t *)out)[i] = (int16_t)q;
        else
            ((uint8_t *)out)[i] = (uint8_t)q;
    }
}
#endif

static void difference(const bmx_difference_plan *plan, const void *a, const void *b, void *out,
                       size_t n)
{
    switch (plan->dtype) {
#if BMX_BITS == 32
    case BMX_FLOAT16:
        small_difference(BMX_FLOAT16, a, b, out, n);
        break;
    case BMX_BFLOAT16:
        small_difference(BMX_BFLOAT16, a, b, out, n);
        break;
    case BMX_INT8:
        plan->quantised ? quantised_difference(BMX_INT8, plan, a, b, out, n)
                        : int8_t_difference(a, b, out, n);
        break;
    case BMX_UINT8:
        plan->quantised ? quantised_difference(BMX_UINT8, plan, a, b, out, n)
                        : uint8_t_difference(a, b, out, n);
        break;
    case BMX_INT16:
        plan->quantised ? quantised_difference(BMX_INT16, plan, a, b, out, n)
                        : int16_t_difference(a, b, out, n);
        break;
    case BMX_UINT16:
        uint16_t_difference(a, b, out, n);
        break;
    case BMX_INT32:
        int32_t_difference(a, b, out, n);
        break;
    case BMX_UINT32:
        uint32_t_difference(a, b, out, n);
        break;
#endif
    default:
        real_difference(a, b, out, n);
    }
}

#endif
