/* OpenCL's spelling of what the shared tensor kernels use, beyond dialect.cl. */
typedef char int8_t;
typedef short int16_t;

#define ELEMENTWISE_KERNEL KERNEL
#define SOFTMAX_KERNEL KERNEL
#define TASK const
#define THREADS ((uint)BMX_THREADS)
#define BLOCKS ((uint)get_num_groups(0))
#define HAS_WARPS 0

/* Local memory of the size that the launch asks for. */
#define TILE_ARGUMENT , LOCAL uint4 *tile

FUNCTION float from_float16(uint32_t bits)
{
    const uint16_t low = (uint16_t)bits;
    return vload_half(0, (const half *)&low);
}

FUNCTION uint32_t to_float16s(float low, float high)
{
    uint32_t pair;
    vstore_half2_rte((float2)(low, high), 0, (half *)&pair);
    return pair;
}

FUNCTION uint32_t to_bfloat16(float x)
{
    return isnan(x) ? 0x7fff : (as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1)) >> 16;
}

FUNCTION uint32_t to_bfloat16s(float low, float high)
{
    return to_bfloat16(low) | to_bfloat16(high) << 16;
}

#define quick_exp2 exp2

/* The larger, or NaN if either is. */
FUNCTION real higher(real a, real b)
{
    return a > b || a != a ? a : b;
}

#define start_copy(to, from) (*(to) = *(from))
#define finish_copies()

#if IS_FLOAT64
#define BY_PRECISION(float32, float64) float64
#else
#define BY_PRECISION(float32, float64) float32
#endif
