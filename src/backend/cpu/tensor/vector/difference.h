/* Squared differences of lines, a block at a time. The compiler vectorises the blocks of all types
 * but the 16-bit floats. */
#ifndef BMX_CPU_TENSOR_VECTOR_DIFFERENCE_H
#define BMX_CPU_TENSOR_VECTOR_DIFFERENCE_H

#include "backend/cpu/simd/exp_log.h"
#include "backend/cpu/simd/small_floats.h"
#include "backend/cpu/tensor/kernels.h"

enum { BLOCK = BMX_CACHE_LINE, FETCH_DISTANCE = 16 * BLOCK };

typedef union {
    _Alignas(BLOCK) char bytes[BLOCK];
    real reals[BLOCK / sizeof(real)];
    uint16_t shorts[BLOCK / 2];
    uint32_t words[BLOCK / 4];
} block_values;

INLINE void real_block(const void *a, const void *b, void *out)
{
    UNROLL
    for (size_t i = 0; i < BLOCK / sizeof(real); i += LANES) {
        const vec gap = v_load((const real *)a + i) - v_load((const real *)b + i);
        v_store((real *)out + i, gap * gap);
    }
}

#if BMX_BITS == 32
/* float32 has over twice the digits of either type, so rounding to it first changes nothing. */
INLINE fvec small_square(bmx_dtype dtype, const uint16_t *a, const uint16_t *b)
{
    const fvec gap = round_small(dtype, load_small(dtype, a) - load_small(dtype, b));
    return gap * gap;
}

INLINE void small_block(bmx_dtype dtype, const uint16_t *a, const uint16_t *b, uint16_t *out)
{
    UNROLL
    for (size_t i = 0; i < BLOCK / sizeof *a; i += 2 * LANES)
        i_store(out + i, pack_small(dtype, small_square(dtype, a + i, b + i),
                                    small_square(dtype, a + i + LANES, b + i + LANES)));
}

/* `root` is the largest gap whose square is at most `most`. */
#define INTEGER_BLOCK(name, type, unsigned_type, root, most)                                       \
    INLINE void name(const void *a, const void *b, void *out)                                      \
    {                                                                                              \
        _Pragma("omp simd") for (size_t i = 0; i < BLOCK / sizeof(type); i++)                      \
        {                                                                                          \
            const type x = ((const type *)a)[i], y = ((const type *)b)[i];                         \
            const unsigned_type gap =                                                              \
                (unsigned_type)(x > y ? x : y) - (unsigned_type)(x > y ? y : x);                   \
            ((unsigned_type *)out)[i] =                                                            \
                gap > (root) ? (most) : (unsigned_type)((uint32_t)gap * gap);                      \
        }                                                                                          \
    }

INTEGER_BLOCK(int8_block, int8_t, uint8_t, 11, INT8_MAX)
INTEGER_BLOCK(uint8_block, uint8_t, uint8_t, 15, UINT8_MAX)
INTEGER_BLOCK(int16_block, int16_t, uint16_t, 181, INT16_MAX)
INTEGER_BLOCK(uint16_block, uint16_t, uint16_t, 255, UINT16_MAX)
INTEGER_BLOCK(int32_block, int32_t, uint32_t, 46340, INT32_MAX)
INTEGER_BLOCK(uint32_block, uint32_t, uint32_t, 65535, UINT32_MAX)

INLINE int32_t quantised_at(bmx_dtype dtype, const void *values, size_t i)
{
    return dtype == BMX_UINT8  ? ((const uint8_t *)values)[i]
           : dtype == BMX_INT8 ? ((const int8_t *)values)[i]
                               : ((const int16_t *)values)[i];
}

