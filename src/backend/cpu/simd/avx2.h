/* AVX2 with FMA and F16C. */
#include <immintrin.h>

#define SIMD_REGISTERS 16

typedef real vec __attribute__((vector_size(32)));
typedef float fvec __attribute__((vector_size(32)));
typedef double dvec __attribute__((vector_size(32)));
typedef int32_t ivec __attribute__((vector_size(32)));

#define OP(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)

INLINE vec v_fma(vec a, vec b, vec c)
{
    return OP(fmadd)(a, b, c);
}

INLINE dvec d_fma(dvec a, dvec b, dvec c)
{
    return _mm256_fmadd_pd(a, b, c);
}

INLINE vec v_max(vec a, vec b)
{
    return OP(max)(a, b);
}

INLINE fvec f_max(fvec a, fvec b)
{
    return _mm256_max_ps(a, b);
}

INLINE ivec i_max(ivec a, ivec b)
{
    return (ivec)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE ivec i_min(ivec a, ivec b)
{
    return (ivec)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

INLINE ivec i_lookup(const int32_t *table, int size, ivec index)
{
    if (size == 1)
        return (ivec)_mm256_set1_epi32(*table);
    if (size > 64)
        return (ivec)_mm256_i32gather_epi32(table, (__m256i)index, 4);
    __m256 parts[8];
    UNROLL
    for (int i = 0; 8 * i < size; i++)
        parts[i] =
            _mm256_permutevar8x32_ps(_mm256_loadu_ps((const float *)table + 8 * i), (__m256i)index);
    UNROLL
    for (int bit = 3, count = size / 16; count > 0; bit++, count /= 2) {
        const __m256 upper = (__m256)_mm256_slli_epi32((__m256i)index, 31 - bit);
        UNROLL
        for (int i = 0; i < count; i++)
            parts[i] = _mm256_blendv_ps(parts[2 * i], parts[2 * i + 1], upper);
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
    return (unsigned)OP(movemask)(OP(cmp)(a, b, _CMP_NLT_UQ));
}

INLINE unsigned f_not_below(fvec a, fvec b)
{
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NLT_UQ));
}

INLINE vec v_load_part(const real *from, size_t count)
{
    const __m256i words = _mm256_set1_epi32((int)(count * (sizeof(real) / 4)));
    return OP(maskload)(from, _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
}

INLINE void v_store_part(real *to, vec v, size_t count)
{
    const __m256i words = _mm256_set1_epi32((int)(count * (sizeof(real) / 4)));
    OP(maskstore)(to, _mm256_cmpgt_epi32(words, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)), v);
}

INLINE void i_stream(void *to, ivec v)
{
    _mm256_stream_si256(to, (__m256i)v);
}

INLINE fvec f_load_halves(const void *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE void f_store_halves(void *to, fvec v)
{
    _mm_storeu_si128(to, _mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}

INLINE ivec f_pack_halves(fvec a, fvec b)
{
    return (ivec)_mm256_set_m128i(_mm256_cvtps_ph(b, _MM_FROUND_TO_NEAREST_INT),
                                  _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT));
}

INLINE ivec i_pack_shorts(ivec a, ivec b)
{
    return (ivec)_mm256_permute4x64_epi64(_mm256_packus_epi32((__m256i)a, (__m256i)b), 0xd8);
}

INLINE ivec i_load_shorts(const void *from)
{
    return (ivec)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

INLINE void i_store_shorts(void *to, ivec v)
{
    _mm_storeu_si128(to, _mm_packus_epi32(_mm256_castsi256_si128((__m256i)v),
                                          _mm256_extracti128_si256((__m256i)v, 1)));
}

INLINE vec v_compress(vec v, unsigned bits)
{
    const __m128i places = _mm_loadl_epi64((const __m128i *)bmx_set_bits[bits]);
#if BMX_BITS == 32
    return _mm256_permutevar8x32_ps(v, _mm256_cvtepu8_epi32(places));
#else
    const __m256i low = _mm256_slli_epi64(_mm256_cvtepu8_epi64(places), 1);
    const __m256i words = low | _mm256_slli_epi64(low | _mm256_set1_epi64x(1), 32);
    return (vec)_mm256_permutevar8x32_ps((__m256)v, words);
#endif
}

INLINE vec v_fold(vec v, int width)
{
    const __m256 words = (__m256)v;
    const size_t bytes = (size_t)width * sizeof(real);
    return (vec)(bytes == 16  ? _mm256_permute2f128_ps(words, words, 1)
                 : bytes == 8 ? _mm256_permute_ps(words, 0x4e)
                              : _mm256_permute_ps(words, 0xb1));
}

INLINE void v_transpose(vec rows[])
{
    enum { HALF = 16 / sizeof(real) };
    vec t[2 * HALF];
    UNROLL
    for (int i = 0; i < 2 * HALF; i += 2) {
        t[i] = OP(unpacklo)(rows[i], rows[i + 1]);
        t[i + 1] = OP(unpackhi)(rows[i], rows[i + 1]);
    }
#if BMX_BITS == 32
    UNROLL
    for (int i = 0; i < 8; i += 4) {
        const vec a = t[i], b = t[i + 1], c = t[i + 2], d = t[i + 3];
        t[i] = _mm256_shuffle_ps(a, c, 0x44);
        t[i + 1] = _mm256_shuffle_ps(a, c, 0xee);
        t[i + 2] = _mm256_shuffle_ps(b, d, 0x44);
        t[i + 3] = _mm256_shuffle_ps(b, d, 0xee);
    }
#endif
    UNROLL
    for (int i = 0; i < HALF; i++) {
        rows[i] = OP(permute2f128)(t[i], t[i + HALF], 0x20);
        rows[i + HALF] = OP(permute2f128)(t[i], t[i + HALF], 0x31);
    }
}

INLINE bool p_has_fused_dot(void)
{
    return false;
}

INLINE double p_dot_cost(void)
{
    return 1.4;
}

INLINE ivec p_dot(ivec sum, ivec a, ivec b, bool fused)
{
    (void)fused;
    sum += (ivec)_mm256_madd_epi16((__m256i)a, (__m256i)b);
    /* Keeps the compiler from regrouping the sums, which spills them. */
    __asm__("" : "+x"(sum));
    return sum;
}

#undef OP
