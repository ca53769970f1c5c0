/* Vectors of float16 and bfloat16 in memory, which are float32 in registers. */
#ifndef BMX_SIMD_SMALL_FLOATS_H
#define BMX_SIMD_SMALL_FLOATS_H

#include "backend/cpu/simd/simd.h"
#include "bellmix/rows.h"

typedef uint32_t float_bits __attribute__((vector_size(sizeof(fvec))));

/* Leaves the nearest bfloat16, with ties to even, in the upper halves. A NaN stays one if its lower
 * half is 0, as it is in any that arithmetic makes from bfloat16 values. */
INLINE float_bits round_to_brain(fvec v)
{
    const float_bits bits = (float_bits)v;
    return bits + 0x7fff + (bits >> 16 & 1);
}

INLINE fvec load_small(bmx_dtype dtype, const void *from)
{
    return dtype == BMX_FLOAT16 ? f_load_halves(from)
                                : (fvec)((float_bits)i_load_shorts(from) << 16);
}

INLINE void store_small(bmx_dtype dtype, void *to, fvec v)
{
    if (dtype == BMX_FLOAT16)
        f_store_halves(to, v);
    else
        i_store_shorts(to, (ivec)(round_to_brain(v) >> 16));
}

/* Two vectors' values in one register. */
INLINE ivec pack_small(bmx_dtype dtype, fvec a, fvec b)
{
    return dtype == BMX_FLOAT16
               ? f_pack_halves(a, b)
               : i_pack_shorts((ivec)(round_to_brain(a) >> 16), (ivec)(round_to_brain(b) >> 16));
}

/* The nearest values that the type holds. */
INLINE fvec round_small(bmx_dtype dtype, fvec v)
{
    if (dtype == BMX_BFLOAT16)
        return (fvec)(round_to_brain(v) & 0xffff0000);
    uint16_t halves[FLOAT_LANES];
    f_store_halves(halves, v);
    return f_load_halves(halves);
}

#endif
