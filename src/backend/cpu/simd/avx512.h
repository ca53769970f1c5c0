/* AVX-512 F, BW, DQ and VL, with VNNI where the processor has it. */
#include <immintrin.h>

#define SIMD_REGISTERS 32
#define SIMD_HAS_ZIP

typedef real vec __attribute__((vector_size(64)));
typedef float fvec __attribute__((vector_size(64)));
typedef double dvec __attribute__((vector_size(64)));
typedef int32_t ivec __attribute__((vector_size(64)));
typedef BY_PRECISION(__mmask16, __mmask8) lane_mask;

#define OP(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)

INLINE vec v_fma(vec a, vec b, vec c)
{
    return OP(fmadd)(a, b, c);
}

INLINE dvec d_fma(dvec a, dvec b, dvec c)
{
    return _mm512_fmadd_pd(a, b, c);
}

INLINE vec v_max(vec a, vec b)
{
    return OP(max)(a, b);
}

INLINE fvec f_max(fvec a, fvec b)
{
    return _mm512_max_ps(a, b);
}

INLINE ivec i_max(ivec a, ivec b)
{
    return (ivec)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE ivec i_min(ivec a, ivec b)
{
    return (ivec)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

INLINE ivec i_lookup(const int32_t *table, int size, ivec index)
{
    if (size <= 16)
        return (ivec)_mm512_permutexvar_epi32((__m512i)index, _mm512_loadu_si512(table));
    __m512i parts[4];
    UNROLL
    for (int i = 0; 32 * i < size; i++)
        parts[i] = _mm512_permutex2var_epi32(_mm512_loadu_si512(table + 32 * i), (__m512i)index,
                                             _mm512_loadu_si512(table + 32 * i + 16));
    UNROLL
    for (int bit = 5, count = size / 64; count > 0; bit++, count /= 2) {
        const __mmask16 upper = _mm512_test_epi32_mask((__m512i)index, _mm512_set1_epi32(1 << bit));
        UNROLL
        for (int i = 0; i < count; i++)
            parts[i] = _mm512_mask_blend_epi32(upper, parts[2 * i], parts[2 * i + 1]);
    }
    return (ivec)parts[0];
}

INLINE vec v_min(vec a, vec b)
{
    return OP(min)(a, b);
}

INLINE vec v_sqrt(vec a)
{
    return OP(sqrt)(a);
}

INLINE unsigned v_not_below(vec a, vec b)
{
    return BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(a, b, _CMP_NLT_UQ);
}

INLINE unsigned f_not_below(fvec a, fvec b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_NLT_UQ);
}

INLINE vec v_load_part(const real *from, size_t count)
{
    return OP(maskz_loadu)((lane_mask)((1u << count) - 1), from);
}

INLINE void v_store_part(real *to, vec v, size_t count)
{
    OP(mask_storeu)(to, (lane_mask)((1u << count) - 1), v);
}

INLINE void i_stream(void *to, ivec v)
{
    _mm512_stream_si512(to, (__m512i)v);
}

INLINE fvec f_load_halves(const void *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE void f_store_halves(void *to, fvec v)
{
    _mm256_storeu_si256(to, _mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

INLINE ivec f_pack_halves(fvec a, fvec b)
{
    return (ivec)_mm512_inserti64x4(
        _mm512_castsi256_si512(_mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT)),
        _mm512_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT), 1);
}

INLINE ivec i_pack_shorts(ivec a, ivec b)
{
    return (ivec)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                          _mm512_packus_epi32((__m512i)a, (__m512i)b));
}

INLINE ivec i_load_shorts(const void *from)
{
    return (ivec)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

INLINE void i_store_shorts(void *to, ivec v)
{
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)v));
}

INLINE vec v_compress(vec v, unsigned bits)
{
    return OP(mask_compress)(v, (lane_mask)bits, v);
}

INLINE vec v_fold(vec v, int width)
{
    const __m512 words = (__m512)v;
    const size_t bytes = (size_t)width * sizeof(real);
    return (vec)(bytes == 32   ? _mm512_shuffle_f32x4(words, words, 0x4e)
                 : bytes == 16 ? _mm512_shuffle_f32x4(words, words, 0xb1)
                 : bytes == 8  ? _mm512_shuffle_ps(words, words, 0x4e)
                               : _mm512_shuffle_ps(words, words, 0xb1));
}

INLINE void v_zip(vec a, vec b, vec out[2])
{
#if BMX_BITS == 32
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
#else
    const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    const __m512i high = _mm512_add_epi64(low, _mm512_set1_epi64(4));
#endif
    out[0] = OP(permutex2var)(a, low, b);
    out[1] = OP(permutex2var)(a, high, b);
}

INLINE bool p_has_fused_dot(void)
{
    return __builtin_cpu_supports("avx512vnni");
}

INLINE double p_dot_cost(void)
{
    return p_has_fused_dot() ? 1 : 2;
}

/* In assembly, so that the rest of the kernels need not be compiled again for VNNI. */
INLINE ivec p_dot(ivec sum, ivec a, ivec b, bool fused)
{
    if (fused) {
        __asm__ volatile("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
        return sum;
    }
    sum += (ivec)_mm512_madd_epi16((__m512i)a, (__m512i)b);
    __asm__("" : "+v"(sum));
    return sum;
}

#undef OP
