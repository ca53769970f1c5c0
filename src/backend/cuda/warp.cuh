/* What the lanes of a warp do together. Include it after kernels/common.cl. */
#ifndef BMX_CUDA_WARP_CUH
#define BMX_CUDA_WARP_CUH

constexpr uint32_t ALL_LANES = ~0u;

/* The same value, but the compiler must compute it here, and cannot keep its sources instead. */
FUNCTION uint32_t settled(uint32_t value)
{
    return __shfl_sync(ALL_LANES, value, THREAD);
}

FUNCTION int warp_max(int value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int reach = 1; reach < 32; reach *= 2)
        value = max(value, __shfl_xor_sync(ALL_LANES, value, reach));
    return value;
#endif
}

/* The sum of the values of this lane and those before it. */
FUNCTION uint32_t running_total(uint32_t value)
{
    /* The shuffle says whether there is such a lane. */
    UNROLL
    for (uint32_t reach = 1; reach < 32; reach *= 2)
        asm volatile(
            "{.reg .u32 before; .reg .pred found; shfl.sync.up.b32 before|found, %0, %1, 0, -1; "
            "@found add.u32 %0, %0, before;}"
            : "+r"(value)
            : "r"(reach));
    return value;
}

FUNCTION uint32_t warp_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    return __shfl_sync(ALL_LANES, running_total(value), 31);
#endif
}

/* The sum over each team of LANES adjacent lanes. */
template <uint32_t LANES, typename T>
FUNCTION T sum_over_lanes(T value)
{
    UNROLL
    for (uint32_t reach = 1; reach < LANES; reach *= 2)
        value += __shfl_xor_sync(ALL_LANES, value, reach);
    return value;
}

/* The whole warp calls visit(32 l + b) for each bit b that is set in lane l, in order. */
template <typename Visit>
FUNCTION void for_each_bit(uint32_t bits, Visit visit)
{
    for (uint32_t lanes = __ballot_sync(ALL_LANES, bits); lanes; lanes &= lanes - 1) {
        const uint32_t lane = __ffs(lanes) - 1;
        for (uint32_t left = __shfl_sync(ALL_LANES, bits, lane); left; left &= left - 1)
            visit(32 * lane + __ffs(left) - 1);
    }
}

/* Bit b of lane l becomes bit l of lane b. */
FUNCTION uint32_t transpose_bits(uint32_t bits)
{
    uint32_t low = 0xffff;
    UNROLL
    for (uint32_t reach = 16; reach; reach /= 2, low ^= low << reach) {
        const uint32_t other = __shfl_xor_sync(ALL_LANES, bits, reach);
        bits = LANE & reach ? (bits & ~low) | (other >> reach & low)
                            : (bits & low) | (other << reach & ~low);
    }
    return bits;
}

/* Sums COUNT values over the lanes that differ in the bits from REACH down to LEAST. Each lane is
 * left with its part of the sums, at the front, and those bits say which part. */
template <uint32_t COUNT, uint32_t REACH, uint32_t LEAST>
FUNCTION void reduce_scatter(float *values)
{
    if constexpr (REACH >= LEAST) {
        UNROLL
        for (uint32_t i = 0; i < COUNT / 2; i++) {
            const float low = values[i], high = values[i + COUNT / 2];
            values[i] = (LANE & REACH ? high : low) +
                        __shfl_xor_sync(ALL_LANES, LANE & REACH ? low : high, REACH);
        }
        reduce_scatter<COUNT / 2, REACH / 2, LEAST>(values);
    }
}

/* The warp's number, in a way that tells the compiler that all its lanes agree. */
FUNCTION uint32_t uniform_warp()
{
    return __shfl_sync(ALL_LANES, WARP, 0);
}

/* A count in shared memory that whole warps add to. It has a copy for each lane, because one lane's
 * atomic addition compiles to a dozen instructions. */
struct warp_counter {
    uint32_t copies[32];

    /* For the whole block. */
    __device__ void set(uint32_t value)
    {
        if (THREAD < 32)
            copies[THREAD] = value;
    }

    /* Returns what it held. */
    __device__ uint32_t add(uint32_t amount)
    {
        return __shfl_sync(ALL_LANES, atomicAdd(copies + LANE, amount), 0);
    }
};

#endif
