/* Vectors of one instruction set (BMX_SIMD names its header) and one precision (BMX_BITS).
 *
 * C's operators work on these types. An instruction set's header supplies only what they cannot
 * say: see docs/architecture.md. */
#ifndef BMX_SIMD_H
#define BMX_SIMD_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "core/clones.h"

#ifdef __SANITIZE_ADDRESS__ /* instrumenting unrolled loops takes minutes */
#define UNROLL
#elif defined(__clang__) /* given a count, it unrolls before inlining has made the bounds known */
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

#if BMX_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define BY_PRECISION(float32, float64) float32
#else
typedef double real;
typedef uint64_t real_bits;
#define BY_PRECISION(float32, float64) float64
#endif

/* For each byte, the places of its set bits, lowest first. */
extern uint8_t bmx_set_bits[256][8];

#include BMX_SIMD

enum { LANES = sizeof(vec) / sizeof(real), FLOAT_LANES = sizeof(fvec) / sizeof(float) };

typedef real_bits bvec __attribute__((vector_size(sizeof(vec)))); /* a vec's bits */
typedef uint32_t uvec __attribute__((vector_size(sizeof(ivec))));

/* Vectors at any address. Floats and 32-bit integers may take turns in one array. */
typedef real loose_vec __attribute__((vector_size(sizeof(vec)), aligned(4)));
typedef int32_t loose_ivec __attribute__((vector_size(sizeof(vec)), aligned(1), may_alias));
typedef float lane_floats __attribute__((vector_size(4 * LANES), aligned(4)));

INLINE ivec i_load(const void *from)
{
    return *(const loose_ivec *)from;
}

INLINE void i_store(void *to, ivec v)
{
    *(loose_ivec *)to = v;
}

INLINE fvec f_load(const float *from)
{
    return (fvec)i_load(from);
}

/* Stores a float for each lane, whatever the precision. */
INLINE void v_store_floats(float *to, vec v)
{
    *(lane_floats *)to = __builtin_convertvector(v, lane_floats);
}

INLINE vec v_load(const real *from)
{
    return *(const loose_vec *)from;
}

INLINE void v_store(real *to, vec v)
{
    *(loose_vec *)to = v;
}

INLINE vec v_set(real value)
{
    return value - (vec){0};
}

/* `mask` comes from a comparison. */
#define v_select(mask, yes, no) ((vec)(((bvec)(mask) & (bvec)(yes)) | (~(bvec)(mask) & (bvec)(no))))

INLINE real v_sum(vec v)
{
    UNROLL
    for (int width = LANES / 2; width > 0; width /= 2)
        v += v_fold(v, width);
    return v[0];
}

#ifdef SIMD_HAS_ZIP
INLINE void v_transpose(vec rows[LANES])
{
    UNROLL
    for (int stage = 1; stage < LANES; stage *= 2) {
        vec zipped[LANES];
        UNROLL
        for (int i = 0; i < LANES / 2; i++)
            v_zip(rows[i], rows[i + LANES / 2], &zipped[2 * i]);
        UNROLL
        for (int i = 0; i < LANES; i++)
            rows[i] = zipped[i];
    }
}
#endif

#endif
