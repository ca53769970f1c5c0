/* Exact scores for the pairs of row and component that the bounds have left.
 *
 * A team of LANES threads takes a pair, eight columns each. score_candidates and sum_members use
 * the same operations in the same order, so the second finds the very scores that the first
 * normalised. */
#ifndef BMX_CUDA_PAIRS_CUH
#define BMX_CUDA_PAIRS_CUH

#include "backend/cuda/screen.cuh"

constexpr uint32_t ROUND = 1024; /* rows or components whose bits a warp reads at once */

/* A thread's columns: two quads, placed so that a team's loads are contiguous. */
struct octet {
    float v[8];
};

FUNCTION octet read_octet(const float *low, const float *high)
{
    octet o;
    split(o.v, QUAD(low));
    split(o.v + 4, QUAD(high));
    return o;
}

template <uint32_t LANES>
FUNCTION octet read_padded(const float *array)
{
    return read_octet(array + THREAD % LANES * 4, array + (LANES + THREAD % LANES) * 4);
}

/* A thread's place in the rows. Columns past the width meet zero parameters, so for them any finite
 * value will do. */
template <uint32_t LANES>
struct row_reader {
    const char *low, *high;
    uint32_t step;

    __device__ row_reader(CONTEXT, uint32_t first)
    {
        const float *x = plain_rows(PASS) + first * plain_stride(PASS);
        low = (const char *)(x + min(THREAD % LANES * 4, t.width - 4));
        high = (const char *)(x + min((LANES + THREAD % LANES) * 4, t.width - 4));
        step = (uint32_t)plain_stride(PASS) * sizeof(float);
    }

    __device__ octet operator[](uint32_t row) const
    {
        return read_octet((const float *)(low + (uint64_t)row * step),
                          (const float *)(high + (uint64_t)row * step));
    }
};

template <uint32_t LANES, bool CARRY>
struct component {
    octet scale, shift, remainder;

    __device__ component(CONTEXT, uint32_t j)
    {
        const float *parameters = AREA(float, parameters) + (uint64_t)j * (3 * 8 * LANES);
        scale = read_padded<LANES>(parameters);
        shift = read_padded<LANES>(parameters + 8 * LANES);
        if (CARRY)
            remainder = read_padded<LANES>(parameters + 16 * LANES);
    }

    /* This thread's part of the squared distance. */
    __device__ float part(const octet &x) const
    {
        float q = 0;
        UNROLL
        for (uint32_t c = 0; c < 8; c++) {
            float z = whitened(x.v[c], scale.v[c], shift.v[c]);
            if (CARRY)
                z -= remainder.v[c];
            q = fmaf(z, z, q);
        }
        return q;
    }

    __device__ float distance(const octet &x) const
    {
        return sum_over_lanes<LANES>(part(x));
    }
};

/* Lists `start` plus the place of each of the warp's bits from list[count] on, and returns the new
 * count; or does nothing and returns more than ROUND. A few valid entries follow the last. */
FUNCTION uint32_t list_bits(uint16_t *list, uint32_t count, uint32_t bits, uint32_t start)
{
    const uint32_t end = running_total(__popc(bits));
    const uint32_t total = count + __shfl_sync(ALL_LANES, end, 31);
    if (total > ROUND)
        return total;
    __syncwarp();
    for (uint16_t *place = list + count + end; bits;) {
        const uint32_t highest = 31 - __clz(bits);
        *--place = start + 32 * LANE + highest;
        bits ^= 1u << highest;
    }
    list[total + LANE] = 0;
    __syncwarp();
    return total;
}

/* Between the bits of floats and integers that sort as they do, either way. */
FUNCTION int flip_negative(int bits)
{
    return bits < 0 ? bits ^ 0x7fffffff : bits;
}

FUNCTION void add_member(CONTEXT, uint32_t row, uint32_t j)
{
    atomicOr(AREA(uint32_t, members) + (row / BAND_ROWS * t.k + j) * BAND_WORDS +
                 row % BAND_ROWS / 32,
             1u << row % 32);
}

/* The row's responsibilities, which the warp clears. */
FUNCTION float *clear_table_row(CONTEXT, char *out, uint32_t row)
{
    float *table = (float *)out + t.first_out + (uint64_t)row * t.k;
    UNROLL_BY(8)
    for (uint32_t j = LANE; j < t.k; j += 32)
        table[j] = 0;
    __syncwarp();
    return table;
}

/* The candidates in one of the `words`, unless the final bound has passed them all. */
FUNCTION uint32_t live_bits(uint32_t word, float bound)
{
    return __half2float(__ushort_as_half(word >> 16)) < bound ? 0 : word & 0xffff;
}

/* A bit for each of the row's candidates among the 32 components from `base` on, which may be past
 * the last. */
FUNCTION uint32_t live_candidates(CONTEXT, uint32_t row, uint32_t base, float bound)
{
    const uint32_t pairs = padded_components(t.k) / 32, left = t.k - min(base, t.k);
    const uint2 words = AREA(uint2, words)[row * pairs + min(base / 32, pairs - 1)];
    return (live_bits(words.x, bound) | live_bits(words.y, bound) << 16) &
           (left < 32 ? (1u << left) - 1 : ~0u);
}

#endif
