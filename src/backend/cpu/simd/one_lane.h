/* Vectors of a single lane, so that a kernel with no scalar twin runs on any processor. This has
 * only what the kernels in missing/, latent/ and gradient/ use. */
#define SIMD_REGISTERS 16

typedef real vec __attribute__((vector_size(sizeof(real))));
typedef float fvec __attribute__((vector_size(sizeof(real))));
typedef int32_t ivec __attribute__((vector_size(sizeof(real))));

INLINE vec v_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

INLINE vec v_max(vec a, vec b)
{
    return a[0] > b[0] ? a : b;
}

INLINE vec v_sqrt(vec a)
{
    return (vec){sqrt(a[0])};
}

INLINE unsigned v_not_below(vec a, vec b)
{
    return !(a[0] < b[0]);
}

INLINE vec v_fold(vec v, int width)
{
    (void)width;
    return v;
}

INLINE void v_transpose(vec rows[1])
{
    (void)rows;
}
