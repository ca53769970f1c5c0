/* AArch64 NEON. */
#include <arm_neon.h>

#define SIMD_REGISTERS 32
#define SIMD_HAS_ZIP

typedef BY_PRECISION(float32x4_t, float64x2_t) vec;
typedef float32x4_t fvec;
typedef float64x2_t dvec;
typedef int32x4_t ivec;

#define OP(name) BY_PRECISION(name##_f32, name##_f64)

INLINE vec v_fma(vec a, vec b, vec c)
{
    return OP(vfmaq)(c, a, b);
}

INLINE dvec d_fma(dvec a, dvec b, dvec c)
{
    return vfmaq_f64(c, a, b);
}

INLINE vec v_max(vec a, vec b)
{
    return OP(vmaxq)(a, b);
}

INLINE fvec f_max(fvec a, fvec b)
{
    return vmaxq_f32(a, b);
}

INLINE ivec i_max(ivec a, ivec b)
{
    return vmaxq_s32(a, b);
}

INLINE ivec i_min(ivec a, ivec b)
{
    return vminq_s32(a, b);
}

INLINE ivec i_lookup(const int32_t *table, int size, ivec index)
{
    const uint8_t *bytes = (const uint8_t *)table;
    if (size > 32)
        return (ivec){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
    const uint8x16_t places = (uint8x16_t)((uint32x4_t)index * 0x04040404 + 0x03020100);
    if (size <= 4)
        return (ivec)vqtbl1q_u8(vld1q_u8(bytes), places);
    if (size == 8)
        return (ivec)vqtbl2q_u8(vld1q_u8_x2(bytes), places);
    const uint8x16_t first = vqtbl4q_u8(vld1q_u8_x4(bytes), places);
    return (ivec)(size == 16 ? first : vqtbx4q_u8(first, vld1q_u8_x4(bytes + 64), places - 64));
}

INLINE vec v_min(vec a, vec b)
{
    return OP(vminq)(a, b);
}

INLINE vec v_sqrt(vec a)
{
    return OP(vsqrtq)(a);
}

INLINE unsigned f_not_below(fvec a, fvec b)
{
    return vaddvq_u32(vbicq_u32((uint32x4_t){1, 2, 4, 8}, vcltq_f32(a, b)));
}

INLINE unsigned v_not_below(vec a, vec b)
{
#if BMX_BITS == 32
    return f_not_below(a, b);
#else
    return (unsigned)vaddvq_u64(vbicq_u64((uint64x2_t){1, 2}, vcltq_f64(a, b)));
#endif
}

INLINE vec v_load_part(const real *from, size_t count)
{
    vec v = {0};
    UNROLL
    for (size_t i = 0; i < sizeof v / sizeof *from - 1; i++)
        v[i] = i < count ? from[i] : 0;
    return v;
}

INLINE void v_store_part(real *to, vec v, size_t count)
{
    UNROLL
    for (size_t i = 0; i < sizeof v / sizeof *to - 1; i++)
        if (i < count)
            to[i] = v[i];
}

INLINE void i_stream(void *to, ivec v)
{
    vst1q_s32(to, v);
}

INLINE fvec f_load_halves(const void *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

INLINE void f_store_halves(void *to, fvec v)
{
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(v)));
}

INLINE ivec f_pack_halves(fvec a, fvec b)
{
    return (ivec)vcvt_high_f16_f32(vcvt_f16_f32(a), b);
}

INLINE ivec i_pack_shorts(ivec a, ivec b)
{
    return (ivec)vuzp1q_u16((uint16x8_t)a, (uint16x8_t)b);
}

INLINE ivec i_load_shorts(const void *from)
{
    return (ivec)vmovl_u16(vld1_u16(from));
}

INLINE void i_store_shorts(void *to, ivec v)
{
    vst1_u16(to, vmovn_u32((uint32x4_t)v));
}

INLINE vec v_compress(vec v, unsigned bits)
{
#if BMX_BITS == 32
    const uint32x4_t places = vmovl_u16(vget_low_u16(vmovl_u8(vld1_u8(bmx_set_bits[bits]))));
    return (vec)vqtbl1q_u8((uint8x16_t)v, (uint8x16_t)(places * 0x04040404 + 0x03020100));
#else
    return bits & 1 ? v : vextq_f64(v, v, 1);
#endif
}

INLINE vec v_fold(vec v, int width)
{
    const fvec words = (fvec)v;
    return (vec)((size_t)width * sizeof(real) == 8 ? vextq_f32(words, words, 2)
                                                   : vrev64q_f32(words));
}

INLINE void v_zip(vec a, vec b, vec out[2])
{
    out[0] = OP(vzip1q)(a, b);
    out[1] = OP(vzip2q)(a, b);
}

INLINE bool p_has_fused_dot(void)
{
    return false;
}

INLINE double p_dot_cost(void)
{
    return 4;
}

INLINE ivec p_dot(ivec sum, ivec a, ivec b, bool fused)
{
    (void)fused;
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return sum + vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

#undef OP