/* A square is not negative, so only the upper clamp can act. */
INLINE void quantised_block(bmx_dtype dtype, const bmx_difference_plan *plan, const void *a,
                            const void *b, void *out)
{
    const float most = (float)(dtype == BMX_UINT8  ? UINT8_MAX
                               : dtype == BMX_INT8 ? INT8_MAX
                                                   : INT16_MAX);
    const float a_scale = plan->scales[BMX_IN], b_scale = plan->scales[BMX_OTHER];
    const int32_t a_zero = plan->zero_points[BMX_IN], b_zero = plan->zero_points[BMX_OTHER];
    const float scale = plan->scales[BMX_OUT], zero = (float)plan->zero_points[BMX_OUT];
    const size_t n = BLOCK / bmx_dtype_size(dtype);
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

/* The type, and whether it is quantised, are constants wherever this is inlined. */
INLINE void block(bmx_dtype dtype, const bmx_difference_plan *quantised, const void *a,
                  const void *b, void *out)
{
    if (dtype == BY_PRECISION(BMX_FLOAT32, BMX_FLOAT64))
        real_block(a, b, out);
#if BMX_BITS == 32
    else if (dtype == BMX_FLOAT16 || dtype == BMX_BFLOAT16)
        small_block(dtype, a, b, out);
    else if (quantised)
        quantised_block(dtype, quantised, a, b, out);
    else if (dtype == BMX_INT8)
        int8_block(a, b, out);
    else if (dtype == BMX_UINT8)
        uint8_block(a, b, out);
    else if (dtype == BMX_INT16)
        int16_block(a, b, out);
    else if (dtype == BMX_UINT16)
        uint16_block(a, b, out);
    else if (dtype == BMX_INT32)
        int32_block(a, b, out);
    else
        uint32_block(a, b, out);
#else
    (void)quantised;
#endif
}

/* A block of copies of one element. */
INLINE void fill_block(block_values *to, const char *value, size_t size)
{
    typedef uint64_t words __attribute__((vector_size(sizeof(vec))));
    uint64_t word = 0;
    memcpy(&word, value, size);
    word *= UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
    UNROLL
    for (size_t at = 0; at < BLOCK; at += sizeof(vec))
        i_store(to->bytes + at, (ivec)(word + (words){0}));
}

INLINE void store_block(char *to, const block_values *values, bool streams)
{
    UNROLL
    for (size_t at = 0; at < BLOCK; at += sizeof(vec)) {
        if (streams)
            i_stream(to + at, i_load(values->bytes + at));
        else
            i_store(to + at, i_load(values->bytes + at));
    }
}

/* Blocks overlap at a line's end, and at its start if that is needed to align them. The last is
 * computed first, while its inputs are sure to be intact. */
INLINE void blocks_of(bmx_dtype dtype, const bmx_difference_plan *quantised, bmx_patch p)
{
    const size_t size = bmx_dtype_size(dtype), end = p.length * size - BLOCK;
    const size_t b_step = (size_t)p.grids[BMX_OTHER].step;
    for (size_t line = 0; line < p.lines; line++) {
        char *out = bmx_grid_line(p.grids[BMX_OUT], line, size);
        const char *a = bmx_grid_line(p.grids[BMX_IN], line, size);
        const char *b = bmx_grid_line(p.grids[BMX_OTHER], line, size);
        block_values repeated, last, results;
        if (b_step == 0) {
            fill_block(&repeated, b, size);
            b = repeated.bytes;
        }
        block(dtype, quantised, a + end, b + end * b_step, &last);
        size_t skew = p.streams ? (uintptr_t)out % BLOCK : 0;
        for (size_t at = 0; at < end; at += BLOCK - skew, skew = 0) {
            if (size < sizeof(float)) { /* so much arithmetic keeps loads from running ahead */
                __builtin_prefetch(a + at + FETCH_DISTANCE);
                __builtin_prefetch(b + (at + FETCH_DISTANCE) * b_step);
            }
            block(dtype, quantised, a + at, b + at * b_step, &results);
            store_block(out + at, &results, p.streams && !skew);
        }
        store_block(out + end, &last, p.streams && (uintptr_t)(out + end) % BLOCK == 0);
    }
}

static __attribute__((noinline)) void blocks(const bmx_difference_plan *plan,
                                             const bmx_patch *patch)
{
#define BLOCKS_IF(type, is_quantised)                                                              \
    if (plan->dtype == (type) && plan->quantised == (is_quantised))                                \
    blocks_of(type, (is_quantised) ? plan : NULL, *patch)

    BLOCKS_IF(BY_PRECISION(BMX_FLOAT32, BMX_FLOAT64), false);
#if BMX_BITS == 32
    BLOCKS_IF(BMX_FLOAT16, false);
    BLOCKS_IF(BMX_BFLOAT16, false);
    BLOCKS_IF(BMX_INT8, false);
    BLOCKS_IF(BMX_UINT8, false);
    BLOCKS_IF(BMX_INT16, false);
    BLOCKS_IF(BMX_UINT16, false);
    BLOCKS_IF(BMX_INT32, false);
    BLOCKS_IF(BMX_UINT32, false);
    BLOCKS_IF(BMX_INT8, true);
    BLOCKS_IF(BMX_UINT8, true);
    BLOCKS_IF(BMX_INT16, true);
#endif
#undef BLOCKS_IF
}

static void difference(const bmx_difference_plan *plan, const bmx_patch *patch)
{
    const size_t size = bmx_dtype_size(plan->dtype), bytes = patch->length * size;
    if (bytes >= BLOCK) {
        blocks(plan, patch);
        return;
    }
    block_values padded[BMX_OPERANDS] = {{{0}}};
    bmx_patch whole = {.lines = 1, .length = BLOCK / size};
    for (int o = 0; o < BMX_OPERANDS; o++)
        whole.grids[o] = (bmx_grid){padded[o].bytes, 0, 1};
    for (size_t line = 0; line < patch->lines; line++) {
        for (int o = BMX_IN; o < BMX_OPERANDS; o++) {
            whole.grids[o].step = patch->grids[o].step;
            memcpy(padded[o].bytes, bmx_grid_line(patch->grids[o], line, size),
                   whole.grids[o].step ? bytes : size);
        }
        blocks(plan, &whole);
        memcpy(bmx_grid_line(patch->grids[BMX_OUT], line, size), padded[BMX_OUT].bytes, bytes);
    }
}

#endif
